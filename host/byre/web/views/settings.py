"""The first-run and settings pages. No secret is ever sent back."""

import threading
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from starlette.responses import Response

from byre.errors import ByreError
from byre.kinds import KINDS, check_kinds
from byre.notify.address_book import add_destination, find_destination, remove_destination
from byre.notify.destinations import TEST_MESSAGE, send, server_of
from byre.settings.keys import RINGING, SECRETS, change_settings, flatten
from byre.settings.sections import Destination
from byre.settings.typed_values import typed_value
from byre.store import backups, flaps, links, nodes, outbox
from byre.store.space import RAW_BYTES_A_DAY, disk_report
from byre.store.subjects import node_name
from byre.transfer.enrolments import MAX_BYTES
from byre.web.addresses import is_loopback, machine_name
from byre.web.passwords import SHORTEST
from byre.web.rendering import animals_of, render
from byre.web.routing import Routes, Visit

routes = Routes()

# Each change reads the file and writes it back.
CHANGING = threading.Lock()


@routes.get("/settings")
def settings_page(visit: Visit) -> Response:
    return _page(visit, "settings")


@routes.get("/setup")
def setup_page(visit: Visit) -> Response:
    return _page(visit, "setup")


@routes.get("/api/settings")
def show_settings(visit: Visit) -> dict[str, Any]:
    """A secret is given only as whether it is set."""
    values = flatten(visit.settings)
    backlogs = outbox.backlogs(visit.db)
    values["notify.destinations"] = [
        {
            "name": each.name,
            "server": _server(each.url),
            "escalation": each.escalation,
            "waiting": backlogs[each.name].waiting if each.name in backlogs else 0,
            "problem": backlogs[each.name].error if each.name in backlogs else None,
        }
        for each in visit.settings.notify.destinations
    ]
    return values | {key: bool(values[key]) for key in SECRETS}


@routes.post("/api/settings")
def change(visit: Visit, /, **fields: list[Any]) -> str:
    if "web.listen" in fields:
        raise ByreError("web.listen is set with the password")
    before = flatten(visit.settings)
    texts = {key: typed_value(key, values, list[str]) or [""] for key, values in fields.items()}
    # The closing comma makes an empty list empty, where empty text would restore its default.
    changes = {
        key: ",".join(values) + "," if isinstance(before.get(key), tuple) else values[-1]
        for key, values in texts.items()
    }
    check_kinds(changes.get(RINGING, ""))
    with CHANGING:
        change_settings(visit.db.home, changes)
    return "Saved."


@routes.post("/api/destinations/add")
def add(visit: Visit, name: str, url: str, escalation: bool = False) -> str:
    with CHANGING:
        server = add_destination(visit.db, Destination(name.strip(), url.strip(), escalation))
    return f"Alarms for {name.strip()} will go to {server}. Now send a test."


@routes.post("/api/destinations/remove")
def remove(visit: Visit, name: str) -> str:
    with CHANGING:
        remove_destination(visit.db, name)
    return f"Removed {name}."


@routes.post("/api/destinations/test")
def send_test(visit: Visit, name: str) -> str:
    send(find_destination(visit.settings, name), TEST_MESSAGE)
    return f"Test message sent to {name}."


def _page(visit: Visit, template: str) -> Response:
    db, settings = visit.db, visit.settings
    disk = disk_report(db, settings.storage.keep_raw_days, visit.now_ms)
    enrolled = nodes.list_nodes(db)
    # A flap that was removed is still offered: saving must not turn its history round.
    known_flaps = {node.id for node in enrolled if node.role != "tag"} | {*flaps.list_flaps(db)}
    return render(
        visit,
        template,
        values=show_settings(visit),
        zone=str(visit.zone),
        zones=_zones(),
        enrolled=len(enrolled),
        flaps=[(flap, node_name(db, flap)) for flap in sorted(known_flaps)],
        ringing=_kinds_offered(visit),
        broker=links.states(db).get("broker"),
        disk=disk,
        tag_days=disk.room_bytes // RAW_BYTES_A_DAY,
        backup=backups.read_record(db),
        on_lan=not is_loopback(settings.web.listen),
        lan_url=f"http://{machine_name()}:{visit.request.scope['server'][1]}",
        shortest_password=SHORTEST,
        most_bytes=MAX_BYTES,
    )


def _kinds_offered(visit: Visit) -> list[tuple[str, str]]:
    """Those of animals that the site does not keep are left out, unless they are chosen."""
    animals, chosen = animals_of(visit), visit.settings.notify.ring_in_quiet_hours
    absent = {"sow": not animals.sows, "cat": not animals.cat}
    return [
        (name, kind.title)
        for name, kind in KINDS.items()
        if not kind.rings and (name in chosen or not absent.get(kind.about))
    ]


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())


def _server(url: str) -> str:
    """A URL typed into the settings file has not been checked, and must not break the page."""
    try:
        return server_of(url)
    except ByreError as error:
        return f"nowhere: {error}"
