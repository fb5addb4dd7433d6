"""The tables that can be exported. Each yields pieces with the same columns; times are UTC."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from byre.files.options import Progress, no_progress
from byre.files.summaries import SUMMARY_COLUMNS
from byre.files.writing import Columns, repeated, sample_columns, text_column, time_column
from byre.records import Alarm, Floats, Gap, Samples, SowHistory, Times
from byre.settings.file import load_settings
from byre.sow.activity_types import TYPES, UPRIGHT_MEMORY_MS, minutes_per_hour
from byre.sow.hours import SCALE_DAYS, data_span, hourly
from byre.store import alarms, flaps, gaps, labels, passages
from byre.store.database import Database
from byre.store.filled_hours import filled_hours
from byre.store.model_copies import fingerprint
from byre.times import DAY_MS, HOUR_MS
from byre.transfer.flap_tables import passage_columns, presence_columns, reed_columns
from byre.transfer.owners import Selection, Subject, find_subjects
from byre_shared.summary import WINDOW_MS

BYRE = f"byre {version('byre')}"
NO_DATA = "no_data"
CONTEXT_MS = max((SCALE_DAYS + 1) * DAY_MS, UPRIGHT_MEMORY_MS)


@dataclass(frozen=True)
class Source:
    """The part of a site that is exported."""

    db: Database
    selection: Selection
    progress: Progress = no_progress

    @property
    def span_ms(self) -> tuple[int, int]:
        return self.selection.start_ms, self.selection.end_ms

    def subjects(self) -> Iterator[Subject]:
        found = find_subjects(self.db, self.selection)
        for done, subject in enumerate(found):
            yield subject
            self.progress((done + 1) / len(found))

    def flaps(self) -> list[str]:
        stored = flaps.list_flaps(self.db)
        if not self.selection.animals:
            return stored
        chosen = {part[0] for each in find_subjects(self.db, self.selection) for part in each.parts}
        return [flap for flap in stored if flap in chosen]

    def days(self, piece_ms: int = DAY_MS) -> Iterator[tuple[Subject, Samples]]:
        found = [each.within(*self.span_ms) for each in find_subjects(self.db, self.selection)]
        for done, subject in enumerate(found):
            for samples, share in subject.days(self.db, piece_ms):
                yield subject, samples
                self.progress((done + share) / len(found))

    def histories(self, context_ms: int = 0) -> Iterator[SowHistory]:
        start_ms, end_ms = self.span_ms
        return (each.history(self.db, start_ms - context_ms, end_ms) for each in self.subjects())


def model_version(model: object) -> str:
    """The program's version, and a fingerprint of the fitted numbers."""
    return f"{BYRE} model {fingerprint(model)}"


def sample_rows(db: Database, subject: Subject, samples: Samples) -> Columns:
    uncertain = np.zeros(len(samples.time_ms), np.int8)
    first_ms, last_ms = samples.time_ms[[0, -1]].tolist()
    for gap in _stored_gaps(db, subject.within(first_ms, last_ms + 1)):
        if gap.reason == "uncertain":
            uncertain[slice(*np.searchsorted(samples.time_ms, [gap.start_ms, gap.end_ms]))] = 1
    return {**sample_columns(subject.name, samples, UTC), "time_uncertain": uncertain}


def samples_table(source: Source) -> Iterator[Columns]:
    return (sample_rows(source.db, subject, samples) for subject, samples in source.days())


def summaries_table(source: Source) -> Iterator[Columns]:
    for history in source.histories():
        rows = history.summaries
        fields = {name: rows[field].copy() for field, (name, *_) in SUMMARY_COLUMNS.items()}
        yield _timed(history.name, rows["start_ms"].copy(), **fields)


def shares_table(source: Source) -> Iterator[Columns]:
    for history in source.histories():
        if shares := history.shares:
            minutes = np.full(len(shares.active), shares.interval_ms / 60_000)
            yield _timed(history.name, shares.start_ms, active=shares.active, minutes=minutes)


