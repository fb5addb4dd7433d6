"""Labelled intervals: a plain table of them, or the events that BORIS exports."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from byre.errors import ByreError
from byre.files import clocks
from byre.files.manifest import END, START
from byre.files.options import ReadOptions
from byre.files.samples import LABEL
from byre.files.tables import ANIMAL, Column, Table, Text, read_table
from byre.records import Times

OBSERVATION, OBSERVED = "observation id", "observation date"
STATUS = ("behavior type", "status")
NOBODY = "no focal subject"
MAX_SECONDS = 1e8


@dataclass(frozen=True)
class Intervals:
    """`animals` is empty text where the file names none. The end is not part of an interval."""

    animals: Text
    start_ms: Times
    end_ms: Times
    labels: Text
    points: int = 0  # events without a length, which were left out


def read_intervals(path: Path, options: ReadOptions, video_start_ms: int | None) -> Intervals:
    """Times given in seconds count from `video_start_ms`, or else from the observation's date."""
    table = read_table(path, options, [ANIMAL, LABEL, (*START, "time"), END])
    table.refuse(table.missing(LABEL), LABEL, "is no label")
    status = table.keywords(STATUS) if table.has(STATUS) else np.full(len(table), "")
    points = int((status == "point").sum())
    table, status = table.take(status != "point"), status[status != "point"]
    if not len(table):
        raise ByreError(f"{path} holds no labelled interval")
    animals, labels = np.full(len(table), ""), table.names(LABEL)
    if table.has(ANIMAL):
        animals = np.where(table.keywords(ANIMAL) == NOBODY, "", table.names(ANIMAL))

    if np.isin(status, ("start", "stop")).all():
        time_ms = _times(table, "time", video_start_ms)
        starts, stops = _pair(table, animals, labels, status)
        return Intervals(animals[starts], time_ms[starts], time_ms[stops], labels[starts], points)
    # BORIS has both `Start (s)` and, from some versions, an unrelated `Start time`.
    start, end = ("Start (s)", *START), ("Stop (s)", *END)
    start_ms, end_ms = _times(table, start, video_start_ms), _times(table, end, video_start_ms)
    table.refuse(end_ms < start_ms, end, "is before the start")
    return Intervals(animals, start_ms, end_ms, labels, points)


def _times(table: Table, column: Column, video_start_ms: int | None) -> Times:
    seconds = table.numbers(column, strict=False)
    has_origin = video_start_ms is not None or table.has(OBSERVED) or table.has(STATUS)
    in_days = ((seconds > clocks.EXCEL_DAYS[0]) & (seconds < clocks.EXCEL_DAYS[1])).all()
    if not (np.abs(seconds) < MAX_SECONDS).any() or (in_days and not has_origin):
        return table.times(column)
    table.refuse(~(np.abs(seconds) < MAX_SECONDS), column, "is not a number of seconds")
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
    # Older versions of BORIS give it in the lines above the table.
    for name, value, *_ in (row for row in table.layout.above if len(row) > 1):
        if name.casefold() != OBSERVED:
            continue
        if observed_ms := table.time_above(value, lambda: table.date_order):
            return np.full(len(table), observed_ms)
    raise ByreError(
        f"{table.path}: its times are seconds into a video; give --video-start with the date and "
        "time at which that began"
    )


def _pair(table: Table, animals: Text, labels: Text, status: Text) -> tuple[list[int], list[int]]:
    """The rows of each START and of its STOP."""
    observations = table.text(OBSERVATION) if table.has(OBSERVATION) else animals
    running: dict[tuple[str, ...], int] = {}
    starts, stops = [], []
    for row, key in enumerate(zip(observations, animals, labels, strict=True)):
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
