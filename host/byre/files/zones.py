"""From what a wall clock showed to UTC, through the hours that a clock change repeats or skips."""

from datetime import datetime, timedelta, tzinfo

import numpy as np
from numpy.typing import NDArray

from byre.files.clocks import NO_TIME
from byre.records import Times
from byre.times import DAY_MS, MINUTE_MS

# Every zone changes its clocks on a quarter of an hour.
QUARTER_MS = 15 * MINUTE_MS
EPOCH = datetime(1970, 1, 1)
MILLISECOND = timedelta(milliseconds=1)


def to_utc(
    clock_ms: Times, exact: NDArray[np.bool_], zone: tzinfo, series: bool
) -> tuple[Times, NDArray[np.intp]]:
    """Return the times, and the rows whose reading the zone's clocks skipped.

    A skipped reading is taken as from a clock not yet put forward. A repeated one is in the first
    pass, unless the rows are a `series` in whose order the clock is seen to go back.
    """
    local = ~exact & (clock_ms != NO_TIME)
    if zone.utcoffset(None) == timedelta(0) or not local.any():
        return clock_ms, np.empty(0, np.intp)
    quarters = clock_ms // QUARTER_MS
    quarters[~local] = 0
    starts = np.flatnonzero(np.r_[True, quarters[1:] != quarters[:-1]])
    lengths = np.diff(starts, append=len(quarters))
    distinct, which = np.unique(quarters[starts], return_inverse=True)
    del quarters
    before, after = np.array([_offsets_ms(quarter, zone) for quarter in distinct.tolist()])[which].T
    time_ms = clock_ms - np.repeat(before.astype(np.int32), lengths)
    np.copyto(time_ms, clock_ms, where=~local)

    repeated = np.flatnonzero(np.repeat(before > after, lengths))
    if series and len(repeated):
        shift_ms = (before - after).max()
        newest_first = clock_ms[local.argmax()] > clock_ms[::-1][local[::-1].argmax()]
        nights = _night_of(clock_ms[repeated])
        for night in np.unique(nights):
            rows = repeated[nights == night][:: -1 if newest_first else 1]
            time_ms[rows[_second_pass(clock_ms[rows])]] += shift_ms
    return time_ms, np.flatnonzero(np.repeat(before < after, lengths))


def _night_of(clock_ms: Times) -> Times:
    return (clock_ms + DAY_MS // 2) // DAY_MS


def _offsets_ms(quarter: int, zone: tzinfo) -> list[int]:
    """The zone's offset before and after a change at this reading; equal if there is none."""
    moment = EPOCH + quarter * QUARTER_MS * MILLISECOND
    offsets = (zone.utcoffset(moment.replace(fold=fold)) for fold in (0, 1))
    return [(offset or timedelta(0)) // MILLISECOND for offset in offsets]


def _second_pass(clock_ms: Times) -> NDArray[np.bool_]:
    """Which readings of one repeated hour, oldest row first, came after the clock went back."""
    steps, rows = np.diff(clock_ms), np.arange(len(clock_ms))
    if len(steps) and steps.min() < 0:
        return rows > steps.argmin()
    # Hourly rows, or rows sorted by their text, show each reading twice running.
    paired = len(clock_ms) % 2 == 0 and not steps[::2].any() and steps[1::2].all()
    return rows % 2 == 1 if paired else np.zeros(len(rows), bool)
