"""A manifest: which animal wore the logger of each file, from when to when."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import timezone
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, TypeVar

import numpy as np

from byre.errors import ByreError
from byre.files.clocks import NO_TIME
from byre.files.options import Progress, ReadOptions
from byre.files.series import Recording, zone_option
from byre.files.tables import ANIMAL, Table
from byre.files.zones import to_utc
from byre.records import Flags, Samples, Shares, Times
from byre.times import DAY_MS, HOUR_MS, iso
from byre_shared.summary import SAMPLE_MS

FILE = ("file", "filename", "path")
START, END = ("start", "from", "start time"), ("end", "to", "until", "stop", "end time")
MAX_FILES = 10_000
# The hour of a clock change, and a step of hourly shares.
CARRIES_ON_MS = 2 * HOUR_MS

T = TypeVar("T", Samples, Shares)


class _Span(NamedTuple):
    """Of the file in one row."""

    row: int
    start_ms: int
    end_ms: int
    kept_offset: timezone | None


def read_manifest(
    table: Table,
    read: Callable[[Path, ReadOptions], Recording],
    joined: Recording,
    progress: Progress,
) -> Recording:
    """Join the files' rows by animal. Where two files cover one time, the first listed counts."""
    table = _wanted_rows(table)
    paths, animals = _paths(table), table.names(ANIMAL).tolist()
    starts_ms, ends_ms = _bounds(table)
    last_rows = {path: row for row, path in enumerate(paths)}
    files, rows, ends = {}, 0, list[int]()
    parts: defaultdict[str, list[Samples | Shares]] = defaultdict(list)
    spans: defaultdict[str, list[_Span]] = defaultdict(list)
    options = replace(table.options, animal=None, start_ms=None, other_files=True)
    for row, (path, animal) in enumerate(zip(paths, animals, strict=True)):
        if path not in files:
            start_ms = None if starts_ms[row] == NO_TIME else int(starts_ms[row])
            files[path] = recording = read(path, replace(options, fallback_start_ms=start_ms))
            joined.rows += recording.rows
            joined.skipped += recording.skipped
            joined.accounts += recording.accounts
            joined.doubts += recording.doubts
        recording = files.pop(path) if row == last_rows[path] else files[path]
        part = _part(table, row, recording, animal, (starts_ms[row], ends_ms[row]))
        time_ms = part.time_ms if isinstance(part, Samples) else part.start_ms
        rows, ends = rows + len(time_ms), [*ends, int(time_ms[0]), int(time_ms[-1])]
        if joined.shelf and isinstance(part, Samples):
            joined.add(animal, part)
        else:
            parts[animal].append(part)
        spans[animal].append(
            _Span(row, recording.start_ms, recording.end_ms, recording.kept_offset)
        )
        progress((row + 1) / len(table))
    for animal, own in spans.items():
        _refuse_two_clocks(table, own)
        if samples := [part for part in parts[animal] if isinstance(part, Samples)]:
            joined.samples[animal] = join_samples(samples)
        if shares := [part for part in parts[animal] if isinstance(part, Shares)]:
            joined.shares[animal] = _join_shares(shares)
    joined.start_ms, joined.end_ms = min(ends), max(ends)
    table.account.summary = (
        f"{rows:,} rows of {len(spans)} animals from {len(last_rows)} files "
        "lie within the listed times"
    )
    table.check_options(joined.accounts)
    return joined


def _wanted_rows(table: Table) -> Table:
    animals = table.names(ANIMAL)
    table.refuse(np.arange(len(table)) >= MAX_FILES, FILE, f"is past the limit of {MAX_FILES:,}")
    table.refuse(animals == "", ANIMAL, "names no animal")
    if wanted := table.options.animal:
        table = table.take(np.char.lower(animals) == wanted.lower())
        if not len(table):
            raise ByreError(f"{table.path} lists no file for {wanted}")
    return table


def _paths(table: Table) -> list[Path]:
    # A manifest made on Windows holds its separators.
    paths = [table.path.parent / PureWindowsPath(name).as_posix() for name in table.text(FILE)]
    table.refuse(np.array([not path.is_file() for path in paths]), FILE, "was not found")
    return paths


