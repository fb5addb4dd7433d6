"""Keeps each sow's forecast and alarms in step with her data and the herd book."""

from dataclasses import replace
from functools import partial

from byre.kinds import kinds_about
from byre.monitors.reconcile import reconcile
from byre.records import Alarm, Forecast
from byre.settings.sections import Settings
from byre.sow.calendar import stage_at
from byre.sow.herd_model import HerdModel
from byre.sow.hours import data_span
from byre.sow.watch import ALWAYS, PATIENCE_MS, Findings, Spans, history_start_ms, watch_sow
from byre.store import activity, alarms, documents, feeds, forecasts, herd, stale, tags
from byre.store.activity import END_OF_TIME_MS, FILE_PREFIX
from byre.store.database import Database
from byre.store.failures import run_alone
from byre.store.history import data_end_of, sow_history
from byre.times import DAY_MS, HOUR_MS

HERD_MODEL = "herd model"
# The others are held by monitors of their own.
FOUND = tuple(kind for kind in kinds_about("sow") if kind not in ("activity_silent", "check_due"))


def herd_model(db: Database) -> HerdModel:
    return documents.load(db, HERD_MODEL, HerdModel) or HerdModel()


def gestation_days(db: Database, settings: Settings) -> float:
    return settings.herd.gestation_days or herd_model(db).gestation_days


def check_sows(db: Database, settings: Settings, now_ms: int, most: int = -1) -> int:
    """Look at the sows that are due a look, or at the first `most`. Returns how many it saw."""
    if stale.is_marked(db, "source") or stale.is_marked(db, "sow"):
        _request_rechecks(db, now_ms)
    seen = 0
    for sow, changed_ms in forecasts.to_recheck(db, now_ms):
        if seen != most:
            look = partial(check_sow, db, settings, sow, changed_ms, now_ms)
            seen += run_alone(db, "sow", sow, now_ms, look)
    return seen


def check_sow(
    db: Database, settings: Settings, sow: str, changed_ms: int, now_ms: int, *, live: bool = True
) -> None:
    """Work her findings out again from `changed_ms` on. The write lock is held only to store.

    A replay is not `live`: it finds what people would have heard, had they been listening.
    """
    last = forecasts.of_sow(db, sow)
    since_ms = min(changed_ms, last.time_ms if last else now_ms, now_ms - DAY_MS)
    imported = activity.span(db, activity.file_source(sow))
    spans = [(tag.start_ms, tag.end_ms or END_OF_TIME_MS) for tag in tags.of_sow(db, sow)]
    if feed := feeds.of_sow(db, sow):
        spans += [(feed.start_ms, END_OF_TIME_MS if feeds.live(db, now_ms, sow) else feed.end_ms)]
    # Whatever a file holds, even a row dated in the future, what comes in live is news.
    live_from_ms = [start_ms for start_ms, end_ms in spans if end_ms >= now_ms - PATIENCE_MS]
    history_until_ms = min([imported[1], now_ms, *live_from_ms]) if imported else 0
    spans += [imported] if imported else []
    first_ms = min((start_ms for start_ms, _ in spans), default=now_ms)
    last_ms = max((end_ms for _, end_ms in spans), default=0)

    findings, data_end_ms = Findings([], Forecast(now_ms, "no_data")), 0
    if first_ms < now_ms and last_ms >= since_ms:
        model, from_ms = herd_model(db), max(since_ms, first_ms)
        start_ms = history_start_ms(herd.events_of(db, sow), model, settings.herd, from_ms)
        history = sow_history(db, sow, start_ms, now_ms)
        known = [(0, history_until_ms + 1), *_told(db, sow, start_ms)] if live else ALWAYS
        until_ms = min(now_ms, last_ms)
        findings = watch_sow(history, model, settings.herd, settings.zone, until_ms, from_ms, known)
        data_end_ms = min((data_span(history) or (0, 0))[1], now_ms)
        if until_ms < now_ms:
            findings = _unwatched(findings, until_ms, now_ms)

    with db.transaction():
        found = findings.alarms + _ahead_of_clock(db, sow, now_ms)
        withdrawn = reconcile(db, sow, FOUND, found, since_ms, now_ms, history_until_ms)
        if withdrawn and _is_accounted_for(db, settings, sow, now_ms):
            for alarm_id in withdrawn:
                alarms.set_notice(db, alarm_id, "done")
        recheck_ms = now_ms + forecasts.RECHECK_MS if last_ms >= now_ms else None
        forecasts.save(db, sow, findings.forecast, data_end_ms, recheck_ms)


def _told(db: Database, sow: str, since_ms: int) -> Spans:
    """When her farrowing alarms applied, but for those that were over before they were found."""
    return [
        (logged.alarm.time_ms, logged.alarm.ended_ms or logged.withdrawn_ms or END_OF_TIME_MS)
        for logged in alarms.of_subject(db, "sow", sow, since_ms)
        if logged.alarm.kind == "farrowing"
        and (logged.is_news or logged.told_ms or logged.notice != "done")
    ]


def _ahead_of_clock(db: Database, sow: str, now_ms: int) -> list[Alarm]:
    """A host can start with its clock behind. Alarms in the data beyond it are not wrong."""
    return [
        logged.alarm
        for logged in alarms.of_subject(db, "sow", sow, now_ms)
        if logged.withdrawn_ms is None and now_ms < logged.alarm.time_ms <= data_end_of(db, sow)
    ]


def _is_accounted_for(db: Database, settings: Settings, sow: str, now_ms: int) -> bool:
    """Whoever records her litter or her death needs no message that her alarms came after it."""
    stage = stage_at(herd.events_of(db, sow), gestation_days(db, settings), now_ms)
    return stage.gone or (stage.kind == "farrowed" and now_ms < stage.expecting_ms)


def _request_rechecks(db: Database, now_ms: int) -> None:
    """Turn marks into requests, which stay until her findings are stored. It reads no data."""
    with db.transaction():
        for sow, since_ms in stale.take(db, "sow").items():
            forecasts.request_recheck(db, sow, since_ms - HOUR_MS)
        for source, since_ms in stale.take(db, "source").items():
            for sow in _sows_of(db, source, since_ms):
                # Whole hours are judged, so more of the hour under way changes nothing yet.
                judged_hour = forecasts.data_end_ms(db, sow) // HOUR_MS
                if not since_ms // HOUR_MS == judged_hour == now_ms // HOUR_MS:
                    forecasts.request_recheck(db, sow, since_ms)


def _sows_of(db: Database, source: str, since_ms: int) -> list[str]:
    if source.startswith(FILE_PREFIX):
        found = herd.find_sow(db, source.removeprefix(FILE_PREFIX))
        return [found.name] if found else []
    return [tag.sow for tag in tags.of_node(db, source, since_ms)]


def _unwatched(findings: Findings, since_ms: int, now_ms: int) -> Findings:
    """With her tag off, her alarms close and her forecast lapses."""
    closed = [replace(alarm, ended_ms=alarm.ended_ms or since_ms) for alarm in findings.alarms]
    expecting = findings.forecast.state != "not_expecting"
    return Findings(closed, Forecast(now_ms, "no_data" if expecting else "not_expecting"))
