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
    reserves: tuple[str, ...] = ()  # a call later than the person's other destinations
    is_reserve: bool = False  # added only for when nobody answers, so no stand-in for a shift

    @property
    def reachable_at(self) -> tuple[str, ...]:
        return self.destinations + self.reserves


def contacts(notify: Notify) -> list[Contact]:
    """Everybody, in the order of calling. A destination that names no person is one itself."""
    described = {person.name: person for person in notify.people}
    owned: dict[str, list[Destination]] = {name: [] for name in described}
    for destination in notify.destinations:
        owned.setdefault(destination.owner, []).append(destination)
    found = []
    for name, theirs in owned.items():
        first = tuple(each.name for each in theirs if not each.escalation)
        later = tuple(each.name for each in theirs if each.escalation)
        person = described.get(name) or Person(name, call=1 if first else 2)
        reserve = Contact(person, later, is_reserve=person.call > 1)
        found.append(Contact(person, first, later) if first else reserve)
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
    on_duty = [contact for contact in everybody if _takes(contact.person, kind, room, clock)]
    if all(contact.is_reserve for contact in on_duty):
        on_duty = []
    by_call: dict[int, list[Contact]] = {}
    for contact in on_duty or everybody:
        call = contact.person.call if on_duty else 1
        by_call.setdefault(call, []).append(contact)
        if contact.reserves:
            by_call.setdefault(call + 1, []).append(Contact(contact.person, contact.reserves))
    return [by_call[call] for call in sorted(by_call)] or [[]]


def looks_after(person: Person, room: str) -> bool:
    """What lies in no room, such as a receiver, concerns everybody."""
    return not (room and person.rooms) or room.casefold() in map(str.casefold, person.rooms)


def _takes(person: Person, kind: str, room: str, clock: time) -> bool:
    start, end = person.duty_start, person.duty_end
    is_on_duty = start is None or end is None or is_within(clock, start, end)
    is_wanted = not (kind and person.kinds) or kind in person.kinds
    return is_on_duty and is_wanted and looks_after(person, room)
