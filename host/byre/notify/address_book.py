"""Adding and removing the destinations in the settings."""

from msgspec.structs import replace

from byre.errors import ByreError
from byre.notify.destinations import server_of
from byre.settings.file import load_settings, save_settings
from byre.settings.sections import Destination, Settings
from byre.store import outbox
from byre.store.database import Database


def add_destination(db: Database, destination: Destination) -> str:
    """Add it, or replace the one of that name, whose waiting mail it takes. Names its server."""
    if not destination.name.strip():
        raise ByreError("give the destination a name, such as phone")
    server = server_of(destination.url)
    settings = load_settings(db.home)
    _save(db, settings, [*_others(settings, destination.name), destination])
    return server


def remove_destination(db: Database, name: str) -> None:
    settings = load_settings(db.home)
    _save(db, settings, _others(settings, find_destination(settings, name).name))
    outbox.discard(db, name)


def find_destination(settings: Settings, name: str) -> Destination:
    for destination in settings.notify.destinations:
        if destination.name == name:
            return destination
    raise ByreError(f"there is no destination named {name!r}")


def _others(settings: Settings, name: str) -> list[Destination]:
    return [each for each in settings.notify.destinations if each.name != name]


def _save(db: Database, settings: Settings, destinations: list[Destination]) -> None:
    notify = replace(settings.notify, destinations=tuple(destinations))
    save_settings(db.home, replace(settings, notify=notify))
