"""Runs every link that the settings ask for, into ingest."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from byre.daemon.station import HostStation
from byre.ingest.service import Ingest
from byre.links import names
from byre.links.running import keep_running, node_links
from byre.links.wifi import run_wifi
from byre.settings.sections import Settings
from byre.store import links as link_states
from byre.store import nodes
from byre.store.database import Database


async def run_links(
    db: Database, settings: Settings, capture: Path | None, tell: Callable[[str], object]
) -> None:
    """Until cancelled. `tell` gets one sentence for each change of a link's state."""
    with Ingest(db, capture=capture) as ingest:
        station = HostStation(db, ingest.open, tell)
        links = node_links(settings.nodes, station, db.home)
        if settings.mqtt.gateways:
            from byre.links.gateway import run_hub

            links[names.BROKER] = lambda: run_hub(settings.mqtt, station, _known_gateways(db))
        forget_wifi = partial(station.keep_links, None, set(links))
        keys = partial(nodes.wifi_keys, db)
        links[names.WIFI] = partial(run_wifi, settings.nodes, station, keys, forget_wifi)
        station.keep_links(None, links)
        await keep_running(links, station)


def _known_gateways(db: Database) -> set[str]:
    return set(filter(None, map(names.gateway_of, link_states.states(db))))
