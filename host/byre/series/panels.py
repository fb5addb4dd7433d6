"""Some columns of any table, as a series for each animal or herd."""

import re
from dataclasses import dataclass, replace

import numpy as np

from byre.activity.budget import interval_edges
from byre.errors import ByreError
from byre.files.clocks import NO_TIME
from byre.files.groups import side_by_side
from byre.files.options import ReadOptions
from byre.files.reading import join_pieces, read_in_pieces
from byre.files.sources import Source
from byre.files.tables import ANIMAL, TIME, Table, Text
from byre.records import Floats, Indices
from byre.series.memory import MB, Need, within_memory
from byre.series.stacks import Panel
from byre.series.steps import (
    COUNTERS,
    LARGEST_VALUE,
    holds_counts,
    note_absent,
    series_times,
    steps_apart,
    usual_step,
)
from byre.times import interval_ms

FILE_ORDER = "none"
MOST_ABSENT_TICKS = 5_000_000
NEED = Need(fixed=330 * MB, row=450, cell=40)


@dataclass(frozen=True)
class Wanted:
    """Names of columns, and how to take them."""

    columns: tuple[str, ...]
    by: str | None = None
    time: str | None = None
    weights: str | None = None
    inputs: tuple[str, ...] = ()
    log: bool = False
    every: str | None = None  # the length of the intervals to average over
    by_animal: bool = False  # without `by`, take any animal column for it


@dataclass(frozen=True)
class Measure:
    """One of the columns."""

    name: str
    panel: Panel
    log_offset: float | None  # the panel holds ln(value + this)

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


@dataclass(frozen=True)
class Reading:
    measures: list[Measure]  # their panels have the same rows
    by: str | None
    names: Text  # of the series
    when_name: str
    when: Floats  # of each of the panel's rows
    known: Floats  # when its last value was taken, which is later if it is an interval's mean
    step: float  # the usual time from one tick to the next
    is_time: bool  # then those three are in ms
    notes: list[str]

    @property
    def panel(self) -> Panel:
        return self.measures[0].panel

    @property
    def first_ticks(self) -> Indices:
        """Where each series begins, counted from the earliest."""
        begins = self.when[self.panel.edges[:-1]]
        return np.asarray(np.rint((begins - begins.min()) / self.step), np.intp)


def read_panel(source: Source, wanted: Wanted, options: ReadOptions) -> Reading:
    """Rows are put in time order, and those of one series with the same time are averaged."""
    named = [*wanted.columns, wanted.by, wanted.time, wanted.weights, *wanted.inputs]
    expected = [name for name in named if name and name != FILE_ORDER]
    need = replace(NEED, row=NEED.row * len(wanted.columns))
    table = join_pieces(within_memory(read_in_pieces(source, options, expected), need))
    if len({table.position(name) for name in wanted.columns}) < len(wanted.columns):
        raise ByreError("--column names the same column twice")
    if not wanted.by and (table.is_named("animal") or (wanted.by_animal and table.has(ANIMAL))):
        wanted = replace(wanted, by=next(filter(table.has, ANIMAL)))
    notes: list[str] = []
    numbers = [_numbers(table, column, wanted) for column in wanted.columns]
    groups = table.names(wanted.by) if wanted.by else np.full(len(table), "")
    if wanted.by:
        table.refuse(groups == "", wanted.by, "names no series")
    names, series = np.unique(groups, return_inverse=True)
    when_name, taken, is_time = _when(table, wanted, series, notes)
    # Under --by, the rows of a herd's animals are meant to be averaged.
    table.finish(wanted.by or "animal", None if wanted.by else side_by_side(taken, series), by=True)
    when, step = _intervals(taken, is_time, wanted.every, options) if wanted.every else (taken, 0.0)

    order = np.lexsort((when, series))
    fresh = (np.diff(series[order], prepend=-1) != 0) | (np.diff(when[order], prepend=0) != 0)
    firsts, kept = np.flatnonzero(fresh), order[fresh]
    if len(kept) < len(order):
        same = f"of each {wanted.every}" if wanted.every else f"with the same {when_name}"
        notes.append(
            f"Rows {same} were averaged: {len(order):,} became {len(kept):,}."
            + ("" if wanted.by or wanted.every else " To keep animals apart, give --by.")
        )
    ticks, step = _ticks(table, kept, series[kept], when[kept], step, notes)
    measures = []
    for name, (values, weights, inputs) in zip(wanted.columns, numbers, strict=True):
        log_offset = _log_offset(table, name, values, notes) if wanted.log else None
        values = values if log_offset is None else np.log(values + log_offset)
        total = np.add.reduceat(weights[order], firsts)
        weighed = np.nan_to_num(np.column_stack([values, inputs])) * weights[:, None]
        means = np.add.reduceat(weighed[order], firsts) / np.where(total, total, np.nan)[:, None]
        counts = wanted.weights or wanted.every
        weights = total / total[total > 0].mean() if counts else np.ones(len(kept))
        panel = Panel(series[kept], ticks, means[:, 0], weights, np.nan_to_num(means[:, 1:]))
        measures.append(Measure(name, panel, log_offset))
    known = np.maximum.reduceat(taken[order], firsts)
    return Reading(measures, wanted.by, names, when_name, when[kept], known, step, is_time, notes)


