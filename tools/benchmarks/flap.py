"""The flap's monitor and commands on a month, a year and ten years of a simulated cat."""

import tempfile
import time
from datetime import UTC
from pathlib import Path

from benchmarks._timing import best_cpu_s, command_cost
from byre.flap.decoder import decode
from byre.flap.runs import NONE
from byre.monitors.flaps import check_flaps
from byre.settings.sections import Settings
from byre.sim.flap_cat import cat_patterns
from byre.store import flaps, passages
from byre.store.database import Database
from byre.times import DAY_MS, iso, wall_clock_ms
from byre_shared.observer import QUIET_MS, READING_MS

SETTINGS = Settings(timezone="UTC")
IDLE_CHECKS = 1000


def main() -> None:
    for days in (30, 365, 3650):
        with tempfile.TemporaryDirectory() as scratch:
            _time_site(Path(scratch), days)


def _time_site(home: Path, days: int) -> None:
    db, now_ms = Database(home, durable=False), wall_clock_ms()
    patterns = cat_patterns(now_ms - days * DAY_MS, now_ms, UTC)
    start = time.process_time()
    with db.transaction():
        for pattern in patterns:
            flaps.put_pattern(db, "door", pattern)
    check_flaps(db, SETTINGS, now_ms)
    print(f"{days} days, {len(patterns)} patterns: judged in {time.process_time() - start:.2f} s")
    decode_s = best_cpu_s(lambda: [decode.__wrapped__(p.runs) for p in patterns[:200]]) / 200
    idle_s = best_cpu_s(lambda: [check_flaps(db, SETTINGS, now_ms) for _ in range(IDLE_CHECKS)])
    print(f"  one decoding {decode_s * 1e3:.2f} ms; idle check {idle_s / IDLE_CHECKS * 1e6:.0f} us")

    log = home / "log.csv"
    rows = (f"{iso(p.time_ms, UTC)},{p.verdict}\n" for p in passages.read_passages(db))
    log.write_text("time,direction\n" + "".join(rows))
    digits = home / "reeds.txt"
    runs = (run for pattern in patterns for run in (*pattern.runs, (NONE, 2 * QUIET_MS)))
    digits.write_text("".join(str(state) * (ms // READING_MS) for state, ms in runs))
    commands: dict[str, list[object]] = {
        "replay": ["replay", digits],
        "cat": ["cat"],
        "cat passages": ["cat", "passages"],
        "cat clusters": ["cat", "clusters"],
        "cat retrain": ["cat", "retrain"],
        "habits": ["habits", "--json"],
        "habits FILE": ["habits", log, "--json"],
        "habits --plot": ["habits", "--plot", home / "habits.png"],
    }
    for name, arguments in commands.items():
        print(f"  {name:14} {command_cost(*arguments, home=home)}")
    db.close()
