"""A table of co-evolving series: every column of numbers is a channel, and each row a tick."""

from dataclasses import dataclass, replace
from datetime import UTC
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.groups import says_whose, side_by_side
from byre.files.options import ReadOptions
from byre.files.reading import join_pieces, read_in_pieces
from byre.files.rows import above_totals
from byre.files.tables import ANIMAL, TIME, Table
from byre.files.writing import time_column
from byre.records import Floats, Indices
from byre.series.calendar import calendar_steps
from byre.series.memory import MB, Need, within_memory
from byre.series.steps import (
    COUNTERS,
    LARGEST_VALUE,
    holds_counts,
    note_absent,
    series_times,
    steps_apart,
    unit_ms,
    usual_step,
)
from byre.times import DAY_MS

CLOCKS = (*TIME, *COUNTERS, "frame", "tick", "step", "index", "sample")
LABELS = (*ANIMAL, "name", "label", "group", "batch", "pen", "room", "herd", "farm", "tag")
MOST_CHANNELS = 1000
NEED = Need(fixed=250 * MB, row=200, cell=100)
MOST_ABSENT_CELLS = 20_000_000


@dataclass(frozen=True)
class Series:
    """The rows of one animal, or of the whole table, in time order."""

    name: str
    rows: Indices
    ticks: Indices  # of each row; a skipped step is a tick with no row
    values: Floats  # (ticks, channels)
    when: Floats | None  # of each row, if the clock column orders them


@dataclass(frozen=True)
class Channels:
    table: Table
    columns: list[int]  # the position of each channel
    by: int | None  # the column that names each row's series
    clock: int | None
    is_time: bool  # then `when` is in ms
    series: list[Series]
    notes: list[str]

    @property
    def names(self) -> list[str]:
        return [self.name_of(at) for at in self.columns]

    @cached_property
    def timed(self) -> bool:
        """Whether the clock column orders the rows of every series."""
        return all(series.when is not None for series in self.series)

    def name_of(self, at: int) -> str:
        """A column's name, made distinct by its number where it must be."""
        name = self.table.header[at].strip()
        repeated = [each.strip() for each in self.table.header].count(name) > 1
        return f"{name} ({at + 1})".lstrip() if repeated or not name else name

    def by_row(self, tables: list[Floats]) -> Floats:
        """Values for each series' ticks, as (the file's rows, channels)."""
        whole = np.full((len(self.table), len(self.columns)), np.nan)
        for series, values in zip(self.series, tables, strict=True):
            whole[series.rows] = values[series.ticks]
        return whole

    def period(self, series: Series) -> int:
        """The steps in a day or, for longer steps, in a week or a year; 0 if that is not known."""
        unit = None if self.clock is None else unit_ms(self.table.header[self.clock], self.is_time)
        if not unit or series.when is None:
            return 0
        step_days = usual_step(np.diff(series.when)) * unit / DAY_MS
        steps = next((days / step_days for days in (1, 7, 365.25) if days > 1.5 * step_days), 0)
        # A rhythm would slip out of step with rows that do not divide it.
        return round(steps) if abs(steps - round(steps)) < (0.3 if step_days > 6 else 0.02) else 0

    def times_ahead(self, series: Series, steps: int) -> Floats:
        """Without a clock, rows are numbered from 1."""
        ahead = np.arange(1, steps + 1)
        if series.when is None:
            return np.asarray(len(series.values) + ahead, float)
        step = float(np.median(np.diff(series.when) / np.diff(series.ticks)))
        for zone in (self.table.options.zone, UTC) if self.is_time else ():
            if on_calendar := calendar_steps(series.when, step, steps, zone):
                return np.array(on_calendar, float)
        return np.asarray(series.when[-1] + step * ahead)

    def clock_cells(self, when: Floats) -> pl.Series:
        if self.is_time:
            return time_column(np.rint(when).astype(np.int64), self.table.options.zone)
        return pl.Series(when.astype(np.int64) if (when % 1 == 0).all() else when.round(9))


