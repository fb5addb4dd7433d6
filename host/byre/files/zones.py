"""From what a wall clock showed to UTC, through the hours that a clock change repeats or skips."""

import re
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np

from byre.files.clocks import NO_TIME
from byre.files.stretches import stretches
from byre.records import Flags, Times
from byre.times import DAY_MS, MINUTE_MS

# Every zone changes its clocks on a quarter of an hour.
QUARTER_MS = 15 * MINUTE_MS
QUARTERS_A_DAY = DAY_MS // QUARTER_MS
EPOCH = datetime(1970, 1, 1)
MILLISECOND = timedelta(milliseconds=1)


def stated_zone(text: str, given: tzinfo) -> tzinfo | None:
    """The zone that a header names. None for a short name such as EST that `given` does not use."""
    if fixed := re.fullmatch(
        r"(?i)(utc|gmt|zulu|z)? ?(([-+\u2212]) ?(\d\d?)(?::?(\d\d)|(\.\d+))?)?", text
    ):
        hours = int(fixed[4] or 0) % 24 + float(fixed[6] or 0)
        offset = timedelta(hours=hours, minutes=int(fixed[5] or 0))
        return timezone(offset if fixed[3] == "+" else -offset)
    try:
        if "/" in text:
            return ZoneInfo(text)
    except ZoneInfoNotFoundError:
        return given
    in_use = {given.tzname(datetime(2025, month, 1)) for month in (1, 7)}
    return (
        given if text in in_use or (isinstance(given, timezone) and given.utcoffset(None)) else None
    )


def to_utc(clock_ms: Times, exact: Flags, zone: tzinfo, *, series: bool = False) -> Times:
    """A reading that the zone skips is taken as from a clock not yet put forward.

    A repeated one is in the first pass, unless the rows are a `series` in whose order the clock is
    seen to go back.
    """
    local = ~exact & (clock_ms != NO_TIME)
    if zone.utcoffset(None) == timedelta(0) or not local.any():
        return clock_ms
    quarters = clock_ms // QUARTER_MS
    quarters[~local] = 0
    starts, lengths = stretches(quarters)
    distinct, which = np.unique(quarters[starts], return_inverse=True)
    del quarters
    before, after = np.array([_offsets_ms(quarter, zone) for quarter in distinct.tolist()])[which].T
    time_ms: Times = clock_ms - np.repeat(before.astype(np.int32), lengths)
    np.copyto(time_ms, clock_ms, where=~local)

    repeated = np.flatnonzero(np.repeat(before > after, lengths))
    if series and len(repeated):
        shift_ms = (before - after).max()
        newest_first = clock_ms[local.argmax()] > clock_ms[::-1][local[::-1].argmax()]
        nights = _night_of(clock_ms[repeated])
        for night in np.unique(nights):
            rows = repeated[nights == night][:: -1 if newest_first else 1]
            time_ms[rows[_second_pass(clock_ms[rows])]] += shift_ms
    return time_ms


