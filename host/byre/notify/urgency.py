"""How much an alarm may disturb, and whom."""

import sqlite3
from contextlib import suppress
from datetime import time

import msgspec

from byre.alarms.life import LoggedAlarm, is_quiet, is_within
from byre.flap.watch import ABSENCE_KINDS
from byre.kinds import KINDS
from byre.monitors.flaps import may_have_come_home
from byre.monitors.stakes import leaves_sow_unwatched
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.store import alarms, forecasts
from byre.store.database import Database
from byre.times import DAY_MS, to_local

STAGES = "farrowing", "farrowing_close", "farrowing_started"
# Our choice: one sow's alarms that lie this near are about the same litter.
SAME_LITTER_MS = 7 * DAY_MS
NIGHT = time(22), time(6)  # on a site without quiet hours
# What cannot be read beside the alarm log must keep no alarm back.
UNREADABLE = sqlite3.DatabaseError, msgspec.DecodeError


def is_urgent(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> bool:
    return KINDS[alarm.kind].urgent or _is_pressing(db, settings, alarm, now_ms)


def waits_for_morning(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> bool:
    quiet = is_quiet(alarm.kind, settings.notify, settings.zone, now_ms)
    return quiet and not _is_pressing(db, settings, alarm, now_ms)


def waits_for_flap(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> bool:
    """An alarm from before an outage may have ended in it."""
    with suppress(*UNREADABLE):
        return alarm.kind in ABSENCE_KINDS and may_have_come_home(db, settings, now_ms)
    return False


def may_be_slept_through(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> bool:
    """For those who chose so: a first farrowing alarm at night, until her window opens."""
    notify, clock = settings.notify, to_local(now_ms, settings.zone).time()
    start, end = notify.quiet_start, notify.quiet_end
    night = (start, end) if start and end else NIGHT
    if alarm.kind != "farrowing" or not is_within(clock, *night):
        return False
    latest = None
    with suppress(*UNREADABLE):
        latest = forecasts.of_sow(db, alarm.subject)
    # With no live forecast, nothing would say that she is close.
    if latest is None or latest.earliest_ms is None or alarm.earliest_ms is None:
        return False
    return now_ms < min(alarm.earliest_ms, latest.earliest_ms) and not _later_stages(db, alarm)


def has_had_its_escalation(db: Database, logged: LoggedAlarm) -> bool:
    """A sow is escalated once for each stage, and not for one that an answer has overtaken."""
    alarm = logged.alarm
    return alarm.kind in STAGES and (
        any(later.acknowledged_ms is not None for later in _later_stages(db, alarm))
        or any(
            other.id < logged.id and other.alarm.kind == alarm.kind and other.escalated_ms
            for other in _same_litter(db, alarm)
        )
    )


def _is_pressing(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> bool:
    with suppress(*UNREADABLE):
        return leaves_sow_unwatched(db, settings, alarm, now_ms)
    return True


def _later_stages(db: Database, alarm: Alarm) -> list[LoggedAlarm]:
    later = STAGES[STAGES.index(alarm.kind) + 1 :]
    found = _same_litter(db, alarm)
    return [each for each in found if each.alarm.kind in later and each.alarm.ended_ms is None]


def _same_litter(db: Database, alarm: Alarm) -> list[LoggedAlarm]:
    found = alarms.of_subject(db, "sow", alarm.subject, alarm.time_ms - SAME_LITTER_MS)
    return [each for each in found if each.withdrawn_ms is None and each.verdict != "wrong"]