def read_channels(
    path: Path, options: ReadOptions, by: str | None = None, kept: int = 0
) -> Channels:
    """Rows are split by `by`, or else by an animal column in which names recur.

    `kept` is how many more numbers the work will keep for each row.
    """
    need = replace(NEED, row=NEED.row + 8 * kept)
    whole = join_pieces(within_memory(read_in_pieces(path, options, keep_empty=True), need))
    if not len(whole) or not len(table := above_totals(whole)):
        raise ByreError(f"{path} has no rows")
    notes: list[str] = []
    by_at = table.position(by) if by else _animal_column(table)
    clock = table.position(CLOCKS) if table.has(CLOCKS) else None
    if clock is None and table.layout.has_header and not table.header[0].strip():
        table.use(clock := 0, "time")  # a data frame's index
    labels = {*map(table.find, (*TIME, *LABELS))}
    numbers = {at: _numbers(table, at) for at in table.unused() if at not in labels}
    columns = {
        at: values
        for at, values in numbers.items()
        if values is not None and not (says_whose(table.header[at]) and not (values % 1).any())
    }
    if not 0 < len(columns) <= MOST_CHANNELS:
        raise ByreError(
            f"{path} has {len(columns):,} columns of numbers besides times and names; "
            f"it needs 1 to {MOST_CHANNELS:,}"
        )
    values = np.column_stack(list(columns.values()))
    if np.isnan(values).all():
        raise ByreError(f"{path} holds no number besides times and names")
    for at in columns:
        table.use(at, table.header[at].strip())

    names, groups = np.array([""]), np.zeros(len(table), np.intp)
    if by_at is not None:
        names, groups = np.unique(table.names(by_at), return_inverse=True)
    when, is_time = _when(table, clock, groups, notes)
    table.finish(ANIMAL if by_at is None else by_at, side_by_side(when, groups), by=True)
    parts = np.split(np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1])
    series = [
        _series(table, str(name), rows, when[rows], values)
        for name, rows in zip(names, parts, strict=True)
    ]
    if len(series) > 1 and by_at is not None:
        notes.append(f"Each {table.header[by_at].strip()} is a series of its own: {len(series):,}.")
    if clock is not None and any(one.when is None for one in series):
        notes.append(
            f"{table.header[clock].strip()!r} does not give every row a time of its own, "
            "so rows count as equal steps in the file's order."
        )
    note_absent(sum(len(one.values) - len(one.rows) for one in series), notes)
    return Channels(whole, list(columns), by_at, clock, is_time, series, notes)


def _animal_column(table: Table) -> int | None:
    at = table.find(ANIMAL)
    recur = at is not None and table.raw(at).n_unique() <= len(table) / 2
    return table.position(ANIMAL) if recur or table.is_named("animal") else None


def _numbers(table: Table, at: int) -> Floats | None:
    """None for a column that is mostly words. A word among numbers is refused."""
    if not (table.raw(at).dtype.is_numeric() or table.raw(at).dtype in (pl.String, pl.Null)):
        return None
    if not table.header[at].strip() and table.missing(at).all():  # lines end with a separator
        return None
    values = table.numbers(at, strict=False)
    unread = np.isnan(values)
    words = unread & ~table.missing(at) if unread.sum() > table.raw(at).null_count() else None
    if words is not None:
        if words.sum() > (~unread).sum():
            return None
        table.refuse(words, at, "is not a number; empty the cell to have it filled")
    table.refuse(np.abs(values) > LARGEST_VALUE, at, "is too large")
    return values


def _when(
    table: Table, clock: int | None, series: Indices, notes: list[str]
) -> tuple[Floats, bool]:
    """NaN where a row has no time, or the column holds none."""
    if clock is None:
        return np.full(len(table), np.nan), False
    if holds_counts(table, clock):
        return table.numbers(clock, strict=False), False
    return series_times(table, table.readings(clock, strict=False), series, notes), True


def _series(table: Table, name: str, rows: Indices, when: Floats, values: Floats) -> Series:
    # A row with neither a time nor a value is left out, and so stays empty.
    timed = ~np.isnan(when)
    order = np.argsort(when[timed], kind="stable")
    apart = np.diff(when[timed][order])
    blank = np.isnan(values[rows]).all(axis=1)
    if not len(apart) or not apart.all() or (~timed & ~blank).any():
        return Series(name, rows, np.arange(len(rows)), values[rows], None)
    rows = rows[timed][order]
    steps = steps_apart(table, rows, apart, usual_step(apart), MOST_ABSENT_CELLS // values.shape[1])
    ticks = np.append(0, steps.cumsum()).astype(np.intp)
    spaced = np.full((ticks[-1] + 1, values.shape[1]), np.nan)
    spaced[ticks] = values[rows]
    return Series(name, rows, ticks, spaced, when[timed][order])
