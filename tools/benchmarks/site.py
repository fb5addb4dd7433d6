"""The commands of daily work, on a small, a large and a ten-times herd, and the demo's start."""

import time

from benchmarks._big_site import WATCHED, build
from benchmarks._timing import command_cost
from byre.store.database import scratch_database
from byre.times import wall_clock_ms
from rig.daemon import Running

# Sows, and days of history.
SIZES = ((20, 30), (1000, 365), (10_000, 30))
COMMANDS = (
    "--help",
    "settings",
    "settings site=Farm",
    "password --remove",
    "service install --print",
    "notify",
    "alarms",
    "alarms --days 365",
    "alarms acknowledge 11",
    "score",
    "refit",
    "herd",
    f"herd show {WATCHED}",
    "herd add 99 --room 1 --pen 1",
    "herd assign T3 99 --yes",
    "herd record served --in-room 0 --yes",
    "herd undo served 1001",
    "herd export BOOK",
    "herd import BOOK",
)


def main() -> None:
    for sows, days in SIZES:
        with scratch_database() as db:
            build(db, sows, days, wall_clock_ms())
            print(f"{sows:,} sows, {days} days")
            for command in COMMANDS:
                words = [db.home / "book.csv" if w == "BOOK" else w for w in command.split()]
                print(f"  {command:32}{command_cost(*words, home=db.home)}", flush=True)
    start = time.perf_counter()
    with Running("demo", "--port", 0) as demo:
        demo.url()
        print(f"demo: serving after {time.perf_counter() - start:.1f} s")
        demo.stop()
