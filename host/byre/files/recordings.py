"""Recordings of animals: samples, activity shares, or a manifest that lists files of either."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from byre.errors import ByreError
from byre.files.date_orders import AmbiguousDates, examine
from byre.files.loggers import AXES, SAMPLE_TIME, find_sample_columns
from byre.files.manifest import FILE, read_manifest
from byre.files.options import DateOrder, Progress, ReadOptions, no_progress
from byre.files.reading import join_pieces, read_in_pieces
from byre.files.samples import read_samples
from byre.files.series import Recording
from byre.files.shares import ACTIVE, SHARE_TIME, read_shares
from byre.files.shelf import Shelf
from byre.files.sources import Source
from byre.files.summaries import holds_summaries, read_summaries
from byre.files.tables import ANIMAL, Table

__all__ = ["Recording", "read_recording"]

EXPECTED = (*AXES, SAMPLE_TIME, ANIMAL, ACTIVE, FILE)


def read_recording(
    source: Source,
    options: ReadOptions,
    *,
    labels: bool = True,
    manifests: bool = True,
    need_gravity: bool = False,
    shelve_in: Path | None = None,
    progress: Progress = no_progress,
) -> Recording:
    """Read a file or data frame into 4 Hz samples or shares. `labels` take much memory.

    An upload must not be allowed `manifests`, which name other files on this machine.
    With a folder to `shelve_in`, memory stays small, and samples are had by `take_samples`.
    """
    try:
        recording = _read(source, options, labels, manifests, shelve_in, progress)
    except AmbiguousDates as ambiguity:
        options = replace(options, date_order=_date_order(source, options, ambiguity))
        recording = _read(source, options, labels, manifests, shelve_in, progress)
    if need_gravity and recording.doubts:
        raise ByreError(recording.doubts[0])
    return recording


def _read(
    source: Source,
    options: ReadOptions,
    labels: bool,
    manifests: bool,
    shelve_in: Path | None,
    progress: Progress,
) -> Recording:
    rest = _pieces(source, options, progress)
    first = next(rest)
    while not len(first) and (later := next(rest, None)) is not None:
        first = later
    pieces, path = chain([first], rest), first.path
    into = Recording(path, accounts=[first.account], is_export=first.layout.format.name == "byre")
    into.shelf = Shelf(shelve_in) if shelve_in else None
    if columns := find_sample_columns(first):
        return read_samples(first, columns, pieces, labels, into)
    if holds_summaries(first):
        return read_summaries(join_pieces(pieces), into)
    if first.has(ACTIVE) and first.has(SHARE_TIME):
        return read_shares(join_pieces(pieces), into)
    if first.has(FILE) and first.has(ANIMAL):
        if not manifests:
            raise ByreError(f"{path} is a manifest, where a recording is needed")
        if not len(first):
            raise ByreError(f"{path} has a header but no data rows")
        read = partial(read_recording, labels=labels, manifests=False)
        return read_manifest(join_pieces(pieces), read, into, progress)
    raise ByreError(
        f"{path} is not a recording: it needs the columns time,x,y,z (samples), "
        f"animal,time,active (shares) or file,animal (a manifest); {first.describe_header()}; "
        "say which is which with --columns, as x=HEADER,y=HEADER,z=HEADER"
    )


def _pieces(source: Source, options: ReadOptions, progress: Progress) -> Iterator[Table]:
    """Each piece is split into cells on another core while the one before it is converted."""
    pieces = read_in_pieces(source, options, EXPECTED, numbers=AXES)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, pieces, None)
        while (piece := coming.result()) is not None:
            coming = reader.submit(next, pieces, None)
            yield piece
            progress(piece.share_read)


def _date_order(source: Source, options: ReadOptions, ambiguity: AmbiguousDates) -> DateOrder:
    """Look through a long file for a day past the 12th."""
    for piece in _pieces(source, options, no_progress):
        if order := examine(piece.cells, piece.path)[0]:
            return order
    raise ByreError(ambiguity)  # which the manifest that lists this file must not try to settle
