"""Runs a machine's links side by side, and starts one again if it fails."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from byre.errors import ByreError
from byre.links import names
from byre.links.serial import run_serial
from byre.links.station import Station
from byre.settings.sections import Nodes
from byre.times import wall_clock_ms

RESTART_S = 5

Link = Callable[[], Awaitable[None]]


def node_links(nodes: Nodes, station: Station, home: Path) -> dict[str, Link]:
    """The serial and Bluetooth links that the settings ask for, by name."""
    links: dict[str, Link] = {
        names.SERIAL + port: partial(run_serial, port, station, home) for port in nodes.serial
    }
    if nodes.ble:
        from byre.links.ble import BleLink

        links[names.BLE] = lambda: BleLink(station, nodes.ble_connections).run()
    return links


async def keep_running(links: Mapping[str, Link], station: Station) -> None:
    """Until cancelled."""
    async with asyncio.TaskGroup() as group:
        for name, link in links.items():
            group.create_task(_supervise(name, link, station))
        await asyncio.Future()


async def _supervise(name: str, link: Link, station: Station) -> None:
    while True:
        try:
            await link()
        except Exception as error:
            # Whatever was not stored was not acknowledged either, so nodes will send it again.
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            cause = error if isinstance(error, ByreError) else repr(error)
            # The store itself may be what failed.
            with suppress(Exception):
                station.report(name, f"{names.spoken(name)} stopped: {cause}", wall_clock_ms())
        await asyncio.sleep(RESTART_S)
