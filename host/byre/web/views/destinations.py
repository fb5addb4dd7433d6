"""Where alarms go, and who is called. No secret is ever sent back."""

from dataclasses import asdict, replace
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from byre.notify import address_book
from byre.notify.people import WAKE_LATE_RISK, contacts, duties_in_words
from byre.notify.urls import PUBLIC_NTFY, Mail, Ntfy, Security, fields_of, new_topic
from byre.settings.file import CHANGING
from byre.settings.sections import Destination
from byre.settings.typed_values import listed, time_of_day
from byre.web.routing import Routes, Visit

routes = Routes()

Call = Annotated[int, msgspec.Meta(ge=1, le=9)]
Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]


@routes.post("/api/destinations/add")
def add(
    visit: Visit,
    name: str,
    url: str = "",
    escalation: bool = False,
    person: str = "",
    edit: str = "",
) -> str:
    """With `edit`, the destination of that name is changed, and keeps its URL if none is given."""
    with CHANGING:
        if edit:
            changes = {"name": name, "person": person} | ({"url": url} if url.strip() else {})
            server = address_book.edit_destination(visit.db, edit, **changes)
        else:
            destination = Destination(name, url, escalation, person)
            server = address_book.add_destination(visit.db, destination)
    return f"Alarms for {name.strip()} will go to {server}. Now send a test."


@routes.post("/api/destinations/ntfy")
def add_ntfy(
    visit: Visit,
    name: str,
    server: str,
    topic: str = "",
    user: str = "",
    password: str = "",
    escalation: bool = False,
    person: str = "",
    edit: str = "",
) -> str:
    form = Ntfy(server.strip(), topic.strip(), user.strip(), password)
    url = address_book.url_from_form(visit.settings, form, edit)
    return add(visit, name, url, escalation, person, edit)


@routes.post("/api/destinations/mail")
def add_mail(
    visit: Visit,
    name: str,
    server: str,
    to: str,
    user: str = "",
    password: str = "",
    sender: str = "",
    security: Security = "starttls",
    port: Port | None = None,
    escalation: bool = False,
    person: str = "",
    edit: str = "",
) -> str:
    form = Mail(server.strip(), to.strip(), user.strip(), password, sender.strip(), security, port)
    url = address_book.url_from_form(visit.settings, form, edit)
    return add(visit, name, url, escalation, person, edit)


@routes.post("/api/destinations/remove")
def remove(visit: Visit, name: str) -> str:
    with CHANGING:
        address_book.remove_destination(visit.db, name)
    return f"Removed {name}."


@routes.post("/api/destinations/test")
def send_test(visit: Visit, name: str) -> dict[str, Any]:
    warning = address_book.send_test(visit.db, visit.settings, name, visit.now_ms)
    return _answer(f"Test message sent to {name}.", warning)


@routes.post("/api/people/change")
def change_person(
    visit: Visit,
    name: str,
    call: Call | None = None,
    rooms: str | None = None,
    kinds: list[str] = [],  # noqa: B006 (only read)
    duty_start: str | None = None,
    duty_end: str | None = None,
    wake_late: bool | None = None,
) -> dict[str, Any]:
    """What is not sent stays as it is."""
    changes: dict[str, Any] = {
        "call": call,
        "rooms": None if rooms is None else listed(rooms),
        "kinds": listed(",".join(kinds)) if kinds else None,
        "wake_late": wake_late,
    }
    changes = {key: value for key, value in changes.items() if value is not None}
    for key, text in ("duty_start", duty_start), ("duty_end", duty_end):
        if text is not None:
            changes[key] = time_of_day(key, text)
    with CHANGING:
        return _answer("Saved.", address_book.change_person(visit.db, name, **changes))


@routes.post("/api/people/remove")
def remove_person(visit: Visit, name: str) -> str:
    with CHANGING:
        address_book.remove_person(visit.db, name)
    return f"Removed {name}."


def page_values(visit: Visit) -> dict[str, Any]:
    notify = visit.settings.notify
    return {
        "standings": address_book.standings(visit.db, visit.settings),
        "forms": {each.name: _form_without_secrets(each.url) for each in notify.destinations},
        "owners": {each.name: each.person for each in notify.destinations},
        "contacts": contacts(notify),
        "duties_in_words": duties_in_words,
        "new_ntfy": asdict(Ntfy(PUBLIC_NTFY, _suggested_topic(notify.destinations))),
        "new_mail": asdict(Mail("", "")),
        "wake_late_risk": WAKE_LATE_RISK,
    }


def _answer(message: str, warning: str | None) -> dict[str, Any]:
    return {"message": message, "warnings": [warning] if warning else []}


def _form_without_secrets(url: str) -> tuple[str, dict[str, Any]]:
    match fields_of(url):
        case Ntfy() as form:
            return "ntfy", asdict(replace(form, topic="", password=""))
        case Mail() as form:
            return "mail", asdict(replace(form, password=""))
    return "add", {}


@lru_cache(1)
def _suggested_topic(destinations: tuple[Destination, ...]) -> str:
    """It stays the same while it is copied to a phone, until a destination is added."""
    return new_topic()
