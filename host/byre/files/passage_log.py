"""A flap's log of passages, from byre or another make, and a log of temperatures."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.files.tables import TIME, Table, read_table
from byre.flap.diary import PassageLog
from byre.records import Flags, Floats, Indices, Times
from byre.times import DAY_MS

DIRECTION = ("direction", "verdict", "event", "movement")
CAT = ("cat", "pet", "animal")
TEMPERATURE = ("temperature", "temp", "temperature c", "tavg", "celsius")
# Digits are refused: 1 is "out" in the reed digits and "in" in other makers' logs.
OUT = ("out", "exit", "outside", "left")
IN = ("in", "entry", "inside", "entered", "enter")
NO_PASSAGE = ("peek", "fault", "unsure")
# Longer than a cat lives, so such a row holds a mistyped year.
MOST_YEARS = 40
# Longer than any pattern, so such a column holds something other than seconds.
MOST_SECONDS = 86_400


@dataclass(frozen=True)
class LogFile:
    log: PassageLog
    rows: int
    repeats: int
    cats: int
    temperatures: dict[date, float] | None


def read_passage_log(path: Path, options: ReadOptions) -> LogFile:
    """Rows may come in any order. Those with the same time, direction and cat are one passage."""
    whole = read_table(path, options, (TIME, DIRECTION))
    words = whole.keywords(DIRECTION)
    whole.refuse(~np.isin(words, OUT + IN + NO_PASSAGE), DIRECTION, "is neither 'in' nor 'out'")
    table = whole.take(~np.isin(words, NO_PASSAGE))
    if not len(table):
        raise ByreError(f"{path} holds no passages")
    if table.readings(TIME).date_only.all():
        raise ByreError(f"{path}: {table.quote(0, TIME)} has no time of day")
    time_ms, is_out = table.times(TIME), np.isin(table.keywords(DIRECTION), OUT)
    far_off = np.abs(time_ms - np.median(time_ms)) > MOST_YEARS * 365 * DAY_MS
    table.refuse(far_off, TIME, f"lies over {MOST_YEARS} years from the other rows")

    names = table.keywords(CAT) if table.has(CAT) else np.full(len(table), "")
    cats, cat = np.unique(names, return_inverse=True)
    _, rows = np.unique((time_ms * 2 + is_out) * len(cats) + cat, return_index=True)
    if len(cats) == 1:
        rows = rows[_alternating(time_ms[rows], is_out[rows])]
    hesitation_s, open_s = _seconds(table, "hesitation s"), _seconds(table, "open s")
    log = PassageLog(time_ms[rows], is_out[rows], hesitation_s[rows], open_s[rows])
    temperatures = _daily_means(table) if table.has(TEMPERATURE) else None
    return LogFile(log, len(whole), len(table) - len(rows), len(cats), temperatures)


def read_temperatures(path: Path, options: ReadOptions) -> dict[date, float]:
    """Each day's mean, from readings at any interval."""
    return _daily_means(read_table(path, options, (TIME, TEMPERATURE)))


def _alternating(time_ms: Times, is_out: Flags) -> Indices:
    """An entry sorts before an exit of the same minute. Turn them round if the cat was in."""
    order = np.arange(len(time_ms))
    for first in np.flatnonzero(np.diff(time_ms) == 0):
        if not first or not is_out[order[first - 1]]:
            order[[first, first + 1]] = first + 1, first
    return order


def _seconds(table: Table, column: str) -> Floats:
    if not table.has(column):
        return np.full(len(table), np.nan)
    seconds = table.numbers(column)
    table.refuse((seconds < 0) | (seconds > MOST_SECONDS), column, f"is not 0 to {MOST_SECONDS} s")
    return seconds


def _daily_means(table: Table) -> dict[date, float]:
    degrees = table.numbers(TEMPERATURE)
    table.refuse((degrees < -90) | (degrees > 140), TEMPERATURE, "is not an outdoor temperature")
    known = ~np.isnan(degrees)
    days, which = np.unique(table.dates(TIME)[known], return_inverse=True)
    means = np.bincount(which, degrees[known]) / np.bincount(which)
    return dict(zip(days.tolist(), means.tolist(), strict=True))
