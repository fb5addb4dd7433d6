"""Replaying a capture, and storing and reading raw samples, in microseconds of CPU a sample."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from byre.cli.site import print_table
from byre.ingest.replay import replay_capture
from byre.ingest.service import Ingest
from byre.links.schedule import ROUND_MS
from byre.records import Samples
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import nodes, raw
from byre.store.database import scratch_database
from byre.times import HOUR_MS
from byre_shared.summary import SAMPLE_MS

START_MS = 1_800_000_000_000


def measure(hours: float) -> list[str]:
    count = round(hours * HOUR_MS / SAMPLE_MS)
    mg = 4 * np.random.default_rng(0).normal(0, 12, (count, 3)).astype(np.int16)
    node_id, key = nodes.new_identity()
    node = SimNode(node_id, key, START_MS, mg)

    def cost(work: Callable[[], object]) -> str:
        start_s = time.process_time()
        work()
        return f"{(time.process_time() - start_s) / count * 1e6:.2f}"

    with scratch_database() as live, scratch_database() as db:
        nodes.enrol(live, nodes.Enrolment(node_id, key, "tag"))
        with Ingest(live, live.home / "capture") as ingest:
            for now_ms in range(START_MS, START_MS + count * SAMPLE_MS + 2 * ROUND_MS, ROUND_MS):
                visit(node, ingest.open("ble"), now_ms)
        imported = Samples(START_MS + SAMPLE_MS * np.arange(count), mg)
        return [
            cost(partial(replay_capture, live.home / "capture", db)),
            cost(lambda: list(raw.read_samples(db, node_id))),
            cost(partial(raw.add_samples, db, "file:sow", imported)),
            cost(lambda: list(raw.read_samples(db, "file:sow"))),
        ]


def main() -> None:
    header = ["hours", "replay a capture", "read a tag's", "store imported", "read imported"]
    print_table(header, [[hours, *measure(hours)] for hours in (1, 10, 100)])
