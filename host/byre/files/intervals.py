"""Labelled intervals: a plain table of them, or the events that BORIS exports."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files import clocks, moments
from byre.files.account import Account
from byre.files.cells import to_numbers
from byre.files.layout import name_key
from byre.files.manifest import END, START
from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.samples import LABEL
from byre.files.sources import Source
from byre.files.tables import ANIMAL, Column, Table, Text
from byre.records import Indices, Times

OBSERVATION, OBSERVED = "observation id", "observation date"
STATUS = ("behavior type", "status")
OFFSET = "time offset"
NOBODY = "no focal subject"
MAX_SECONDS = 1e8


@dataclass(frozen=True)
class Intervals:
    """`animals` is empty text where the file names none. The end is not part of an interval."""

    animals: Text
    start_ms: Times
    end_ms: Times
    labels: Text
    points: int  # events without a length, which were left out
    account: Account


def read_intervals(source: Source, options: ReadOptions, video_start_ms: int | None) -> Intervals:
    """Times given in seconds count from `video_start_ms`, or else from the observation's date."""
    table = read_table(source, options, [ANIMAL, LABEL, (*START, "time"), END])
    table.refuse(table.missing(LABEL), LABEL, "is no label")
    status = table.keywords(STATUS) if table.has(STATUS) else np.full(len(table), "")
    points = int((status == "point").sum())
    table, status = table.take(status != "point"), status[status != "point"]
    if not len(table):
        raise ByreError(f"{table.path} holds no labelled interval")
    animals, labels = np.full(len(table), ""), table.names(LABEL)
    if table.has(ANIMAL):
        animals = np.where(table.keywords(ANIMAL) == NOBODY, "", table.names(ANIMAL))

    if np.isin(status, ("start", "stop")).all():
        time_ms = _times(table, "time", video_start_ms)
        rows, stops = map(np.array, _pair(table, animals, labels, status))
        start_ms, end_ms = time_ms[rows], time_ms[stops]
    else:
        rows = np.arange(len(table))
        start_ms, end_ms = _times(table, START, video_start_ms), _times(table, END, video_start_ms)
        table.refuse(end_ms < start_ms, END, "is before the start")

    def overlaps(groups: Indices) -> int:
        order = np.lexsort((start_ms, groups))
        return int(
            ((start_ms[order][1:] < end_ms[order][:-1]) & (np.diff(groups[order]) == 0)).sum()
        )

    def observed_apart(groups: Indices) -> bool:
        mixed = overlaps(np.zeros(len(groups), int))
        return mixed > len(groups) / 5 and overlaps(groups) < mixed / 10

    test = None if table.has(ANIMAL) else observed_apart
    table.take(rows).finish(ANIMAL, test, start_ms, devices=False)
    return Intervals(animals[rows], start_ms, end_ms, labels[rows], points, table.account)


def _times(table: Table, column: Column, video_start_ms: int | None) -> Times:
    unit = moments.elapsed_unit(table, at := table.position(column))
    seconds = table.numbers(column, strict=False) * (clocks.ELAPSED_MS[unit or "s"] / 1000)
    has_origin = video_start_ms is not None or table.has(OBSERVED) or table.has(STATUS)
    in_days = ((seconds > clocks.EXCEL_DAYS[0]) & (seconds < clocks.EXCEL_DAYS[1])).all()
    if not (np.abs(seconds) < MAX_SECONDS).any() or (in_days and not has_origin and not unit):
        return table.times(column)
    table.refuse(~(np.abs(seconds) < MAX_SECONDS), column, "is not a number of seconds")
    if table.layout.units[at] and not unit:
        raise moments.unknown_unit(table, at)
    # BORIS has added its offset to every time; without it they count from the video's start.
    offsets = (
        table.numbers(OFFSET) if table.has(OFFSET) else to_numbers(_above(table, OFFSET), "point")
    )
    # Beside a date without a time of day, though, the offset is that time.
    bare = video_start_ms is None and table.has(OBSERVED) and table.readings(OBSERVED).date_only
    seconds -= np.where(bare, 0, np.nan_to_num(np.asarray(offsets)))
    return _origins_ms(table, video_start_ms) + np.rint(seconds * 1000).astype(np.int64)


def _origins_ms(table: Table, video_start_ms: int | None) -> Times:
    if video_start_ms is not None:
        if table.has(OBSERVATION) and len(set(table.text(OBSERVATION))) > 1:
            raise ByreError(
                f"{table.path} holds several observations, and --video-start fits only one; "
                "set each observation's date in BORIS to the start of its video"
            )
        return np.full(len(table), video_start_ms)
    if table.has(OBSERVED):
        return table.times(OBSERVED)
    if observed_ms := moments.time_above(
        table, _above(table, OBSERVED)[0], lambda: table.date_order
    ):
        return np.full(len(table), observed_ms)
    raise ByreError(
        f"{table.path}: its times are seconds into a video; give --video-start with the date and "
        "time at which that began"
    )


def _above(table: Table, name: str) -> pl.Series:
    """Older versions of BORIS give some facts in the lines above the table."""
    rows = (row for row in table.layout.above if len(row) > 1)
    return pl.Series([next((row[1] for row in rows if name_key(row[0]) == name_key(name)), "")])


def _pair(table: Table, animals: Text, labels: Text, status: Text) -> tuple[list[int], list[int]]:
    """The rows of each START and of its STOP."""
    observations = table.text(OBSERVATION) if table.has(OBSERVATION) else animals
    places = [at for at, name in enumerate(table.header) if name_key(name).startswith("modifier")]
    for at in places:
        table.use(at, "modifier")
    running: dict[tuple[str, ...], int] = {}
    starts, stops = [], []
    for row, key in enumerate(
        zip(observations, animals, labels, *map(table.text, places), strict=True)
    ):
        if (status[row] == "start") == (key in running):
            cause = "starts again without a STOP" if key in running else "stops without a START"
            raise table.error(row, f"{table.quote(row, LABEL)} {cause}")
        if key in running:
            starts.append(running.pop(key))
            stops.append(row)
        else:
            running[key] = row
    for row in running.values():
        raise table.error(row, f"{table.quote(row, LABEL)} starts but has no STOP")
    return starts, stops
