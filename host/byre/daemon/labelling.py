"""Runs the site's trained model over arriving samples. No alarm reads what it finds."""

from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from byre.activity.bouts import find_bouts
from byre.activity.classify import Predictor
from byre.activity.model import load_model
from byre.errors import ByreError
from byre.records import Samples
from byre.store import labels, raw
from byre.store.database import Database
from byre.store.labels import Bout, DueHour
from byre.store.model_copies import fingerprint, keep_model
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS

# No tag holds raw samples for longer, so older hours get no new ones.
LOOK_BACK_MS = 7 * DAY_MS
# The running hour is done again so often, and not at each visit.
REST_MS = 10 * MINUTE_MS
# Keeps a round short, so that the daemon can stop and the newest hours come first.
MOST_HOURS, MOST_HOURS_OF_A_SOURCE = 200, 48
# The smoothing sees this many windows of the hours on either side.
CONTEXT_WINDOWS = 6


def label_new_samples(db: Database, model_file: str, now_ms: int) -> None:
    """An hour that is complete keeps its labels, whichever model is set later."""
    path = db.home / Path(model_file).expanduser()
    if not path.is_file():
        raise ByreError(f"the activity model {path} is missing; correct it in the settings")
    predictor, name = _prepared(db, path, path.stat().st_mtime_ns)
    due = (
        hour
        for source in raw.sources(db)
        for hour in labels.due_hours(db, source, now_ms - LOOK_BACK_MS, now_ms, REST_MS)[
            :MOST_HOURS_OF_A_SOURCE
        ]
    )
    done, problem = [], None
    for hour in islice(due, MOST_HOURS):
        try:
            done.append((hour, _bouts_of(db, predictor, hour)))
        except ByreError as error:
            # Damaged samples will not mend, and must not hold up the others.
            done.append((hour, []))
            problem = error
    if done:
        labels.save(db, done, name, now_ms)
    if problem:
        raise problem


@lru_cache(1)
def _prepared(db: Database, path: Path, _changed_ns: int) -> tuple[Predictor, str]:
    model = load_model(path)
    keep_model(db.home, model, path.read_bytes())
    predictor = Predictor(model)
    labels.note_labels(db, predictor.names.tolist())
    return predictor, fingerprint(model)


def _bouts_of(db: Database, predictor: Predictor, hour: DueHour) -> list[Bout]:
    model = predictor.model
    context_ms = CONTEXT_WINDOWS * model.window_ms
    span_ms = hour.hour_ms - context_ms, hour.hour_ms + HOUR_MS + context_ms
    chunks = [(chunk.time_ms, chunk.mg) for chunk in raw.read_samples(db, hour.source, *span_ms)]
    if not chunks:
        return []
    samples = Samples(*map(np.concatenate, zip(*chunks, strict=True)))
    found = find_bouts(samples.time_ms, predictor.classify(samples), model.bout_windows)
    starts, ends = (
        (np.array([found.start_ms, found.end_ms]) - hour.hour_ms).clip(0, HOUR_MS).tolist()
    )
    bouts = zip(starts, ends, found.label.tolist(), strict=True)
    return [(start_ms, end_ms, label) for start_ms, end_ms, label in bouts if start_ms < end_ms]
