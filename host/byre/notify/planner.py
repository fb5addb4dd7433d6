"""Decides who is told of what, and puts the letters in the outbox in the same transaction."""

from contextlib import suppress
from dataclasses import replace

from byre.alarms.life import LoggedAlarm, Step, next_step
from byre.kinds import KINDS
from byre.notify import urgency
from byre.notify.people import Contact, contacts, waves
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.store import alarms, calls, herd, outbox, recipients, tags
from byre.store.database import Database
from byre.store.outbox import Letter, Message, Says
from byre.times import MINUTE_MS, to_local

# After an outage of the network, each destination gets this long to come back before the others
# hear that it is dead.
RECOVERY_MS = 2 * MINUTE_MS


def plan_alarms(db: Database, settings: Settings, now_ms: int) -> None:
    planned = [
        (logged, plan)
        for logged in alarms.to_tell(db)
        if (plan := _plan(db, settings, logged, now_ms))
    ]
    if planned:
        with db.transaction():
            for logged, (step, names) in planned:
                # An answer or a monitor may have come between; the next turn sees what it did.
                if alarms.get(db, logged.id) == logged:
                    _take_step(db, settings, logged, step, names, now_ms)


def announce(
    db: Database, settings: Settings, message: Message, now_ms: int, kind: str = ""
) -> None:
    """Queue a message for those who are called first."""
    first = waves(settings.notify, kind, "", to_local(now_ms, settings.zone).time())[0]
    letter = Letter("text", kind, None, message.title, message.body, message.urgent, now_ms)
    outbox.queue(db, _destinations(first), letter)


def room_of(db: Database, alarm: Alarm, now_ms: int) -> str:
    """That of the sow whom it is about, or whose tag it is about."""
    about = KINDS[alarm.kind].about
    with suppress(*urgency.UNREADABLE):
        name = tags.wearer(db, alarm.subject, now_ms) if about == "node" else alarm.subject
        if name and about in ("sow", "node") and (sow := herd.find_sow(db, name)):
            return sow.room
    return ""


def _plan(
    db: Database, settings: Settings, logged: LoggedAlarm, now_ms: int
) -> tuple[Step, list[str]] | None:
    """The step that is due, with its destinations."""
    step = next_step(logged, now_ms)
    if step == "finish":
        return step, []
    if step == "wait" or urgency.waits_for_morning(db, settings, logged.alarm, now_ms):
        return None
    if logged.told_ms is not None and not calls.of_alarm(db, logged.id):
        _assume_calls(db, settings, logged, logged.told_ms)
    if step == "retract":
        return step, [call.destination for call in calls.of_alarm(db, logged.id)]
    if step == "escalate" and _is_stranded(db, settings, logged):
        step = "tell"
    names = (_first_call if step == "tell" else _next_call)(db, settings, logged, now_ms)
    return (step, names) if names else None


def _take_step(
    db: Database, settings: Settings, logged: LoggedAlarm, step: Step, names: list[str], now_ms: int
) -> None:
    alarm = logged.alarm
    letter = Letter("withdrawal", f"{KINDS[alarm.kind].about} {alarm.subject}", logged.id)
    if step in ("finish", "retract"):
        outbox.queue(db, names, replace(letter, queued_ms=now_ms))
        alarms.set_notice(db, logged.id, "done")
        return
    says: Says = "alarm" if step == "tell" else "escalation"
    urgent = urgency.is_urgent(db, settings, alarm, now_ms)
    outbox.queue(db, names, replace(letter, says=says, urgent=urgent, queued_ms=now_ms))
    calls.note_called(db, logged.id, names, now_ms)
    if step == "tell":
        alarms.set_notice(db, logged.id, "told", now_ms)
    else:
        alarms.note_escalated(db, logged.id, now_ms)


def _is_stranded(db: Database, settings: Settings, logged: LoggedAlarm) -> bool:
    """Each destination that was called for it was removed before it got it."""
    present = {each.name for each in settings.notify.destinations}
    return not any(
        call.is_sure or call.destination in present for call in calls.of_alarm(db, logged.id)
    )


def _first_call(db: Database, settings: Settings, logged: LoggedAlarm, now_ms: int) -> list[str]:
    alarm = logged.alarm
    if alarm.kind == "destination_dead":
        return _working(db, settings, now_ms)
    called = _awake(db, settings, alarm, _waves(db, settings, alarm, now_ms)[0], now_ms)
    # Whoever snoozed it asked to hear of it again.
    called += [each for each in contacts(settings.notify) if each.person.name == logged.answered_by]
    return _destinations(called)


def _next_call(db: Database, settings: Settings, logged: LoggedAlarm, now_ms: int) -> list[str]:
    """The next wave, once the last has had its time, or at once if nobody called can be reached."""
    alarm = logged.alarm
    called = {
        call.destination: call
        for call in calls.of_alarm(db, logged.id)
        if call.called_ms >= (logged.told_ms or 0)
    }
    everybody = {each.name for each in settings.notify.destinations}
    if everybody <= called.keys() or not urgency.is_urgent(db, settings, alarm, now_ms):
        return []
    alive = everybody - recipients.dead_destinations(db)
    order = _waves(db, settings, alarm, now_ms)
    if any(name in alive or call.is_sure for name, call in called.items()):
        waited_ms = now_ms - max(call.called_ms for call in called.values())
        is_early = 0 <= waited_ms < settings.notify.escalate_after_minutes * MINUTE_MS
        if is_early or urgency.has_had_its_escalation(db, logged):
            return []
    else:
        order.append(
            [Contact(each.person, each.reachable_at) for each in contacts(settings.notify)]
        )
    for wave in order:
        names = _destinations(_awake(db, settings, alarm, wave, now_ms))
        if uncalled := [name for name in names if name not in called]:
            return uncalled
    return []


def _waves(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> list[list[Contact]]:
    clock = to_local(now_ms, settings.zone).time()
    return waves(settings.notify, alarm.kind, room_of(db, alarm, now_ms), clock)


def _awake(
    db: Database, settings: Settings, alarm: Alarm, wave: list[Contact], now_ms: int
) -> list[Contact]:
    awake = [contact for contact in wave if not contact.person.wake_late]
    sleeps = awake != wave and urgency.may_be_slept_through(db, settings, alarm, now_ms)
    return awake if sleeps else list(wave)


def _working(db: Database, settings: Settings, now_ms: int) -> list[str]:
    names = {
        each.destination
        for each in recipients.listed(db)
        if each.problem is None and not 0 <= now_ms - each.since_ms < RECOVERY_MS
    }
    return [each.name for each in settings.notify.destinations if each.name in names]


def _assume_calls(db: Database, settings: Settings, logged: LoggedAlarm, told_ms: int) -> None:
    """An alarm that release 0.1.0 sent has no record of who got it."""
    destinations = settings.notify.destinations
    first = [each for each in destinations if not each.escalation or logged.notice == "escalated"]
    for destination in first or destinations:
        calls.note_reached(db, logged.id, destination.name, told_ms, is_sure=True)


def _destinations(called: list[Contact]) -> list[str]:
    return list(dict.fromkeys(name for contact in called for name in contact.destinations))
