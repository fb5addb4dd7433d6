"""Drift alarms on a real cat's log, and how soon a simulated change is found."""

from datetime import UTC
from pathlib import Path

import numpy as np

from byre.files.options import ReadOptions
from byre.files.passage_log import read_passage_log
from byre.flap.diary import Diary, PassageLog
from byre.flap.drift import find_drift
from byre.times import DAY_MS

DAYS_A_MONTH = 30.4
USUAL_OUTINGS, CHANGE_DAY, CATS = 4.5, 120, 300


def main(data: Path) -> None:
    read = read_passage_log(data / "cat-passages" / "passages.csv", ReadOptions(UTC))
    diary = Diary(read.log, UTC)
    alarms = find_drift(diary, int(read.log.time_ms[-1])).alarms
    print(
        f"Real: {read.rows} rows, {len(read.log.time_ms)} passages, {len(diary.days)} days with "
        f"data; drift alarms: {len(alarms)}, or {len(alarms) / len(diary.days) * DAYS_A_MONTH:.2f} "
        "a month"
    )
    rng = np.random.default_rng(0)
    for factor in (1, 0.5, 0.25, 2):
        delays = [_days_to_alarm(factor, rng) for _ in range(CATS)]
        found = [days for days in delays if days is not None]
        median = f", after a median of {np.median(found):.0f} days" if found else ""
        print(f"Simulated, outings x {factor}: {len(found) / CATS:.0%} alarm in 14 days{median}")


def _days_to_alarm(factor: float, rng: np.random.Generator) -> int | None:
    days = np.arange(CHANGE_DAY + 14)
    counts = 2 * rng.poisson(USUAL_OUTINGS * np.where(days < CHANGE_DAY, 1, factor))
    time_ms = np.repeat(days * DAY_MS, counts)
    unknown = np.full(len(time_ms), np.nan)
    log = PassageLog(time_ms, np.arange(len(time_ms)) % 2 == 0, unknown, unknown)
    diary = Diary(log, UTC, watched=days.astype("datetime64[D]").tolist())
    alarms = find_drift(diary, len(days) * DAY_MS).alarms
    delays = [alarm.time_ms // DAY_MS - CHANGE_DAY for alarm in alarms]
    return next((delay for delay in delays if delay > 0), None)
