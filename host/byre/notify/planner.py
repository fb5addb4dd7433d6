"""Decides which messages are due, and puts them in the outbox in the same transaction."""

from byre.alarms.life import LoggedAlarm, Step, next_step
from byre.alarms.wording import headline, message_body
from byre.kinds import KINDS
from byre.settings.sections import Settings
from byre.store import alarms, outbox
from byre.store.database import Database
from byre.store.outbox import Message
from byre.store.subjects import name_of
from byre.times import spoken_duration


def plan_alarms(db: Database, settings: Settings, now_ms: int) -> None:
    zone = settings.zone
    for logged in alarms.to_tell(db):
        step = next_step(logged, settings.notify, zone, now_ms)
        if step != "wait":
            _take_step(db, settings, logged, step, now_ms)


def announce(db: Database, settings: Settings, message: Message, now_ms: int) -> None:
    """Queue a message for the first destinations."""
    outbox.queue(db, _first(settings), labelled(message, settings), now_ms)


def _take_step(
    db: Database, settings: Settings, logged: LoggedAlarm, step: Step, now_ms: int
) -> None:
    alarm, second = logged.alarm, _second(settings)
    if (step == "escalate" and not second) or (step == "tell" and not _first(settings)):
        # It waits for a destination to be set.
        if logged.notice == "due":
            alarms.set_notice(db, logged.id, "held")
        return
    title = headline(alarm, name_of(db, settings, alarm))
    body = message_body(alarm, settings.zone)
    with db.transaction():
        if step == "tell":
            announce(db, settings, Message(title, body, KINDS[alarm.kind].urgent), now_ms)
            alarms.set_notice(db, logged.id, "told", now_ms)
        elif step == "escalate":
            waited = spoken_duration(now_ms - (logged.told_ms or now_ms))
            message = Message(title, f"Nobody has acknowledged this for {waited}.\n{body}", True)
            outbox.queue(db, second, labelled(message, settings), now_ms)
            alarms.set_notice(db, logged.id, "escalated")
        elif step == "retract":
            message = Message(f"Withdrawn: {title}", f"{logged.withdrawn_reason}\n\n{body}")
            told = _first(settings) + (second if logged.notice == "escalated" else [])
            outbox.queue(db, told, labelled(message, settings), now_ms)
            alarms.set_notice(db, logged.id, "done")
        else:
            alarms.set_notice(db, logged.id, "held" if step == "hold" else "done")


def _first(settings: Settings) -> list[str]:
    """Who hears at once. If only a second person is named, that person does."""
    destinations = settings.notify.destinations
    first = [destination.name for destination in destinations if not destination.escalation]
    return first or [destination.name for destination in destinations]


def _second(settings: Settings) -> list[str]:
    first = _first(settings)
    return [each.name for each in settings.notify.destinations if each.name not in first]


def labelled(message: Message, settings: Settings) -> Message:
    site = "Simulated" if settings.simulated else settings.site
    title = f"[{site}] {message.title}" if site else message.title
    # A title becomes a mail header, where a line break would start another.
    return Message(" ".join(title.split()), message.body, message.urgent)
