"""One column of any table, as a series for each animal or herd."""

from dataclasses import dataclass, replace

import numpy as np

from byre.errors import ByreError
from byre.files.clocks import NO_TIME
from byre.files.groups import side_by_side
from byre.files.options import ReadOptions
from byre.files.sources import Source
from byre.files.tables import TIME, Table, Text, read_table
from byre.records import Floats, Indices
from byre.series.stacks import Panel
from byre.series.steps import (
    COUNTERS,
    LARGEST_VALUE,
    holds_counts,
    note_absent,
    series_times,
    steps_apart,
)

FILE_ORDER = "none"
MOST_ABSENT_TICKS = 5_000_000


@dataclass(frozen=True)
class Wanted:
    """Names of columns."""

    column: str
    by: str | None = None
    time: str | None = None
    weights: str | None = None
    inputs: tuple[str, ...] = ()
    log: bool = False


@dataclass(frozen=True)
class Reading:
    panel: Panel
    names: Text  # of the series
    when_name: str
    when: Floats  # of each of the panel's rows
    is_time: bool  # then `when` is in ms
    log_offset: float | None  # the panel holds ln(value + this)
    notes: list[str]

    def to_scale(self, value: float) -> float:
        if self.log_offset is None:
            return value
        if value + self.log_offset <= 0:
            raise ByreError(f"a target of {value:g} has no logarithm")
        return float(np.log(value + self.log_offset))

    def from_scale(self, values: Floats) -> Floats:
        if self.log_offset is None:
            return values
        with np.errstate(over="ignore"):  # an interval from two values can be that wide
            return np.exp(values) - self.log_offset


def read_panel(source: Source, wanted: Wanted, options: ReadOptions) -> Reading:
    """Rows are put in time order, and those of one series with the same time are averaged."""
    named = [wanted.column, wanted.by, wanted.time, wanted.weights, *wanted.inputs]
    table = read_table(source, options, [name for name in named if name and name != FILE_ORDER])
    if not wanted.by and table.is_named("animal"):
        wanted = replace(wanted, by="animal")
    notes: list[str] = []
    values, weights, inputs = _numbers(table, wanted)
    log_offset = _log_offset(table, wanted.column, values, notes) if wanted.log else None
    if log_offset is not None:
        values = np.log(values + log_offset)
    groups = table.names(wanted.by) if wanted.by else np.full(len(table), "")
    if wanted.by:
        table.refuse(groups == "", wanted.by, "names no series")
    names, series = np.unique(groups, return_inverse=True)
    when_name, when, is_time = _when(table, wanted, series, notes)
    # Under --by, the rows of a herd's animals are meant to be averaged.
    table.finish(wanted.by or "animal", None if wanted.by else side_by_side(when, series), by=True)

    order = np.lexsort((when, series))
    fresh = (np.diff(series[order], prepend=-1) != 0) | (np.diff(when[order], prepend=0) != 0)
    firsts, kept = np.flatnonzero(fresh), order[fresh]
    if len(kept) < len(order):
        notes.append(
            f"Rows with the same {when_name} were averaged: {len(order):,} became {len(kept):,}."
            + ("" if wanted.by else " To keep animals apart, give --by.")
        )
    total = np.add.reduceat(weights[order], firsts)
    weighed = np.nan_to_num(np.column_stack([values, inputs])) * weights[:, None]
    means = np.add.reduceat(weighed[order], firsts) / np.where(total > 0, total, np.nan)[:, None]
    ticks = _ticks(table, kept, series[kept], when[kept], notes)
    weights = total / total[total > 0].mean() if wanted.weights else np.ones(len(kept))
    panel = Panel(series[kept], ticks, means[:, 0], weights, np.nan_to_num(means[:, 1:]))
    return Reading(panel, names, when_name, when[kept], is_time, log_offset, notes)


def _numbers(table: Table, wanted: Wanted) -> tuple[Floats, Floats, Floats]:
    """Values, weights and inputs. A row that lacks any of them has weight 0."""
    values = table.numbers(wanted.column)
    weights = table.numbers(wanted.weights) if wanted.weights else np.ones(len(table))
    if wanted.weights:
        table.refuse(weights < 0, wanted.weights, "is negative")
    columns = [table.numbers(name) for name in wanted.inputs]
    inputs = np.reshape(columns, (len(columns), len(table))).T
    weights = np.where(np.isnan(values + weights + inputs.sum(axis=1)), 0, weights)
    if not weights.any():
        raise ByreError(f"{table.path}: column {wanted.column!r} holds no usable number")
    table.refuse(np.abs(values) > LARGEST_VALUE, wanted.column, "is too large")
    return values, weights, inputs


def _log_offset(table: Table, column: str, values: Floats, notes: list[str]) -> float:
    table.refuse(values < 0, column, "is negative, so it has no logarithm; leave out --log")
    if not (zeros := int((values == 0).sum())):
        return 0.0
    offset = float(min(values[values > 0], default=1))
    notes.append(f"Zeros have no logarithm ({zeros:,} of them), so {offset:g} was added first.")
    return offset


def _when(
    table: Table, wanted: Wanted, series: Indices, notes: list[str]
) -> tuple[str, Floats, bool]:
    order = np.argsort(series, kind="stable")
    at = _time_column(table, wanted)
    if at is None:
        if not wanted.time:
            notes.append("Rows were taken in the file's order; to order by a column, give --time.")
        place = np.empty(len(series))
        place[order] = np.arange(len(series))
        return "row", place - np.cumsum(np.bincount(series + 1))[series] + 1, False
    name = table.header[at].strip()
    table.use(at, "time")
    if not holds_counts(table, at):
        return name, series_times(table, table.readings(at), series, notes), True
    table.refuse(table.missing(at), at, "is needed to order the rows")
    numbers = table.numbers(at)
    if not wanted.time and at != table.find(TIME):
        # Week 1 after week 52 may be the next year, or a row out of place.
        back = (np.diff(numbers[order]) < 0) & (np.diff(series[order]) == 0)
        advice = f"give --time {name} to sort by it, or --time {FILE_ORDER} for the file's order"
        table.take(order[1:]).refuse(back, at, f"goes back; {advice}")
    return name, numbers, False


def _time_column(table: Table, wanted: Wanted) -> int | None:
    if wanted.time:
        return None if wanted.time == FILE_ORDER else table.position(wanted.time)
    taken = [table.position(name) for name in (wanted.column, wanted.by) if name]
    if (at := table.find(TIME)) is not None:
        return None if at in taken else table.position(TIME)
    if (at := table.find(COUNTERS)) is None or at in taken:
        return None
    in_words = not holds_counts(table, at) and (table.times(at, strict=False) == NO_TIME).all()
    return None if in_words else at


def _ticks(table: Table, rows: Indices, series: Indices, when: Floats, notes: list[str]) -> Indices:
    within = np.diff(series) == 0
    steps = steps_apart(table, rows, np.diff(when) * within, MOST_ABSENT_TICKS)
    note_absent(int(steps.sum() - within.sum()), notes)
    ticks = np.append(0, steps.cumsum()).astype(np.intp)
    return ticks - ticks[np.searchsorted(series, series)]