def _intervals(
    when: Floats, is_time: bool, every: str, options: ReadOptions
) -> tuple[Floats, float]:
    """The start of each row's interval, and their length."""
    if not is_time:
        if not re.fullmatch(r"[1-9]\d{0,8}", every):
            raise ByreError(f"--every {every}: these rows are numbered, so give a count such as 7")
        return when - (when - when.min()) % int(every), float(every)
    every_ms = interval_ms(every)
    edges_ms = interval_edges(int(when.min()), int(when.max()), every_ms, options.zone)
    return edges_ms[np.searchsorted(edges_ms, when, "right") - 1].astype(float), float(every_ms)


def _numbers(table: Table, column: str, wanted: Wanted) -> tuple[Floats, Floats, Floats]:
    """Values, weights and inputs. A row that lacks any of them has weight 0."""
    values = table.numbers(column)
    weights = table.numbers(wanted.weights) if wanted.weights else np.ones(len(table))
    if wanted.weights:
        table.refuse(weights < 0, wanted.weights, "is negative")
    columns = [table.numbers(name) for name in wanted.inputs]
    inputs = np.reshape(columns, (len(columns), len(table))).T
    weights = np.where(np.isnan(values + weights + inputs.sum(axis=1)), 0, weights)
    if not weights.any():
        raise ByreError(f"{table.path}: column {column!r} holds no usable number")
    table.refuse(np.abs(values) > LARGEST_VALUE, column, "is too large")
    return values, weights, inputs


def _log_offset(table: Table, column: str, values: Floats, notes: list[str]) -> float:
    table.refuse(values < 0, column, "is negative, so it has no logarithm; leave out --log")
    if not (zeros := int((values == 0).sum())):
        return 0.0
    offset = float(min(values[values > 0], default=1))
    notes.append(f"Zeros have no logarithm ({zeros:,} in {column}), so {offset:g} was added first.")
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
    taken = [table.position(name) for name in (*wanted.columns, wanted.by) if name]
    if (at := table.find(TIME)) is not None:
        return None if at in taken else table.position(TIME)
    if (at := table.find(COUNTERS)) is None or at in taken:
        return None
    in_words = not holds_counts(table, at) and (table.times(at, strict=False) == NO_TIME).all()
    return None if in_words else at


def _ticks(
    table: Table, rows: Indices, series: Indices, when: Floats, step: float, notes: list[str]
) -> tuple[Indices, float]:
    """Each row's tick, and the step between ticks. If that is given as 0 it is found."""
    within = np.diff(series) == 0
    apart = np.diff(when) * within
    usual = usual_step(apart)
    if step and usual > 1.5 * step and not (apart[within] < 1.5 * step).any():
        raise ByreError(f"{table.path}: --every is shorter than the time between its rows")
    steps = steps_apart(table, rows, apart, step or usual, MOST_ABSENT_TICKS)
    note_absent(int(steps.sum() - within.sum()), notes)
    ticks = np.append(0, steps.cumsum()).astype(np.intp)
    return ticks - ticks[np.searchsorted(series, series)], step or usual
