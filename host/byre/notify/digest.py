"""The daily messages: a digest of what is open, and in the evening tonight's sows."""

from collections import Counter
from datetime import datetime, time, timedelta

import msgspec

from byre.alarms.wording import clock_words, headline
from byre.herd.status import LIKELY, SowStatus, herd_statuses, spoken_chance, tonight
from byre.kinds import KINDS
from byre.monitors.outage import is_catching_up
from byre.notify.people import contacts, looks_after, person_named
from byre.notify.planner import room_of
from byre.settings.sections import Person, Settings
from byre.store import alarms, documents, outbox
from byre.store.database import Database
from byre.store.outbox import Letter, Message, Says
from byre.store.subjects import name_of
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, to_local, to_ms

BEGUN = "Probably begun, and no litter is entered"
# A host that was off at the time still sends it this much later.
LAST_CALL_MS = 10 * MINUTE_MS
LATE_BY_MS: dict[Says, int] = {"digest": 12 * HOUR_MS, "evening": 2 * HOUR_MS}


class Appointment(msgspec.Struct, frozen=True):
    at: time | None
    kept_until_ms: int  # when it was last sent, or its time was set


def plan_daily(db: Database, settings: Settings, now_ms: int) -> None:
    notify = settings.notify
    _plan(db, settings, "digest", notify.digest_at, now_ms)
    _plan(db, settings, "evening", notify.evening_at if notify.evening else None, now_ms)


def digest_message(db: Database, settings: Settings, name: str, now_ms: int) -> Message:
    person = person_named(settings.notify, name)
    statuses = _sows_of(db, settings, person, now_ms)
    chances = [(each, each.ahead.chance_24h or 0) for each in statuses if each.ahead]
    body = _listing(
        {
            "Open alarms": _open_alarms(db, settings, person, now_ms),
            BEGUN: [status.sow.label for status in statuses if status.begun],
            "May farrow in the next 24 h": [
                _sow_line(settings, status, chance)
                for status, chance in chances
                if chance >= LIKELY
            ],
            "Cannot tell": _unknown(statuses, now_ms),
            "Closed since yesterday": _closed_alarms(db, now_ms),
        }
    )
    today = to_local(now_ms, settings.zone)
    return Message(f"Digest for {today:%a} {today.day} {today:%b}", body or "No alarm is open.")


def evening_message(db: Database, settings: Settings, name: str, now_ms: int) -> Message | None:
    """None on a calm night: no sow of theirs is farrowing or likely to, and each tag works."""
    statuses = _sows_of(db, settings, person_named(settings.notify, name), now_ms)
    night, unknown = tonight(statuses, now_ms, settings.zone), _unknown(statuses, now_ms)
    watched = [status for status in statuses if status.outlook != "no_tag"]
    if not (night.begun or night.likely or _unknown(watched, now_ms)):
        return None
    counts = {
        "begun": len(night.begun),
        "likely to farrow": len(night.likely),
        "unknown": len(unknown),
    }
    title = ", ".join(f"{count} {words}" for words, count in counts.items() if count)
    lists = {
        BEGUN: [status.sow.label for status in night.begun],
        "Likely tonight": [_sow_line(settings, *likely) for likely in night.likely],
        "Cannot tell": unknown,
    }
    return Message(f"Tonight: {title}", _listing(lists))


def _plan(db: Database, settings: Settings, says: Says, at: time | None, now_ms: int) -> None:
    document = f"{says} appointment"
    last = documents.load(db, document, Appointment)
    if last is None or last.at != at or last.kept_until_ms > now_ms + DAY_MS:
        documents.save(db, document, Appointment(at, now_ms))
        return
    if at is None:
        return
    now = to_local(now_ms, settings.zone)
    day = now.date() - timedelta(days=now.time() < at)
    due_ms = to_ms(datetime.combine(day, at, settings.zone))
    if last.kept_until_ms < due_ms <= now_ms < due_ms + LATE_BY_MS[says]:
        # Just after an outage every sow would read as unknown, so it waits while it can.
        if is_catching_up(db, now_ms) and now_ms < due_ms + LATE_BY_MS[says] - LAST_CALL_MS:
            return
        with db.transaction():
            outbox.queue(db, _readers(settings, says), Letter(says, queued_ms=now_ms))
            documents.save(db, document, Appointment(at, now_ms))


def _readers(settings: Settings, says: Says) -> list[str]:
    """Those who are called first, on duty or not: the day's plan comes before the shift."""
    everybody = [contact for contact in contacts(settings.notify) if contact.destinations]
    return [
        name
        for contact in everybody
        if contact.person.call == everybody[0].person.call
        and (says == "digest" or "farrowing" in (contact.person.kinds or ["farrowing"]))
        for name in contact.destinations
    ]


def _sows_of(db: Database, settings: Settings, person: Person, now_ms: int) -> list[SowStatus]:
    statuses = herd_statuses(db, settings, now_ms)
    return [status for status in statuses if looks_after(person, status.sow.room)]


def _open_alarms(db: Database, settings: Settings, person: Person, now_ms: int) -> list[str]:
    found = [logged.alarm for logged in alarms.open_alarms(db)]
    found = [alarm for alarm in found if looks_after(person, room_of(db, alarm, now_ms))]
    found.sort(key=lambda alarm: not KINDS[alarm.kind].urgent)
    return [headline(alarm, name_of(db, settings, alarm)) for alarm in found]


def _sow_line(settings: Settings, status: SowStatus, chance: float) -> str:
    expected_ms = status.forecast and status.forecast.expected_ms
    around = f", around {clock_words(expected_ms, settings.zone)}" if expected_ms else ""
    return f"{status.sow.label}: {spoken_chance(chance)}{around}"


def _unknown(statuses: list[SowStatus], now_ms: int) -> list[str]:
    return [
        f"{status.sow.label}: {status.words.label.lower()}"
        for status in statuses
        if status.cannot_tell(now_ms)
    ]


def _closed_alarms(db: Database, now_ms: int) -> list[str]:
    recent = alarms.recent(db, now_ms - DAY_MS)
    kinds = Counter(logged.alarm.kind for logged in recent if logged.state(now_ms) == "closed")
    return [f"{KINDS[kind].title}: {count}" for kind, count in kinds.items()]


def _listing(lists: dict[str, list[str]]) -> str:
    return "\n\n".join(
        "\n- ".join([f"{title}:", *lines]) for title, lines in lists.items() if lines
    )
