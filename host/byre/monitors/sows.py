"""Keeps each sow's forecast and alarms in step with her data and the herd book."""

from dataclasses import replace

from byre.kinds import kinds_about
from byre.monitors.reconcile import reconcile
from byre.records import Alarm, Forecast, SowHistory
from byre.settings.sections import Settings
from byre.sow.calendar import stage_at
from byre.sow.herd_model import HerdModel
from byre.sow.watch import Findings, history_start_ms, watch_sow
from byre.store import activity, alarms, documents, forecasts, herd, stale, tags
from byre.store.activity import END_OF_TIME_MS, FILE_PREFIX
from byre.store.database import Database
from byre.store.history import data_end_of, sow_history
from byre.times import DAY_MS, HOUR_MS
from byre_shared.summary import WINDOW_MS

HERD_MODEL = "herd model"


def herd_model(db: Database) -> HerdModel:
    return documents.load(db, HERD_MODEL, HerdModel) or HerdModel()


def gestation_days(db: Database, settings: Settings) -> float:
    return settings.herd.gestation_days or herd_model(db).gestation_days


def check_sows(db: Database, settings: Settings, now_ms: int, most: int = -1) -> int:
    """Look at the sows that are due a look, or at the first `most`. Returns how many it saw."""
    if stale.is_marked(db, "source") or stale.is_marked(db, "sow"):
        _request_rechecks(db)
    due = forecasts.to_recheck(db, now_ms, most)
    for sow, changed_ms in due:
        check_sow(db, settings, sow, changed_ms, now_ms)
    return len(due)


def check_sow(db: Database, settings: Settings, sow: str, changed_ms: int, now_ms: int) -> None:
    """Work her findings out again from `changed_ms` on. The write lock is held only to store."""
    last = forecasts.of_sow(db, sow)
    since_ms = min(changed_ms, last.time_ms if last else now_ms, now_ms - DAY_MS)
    imported = activity.span(db, activity.file_source(sow))
    spans = [(tag.start_ms, tag.end_ms or END_OF_TIME_MS) for tag in tags.of_sow(db, sow)]
    spans += [imported] if imported else []
    first_ms = min((start_ms for start_ms, _ in spans), default=now_ms)
    last_ms = max((end_ms for _, end_ms in spans), default=0)

    findings, data_end_ms = Findings([], Forecast(now_ms, "no_data")), 0
    if first_ms < now_ms and last_ms >= since_ms:
        model, from_ms = herd_model(db), max(since_ms, first_ms)
        start_ms = history_start_ms(herd.events_of(db, sow), model, settings.herd, from_ms)
        history = sow_history(db, sow, start_ms)
        until_ms = min(now_ms, last_ms)
        findings = watch_sow(history, model, settings.herd, settings.zone, until_ms, from_ms)
        data_end_ms = min(_data_end_ms(history), now_ms)
        if until_ms < now_ms:
            findings = _unwatched(findings, until_ms, now_ms)

    with db.transaction():
        found = findings.alarms + _ahead_of_clock(db, sow, now_ms)
        history_until_ms = imported[1] if imported else 0
        withdrawn = reconcile(
            db, sow, kinds_about("sow"), found, since_ms, now_ms, history_until_ms
        )
        if withdrawn and _is_accounted_for(db, settings, sow, now_ms):
            for alarm_id in withdrawn:
                alarms.set_notice(db, alarm_id, "done")
        recheck_ms = now_ms + forecasts.RECHECK_MS if last_ms >= now_ms else None
        forecasts.save(db, sow, findings.forecast, data_end_ms, recheck_ms)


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


def _request_rechecks(db: Database) -> None:
    """Turn marks into requests, which stay until her findings are stored."""
    with db.transaction():
        for sow, since_ms in stale.take(db, "sow").items():
            forecasts.request_recheck(db, sow, since_ms - HOUR_MS)
        for source, since_ms in stale.take(db, "source").items():
            if source.startswith(FILE_PREFIX):
                if found := herd.find_sow(db, source.removeprefix(FILE_PREFIX)):
                    forecasts.request_recheck(db, found.name, since_ms)
                continue
            _, end_ms = activity.span(db, source) or (0, 0)
            for tag in tags.of_node(db, source, since_ms):
                # Whole hours are judged, so more of the hour under way changes nothing yet.
                judged_hour = forecasts.data_end_ms(db, tag.sow) // HOUR_MS
                if not since_ms // HOUR_MS == judged_hour == end_ms // HOUR_MS:
                    forecasts.request_recheck(db, tag.sow, since_ms)


def _data_end_ms(history: SowHistory) -> int:
    starts_ms = history.summaries["start_ms"]
    return int(starts_ms[-1]) + WINDOW_MS if len(starts_ms) else 0


def _unwatched(findings: Findings, since_ms: int, now_ms: int) -> Findings:
    """With her tag off, her alarms close and her forecast lapses."""
    closed = [replace(alarm, ended_ms=alarm.ended_ms or since_ms) for alarm in findings.alarms]
    expecting = findings.forecast.state != "not_expecting"
    return Findings(closed, Forecast(now_ms, "no_data" if expecting else "not_expecting"))
