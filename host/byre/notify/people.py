"""Who is called for an alarm, and in which order."""

from dataclasses import dataclass
from datetime import time

from byre.alarms.life import is_within
from byre.settings.sections import Destination, Notify, Person

WAKE_LATE_RISK = (
    'You may miss the start: "close" came before the first piglet in only 49 of 70 cases.'
)


@dataclass(frozen=True)
class Contact:
    person: Person
    destinations: tuple[str, ...]


def contacts(notify: Notify) -> list[Contact]:
    """Everybody, in the order of calling. A destination that names no person is one itself."""
    described = {person.name: person for person in notify.people}
    owned: dict[str, list[Destination]] = {name: [] for name in described}
    for destination in notify.destinations:
        owned.setdefault(destination.owner, []).append(destination)
    found = [
        Contact(
            described.get(name) or Person(name, call=1 + all(each.escalation for each in theirs)),
            tuple(each.name for each in theirs),
        )
        for name, theirs in owned.items()
    ]
    return sorted(found, key=lambda contact: contact.person.call)


def person_named(notify: Notify, name: str) -> Person:
    return next((person for person in notify.people if person.name == name), Person(name))


def duties_in_words(person: Person) -> str:
    start, end = person.duty_start, person.duty_end
    parts = [
        "some alarms" if person.kinds else "all alarms",
        f"in room {', '.join(person.rooms)}" * bool(person.rooms),
        f"from {start:%H:%M} to {end:%H:%M}" if start and end else "at all hours",
    ]
    words = " ".join(filter(None, parts))
    return words + "; woken late" * person.wake_late


def waves(notify: Notify, kind: str, room: str, clock: time) -> list[list[Contact]]:
    """Those who are called together, in turn. With nobody on duty for it, everybody at once."""
    everybody = [contact for contact in contacts(notify) if contact.destinations]
    by_call: dict[int, list[Contact]] = {}
    for contact in everybody:
        person = contact.person
        takes_it = not (kind and person.kinds) or kind in person.kinds
        if takes_it and looks_after(person, room) and is_on_duty(person, clock):
            by_call.setdefault(person.call, []).append(contact)
    return list(by_call.values()) or [everybody]


def looks_after(person: Person, room: str) -> bool:
    """What lies in no room, such as a receiver, concerns everybody."""
    return not (room and person.rooms) or room.casefold() in map(str.casefold, person.rooms)


def is_on_duty(person: Person, clock: time) -> bool:
    start, end = person.duty_start, person.duty_end
    return start is None or end is None or is_within(clock, start, end)
