"""How the alarms have done on this farm, and the refit to its own records."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from byre.herd.status import fed_sows
from byre.kinds import AlarmKind, kinds_about
from byre.monitors.sows import HERD_MODEL
from byre.records import SowEvent
from byre.settings.sections import Settings
from byre.sow.calendar import WATCH_BEFORE_DUE_MS
from byre.sow.herd_model import HerdModel
from byre.sow.outcomes import Outcome, Score, score
from byre.sow.refit import REFIT_AFTER_MS, REFIT_BEFORE_MS, refit
from byre.store import activity, alarms, documents, forecasts, herd, tags
from byre.store.database import Database
from byre.store.history import sow_history
from byre.times import DAY_MS

RECORDS_MS = 365 * DAY_MS
# The latest so many: enough for the fit, and it follows a change of feeding times.
REFIT_FARROWINGS = 150


@dataclass(frozen=True)
class FarmScore:
    """Over the last year."""

    farrowing: Score  # of the recorded farrowings of sows that were being watched
    judged: dict[AlarmKind, tuple[int, int]]  # by kind: alarms that people marked right, and wrong


def farm_score(db: Database, settings: Settings, now_ms: int) -> FarmScore:
    herd.follow_zone(db, settings.zone)
    verdicts = Counter(
        (logged.alarm.kind, logged.verdict)
        for logged in alarms.recent(db, now_ms - RECORDS_MS - WATCH_BEFORE_DUE_MS)
        if logged.withdrawn_ms is None
    )
    outcomes = [outcome for _, outcome in _watched_farrowings(db, now_ms)]
    judged = {
        kind: (verdicts[kind, "right"], verdicts[kind, "wrong"]) for kind in kinds_about("sow")
    }
    return FarmScore(score(outcomes), {kind: both for kind, both in judged.items() if any(both)})


def refit_herd(db: Database, settings: Settings, now_ms: int) -> HerdModel:
    """Fit afresh from the defaults, so that doing it twice changes nothing, and store the model."""
    herd.follow_zone(db, settings.zone)
    onsets = [(outcome.onset_ms, sow) for sow, outcome in _watched_farrowings(db, now_ms)]
    histories = (
        sow_history(db, sow, onset_ms - REFIT_BEFORE_MS, onset_ms + REFIT_AFTER_MS)
        for onset_ms, sow in sorted(onsets)[-REFIT_FARROWINGS:]
    )
    books = herd.all_events(db, since_ms=now_ms - 2 * RECORDS_MS).values()
    model = refit(histories, books, settings.zone)
    use_model(db, model, now_ms)
    return model


def use_model(db: Database, model: HerdModel, now_ms: int) -> None:
    with db.transaction():
        documents.save(db, HERD_MODEL, model)
        for sow in {tag.sow for tag in tags.worn(db, now_ms).values()} | fed_sows(db, now_ms):
            forecasts.request_recheck(db, sow, now_ms)


def farrowing_outcomes(
    db: Database, sow: str, farrowings: Iterable[SowEvent], now_ms: int
) -> Iterator[Outcome]:
    """Of those of her farrowings for which she was being watched."""
    spans = [(tag.start_ms, tag.end_ms or now_ms) for tag in tags.of_sow(db, sow)]
    if imported := activity.span(db, activity.file_source(sow)):
        spans.append(imported)
    for event in farrowings:
        onset_ms, earliest_ms = event.time_ms, event.time_ms - WATCH_BEFORE_DUE_MS
        if any(start_ms < onset_ms <= end_ms + DAY_MS for start_ms, end_ms in spans):
            from_ms = max(earliest_ms, min(start for start, end in spans if end > earliest_ms))
            hers = [
                logged.alarm
                for logged in alarms.of_subject(db, "sow", sow, from_ms)
                if logged.withdrawn_ms is None
                and from_ms <= logged.alarm.time_ms <= onset_ms + DAY_MS
            ]
            yield Outcome(onset_ms, from_ms, hers, event.timed)


def _watched_farrowings(db: Database, now_ms: int) -> list[tuple[str, Outcome]]:
    return [
        (sow, outcome)
        for sow, events in herd.all_events(db, "farrowed", now_ms - RECORDS_MS).items()
        for outcome in farrowing_outcomes(db, sow, events, now_ms)
    ]
