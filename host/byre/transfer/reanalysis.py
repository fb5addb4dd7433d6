"""Running a new model over stored data. Nothing that is stored changes."""

from collections.abc import Iterator
from datetime import UTC

import numpy as np

from byre.activity.classify import classify_samples
from byre.activity.model import ActivityModel
from byre.files.writing import Columns, repeated, time_column
from byre.records import Floats, Times
from byre.settings.sections import Settings
from byre.sow.activity_types import TYPES, UPRIGHT_MEMORY_MS, type_chances
from byre.sow.herd_model import HerdModel
from byre.sow.hours import data_span
from byre.sow.watch import judge, observe
from byre.store import herd
from byre.store.rooms import Room, place_of
from byre.times import DAY_MS
from byre.transfer.exported_tables import BYRE, Source, alarm_columns, model_version


def classify_stored(source: Source, model: ActivityModel) -> Iterator[Columns]:
    """What `byre classify` would give for the stored raw samples."""
    name = model_version(model)
    for subject, samples in source.days(DAY_MS - DAY_MS % model.window_ms):
        found = classify_samples(samples, model)
        yield _windows(subject.name, found.start_ms, found.label, found.probability, name)


def stored_activity_types(source: Source) -> Iterator[Columns]:
    """The five built-in types, which need only the summaries."""
    for history in source.histories(UPRIGHT_MEMORY_MS):
        if len(history.summaries):
            wanted = history.summaries["start_ms"] >= source.selection.start_ms
            chances = type_chances(history.summaries, history.tagged_ms)[wanted]
            labels = np.array(TYPES)[chances.argmax(axis=1)]
            start_ms = history.summaries["start_ms"][wanted]
            yield _windows(history.name, start_ms, labels, chances.max(axis=1), BYRE)


def find_alarms_again(source: Source, model: HerdModel, settings: Settings) -> Iterator[Columns]:
    """The sow alarms that today's model and settings would have raised.

    The stir of each room is the one that the monitor found.
    """
    start_ms, end_ms = source.span_ms
    rooms: dict[tuple[str, str], Room] = {}
    for subject in source.subjects():
        history = subject.history(source.db, 0, end_ms)
        if span := data_span(history):
            seen = observe(history, model, settings.herd, settings.zone, span[1])
            place = place_of(herd.find_sow(source.db, subject.name) or herd.Sow(subject.name))
            found = judge(
                seen, rooms.setdefault(place, Room(source.db, *place)).stir(*seen.span)
            ).alarms
            found = [alarm for alarm in found if start_ms <= alarm.time_ms < end_ms]
            yield {**alarm_columns(found), "model": repeated(model_version(model), len(found))}


def _windows(
    animal: str, start_ms: Times, labels: np.ndarray, probability: Floats, model: str
) -> Columns:
    return {
        "animal": repeated(animal, len(start_ms)),
        "start": time_column(start_ms, UTC),
        "label": labels,
        "probability": probability.round(3),
        "model": repeated(model, len(start_ms)),
    }
