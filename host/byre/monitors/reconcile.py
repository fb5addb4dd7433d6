"""Keeps the alarm log in step with what the monitors find, without ever rewriting an alarm."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from byre.alarms.life import LoggedAlarm
from byre.kinds import KINDS, AlarmKind
from byre.records import Alarm
from byre.store import alarms, calls
from byre.store.database import Database
from byre.times import HOUR_MS

# Our choice: late data moves an alarm by hours, and separate events lie further apart.
SAME_ALARM_MS = 12 * HOUR_MS
NO_LONGER_FOUND = "Later data or a correction showed that it does not apply."


def reconcile(
    db: Database,
    subject: str,
    kinds: Sequence[AlarmKind],
    found: list[Alarm],
    since_ms: int,
    now_ms: int,
    history_until_ms: int = 0,
) -> list[int]:
    """Make the log agree with `found`: the alarms that applied at `since_ms` or came later.

    Nobody is told of an alarm that was over before it was found, or that lies in imported history.
    Returns the ids of those that were withdrawn with none in their place.
    """
    first_ms = min([since_ms, *(alarm.time_ms for alarm in found)])
    with db.transaction():
        standing = {
            _identity(logged.alarm): logged
            for logged in alarms.of_subject(db, KINDS[kinds[0]].about, subject, first_ms)
            if logged.alarm.kind in kinds and logged.withdrawn_ms is None
        }
        new = []
        for alarm in found:
            logged = standing.pop(_identity(alarm), None)
            if logged is None:
                new.append(alarm)
            elif logged.alarm.ended_ms != alarm.ended_ms and (
                _reaches(logged.alarm, since_ms) or _reaches(alarm, since_ms)
            ):
                _set_ended(db, logged, alarm.ended_ms, now_ms)

        vanished = [old for old in standing.values() if _reaches(old.alarm, since_ms)]
        for alarm in new:
            is_history = alarm.ended_ms is not None or alarm.time_ms <= history_until_ms
            new_id = alarms.add(db, alarm, now_ms, is_news=not is_history)
            if old := next((old for old in vanished if same_event(old.alarm, alarm)), None):
                vanished.remove(old)
                alarms.withdraw(db, old.id, f"Replaced by alarm {new_id}.", now_ms)
                if old.notice != "done" or is_history:
                    alarms.hand_over(db, old, new_id)
        for old in vanished:
            if old.alarm.time_ms >= since_ms:
                alarms.withdraw(db, old.id, NO_LONGER_FOUND, now_ms)
            else:
                alarms.set_ended(db, old.id, since_ms)
    return [old.id for old in vanished if old.alarm.time_ms >= since_ms]


def hold(db: Database, kinds: Collection[AlarmKind], current: list[Alarm], now_ms: int) -> None:
    """Keep one alarm open for each kind and subject in `current`, and close the others."""
    wanted = {(alarm.kind, alarm.subject): alarm for alarm in current}
    held = {(old.alarm.kind, old.alarm.subject): old.id for old in alarms.open_alarms(db, kinds)}
    if wanted.keys() == held.keys():
        return
    with db.transaction():
        for key in held.keys() - wanted.keys():
            alarms.set_ended(db, held[key], now_ms)
        for key in sorted(wanted.keys() - held.keys()):
            alarms.add(db, wanted[key], now_ms)


def _set_ended(db: Database, logged: LoggedAlarm, ended_ms: int | None, now_ms: int) -> None:
    alarms.set_ended(db, logged.id, ended_ms)
    if ended_ms is not None:
        return
    # It applies again, as when a tag is back from charging. Those whom it reached know already.
    # Release 0.1.0 kept no calls.
    known = calls.has_reached(db, logged.id) or (
        logged.told_ms is not None and not calls.of_alarm(db, logged.id)
    )
    if not known or now_ms < (logged.snoozed_until_ms or 0):
        alarms.set_notice(db, logged.id, "due")
    elif logged.notice == "done":
        alarms.set_notice(db, logged.id, "told")


def _identity(alarm: Alarm) -> Alarm:
    return replace(alarm, reason="", ended_ms=None)


def same_event(old: Alarm, new: Alarm) -> bool:
    return old.kind == new.kind and abs(old.time_ms - new.time_ms) <= SAME_ALARM_MS


def _reaches(alarm: Alarm, time_ms: int) -> bool:
    return alarm.ended_ms is None or max(alarm.time_ms, alarm.ended_ms) >= time_ms
