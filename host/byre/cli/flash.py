"""`byre flash`."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from byre.cli.site import open_site, tell
from byre.errors import ByreError
from byre.flash.boards import WIRES

if TYPE_CHECKING:
    from pathlib import Path

    from byre.flash.install import Choices, Flashed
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
@click.option("--port", help="The board's serial port, if several are plugged in.")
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
@click.option("--batch", is_flag=True, help="Flash each board that is plugged in, until Ctrl-C.")
@click.option("--count", type=click.IntRange(1), help="With --batch: stop after this many boards.")
def flash(
    role: "Role | None",
    port: str | None,
    name: str | None,
    pins: dict[str, int],
    always_awake: bool | None,
    batch: bool,
    count: int | None,
) -> None:
    """Install the firmware on a board, test it and enrol it.

    Prints the node's id, to label it with. Flashing again keeps the id, key, settings and
    unsent data, and works while `byre run` has the port.
    """
    from byre.flash.install import Choices, flash_board
    from byre.flash.ports import only_port
    from byre.settings.file import find_home

    if batch and name:
        raise click.UsageError("--name is for one board; leave it out with --batch")
    if count and not batch:
        raise click.UsageError("--count goes with --batch")
    choices = Choices(role, name, pins, always_awake)
    if batch:
        return _flash_batch(find_home(), port, replace(choices, may_change_role=False), count)

    port = port or only_port()
    flashed = flash_board(find_home(), port, choices, tell)
    click.echo(_line(flashed))
    if flashed.fault:
        raise ByreError(f"{flashed.node_id} is installed and enrolled, but {flashed.fault}")
    _offer_retention_if_first([flashed])
    if flashed.has_radio:
        tell(f"Next: `byre run --serial {port}`, or `byre run --ble` without the cable.")
    else:
        tell(f"Next: `byre run --serial {port}`. This board has no Bluetooth.")
    if flashed.sleeps:
        tell("After two minutes without a host on USB it sleeps; press reset to use USB again.")


def _flash_batch(home: "Path", port: str | None, choices: "Choices", count: int | None) -> None:
    from itertools import islice

    from byre.flash.batch import flash_arrivals

    tell("Plug in the boards one after another, and write each id on its board. Ctrl-C ends.")
    passed: list[Flashed] = []
    failed = 0
    with suppress(KeyboardInterrupt):
        for outcome in islice(flash_arrivals(home, port, choices, tell), count):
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
