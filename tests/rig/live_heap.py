"""A tag's live heap in 32 bits, at rest and while it uploads an hour to the real ingest.

All of its code counts as bytecode. An ESP32 keeps machine code outside this heap.
"""

from byre.flash import bundle
from byre.ingest.service import Ingest
from byre.store import nodes, raw
from byre.times import HOUR_MS
from rig.native import BARE
from rig.wasm import Python32

BYTECODE = 774
NODE = nodes.Enrolment("00" * 4, bytes(32), "tag")
START_MS = 1_800_000_000_000

PREPARE = """
import gc, sys, cryptolib, bare
from bare import Radio, Time
sys.modules["bluetooth"] = bare.Bluetooth
loader = node = None
def turn(said):
    if said:
        Radio.inbox = bytes.fromhex(said)
        Radio.tell(3, ())
    node.turn()
    print(Radio.outbox.hex() or "")
    Radio.outbox = b""
"""
START = """
import byre_loader
loader = byre_loader.Loader()
loader.attach()
from byre_node.app import Node
node = Node(bare.settings("tag"), loader)
"""


def live_heap(db):
    """Bytes at rest, and the most between two turns of the upload."""
    nodes.enrol(db, NODE)
    files = {
        "/lib/bare.py": BARE.read_bytes(),
        "/lib/byre_loader.mpy": bundle.loader_for(BYTECODE)[1],
        "/firmware/good": bundle.image_for(BYTECODE),
    }
    with Python32() as python:

        def live():
            python.run("gc.collect()")
            return int(python.run("print(gc.mem_alloc())"))

        python.run(PREPARE, files)
        rig = live()
        python.run(START)
        while int(python.run("print(bare.Part.readings)")) < HOUR_MS // 250:
            python.run("for _ in range(300): node.turn()")
        python.run("while Radio.on: node.turn()")
        at_rest = most = live()
        python.run("while not Radio.on: node.turn()")
        python.run("for _ in range(50): node.turn()")  # no host connects sooner
        python.run("Radio.tell(1, (0,)); Radio.tell(21, (0, 512))")
        talk, now_ms, heard = Ingest(db).open("ble"), START_MS, b""
        while not talk.drained:
            said = talk.feed(heard, now_ms) + talk.poll(now_ms)
            heard = bytes.fromhex(python.run(f"turn({said.hex()!r})"))
            most, now_ms = max(most, live()), now_ms + 10
            assert now_ms < START_MS + 10_000
    assert sum(len(part.mg) for part in raw.read_samples(db, NODE.id)) >= HOUR_MS // 250
    return at_rest - rig, most - rig
