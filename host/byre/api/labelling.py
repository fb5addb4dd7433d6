"""Labelled intervals joined to samples."""

import math
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from byre.api.frames import Table, as_source, frame_of
from byre.api.reading import log_notes, reading, without_labels
from byre.errors import ByreError
from byre.files.intervals import read_intervals
from byre.files.options import ReadOptions
from byre.files.recordings import Recording
from byre.files.sources import Source
from byre.files.writing import sample_columns
from byre.times import parse_time
from byre.transfer.labelling import Labelling, join_labels
from byre.transfer.read_options import Options


def label(
    samples: Table,
    labels: Table,
    *,
    offset: float = 0,
    video_start: str | datetime | None = None,
    plot: str | Path | None = None,
    **options: Unpack[Options],
) -> pl.DataFrame:
    """The samples that have exactly one label, with it.

    `labels` is a table of `animal, start, end, label`, or a BORIS export. `offset` is added to
    their times, in seconds. `plot` gets a picture of how well the two clocks agree.
    """
    sources = as_source(samples), as_source(labels)
    with reading(sources[0], options, other_files=True) as chosen:
        found = run_labelling(*sources, offset, video_start, plot, chosen, without_labels)
    log_notes(found.notes())
    return frame_of(sample_columns(*piece, chosen.zone) for piece in found.labelled())


def run_labelling(
    samples: Source,
    labels: Source,
    offset_s: float,
    video_start: str | datetime | None,
    plot: str | Path | None,
    options: ReadOptions,
    read: Callable[[Any, ReadOptions], Recording],
) -> Labelling:
    if not math.isfinite(offset_s):
        raise ByreError(f"the offset {offset_s} is no number of seconds")
    video_start_ms = parse_time(str(video_start), options.zone) if video_start else None
    intervals = read_intervals(labels, options, video_start_ms)
    found = join_labels(read(samples, options), intervals, round(offset_s * 1000), options.zone)
    if plot:
        from byre.transfer.label_plot import plot_alignment

        plot_alignment(Path(plot), found, options.zone)
    return found
