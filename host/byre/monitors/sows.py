"""Keeps each sow's forecast and alarms in step with her data and the herd book."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from byre.alarms.life import LoggedAlarm
from byre.kinds import kinds_about
from byre.monitors.checks import as_seen_by_people
from byre.monitors.looks import Look, look_at
from byre.monitors.mates import LOOK_AGAIN_MS, Company, Mates, by_room
from byre.monitors.reconcile import reconcile, same_event
from byre.records import Alarm, Forecast
from byre.settings.sections import Settings
from byre.sow.calendar import stage_at
from byre.sow.herd_model import HerdModel
from byre.sow.watch import (
    ALWAYS,
    Findings,
    Spans,
    judge,
)
from byre.store import alarms, documents, farrowings, forecasts, herd, stale, tags
from byre.store.activity import END_OF_TIME_MS, FILE_PREFIX
from byre.store.database import Database
from byre.store.failures import Part, failing, run_alone
from byre.store.history import data_end_of
from byre.times import DAY_MS, HOUR_MS

HERD_MODEL = "herd model"
# The others are held by monitors of their own.
FOUND = tuple(kind for kind in kinds_about("sow") if kind not in ("activity_silent", "check_due"))
TOLD_MS = 30 * DAY_MS  # further back than any sign that can put `overdue` off


def herd_model(db: Database) -> HerdModel:
    return documents.load(db, HERD_MODEL, HerdModel) or HerdModel()


def gestation_days(db: Database, settings: Settings) -> float:
    return settings.herd.gestation_days or herd_model(db).gestation_days


def check_sows(db: Database, settings: Settings, now_ms: int) -> int:
    """Look at the sows that are due a look. Returns how many it saw."""
    herd.follow_zone(db, settings.zone)
    if stale.is_marked(db, "source") or stale.is_marked(db, "sow"):
        _request_rechecks(db, now_ms)
    seen = _check_due(db, settings, now_ms)
    # Their data may have changed the stir of room-mates who were not due.
    return seen and seen + _check_due(db, settings, now_ms)


def replay_sows(db: Database, settings: Settings, until: Mapping[str, int]) -> None:
    """Log what people would have heard of each of these sows, had they listened until her time."""

    def look(sow: str) -> Look:
        return look_at(db, settings, herd_model(db), sow, 0, until[sow])

    for mates in by_room(db, [(sow, 0) for sow in until]):
        if mates.room.is_named:
            mates.share(map(look, mates.changed_ms))
        for sow in mates.changed_ms:
            hers = mates.kept.get(sow) or look(sow)
            stir = mates.room.stir(*hers.seen.span) if hers.seen else None
            _settle(db, settings, hers, Company(stir), ALWAYS)


def _check_due(db: Database, settings: Settings, now_ms: int) -> int:
    rooms = by_room(db, forecasts.to_recheck(db, now_ms))
    return sum(_check_room(db, settings, mates, now_ms) for mates in rooms)


def _check_room(db: Database, settings: Settings, mates: Mates, now_ms: int) -> int:
    """If comparing them fails, each is judged alone."""
    model, room = herd_model(db), mates.room

    def look(sow: str) -> Look:
        return look_at(db, settings, model, sow, mates.changed_ms[sow], now_ms)

    def compare(work: Callable[[], object]) -> None:
        if room.is_named:
            run_alone(db, "extra", f"comparing the sows of {room.room or room.batch}", now_ms, work)

    def readable() -> Iterator[Look]:
        for sow in mates.changed_ms:
            # Her failure is reported by `check`, when it happens again.
            if Part("sow", sow) not in failing(db):
                with suppress(Exception):
                    yield look(sow)

    def check(sow: str) -> None:
        hers, company = mates.kept.get(sow) or look(sow), [Company()]
        compare(lambda: company.append(mates.company(hers)))
        known = [(0, hers.history_until_ms + 1), *_told(db, settings, sow, hers.since_ms - TOLD_MS)]
        _settle(db, settings, hers, company[-1], known)

    compare(lambda: mates.share(readable()))
    return sum(run_alone(db, "sow", sow, now_ms, partial(check, sow)) for sow in mates.changed_ms)


def _settle(db: Database, settings: Settings, look: Look, company: Company, known: Spans) -> None:
    """Judge her, and store the findings. The write lock is held only for that."""
    sow, now_ms = look.sow, look.now_ms
    findings = Findings([], Forecast(now_ms, "no_data"))
    if look.seen:
        findings = judge(look.seen, company.stir, known)
        if look.last_ms < now_ms:
            findings = _unwatched(findings, look.last_ms, now_ms)

    with db.transaction():
        waiting_ms = forecasts.waiting_since_ms(db, sow) or now_ms
        may_wait = 0 <= now_ms - waiting_ms < company.wait_ms
        held = _news(db, look, findings.alarms) if may_wait else []
        found = [alarm for alarm in findings.alarms if alarm not in held]
        found += _ahead_of_clock(db, sow, now_ms)
        withdrawn = reconcile(db, sow, FOUND, found, look.since_ms, now_ms, look.history_until_ms)
        if withdrawn and _is_accounted_for(db, settings, sow, now_ms):
            for alarm_id in withdrawn:
                alarms.set_notice(db, alarm_id, "done")
        findings = as_seen_by_people(db, sow, findings)
        recheck_ms = now_ms + forecasts.RECHECK_MS if look.last_ms >= now_ms else None
        forecasts.save(db, sow, findings.forecast, look.data_end_ms, recheck_ms)
        farrowings.save_recovery(db, sow, findings.recovery)
        if held:
            forecasts.set_waiting(db, sow, waiting_ms, now_ms + LOOK_AGAIN_MS)


def _news(db: Database, look: Look, found: list[Alarm]) -> list[Alarm]:
    """The alarms that would be news, and not a new version of one in the log."""
    hers = alarms.of_subject(db, "sow", look.sow, look.since_ms)
    standing = [logged.alarm for logged in hers if logged.withdrawn_ms is None]
    return [
        alarm
        for alarm in found
        if alarm.ended_ms is None
        and alarm.time_ms > look.history_until_ms
        and not any(same_event(old, alarm) for old in standing)
    ]


def _told(db: Database, settings: Settings, sow: str, since_ms: int) -> Spans:
    """When her farrowing alarms applied, but for those that were over before anybody heard."""

    def is_heard(logged: LoggedAlarm) -> bool:
        only_shown = logged.is_news and not settings.notify.destinations
        return bool(
            logged.told_ms or logged.acknowledged_ms or only_shown or logged.notice != "done"
        )

    return [
        (logged.alarm.time_ms, logged.alarm.ended_ms or logged.withdrawn_ms or END_OF_TIME_MS)
        for logged in alarms.of_subject(db, "sow", sow, since_ms)
        if logged.alarm.kind == "farrowing" and is_heard(logged)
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
    forecast = Forecast(now_ms, "no_data" if expecting else "not_expecting")
    return Findings(closed, forecast, findings.recovery)
