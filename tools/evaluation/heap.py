"""A tag's live heap in 32 bits, and the firmware for a simulated week in 96 KiB in 64 bits."""

import tempfile
from contextlib import closing
from pathlib import Path

from byre.store import activity, flaps, nodes
from byre.store.database import Database, scratch_database
from byre.times import DAY_MS, HOUR_MS
from evaluation._cow_leg import read_cow_leg
from evaluation.firmware import TRACE
from rig.board import RigBoard
from rig.live_heap import live_heap
from rig.lockstep import LockstepHost, stored_samples

HEAP_BYTES = 96 * 1024
HOST_EVERY_H = 8
HOST_AWAY_ON_DAY = 2  # long enough for the flash to fill
WRAP_AFTER_MS = DAY_MS // 2
# A node with reeds turns 25 times as often, so it gets one day.
DAYS = {"tag": 7, "both": 1}


def soak(folder: Path, role: str, days: int, offsets_ms, mg) -> None:
    spec = {"plugins": ["empty_air"], "start_ticks": 2**30 - WRAP_AFTER_MS}
    with (
        RigBoard(folder / "board", real_time=False, **spec) as board,
        closing(Database(folder / "home", durable=False)) as db,
    ):
        # The simulated hardware lives in the same heap, so what it takes is added.
        rig_bytes = int(board.mpremote("exec", "import gc; gc.collect(); print(gc.mem_alloc())"))
        node = board.install(db.home, role)
        board.heap = HEAP_BYTES + rig_bytes
        board.cut_power()
        boots = board.console.boots
        board.play_samples(mg, offsets_ms=offsets_ms)
        used = []
        for hour in range(1, 24 * days + 1):
            board.play_reeds(TRACE.read_text())
            board.run(HOUR_MS)
            if hour % HOST_EVERY_H == 0 and hour // 24 != HOST_AWAY_ON_DAY - 1:
                with LockstepHost(board, db) as host:
                    host.drain(limit_ms=HOUR_MS)
                board.run(60_000)
                board.ask("gc.collect()")
                used.append(board.ask("gc.mem_alloc()") - rig_bytes)
        status = nodes.get_node(db, node)
        print(f"{role}, {days} days: bytes of heap in use after each drain: {used}")
        print(
            f"  restarts {board.console.boots - boots}, faults {status.faults}, "
            f"bytes lost {status.lost_bytes}; stored {len(stored_samples(db, node).mg):,} samples, "
            f"{len(activity.read_summaries(db, node)):,} summaries, "
            f"{len(list(flaps.read_patterns(db, node)))} patterns"
        )


def main(data: Path) -> None:
    with scratch_database() as db:
        print("32 bits: {:,} bytes at rest, {:,} in an upload".format(*live_heap(db)))
    for role, days in DAYS.items():
        with tempfile.TemporaryDirectory() as folder:
            soak(Path(folder), role, days, *read_cow_leg(data))
