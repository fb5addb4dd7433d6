"""Fills the templates. Everything put into one is escaped."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import urlencode

import jinja2
from starlette.responses import HTMLResponse

from byre.herd.status import spoken_chance
from byre.herd.words import COUNTS, LINES, details
from byre.kinds import KINDS
from byre.links.names import BROKER
from byre.monitors.node_status import spoken_bytes
from byre.store import flaps, herd, home_assistant, links
from byre.store.overview import node_roles
from byre.store.space import spoken_size
from byre.store.subjects import cat_name
from byre.times import spoken_duration
from byre.web import words
from byre.web.routing import Visit

PAGE_ROWS = 100

T = TypeVar("T")


def link(path: str, **query: object) -> str:
    """Names travel in the query, where `..` and `/` mean nothing."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("byre.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {
    "link": link,
    "KINDS": KINDS,
    "LINES": LINES,
    "COUNTS": COUNTS,
    "details": details,
}
TEMPLATES.filters |= {
    "chance": spoken_chance,
    "counted": words.counted,
    "sentence": words.sentence,
    "duration": spoken_duration,
    "size": spoken_size,
    "bytes": spoken_bytes,
}


@dataclass(frozen=True)
class Animals:
    """What the site keeps, which decides the pages that it offers."""

    sows: bool
    cat: bool


def animals_of(visit: Visit) -> Animals:
    roles = node_roles(visit.db)
    return Animals(
        herd.has_sows(visit.db) or bool(roles - {"flap"}),
        bool(roles - {"tag"} or flaps.list_flaps(visit.db)),
    )


@dataclass(frozen=True)
class Sheet(Generic[T]):
    """One page of a long list."""

    rows: Sequence[T]
    number: int
    first: int
    total: int


def sheet_of(rows: Sequence[T], number: int) -> Sheet[T]:
    number = min(number, max(len(rows) - 1, 0) // PAGE_ROWS + 1)
    first = (number - 1) * PAGE_ROWS
    return Sheet(rows[first : first + PAGE_ROWS], number, first, len(rows))


def compile_templates() -> None:
    """Done ahead, so that no first visit waits for it."""
    for name in TEMPLATES.list_templates():
        TEMPLATES.get_template(name)


def render(visit: Visit, template: str, **values: Any) -> HTMLResponse:
    notify, mqtt = visit.settings.notify, visit.settings.mqtt
    return render_bare(
        template,
        200,
        url=visit.request.url.replace(scheme="", netloc=""),
        settings=visit.settings,
        clock=words.Clock(visit.zone, visit.now_ms),
        animals=animals_of(visit),
        cat_name=cat_name(visit.settings),
        reaches_nobody=not (notify.destinations or home_assistant.is_connected(visit.db, mqtt)),
        hears_nothing=_hears_nothing(visit),
        **values,
    )


def _hears_nothing(visit: Visit) -> bool:
    """Nodes are enrolled, but the daemon runs no link that could reach one."""
    settings, receivers = visit.settings, links.states(visit.db).keys() - {BROKER}
    return bool(node_roles(visit.db)) and not (
        receivers or settings.mqtt.gateways or settings.simulated
    )


def render_bare(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """A page that tells nothing of the site."""
    return HTMLResponse(TEMPLATES.get_template(f"{template}.html").render(values), status)