def _part(
    table: Table, row: int, recording: Recording, animal: str, bounds_ms: tuple[int, int]
) -> Samples | Shares:
    """What one row of the manifest takes from its file."""
    part: Samples | Shares
    if recording.summaries:
        raise table.error(row, f"{table.quote(row, FILE)} holds summaries; give it by itself")
    if recording.samples:
        samples = _of_animal(table, row, recording.samples, animal)
        rows = slice(*np.searchsorted(samples.time_ms, bounds_ms))
        labels = None if samples.labels is None else samples.labels[rows]
        part = Samples(samples.time_ms[rows], samples.mg[rows], labels)
    else:
        shares = _of_animal(table, row, recording.shares, animal)
        rows = slice(*np.searchsorted(shares.start_ms, bounds_ms))
        part = Shares(shares.start_ms[rows], shares.active[rows], shares.interval_ms)
    if rows.start == rows.stop:
        span = (iso(ms, table.options.zone) for ms in (recording.start_ms, recording.end_ms))
        cause = "has no row between start and end; it runs from " + " to ".join(span)
        raise table.error(row, f"{table.quote(row, FILE)} {cause}")
    return part


def _refuse_two_clocks(table: Table, spans: list[_Span]) -> None:
    """The next file of a logger that ignored a clock change would be read an hour off."""
    for earlier, later in pairwise(sorted(spans, key=lambda span: span.start_ms)):
        carries_on = abs(later.start_ms - earlier.end_ms) <= CARRIES_ON_MS
        if earlier.kept_offset and carries_on and later.start_ms > earlier.start_ms:
            raise table.error(
                later.row,
                f"{table.quote(later.row, FILE)} carries on from a file whose clock did not change "
                f"with {table.options.zone}; give {zone_option(earlier.kept_offset)}",
            )


def join_samples(parts: list[Samples]) -> Samples:
    """One animal's samples from several files. Where they overlap the earlier part counts."""
    if len(parts) == 1:
        return parts[0]
    time_ms = np.concatenate([part.time_ms for part in parts])
    rows = _without_overlap([part.time_ms for part in parts], SAMPLE_MS)
    labels = None
    if any(part.labels is not None for part in parts):
        texts = [np.full(len(p.time_ms), "") if p.labels is None else p.labels for p in parts]
        labels = np.concatenate(texts)[rows]
    return Samples(time_ms[rows], np.concatenate([part.mg for part in parts])[rows], labels)


def _join_shares(parts: list[Shares]) -> Shares:
    interval_ms = min(part.interval_ms for part in parts)
    rows = _without_overlap([part.start_ms for part in parts], interval_ms)
    start_ms = np.concatenate([part.start_ms for part in parts])[rows]
    return Shares(start_ms, np.concatenate([part.active for part in parts])[rows], interval_ms)


def _without_overlap(times: list[Times], step_ms: int) -> Times:
    """Rows of the parts laid end to end, in time order, less those that an earlier part covers."""
    keep = [np.ones(len(time_ms), bool) for time_ms in times]
    firsts_ms, lasts_ms = np.array([time_ms[[0, -1]] for time_ms in times]).T
    for later, time_ms in enumerate(times):
        meeting = (firsts_ms <= time_ms[-1] + step_ms // 2) & (lasts_ms > time_ms[0] - step_ms // 2)
        for earlier in np.flatnonzero(meeting[:later]):
            keep[later] &= ~is_covered(time_ms, times[earlier], step_ms)
    rows = np.flatnonzero(np.concatenate(keep))
    return rows[np.argsort(np.concatenate(times)[rows], kind="stable")]


def is_covered(time_ms: Times, others_ms: Times, step_ms: int) -> Flags:
    """Which times have one of the others within half a step."""
    half_ms = step_ms // 2
    before = np.searchsorted(others_ms, time_ms - half_ms, side="right")
    return np.asarray(np.searchsorted(others_ms, time_ms + half_ms, side="right") > before)


def _bounds(table: Table) -> tuple[Times, Times]:
    starts_ms, ends_ms = np.full(len(table), NO_TIME), np.full(len(table), NO_TIME)
    if table.has(START):
        starts_ms = table.times(START, required=False)
    if table.has(END):
        ends = table.readings(END, required=False)
        # An end without a time of day takes in that whole day.
        clock_ms = ends.ms + (ends.date_only & (ends.ms != NO_TIME)) * DAY_MS
        ends_ms = to_utc(clock_ms, ends.exact, table.options.zone)
    ends_ms = np.where(ends_ms == NO_TIME, np.iinfo(np.int64).max, ends_ms)
    table.refuse(ends_ms <= starts_ms, END, "is not after the start")
    return starts_ms, ends_ms


def _of_animal(table: Table, row: int, series: dict[str, T], animal: str) -> T:
    if len(series) == 1:
        return next(iter(series.values()))
    for name, own in series.items():
        if name.casefold() == animal.casefold():
            return own
    raise table.error(row, f"{table.quote(row, FILE)} holds several animals, but not {animal}")