def hours_table(source: Source) -> Iterator[Columns]:
    """Every hour from an animal's first data to her last. Hours without data have empty cells."""
    start_ms, end_ms = source.span_ms
    for subject in source.subjects():
        history = subject.history(source.db, start_ms - CONTEXT_MS, end_ms)
        if span := data_span(history):
            first, end = span[0] // HOUR_MS, -(-span[1] // HOUR_MS)
            filled = filled_hours(source.db, history.name, first, end)
            columns = pl.DataFrame(dict(hour_columns(history, first, end, filled)))
            columns = columns.with_columns(**_label_columns(source.db, subject, first, end))
            yield columns[max(start_ms // HOUR_MS - first, 0) :].to_dict()


def hour_columns(history: SowHistory, first: int, end: int, filled: Floats) -> Columns:
    hours = hourly(history, first, end)
    minutes = np.full((end - first, len(TYPES)), np.nan)
    if len(history.summaries):
        start_ms, counted = minutes_per_hour(history.summaries, history.tagged_ms)
        minutes[start_ms // HOUR_MS - first] = counted
    return _timed(
        history.name,
        np.arange(first, end) * HOUR_MS,
        coverage=hours.coverage.round(4),
        active=hours.active.round(4),
        active_filled=np.where(hours.coverage > 0, np.nan, filled).round(4),
        **{f"{name}_min": minutes[:, index] for index, name in enumerate(TYPES)},
        model=repeated(BYRE, end - first),
    )


def _label_columns(db: Database, subject: Subject, first: int, end: int) -> dict[str, pl.Series]:
    """What the site's trained model found. A site that never had one has no such columns."""
    names = labels.all_labels(db)
    if not names:
        return {}
    found = labels.labelled_hours(db, subject.parts, first, end)
    none = np.array([0 if model else np.nan for model in found.model], float)
    return {
        **{
            f"label_{name}_min": pl.Series(found.minutes.get(name, none).round(2)) for name in names
        },
        "label_model": text_column(found.model),
    }


def gaps_table(source: Source) -> Iterator[Columns]:
    """What the nodes reported, and any other stretch without data between two with some."""
    for subject in source.subjects():
        found = _stored_gaps(source.db, subject.within(*source.span_ms))
        reported = [gap for gap in found if gap.reason != "uncertain"]
        for hole in _holes(subject.history(source.db, *source.span_ms)):
            if not any(
                gap.start_ms < hole.end_ms and hole.start_ms < gap.end_ms for gap in reported
            ):
                found.append(hole)
        found.sort(key=lambda gap: gap.start_ms)
        yield {
            "animal": repeated(subject.name, len(found)),
            "start": time_column([gap.start_ms for gap in found], UTC),
            "end": time_column([gap.end_ms for gap in found], UTC),
            "reason": text_column([gap.reason for gap in found]),
        }


def alarms_table(source: Source) -> Iterator[Columns]:
    start_ms, end_ms = source.span_ms
    log = [each for each in alarms.recent(source.db, start_ms)[::-1] if each.alarm.time_ms < end_ms]
    if source.selection.animals:
        names = {subject.name for subject in source.subjects()}
        log = [logged for logged in log if logged.alarm.subject in names]
    yield {
        **alarm_columns([logged.alarm for logged in log]),
        "withdrawn": time_column([logged.withdrawn_ms for logged in log], UTC),
        "verdict": text_column([logged.verdict for logged in log]),
        "answered": time_column([logged.acknowledged_ms for logged in log], UTC),
        "answered_by": text_column([logged.answered_by for logged in log]),
    }


def alarm_columns(found: list[Alarm]) -> Columns:
    times = ("time", "expected", "earliest", "latest", "ended")
    return {
        "subject": text_column([alarm.subject for alarm in found]),
        "kind": text_column([alarm.kind for alarm in found]),
        **{key: time_column([getattr(a, f"{key}_ms") for a in found], UTC) for key in times},
        "reason": text_column([alarm.reason for alarm in found]),
    }


def passages_table(source: Source) -> Iterator[Columns]:
    chosen, found = source.flaps(), passages.read_passages(source.db, *source.span_ms)
    yield passage_columns([each for each in found if each.final and each.flap in chosen])


def reeds_table(source: Source) -> Iterator[Columns]:
    cat = load_settings(source.db.home).cat
    return (reed_columns(source.db, cat, flap, source.span_ms) for flap in source.flaps())


def presence_table(source: Source) -> Iterator[Columns]:
    if source.flaps():
        yield presence_columns(source.db, source.span_ms)


# Each table, and what its columns mean.
TABLES: dict[str, tuple[Callable[[Source], Iterator[Columns]], str]] = {
    "samples": (samples_table, "4 Hz; x, y, z in g; time_uncertain is 1 if over 1 s may be off"),
    "summaries": (summaries_table, "the two minutes from `time`; mg is milli-g"),
    "shares": (shares_table, "imported; the share of the `minutes` from `time` spent active"),
    "hours": (
        hours_table,
        "the hour from `time`; coverage and active 0 to 1; minutes by type, "
        "and as label_..._min by the label of a trained model; "
        "active_filled is an estimate, not a measurement, for an hour without data",
    ),
    "gaps": (gaps_table, "time without samples, or with uncertain times, and the reason"),
    "alarms": (alarms_table, "the log; earliest to latest is an 80% interval"),
    "passages": (passages_table, "a flap's final verdicts; `decoded` is before any correction"),
    "reeds": (reeds_table, "a flap's raw runs; state 0 none, 1 out reed, 2 in reed, 3 both"),
    "presence": (presence_table, "each time that the cat's place was set by hand"),
}


def _timed(animal: str, time_ms: Times, **columns: Any) -> Columns:
    return {"animal": repeated(animal, len(time_ms)), "time": time_column(time_ms, UTC), **columns}


def _stored_gaps(db: Database, subject: Subject) -> list[Gap]:
    return [
        replace(gap, start_ms=max(gap.start_ms, start_ms), end_ms=min(gap.end_ms, end_ms))
        for source, start_ms, end_ms in subject.parts
        for gap in gaps.read_gaps(db, source, start_ms, end_ms)
    ]


def _holes(history: SowHistory) -> list[Gap]:
    starts_ms = history.summaries["start_ms"]
    ends_ms = starts_ms + WINDOW_MS
    if shares := history.shares:
        starts_ms = np.r_[starts_ms, shares.start_ms]
        ends_ms = np.r_[ends_ms, shares.start_ms + shares.interval_ms]
    order = np.argsort(starts_ms)
    froms_ms, untils_ms = np.maximum.accumulate(ends_ms[order])[:-1], starts_ms[order][1:]
    apart = froms_ms < untils_ms
    pairs = zip(froms_ms[apart].tolist(), untils_ms[apart].tolist(), strict=True)
    return [Gap(start_ms, end_ms, NO_DATA) for start_ms, end_ms in pairs]
