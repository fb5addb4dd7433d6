"""Recordings of animals: samples, activity shares, or a manifest that lists files of either."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain
from pathlib import Path

from byre.errors import ByreError
from byre.files.loggers import AXES, SAMPLE_TIME, find_sample_columns
from byre.files.manifest import FILE, read_manifest
from byre.files.options import DateOrder, Progress, ReadOptions, no_progress
from byre.files.samples import read_samples
from byre.files.series import Recording
from byre.files.shares import ACTIVE, SHARE_TIME, read_shares
from byre.files.summaries import holds_summaries, read_summaries
from byre.files.tables import ANIMAL, AmbiguousDates, Table, join_pieces, read_in_pieces

__all__ = ["Recording", "read_recording"]

EXPECTED = (*AXES, SAMPLE_TIME, ANIMAL, ACTIVE, FILE)


def read_recording(
    path: Path,
    options: ReadOptions,
    *,
    labels: bool = True,
    manifests: bool = True,
    progress: Progress = no_progress,
) -> Recording:
    """Read a file into 4 Hz samples or shares. Without `labels` it takes far less memory.

    An upload must not be allowed `manifests`, which name other files on this machine.
    """
    pieces = _pieces(path, options, progress)
    first = next(pieces)
    if not len(first):
        first = next(pieces, first)
    if columns := find_sample_columns(first):
        try:
            return read_samples(first, columns, chain([first], pieces), labels)
        except AmbiguousDates as ambiguity:
            options = replace(options, date_order=_date_order(path, options, ambiguity))
            return read_recording(path, options, labels=labels, progress=progress)
    if holds_summaries(first):
        return read_summaries(join_pieces(chain([first], pieces)))
    if first.has(ACTIVE) and first.has(SHARE_TIME):
        return read_shares(join_pieces(chain([first], pieces)))
    if first.has(FILE) and first.has(ANIMAL):
        if not manifests:
            raise ByreError(f"{path} is a manifest, where a recording is needed")
        if not len(first):
            raise ByreError(f"{path} has a header but no data rows")
        return read_manifest(
            join_pieces(chain([first], pieces)),
            lambda file, own: read_recording(file, own, labels=labels, manifests=False),
            progress,
        )
    raise ByreError(
        f"{path} is not a recording: it needs the columns time,x,y,z (samples), "
        f"animal,time,active (shares) or file,animal (a manifest); {first.describe_header()}"
    )


def _pieces(path: Path, options: ReadOptions, progress: Progress) -> Iterator[Table]:
    """Each piece is split into cells on another core while the one before it is converted."""
    pieces = read_in_pieces(path, options, EXPECTED)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, pieces, None)
        while ready := coming.result():
            coming = reader.submit(next, pieces, None)
            piece, share_read = ready
            yield piece
            progress(share_read)


def _date_order(path: Path, options: ReadOptions, ambiguity: AmbiguousDates) -> DateOrder:
    """Look through a long file for a day past the 12th."""
    for piece in _pieces(path, options, no_progress):
        if order := piece.proven_date_order():
            return order
    raise ambiguity
