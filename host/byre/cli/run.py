"""`byre run`: the daemon."""

from pathlib import Path

import click

from byre.cli.lean import share_one_heap
from byre.cli.site import JSON_LINES, OUTPUT_FILE, log_to_stderr, tell


@click.command()
@click.option("--serial", multiple=True, metavar="PORT", help="A node on USB; repeat for more.")
@click.option("--ble", is_flag=True, help="Collect from nodes over Bluetooth.")
@click.option("--capture", type=OUTPUT_FILE, help="Also record the links, for `byre replay`.")
@click.option("--port", type=click.IntRange(0, 65535), help="The dashboard's port [default: 8420].")
@click.option("--web/--no-web", default=True, help="Serve the dashboard and API.")
@JSON_LINES
def run(
    serial: tuple[str, ...],
    ble: bool,
    capture: Path | None,
    port: int | None,
    web: bool,
    as_json: bool,
) -> None:
    """Collect from the nodes, raise alarms and serve the dashboard.

    Links named in the settings are used too. Stop it with Ctrl-C.
    """
    from byre.daemon.daemon import Daemon, Options
    from byre.daemon.duties import open_to_run
    from byre.settings.file import find_home, usable_settings
    from byre.store.nodes import wifi_keys

    share_one_heap()
    log_to_stderr()
    db, settings = open_to_run(find_home()), usable_settings(find_home())
    options = Options(serial, ble, capture, web, port, as_json)
    links = options.laid_over(settings).nodes
    if not (links.serial or links.ble or settings.mqtt.gateways or wifi_keys(db)):
        tell("No node can reach this host: give --serial PORT or --ble.")
    if not settings.notify.destinations and not settings.mqtt.host:
        tell("Alarms reach nobody yet: add a destination in the dashboard or with `byre notify`.")
    Daemon(db, options).run()
