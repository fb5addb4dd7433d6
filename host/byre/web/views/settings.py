"""The first-run and settings pages. No secret is ever sent back."""

import threading
from functools import cache, partial
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from msgspec.structs import asdict
from starlette.responses import Response

from byre.alarms.life import ALWAYS_RINGING
from byre.errors import ByreError
from byre.kinds import KINDS
from byre.links.names import BROKER
from byre.notify.address_book import standings
from byre.notify.heartbeat import heartbeat_problem
from byre.notify.people import contacts
from byre.settings.addresses import is_loopback, machine_name
from byre.settings.file import CHANGING
from byre.settings.keys import SECRETS, change_settings, flatten
from byre.settings.typed_values import typed_value
from byre.store import backups, flaps, home_assistant, links, nodes
from byre.store.space import RAW_BYTES_A_DAY, disk_report
from byre.store.subjects import node_name
from byre.transfer.backup import backup_name, check_folder, make_backup
from byre.transfer.enrolments import MAX_BYTES
from byre.web.passwords import SHORTEST
from byre.web.rendering import animals_of, render
from byre.web.routing import Routes, Visit
from byre.web.views import destinations
from byre.web.words import sentence

routes = Routes(destinations.routes)

BACKING_UP = threading.Lock()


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
    values["notify.destinations"] = standings(visit.db, visit.settings)
    values["notify.people"] = [asdict(each.person) for each in contacts(visit.settings.notify)]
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
    with CHANGING:
        change_settings(visit.db.home, changes)
    return "Saved."


@routes.post("/api/backup")
def back_up_now(visit: Visit) -> str:
    if not visit.settings.storage.backup_folder:
        raise ByreError("choose a folder for backups first")
    if not BACKING_UP.acquire(blocking=False):
        raise ByreError("a backup is being made already")
    try:
        folder = Path(visit.settings.storage.backup_folder).expanduser()
        check_folder(visit.db, folder)
        is_whole = make_backup(visit.db, path := folder / backup_name(visit.now_ms), visit.now_ms)
    except OSError as error:
        raise ByreError(f"no backup was made: {error}") from None
    finally:
        BACKING_UP.release()
    return f"Saved {path}" + ("." if is_whole else ", without the raw samples, which are damaged.")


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
        ringing=[
            (name, title)
            for name, title in _kinds_offered(visit, settings.notify.ring_in_quiet_hours)
            if name not in ALWAYS_RINGING
        ],
        kinds_for=partial(_kinds_offered, visit),
        heartbeat_problem=heartbeat_problem(db, settings, visit.now_ms),
        broker=_broker_state(visit),
        disk=disk,
        tag_days=disk.room_bytes // RAW_BYTES_A_DAY,
        backup=backups.read_record(db),
        on_lan=not is_loopback(settings.web.listen),
        lan_url=f"http://{machine_name()}:{visit.request.scope['server'][1]}",
        shortest_password=SHORTEST,
        most_bytes=MAX_BYTES,
        **destinations.page_values(visit),
    )


def _broker_state(visit: Visit) -> tuple[str, bool]:
    """In words, and whether that is trouble."""
    mqtt = visit.settings.mqtt
    if not mqtt.host or not (mqtt.home_assistant or mqtt.gateways):
        return "Off", False
    found = [home_assistant.connection(visit.db, mqtt)] * mqtt.home_assistant
    states = [*found, *[links.states(visit.db).get(BROKER)] * mqtt.gateways]
    if problem := next((state.problem for state in states if state and state.problem), None):
        return sentence(problem), True
    return f"{'Connected' if all(states) else 'Connecting'} to {mqtt.host}", False


def _kinds_offered(visit: Visit, chosen: tuple[str, ...]) -> list[tuple[str, str]]:
    """Those of animals that the site does not keep are left out, unless they are chosen."""
    animals = animals_of(visit)
    absent = {"sow": not animals.sows, "cat": not animals.cat}
    kinds = [(name, kind.about, kind.title) for name, kind in KINDS.items()]
    return [
        (name, title)
        for name, about, title in [*kinds, ("passage", "cat", "Comings and goings")]
        if name in chosen or not absent.get(about)
    ]


@cache
def _zones() -> list[str]:
    return sorted(available_timezones())
