"""A flap's log of passages, from byre or another make, and a log of temperatures."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path

import numpy as np

from byre.errors import ByreError
from byre.files.account import listed
from byre.files.clocks import NO_TIME
from byre.files.layout import Names
from byre.files.moments import DAY
from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.tables import TIME, Table
from byre.files.zones import to_utc
from byre.flap.diary import PassageLog
from byre.records import Flags, Floats, Indices, Times
from byre.times import DAY_MS

DIRECTION = ("direction", "verdict", "event", "movement", "state")
EXIT = ("exit", "exit time", "out", "time out", "out time", "went out", "left")
ENTRY = ("entry", "entry time", "in", "time in", "in time", "came in", "returned")
CAT = ("cat", "pet", "animal", "cat name", "pet name")
TEMPERATURE = ("temperature", "temp", "temperature c", "tavg", "celsius")
# Digits are refused: 1 is "out" in the reed digits and "in" in other makers' logs.
OUT = ("out", "exit", "outside", "left", "went out", "off", "away", "not_home")
IN = ("in", "entry", "inside", "entered", "enter", "came in", "on", "home")
NO_PASSAGE = ("peek", "fault", "unsure", "looked through", "unavailable", "unknown")
# Longer than a cat lives, so such a row holds a mistyped year.
MOST_YEARS = 40
MOST_CATS = 12
# Longer than any pattern, so such a column holds something other than seconds.
MOST_SECONDS = 86_400


@dataclass(frozen=True)
class LogFile:
    log: PassageLog
    rows: int
    repeats: int
    cats: int  # in the log that was taken
    names: list[str]  # of all the cats in the file
    temperatures: dict[date, float] | None


def read_passage_log(path: Path, options: ReadOptions, cat: str | None = None) -> LogFile:
    """Rows may come in any order. Those with the same time, direction and cat are one passage."""
    whole = table = read_table(path, options, (TIME, DIRECTION, EXIT, ENTRY))
    names = sorted(set(table.names(CAT).tolist()) - {""}) if table.has(CAT) else []
    if cat is not None:
        if cat.strip().lower() not in map(str.lower, names):
            whom = f"only {listed(names)}" if names else "nor any other; see --columns cat=HEADER"
            raise ByreError(f"{path} names no cat {cat!r}, {whom}")
        table = table.skip(np.char.lower(table.names(CAT)) != cat.strip().lower(), "of other cats")
    in_pairs = table.has(EXIT) and table.has(ENTRY) and not table.has(DIRECTION)
    table, time_ms, is_out = _outings(table) if in_pairs else _passages(table)
    if not len(table):
        raise ByreError(f"{path} holds no passages")
    far_off = np.abs(time_ms - np.median(time_ms)) > MOST_YEARS * 365 * DAY_MS
    table.refuse(
        far_off, EXIT if in_pairs else TIME, f"lies over {MOST_YEARS} years from the other rows"
    )

    keys = table.keywords(CAT) if table.has(CAT) else np.full(len(table), "")
    cats, who = np.unique(keys, return_inverse=True)
    _, rows = np.unique((time_ms * 2 + is_out) * len(cats) + who, return_index=True)
    if len(cats) == 1:
        rows = rows[_alternating(time_ms[rows], is_out[rows])]
    if table.find(DIRECTION) == table.find("state") is not None:
        rows = rows[
            ~_same_way_again(is_out[rows], who[rows])
        ]  # a state is written after each outage
    hesitation_s, open_s = _seconds(table, "hesitation s"), _seconds(table, "open s")
    log = PassageLog(time_ms[rows], is_out[rows], hesitation_s[rows], open_s[rows])
    temperatures = _daily_means(table, TEMPERATURE) if table.has(TEMPERATURE) else None

    def take_turns(groups: Indices) -> bool:
        apart, mixed = (_same_way_again(is_out[rows], by[rows]).sum() for by in (groups, who))
        return bool(
            mixed > max(len(rows) / 10, 1) and apart < mixed / 4 and groups.max() <= MOST_CATS
        )

    table.finish(CAT, take_turns, time_ms, devices=False)
    return LogFile(log, len(whole), len(table) - len(rows), len(cats), names, temperatures)


def _passages(table: Table) -> tuple[Table, Times, Flags]:
    words = table.keywords(DIRECTION)
    table.refuse(~np.isin(words, OUT + IN + NO_PASSAGE), DIRECTION, "is neither 'in' nor 'out'")
    table = table.skip(np.isin(words, NO_PASSAGE), "without a passage")
    if len(table) and table.readings(TIME).date_only.all():
        raise ByreError(f"{table.path}: {table.quote(0, TIME)} has no time of day")
    return table, table.times(TIME), np.isin(table.keywords(DIRECTION), OUT)


def _outings(table: Table) -> tuple[Table, Times, Flags]:
    """A row for each outing. An entry at an earlier time of day than its exit is the next day's."""
    out, back = (table.readings(column, required=False) for column in (EXIT, ENTRY))
    overnight = (back.ms != NO_TIME) & (back.ms < out.ms)
    table.refuse(overnight & (not table.has(DAY)), ENTRY, "is before the exit")
    clock_ms, exact = np.r_[out.ms, back.ms + overnight * DAY_MS], np.r_[out.exact, back.exact]
    known = np.flatnonzero(clock_ms != NO_TIME)
    time_ms = to_utc(clock_ms, exact, table.options.zone)[known]
    return table.take(known % len(table)), time_ms, known < len(table)


def _same_way_again(is_out: Flags, who: Indices) -> Flags:
    order, again = np.argsort(who, kind="stable"), np.zeros(len(who), bool)
    again[order[1:]] = (np.diff(who[order]) == 0) & ~np.diff(is_out[order])
    return again


def read_temperatures(path: Path, options: ReadOptions) -> dict[date, float]:
    """Each day's mean, from readings at any interval."""
    table = read_table(path, options, (TIME, TEMPERATURE))
    means = _daily_means(table, (*TEMPERATURE, "state"))
    table.finish()
    return means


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


def _daily_means(table: Table, column: Names) -> dict[date, float]:
    degrees = table.numbers(column)
    table.refuse((degrees < -90) | (degrees > 140), column, "is not an outdoor temperature")
    known = ~np.isnan(degrees)
    days, which = np.unique(table.dates(TIME)[known], return_inverse=True)
    means = np.bincount(which, degrees[known]) / np.bincount(which)
    return dict(zip(days.tolist(), means.tolist(), strict=True))