def kept_offset(clock_ms: Times, exact: Flags, zone: tzinfo) -> timezone | None:
    """The offset at the first reading, if the rows show that their clock ignored a change."""
    local = ~exact & (clock_ms != NO_TIME)
    if zone.utcoffset(None) is not None or not local.any():
        return None
    clock_ms = clock_ms if local.all() else clock_ms[local]
    first_ms, last_ms = int(clock_ms.min()), int(clock_ms.max())
    for year in range(_moment(first_ms).year, _moment(last_ms).year + 1):
        for start_ms, forward_ms in _changes(zone, year):
            if not first_ms - abs(forward_ms) < start_ms <= last_ms:
                continue
            near = (clock_ms > start_ms - DAY_MS // 2) & (clock_ms < start_ms + DAY_MS // 2)
            ignored = _runs_through if forward_ms > 0 else _passes_once
            if ignored(clock_ms[near] - start_ms, abs(forward_ms)):
                return timezone(_offsets_ms(first_ms // QUARTER_MS, zone)[0] * MILLISECOND)
    return None


def _runs_through(since_ms: Times, hour_ms: int) -> bool:
    """Whether there are readings in the skipped hour, other than of a clock put forward late."""
    readings_ms = np.unique(since_ms)
    inside = np.flatnonzero((readings_ms >= 0) & (readings_ms < hour_ms))
    # A reading that stands alone is a date, in a zone that skips midnight.
    if not len(inside) or len(readings_ms) == 1:
        return False
    steps_ms = np.diff(readings_ms[max(inside[-1] - 1, 0) : inside[-1] + 2])
    jumps = steps_ms[-1] > hour_ms and abs(steps_ms[-1] - steps_ms[0] - hour_ms) < hour_ms / 4
    return not jumps


def _passes_once(since_ms: Times, hour_ms: int) -> bool:
    """Whether the readings cross the repeated hour once, unbroken and at their usual pace."""
    inside_ms = since_ms[(since_ms >= 0) & (since_ms < hour_ms)]
    earlier_ms, later_ms = np.sort(since_ms[since_ms < 0]), np.sort(since_ms[since_ms >= hour_ms])
    hours_beside = earlier_ms[earlier_ms >= -hour_ms], later_ms[later_ms < 2 * hour_ms]
    beside_ms = np.concatenate([np.diff(hour) for hour in hours_beside])
    if not (len(earlier_ms) and len(later_ms) and len(beside_ms)):
        return False
    steps_ms = np.diff(inside_ms)
    one_way = (steps_ms >= 0).all() or (steps_ms <= 0).all()
    across_ms = np.diff(np.r_[earlier_ms[-1], np.sort(inside_ms), later_ms[0]])
    # Rows that were sorted by their text go one way too, but come twice as often.
    passes = len(inside_ms) * beside_ms.mean() / hour_ms
    return bool(one_way and across_ms.max() <= hour_ms / 2 and passes < 1.5)


@cache
def _changes(zone: tzinfo, year: int) -> list[tuple[int, int]]:
    """The first reading that each change skips or repeats, and how far the clocks go forward."""
    first = (datetime(year, 1, 1) - EPOCH) // MILLISECOND // QUARTER_MS
    changes = []
    for day in range(first, first + 366 * QUARTERS_A_DAY, QUARTERS_A_DAY):
        if _offsets_ms(day, zone)[0] == _offsets_ms(day + QUARTERS_A_DAY, zone)[0]:
            continue
        for quarter in range(day, day + QUARTERS_A_DAY):
            before_ms, after_ms = _offsets_ms(quarter, zone)
            if before_ms != after_ms:
                changes.append((quarter * QUARTER_MS, after_ms - before_ms))
                break
    return changes


def _moment(clock_ms: int) -> datetime:
    return EPOCH + clock_ms * MILLISECOND


def _night_of(clock_ms: Times) -> Times:
    return (clock_ms + DAY_MS // 2) // DAY_MS


def _offsets_ms(quarter: int, zone: tzinfo) -> list[int]:
    """The zone's offset before and after a change at this reading; equal if there is none."""
    moment = _moment(quarter * QUARTER_MS)
    offsets = (zone.utcoffset(moment.replace(fold=fold)) for fold in (0, 1))
    return [(offset or timedelta(0)) // MILLISECOND for offset in offsets]


def _second_pass(clock_ms: Times) -> Flags:
    """Which readings of one repeated hour, oldest row first, came after the clock went back."""
    steps, rows = np.diff(clock_ms), np.arange(len(clock_ms))
    if len(steps) and steps.min() < 0:
        return rows > steps.argmin()
    # Hourly rows, or rows sorted by their text, show each reading twice running.
    paired = len(clock_ms) % 2 == 0 and not steps[::2].any() and steps[1::2].all()
    return rows % 2 == 1 if paired else np.zeros(len(rows), bool)
