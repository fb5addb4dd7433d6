"""`byre doctor`."""

from collections.abc import Iterable
from textwrap import indent
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from byre.flash.doctor import Finding

MARKS = {"ok": "ok", "note": "note", "problem": "PROBLEM", "live": ""}
MARGIN = 11


@click.command()
@click.option("--port", help="The board to examine, if several are plugged in.")
@click.option(
    "--seconds",
    type=click.IntRange(0, 600),
    default=10,
    show_default=True,
    help="How long to show live readings.",
)
@click.option("--trust-clock", is_flag=True, help="Say that this computer's clock is right.")
def doctor(port: str | None, seconds: int, trust_clock: bool) -> None:
    """Check the clock, the data, ports, Bluetooth and a board's wiring.

    The board records nothing while it is examined. Exits with 1 if there is a problem.
    """
    from byre.flash.doctor import check_adapter, check_board, check_ports, check_site, uses_wifi
    from byre.flash.ports import present, usb_ports
    from byre.settings.file import find_home, usable_settings

    links = usable_settings(find_home()).nodes
    ports = present(port) if port else usb_ports()
    problems = _show("This host", check_site(find_home(), trust_clock))
    if ports or not port:
        needed = bool(links.serial) or not (links.ble or uses_wifi(find_home()))
        problems += _show("Serial ports", check_ports(ports, needed))
    problems += _show("Bluetooth", check_adapter(links.ble))
    if port or len(ports) == 1:
        port = port or ports[0].device
        problems += _show(f"Board on {port}", check_board(find_home(), port, seconds))
    elif ports:
        click.echo("To examine one of the boards, name it with --port.")
    click.echo(f"Problems found: {problems}." if problems else "No problem found.")
    if problems:
        raise click.exceptions.Exit(1)


def _show(title: str, findings: "Iterable[Finding]") -> int:
    """Print a section, and return its number of problems."""
    click.echo(title)
    problems = 0
    for finding in findings:
        mark = f"  {MARKS[finding.level]}".ljust(MARGIN)
        click.echo(mark + indent(finding.text, " " * MARGIN).lstrip())
        problems += finding.level == "problem"
    return problems
