"""Adding, editing, testing and removing destinations and people."""

from dataclasses import dataclass
from dataclasses import replace as with_fields
from typing import Any

from msgspec.structs import replace

from byre.errors import ByreError
from byre.kinds import check_kinds
from byre.notify.composing import labelled
from byre.notify.destinations import recipients_of, send, server_of
from byre.notify.health import current_recipients, follow_settings, note_outcome
from byre.notify.ntfy_answers import answer_topic, buttons_problem
from byre.notify.people import contacts
from byre.notify.urls import Mail, Ntfy, check_typed, fields_of
from byre.settings.file import load_settings, save_settings
from byre.settings.sections import Destination, Person, Settings
from byre.store import herd, outbox, recipients
from byre.store.database import Database
from byre.store.outbox import Message

TEST_MESSAGE = Message("Test from byre", "Alarms will reach you here.")
LONGEST_NAME = 60


@dataclass(frozen=True)
class Standing:
    """A destination as pages and commands show it."""

    name: str
    person: str
    server: str
    escalation: bool
    waiting: int
    problem: str | None
    reached_ms: int | None  # when it last took a message, if it still works


def add_destination(db: Database, destination: Destination) -> str:
    """It takes over the letters of one that was removed. Names its server."""
    settings = load_settings(db.home)
    added = _checked(settings, destination, settings.notify.destinations)
    server = check_typed(added.url)
    _save(db, settings, destinations=(*settings.notify.destinations, added))
    return server


def edit_destination(db: Database, name: str, /, **changes: Any) -> str:
    """Change some of its fields, and keep what waits for it. Names its server."""
    settings = load_settings(db.home)
    old, listed = find_destination(settings, name), settings.notify.destinations
    # Its hours and rooms are kept under the person's name.
    if not (changes.get("person") or old.person) and old.name in _described(settings):
        changes["person"] = old.name
    new = _checked(settings, replace(old, **changes), tuple(each for each in listed if each != old))
    server = check_typed(new.url) if new.url != old.url else server_of(new.url)
    with db.transaction():
        recipients.rename(db, old.name, new.name)
        _save(db, settings, destinations=tuple(new if each == old else each for each in listed))
    return server


def url_from_form(settings: Settings, form: Ntfy | Mail, editing: str = "") -> str:
    """An empty topic or password stays as it was, but is never sent to another server."""
    old_url = find_destination(settings, editing).url if editing else ""
    old = fields_of(old_url)
    if old and type(old) is type(form) and old.server == form.server:
        if not form.password and form.user == old.user:
            form = with_fields(form, password=old.password)
        if isinstance(form, Ntfy) and isinstance(old, Ntfy):
            form = with_fields(form, topic=form.topic or old.topic)
    # A URL that was typed may hold options that the form lacks.
    return old_url if form == old else form.url()


def remove_destination(db: Database, name: str) -> None:
    """Its letters wait, for as long as they are news, for the next destination that is added."""
    settings = load_settings(db.home)
    gone = find_destination(settings, name)
    _save(db, settings, destinations=tuple(d for d in settings.notify.destinations if d != gone))


def find_destination(settings: Settings, name: str) -> Destination:
    for destination in settings.notify.destinations:
        if _same(destination.name, name):
            return destination
    raise ByreError(f"there is no destination named {name!r}")


def send_test(db: Database, settings: Settings, name: str, now_ms: int) -> str | None:
    """Send now, and keep the outcome. Returns a warning if ntfy's buttons would not work."""
    destination, problems = find_destination(settings, name), []
    follow_settings(db, settings)
    for each in recipients_of(destination.url):
        outcome = send(destination.url, each, labelled(TEST_MESSAGE, settings))
        if recipient := recipients.find(db, (destination.name, each)):
            note_outcome(db, recipient, outcome, now_ms, is_test=True)
        problems += [outcome.problem] if outcome.problem else []
    if problems:
        raise ByreError("; ".join(dict.fromkeys(problems)))
    topic = answer_topic(destination.url)
    remedy = buttons_problem(topic) if topic else None
    return remedy and f"Seen and Snooze will not work, for want of a topic for answers; {remedy}."


def standings(db: Database, settings: Settings) -> list[Standing]:
    backlogs, found = outbox.backlogs(db), []
    states = current_recipients(db, settings)
    people = contacts(settings.notify)
    for each in settings.notify.destinations:
        own = [state for state in states if state.destination == each.name]
        problem = next((state.problem for state in own if state.problem), None)
        owner = next(contact for contact in people if each.name in contact.reachable_at)
        found.append(
            Standing(
                each.name,
                each.owner,
                _server(each.url),
                owner.person.call > 1 or each.name in owner.reserves,
                backlogs[each.name].waiting if each.name in backlogs else 0,
                problem,
                None if problem else max((state.tried_ms or 0 for state in own), default=0) or None,
            )
        )
    return found


def change_person(db: Database, name: str, /, **changes: Any) -> str | None:
    """Returns a warning if a room is not in the herd book."""
    settings = load_settings(db.home)
    person = replace(find_person(settings, name), **changes)
    check_kinds(",".join(set(person.kinds) - {"passage"}))
    if (person.duty_start is None) != (person.duty_end is None):
        raise ByreError("give both the start and the end of the duty, or neither")
    if person.duty_start is not None and person.duty_start == person.duty_end:
        raise ByreError("the duty starts as it ends; leave both empty for always")
    others = [each for each in settings.notify.people if each.name != person.name]
    _save(db, settings, people=(*others, person))
    known = {sow.room.casefold() for sow in herd.list_sows(db)}
    unknown = [room for room in person.rooms if room.casefold() not in known]
    return f"No sow is in room {unknown[0]} at present." if unknown else None


def find_person(settings: Settings, name: str) -> Person:
    for contact in contacts(settings.notify):
        if _same(contact.person.name, name):
            return contact.person
    raise ByreError(f"nobody is named {name!r}; add a destination for that person first")


def remove_person(db: Database, name: str) -> None:
    """With their destinations."""
    settings = load_settings(db.home)
    gone, notify = find_person(settings, name).name, settings.notify
    destinations = tuple(each for each in notify.destinations if each.owner != gone)
    people = tuple(each for each in notify.people if each.name != gone)
    _save(db, settings, destinations=destinations, people=people)


def _checked(
    settings: Settings, given: Destination, others: tuple[Destination, ...]
) -> Destination:
    name, person = (" ".join(text.split()) for text in (given.name, given.person))
    if not 0 < len(name) <= LONGEST_NAME or len(person) > LONGEST_NAME:
        raise ByreError(
            f"give the destination a name of up to {LONGEST_NAME} letters, such as phone"
        )
    if any(_same(other.name, name) for other in others):
        raise ByreError(
            f"there is a destination named {name!r} already; edit it, or name this anew"
        )
    known = [contact.person.name for contact in contacts(settings.notify)]
    person = next((each for each in known if person and _same(each, person)), person)
    return replace(given, name=name, url=given.url.strip(), person=person)


def _described(settings: Settings) -> list[str]:
    return [person.name for person in settings.notify.people]


def _same(one: str, other: str) -> bool:
    return one.casefold() == other.strip().casefold()


def _server(url: str) -> str:
    """A URL typed into the settings file has not been checked, and must not break a page."""
    try:
        return server_of(url)
    except ByreError as error:
        return f"nowhere: {error}"


def _save(db: Database, settings: Settings, **changes: Any) -> None:
    save_settings(db.home, replace(settings, notify=replace(settings.notify, **changes)))
