"""The spool on the real littlefs, in real MicroPython."""

from rig.littlefs import run_on_littlefs

START = """
from byre_node.folder import Folder
from byre_node.spool import Spool
from byre_shared import records, varint

def record(number, length):
    return records.seal(number.to_bytes(4, "big"), bytes([number & 255]) * length)

def drain(spool):
    numbers = []
    while spool.backlog_bytes:
        spool.tidy()
        reader = varint.Reader(spool.read(0, spool.choose(5000)))
        while reader.more():
            numbers.append(int.from_bytes(records.next_body(reader)[:4], "big"))
        spool.acknowledge()
    spool.tidy()
    return numbers
"""

CUT_AT_EVERY_WRITE = """
Folder("/flash/spool")
installed = bytes(memory)
cut = 0
while True:
    memory[:] = installed
    restart(writes_left=cut)
    spool, saved, freed = Spool(Folder("/flash/spool")), [], []
    try:
        for number in range(8):
            spool.append(b"boot_1", [record(number, 2500)])
            saved.append(number)
            if number == 4:
                freed = saved[:]
                drain(spool)
        break
    except OSError:
        cut += 1
    restart()
    spool = Spool(Folder("/flash/spool"))
    spool.append(b"boot_2", [record(99, 100)])
    found = drain(spool)
    assert found == sorted(set(found)) and found[-1] == 99, (cut, found)
    assert set(saved) - set(freed) <= set(found), (cut, found)
print(cut)
"""

OVERFILL = """
spool = Spool(Folder("/flash/spool"))
for number in range(400):
    spool.append(b"boot_1", [record(number, 2500)])
assert spool.lost_bytes and os.statvfs("/flash")[4] >= 3
spool = Spool(Folder("/flash/spool"))
assert not spool.has_room_for_samples()
found = drain(spool)
assert found == list(range(found[0], 400)) and os.listdir("/flash/spool") == []
print(len(found))
"""


def test_no_power_cut_costs_a_saved_record():
    assert int(run_on_littlefs(START + CUT_AT_EVERY_WRITE)) > 30


def test_full_flash_keeps_the_newest_records_and_some_room():
    assert int(run_on_littlefs(START + OVERFILL)) > 230
