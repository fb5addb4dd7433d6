"""The bouts that the site's trained model has found, by source and hour."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
import numpy as np

from byre.records import SUMMARY_DTYPE, Floats
from byre.store.activity import FILE_PREFIX
from byre.store.database import Database
from byre.times import HOUR_MS, MINUTE_MS

Bout = tuple[int, int, str]  # start and end in milliseconds after the hour, and the label

# An hour's last summary and their number change with more samples, and when a clock is put right.
MARK = f"hex(substr(packed, -{SUMMARY_DTYPE.itemsize})) || length(packed)"


@dataclass(frozen=True)
class DueHour:
    source: str
    hour_ms: int
    mark: str


@dataclass(frozen=True)
class LabelledHours:
    minutes: dict[str, Floats]  # by label; NaN in an hour without any
    model: list[str | None]


def due_hours(db: Database, source: str, since_ms: int, now_ms: int, rest_ms: int) -> list[DueHour]:
    """Hours with samples that have no labels yet, newest first. One done within `rest_ms` waits."""
    rows = db.execute(
        f"SELECT source, hour_ms, {MARK} FROM summaries"
        " LEFT JOIN labelled_hours USING (source, hour_ms) WHERE source = ? AND hour_ms >= ?"
        f" AND (mark IS NULL OR abs(? - done_ms) >= ? AND mark != {MARK}) ORDER BY hour_ms DESC",
        source,
        0 if source.startswith(FILE_PREFIX) else since_ms,
        now_ms,
        rest_ms,
    )
    return [DueHour(*row) for row in rows]


def save(
    db: Database, hours: Iterable[tuple[DueHour, list[Bout]]], model: str, now_ms: int
) -> None:
    db.execute_many(
        "REPLACE INTO labelled_hours (source, hour_ms, mark, done_ms, model, bouts)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        [
            (due.source, due.hour_ms, due.mark, now_ms, model, msgspec.msgpack.encode(bouts))
            for due, bouts in hours
        ],
    )


def forget(db: Database, source: str, start_ms: int, end_ms: int) -> None:
    """Every hour that the span touches. What is left of one is then due again."""
    db.execute(
        "DELETE FROM labelled_hours WHERE source = ? AND hour_ms > ? AND hour_ms < ?",
        *(source, start_ms - HOUR_MS, end_ms),
    )


def labelled_hours(
    db: Database, parts: Iterable[tuple[str, int, int]], first: int, end: int
) -> LabelledHours:
    """Of the hours numbered `first` to before `end`.

    `parts` are sources with the start and end of the time that counts; in an overlap the earlier.
    """
    minutes: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(end - first))
    models: list[str | None] = [None] * (end - first)
    counted: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    for source, from_ms, until_ms in parts:
        # Without its summaries, an hour's samples have been moved or removed.
        rows = db.execute(
            "SELECT hour_ms, model, bouts FROM labelled_hours"
            " JOIN summaries USING (source, hour_ms)"
            " WHERE source = ? AND hour_ms >= ? AND hour_ms < ?",
            source,
            max(first, from_ms // HOUR_MS) * HOUR_MS,
            min(end * HOUR_MS, until_ms),
        )
        for hour_ms, model, packed in rows:
            at, spans = hour_ms // HOUR_MS - first, []
            for start_ms, end_ms, label in msgspec.msgpack.decode(packed, type=list[Bout]):
                low, high = max(hour_ms + start_ms, from_ms), min(hour_ms + end_ms, until_ms)
                if low < high:
                    twice_ms = sum(max(min(high, b) - max(low, a), 0) for a, b in counted[at])
                    minutes[label][at] += (high - low - twice_ms) / MINUTE_MS
                    spans.append((low, high))
                    models[at] = model
            counted[at] += spans
    known = np.array([model is not None for model in models])
    by_label = {label: np.where(known, minutes[label], np.nan) for label in sorted(minutes)}
    return LabelledHours(by_label, models)


def all_labels(db: Database) -> list[str]:
    """The labels of every model that has run here."""
    return [label for (label,) in db.execute("SELECT label FROM labels ORDER BY label")]


def note_labels(db: Database, labels: Iterable[str]) -> None:
    db.execute_many("INSERT OR IGNORE INTO labels (label) VALUES (?)", zip(labels))
