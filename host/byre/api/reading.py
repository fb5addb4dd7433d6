"""Recordings as data frames, and data frames as recordings."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import tzinfo
from typing import NamedTuple, Unpack

import numpy as np
import polars as pl

from byre.api.frames import Table, as_source, frame_of
from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.files.recordings import Recording, read_recording
from byre.files.sources import FRAME, Source
from byre.files.tables import refuse_unfollowed
from byre.files.writing import repeated, sample_columns, time_column
from byre.records import Samples
from byre.times import MINUTE_MS
from byre.transfer.read_options import Options, read_options

log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    """A recording that a command has read, and the zone of its results."""

    recording: Recording
    zone: tzinfo


Data = Table | Loaded


def read(source: Table, **options: Unpack[Options]) -> pl.DataFrame:
    """Samples at 4 Hz as `animal, time, x, y, z, unit` and perhaps `label`.

    Activity shares come as `animal, time, active, minutes`. The source is any recording or
    manifest that the commands read, and the options are theirs.
    """
    source = as_source(source)
    with reading(source, options) as chosen:
        recording = read_recording(source, chosen)
    pieces = [sample_columns(*each, chosen.zone) for each in recording.samples.items()]
    for animal, shares in recording.shares.items():
        pieces.append(
            {
                "animal": repeated(animal, len(shares.active)),
                "time": time_column(shares.start_ms, chosen.zone),
                "active": shares.active,
                "minutes": np.full(len(shares.active), shares.interval_ms / MINUTE_MS),
            }
        )
    if recording.summaries or (recording.samples and recording.shares):
        raise ByreError(f"{recording.path}: one frame holds either samples or activity shares")
    return frame_of(pieces)


def samples_of(data: Data, *, labels: bool) -> tuple[dict[str, Samples], tzinfo]:
    if not isinstance(data, Loaded):
        with reading(source := as_source(data), {}) as chosen:
            recording = read_recording(source, chosen, labels=labels, need_gravity=labels)
        data = Loaded(recording, chosen.zone)
    path, animals = data.recording.path, data.recording.samples
    if labels and all(samples.labels is None for samples in animals.values()):
        raise ByreError(
            f"{path}: training needs the columns x, y, z and label; `byre label` adds labels"
        )
    if not animals:
        raise ByreError(f"{path}: holds no samples; classifying needs the columns x, y and z")
    return animals, data.zone


@contextmanager
def reading(
    source: Source, options: Options, *, other_files: bool = False
) -> Iterator[ReadOptions]:
    """The options for one piece of work. A frame's own zone stands in for the site's."""
    if isinstance(source, pl.DataFrame):
        zones = [each.time_zone for each in source.dtypes if isinstance(each, pl.Datetime)]
        if zones and zones[0]:
            options = {"zone": zones[0], **options}
    chosen = read_options(other_files=other_files, **options)
    yield chosen
    accounts = list((chosen.accounts or {}).values())
    refuse_unfollowed(chosen, accounts)
    log_notes(note for account in accounts for note in account.notes())


def log_notes(notes: Iterable[str]) -> None:
    for note in notes:
        log.log(logging.WARNING if "warning: " in note else logging.INFO, note)


def without_labels(source: Source, options: ReadOptions) -> Recording:
    """The recording of a call that has read another table before it."""
    # All frames have one name, and an account of that name would be taken for this one's.
    if options.accounts and FRAME in options.accounts:
        options.accounts[FRAME / "earlier"] = options.accounts.pop(FRAME)
    return read_recording(source, options, labels=False)
