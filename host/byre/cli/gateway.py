"""`byre gateway`: relay between this room's nodes and the central host."""

import click

from byre.cli.site import log_to_stderr, site_settings, tell
from byre.errors import ByreError


@click.command()
@click.option("--name", required=True, help="What alarms call this gateway; no two may share it.")
@click.option("--serial", multiple=True, metavar="PORT", help="A node on USB; repeat for more.")
@click.option("--ble", is_flag=True, help="Relay for nodes on Bluetooth.")
def gateway(name: str, serial: tuple[str, ...], ble: bool) -> None:
    """Relay this room's nodes to the central host over MQTT.

    It holds no keys and no data. Set the broker first, here and on the central host, which also
    needs mqtt.gateways=true:

    \b
    byre settings mqtt.host=barn.local mqtt.port=8883 mqtt.tls=true mqtt.ca_file=/etc/byre/ca.crt
    byre settings mqtt.username=room3 mqtt.password=...
    byre gateway --name room3 --ble
    """
    import asyncio
    import signal
    from contextlib import suppress

    from byre.links.envelopes import MAX_LINKS
    from byre.links.gateway import run_gateway
    from byre.links.names import GATEWAY_NAME
    from byre.settings.file import find_home

    if not GATEWAY_NAME.fullmatch(name):
        raise ByreError(f"{name!r} cannot name a gateway: use up to 40 letters, digits and . _ -")
    settings = site_settings()
    nodes = settings.nodes.adding(serial, ble)
    if not (nodes.serial or nodes.ble):
        raise ByreError("no node can reach this gateway; give --ble or --serial PORT")
    if len(nodes.serial) + nodes.ble > MAX_LINKS:
        raise ByreError(f"a gateway takes at most {MAX_LINKS} links; use a second one")
    log_to_stderr()
    with asyncio.Runner() as runner, suppress(asyncio.CancelledError):
        loop = runner.get_loop()
        task = loop.create_task(run_gateway(name, settings.mqtt, nodes, find_home(), tell))
        for number in signal.SIGINT, signal.SIGTERM:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(task.cancel))
        loop.run_until_complete(task)
