"""Bytes a sample on the link, and what a Pico W's flash holds, for real collar recordings."""

from itertools import count, cycle, islice
from pathlib import Path

import click
import numpy as np

from byre.cli.site import print_table
from byre.ingest.service import Ingest
from byre.links.conversation import Conversation
from byre.links.schedule import ROUND_MS
from byre.sim.node import Milligs, SimNode
from byre.sim.radio import visit
from byre.store import nodes
from byre.store.database import scratch_database
from byre_node.segments import Segments
from byre_shared import records, varint
from byre_shared.host_side import Segment
from byre_shared.summary import SAMPLE_MS, WINDOW_MS, WINDOW_SAMPLES
from rig.littlefs import run_on_littlefs
from soaking.herd import START_MS, source_rows
from soaking.meter import Meter

# As the recorder does it: two windows to a write, with their samples while there is room.
FILL_THE_SPOOL = """
from byre_node.folder import Folder
from byre_node.spool import Spool
from byre_shared.messages import IMAGE_ROOM_BYTES
Folder("/flash/firmware")
# And a block each for the loader, main.py and the node file.
spool = Spool(Folder("/flash/spool"), 2 * IMAGE_ROOM_BYTES + 3 * 4096)
with_samples = windows = 0
with open("records") as lines:
    while not spool.lost_bytes:
        room = spool.has_room_for_samples()
        pair = [bytes.fromhex(lines.readline().split()[not room]) for _ in range(2)]
        spool.append(bytes(6), pair)
        with_samples += 2 * room
        windows += 2
print(with_samples, windows - 2)
"""


class Metered:
    refused = None

    def __init__(self, talk: Conversation, meter: Meter, key: bytes) -> None:
        self._talk = talk
        self._meter = meter
        meter.connect(key)

    def poll(self, now_ms: int) -> bytes:
        return self._counted(self._talk.poll(now_ms))

    def feed(self, chunk: bytes, now_ms: int) -> bytes:
        return self._counted(self._talk.feed(self._counted(chunk), now_ms))

    def _counted(self, burst: bytes) -> bytes:
        self._meter.count(burst)
        return burst


def link_bytes(mg: Milligs) -> float:
    """A sample, both ways, for a tag that is visited on the usual round."""
    node_id, key = nodes.new_identity()
    node, meter = SimNode(node_id, key, START_MS, mg), Meter()
    with scratch_database() as db:
        nodes.enrol(db, nodes.Enrolment(node_id, key, "tag"))
        for now_ms in count(START_MS, ROUND_MS):
            node.run_until(now_ms)
            if last := now_ms >= START_MS + len(mg) * SAMPLE_MS:
                node.finish()
            visit(node, Metered(Ingest(db).open("ble"), meter, key), now_ms)
            if last:
                break
    return meter.bytes / len(mg)


def spool_hours(mg: Milligs, uptime_ms: int = 2**34) -> tuple[float, float]:
    """Hours with samples, and hours in all, before the first record is dropped. The tag has been
    up for months, so its times take the most room."""
    windows = []
    for window in np.split(mg, range(WINDOW_SAMPLES, len(mg), WINDOW_SAMPLES))[:-1]:
        segments = Segments(0)
        for slot, sample in enumerate(window.tolist()):
            segments.add(slot * SAMPLE_MS, sample)
        windows.append(Segment(records.next_body(varint.Reader(segments.take(0, True)))))
    lines = []
    for index, segment in enumerate(islice(cycle(windows), 40_000)):
        start_ms = uptime_ms + index * WINDOW_MS
        head = records.pack_segment(segment.kind, start_ms, segment.slots, segment.summary)
        whole = records.seal(head, segment.samples if index < 2000 else b"")
        lines.append(f"{whole.hex()} {records.seal(head).hex()}\n")
    printed = run_on_littlefs(FILL_THE_SPOOL, {"records": "".join(lines).encode()})
    with_samples, in_all = map(int, printed.split())
    return with_samples / 30, in_all / 30


def main(data: Path) -> None:
    files = sorted((data / "cow-collars").glob("*.csv"))
    cows = {file.stem: source_rows((file,), 0) for file in files}
    cows["all, end to end"] = together = np.concatenate(list(cows.values()))
    rows = [(name, len(mg), f"{link_bytes(mg):.2f}") for name, mg in cows.items()]
    print_table(["recording", "samples", "bytes a sample"], rows)
    raw_hours, hours = spool_hours(together)
    click.echo(f"A Pico W holds {raw_hours:.1f} h of samples, {hours / 24:.1f} days of summaries.")
