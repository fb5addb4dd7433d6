"""`byre flash`."""

import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from byre.cli.site import INPUT_FILE, open_site, site_settings, tell
from byre.errors import ByreError
from byre.flash.boards import WIRES

if TYPE_CHECKING:
    from byre.flash.blank import Installer
    from byre.flash.install import Choices, Flashed
    from byre.flash.wifi import Wifi
    from byre.store.nodes import Role


def _parse_pins(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, int]:
    pins = {}
    for value in values:
        wire, _, number = value.partition("=")
        if wire not in WIRES or not number.isdecimal() or len(number) > 2:
            raise click.BadParameter(
                f"{value!r}; write WIRE=GPIO, such as sda=8, where WIRE is {', '.join(WIRES)}"
            )
        pins[wire] = int(number)
    return pins


@click.command()
@click.option(
    "--role",
    type=click.Choice(["tag", "flap", "both"]),
    help="A tag has an accelerometer, a flap two reeds. Needed the first time.",
)
@click.option(
    "--port", help="The board's serial port, or a blank Pico's drive, if not the only one."
)
@click.option("--name", help="What to call the node, such as 'back door'.")
@click.option(
    "--pin",
    "pins",
    multiple=True,
    metavar="WIRE=GPIO",
    callback=_parse_pins,
    help=f"Move a wire from its usual pin: {', '.join(WIRES)}.",
)
@click.option(
    "--always-awake/--sleep",
    default=None,
    help="Keep a tag that stays on a USB cable from sleeping.",
)
@click.option("--wifi", metavar="NAME", help="Send over this network; asks for its password.")
@click.option("--wifi-host", metavar="ADDRESS", help="The host's, if broadcasts do not reach it.")
@click.option("--no-wifi", is_flag=True, help="Forget the network, and use Bluetooth again.")
@click.option("--image", type=INPUT_FILE, help="MicroPython for a blank board, to download none.")
@click.option("--yes", is_flag=True, help="Erase a board without MicroPython without asking.")
@click.option("--batch", is_flag=True, help="Flash each board that is plugged in, until Ctrl-C.")
@click.option("--count", type=click.IntRange(1), help="With --batch: stop after this many boards.")
def flash(
    role: "Role | None",
    port: str | None,
    name: str | None,
    pins: dict[str, int],
    always_awake: bool | None,
    wifi: str | None,
    wifi_host: str | None,
    no_wifi: bool,
    image: Path | None,
    yes: bool,
    batch: bool,
    count: int | None,
) -> None:
    """Install the firmware on a board, test it and enrol it.

    A blank ESP32 or Pico first gets MicroPython, if you agree.

    Prints the node's id, to label it with. Flashing again keeps the id, key, settings and
    unsent data, and works while `byre run` has the port.
    """
    from byre.flash.blank import Installer
    from byre.flash.install import Choices
    from byre.flash.ports import only_board
    from byre.settings.file import find_home

    if batch and name:
        raise click.UsageError("--name is for one board; leave it out with --batch")
    if count and not batch:
        raise click.UsageError("--count goes with --batch")
    if wifi_host and wifi is None:
        raise click.UsageError("--wifi-host goes with --wifi")
    if no_wifi and wifi is not None:
        raise click.UsageError("give --wifi or --no-wifi, not both")
    network = None if wifi is None else _ask_for_network(wifi, wifi_host or "")
    choices = Choices(role, name, pins, always_awake, wifi=False if no_wifi else network)
    installer = Installer(
        find_home(), image, lambda question: yes or click.confirm(question, err=True), tell
    )
    if batch:
        return _flash_batch(installer, port, replace(choices, may_change_role=False), count)

    flashed, port = installer.flash(port or only_board(), choices)
    click.echo(_line(flashed))
    if flashed.fault:
        raise ByreError(f"{flashed.node_id} is installed and enrolled, but {flashed.fault}")
    _offer_retention_if_first([flashed])
    if flashed.on_wifi:
        tell("Next: `byre run`. The node finds it on the network, and needs only USB power.")
    elif flashed.has_radio:
        tell(f"Next: `byre run --serial {port}`, or `byre run --ble` without the cable.")
    else:
        tell(f"Next: `byre run --serial {port}`. This board has no Bluetooth.")
    if flashed.sleeps:
        tell("After two minutes without a host on USB it sleeps; press reset to use USB again.")


def _ask_for_network(name: str, host: str) -> "Wifi":
    """The password is never an option, which would leave it in the shell's history."""
    from byre.flash.wifi import checked_wifi

    if sys.stdin.isatty():
        question = f"Password of {name} (none for an open network)"
        typed = click.prompt(question, "", hide_input=True, show_default=False, err=True)
    else:
        typed = sys.stdin.readline().rstrip("\r\n")
    return checked_wifi(name, typed, host, site_settings().nodes.wifi_port)


def _flash_batch(
    installer: "Installer", port: str | None, choices: "Choices", count: int | None
) -> None:
    from itertools import islice

    from byre.flash.batch import flash_arrivals

    tell("Plug in the boards one after another, and write each id on its board. Ctrl-C ends.")
    passed: list[Flashed] = []
    failed = 0
    with suppress(KeyboardInterrupt):
        for outcome in islice(flash_arrivals(installer, port, choices), count):
            if isinstance(outcome, ByreError):
                fault: str | None = str(outcome)
            else:
                click.echo(_line(outcome))
                fault = outcome.fault
                if not fault:
                    passed.append(outcome)
            failed += bool(fault)
            tell(f"Set this board aside: {fault}" if fault else "Ready for the next board.")
    tell(f"{len(passed)} passed, {failed} failed. For another host: `byre nodes export`.")
    _offer_retention_if_first(passed)
    if failed:
        raise click.exceptions.Exit(1)


def _offer_retention_if_first(flashed: "list[Flashed]") -> None:
    """Raw samples fill a disk, so a site's first tags come with a word on that."""
    from byre.cli.disk import offer_retention
    from byre.store import nodes

    db, settings = open_site()
    tags = {node.id for node in nodes.list_nodes(db) if node.role != "flap"}
    if tags and tags <= {each.node_id for each in flashed if each.is_new}:
        offer_retention(db, settings)


def _line(flashed: "Flashed") -> str:
    result = "FAILED" if flashed.fault else "ok"
    state = "new" if flashed.is_new else "updated"
    reading = flashed.reading.describe(flashed.role)
    return f"{flashed.node_id}  {result}  {state} {flashed.role}, {flashed.board.title}: {reading}"
