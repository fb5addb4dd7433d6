"""`byre service`: start the daemon at boot."""

import sys

import click

from byre.cli.site import site_settings, tell
from byre.errors import ByreError


@click.group()
def service() -> None:
    """Install or remove the systemd service."""


@service.command(context_settings={"ignore_unknown_options": True})
@click.option("--print", "print_only", is_flag=True, help="Show the unit and change nothing.")
@click.argument("command", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def install(context: click.Context, print_only: bool, command: tuple[str, ...]) -> None:
    """Run byre now and at every boot, as you; sudo asks for your password.

    COMMAND is what the service runs, by default `run` with the links in the settings.

    \b
    byre service install run --ble
    byre service install gateway --name room3 --ble
    """
    import getpass
    import os

    from byre.daemon.systemd import UNIT_PATH, unit_text
    from byre.settings.file import find_home

    command = command or ("run",)
    if command[0] not in ("run", "gateway"):
        raise ByreError(f"a service runs `run` or `gateway`, not {command[0]!r}")
    if "SUDO_USER" in os.environ:
        raise ByreError("run this without sudo, so that the service uses your own data folder")
    # Parsing the options now shows a typing mistake here, and not in a log after the next boot.
    runnable = context.find_root().command.get_command(context, command[0])  # type: ignore[attr-defined]
    options = runnable.make_context(command[0], list(command[1:])).params
    ble = options["ble"] or site_settings().nodes.ble

    words = [sys.executable, "-m", "byre", *command]
    unit = unit_text(
        words, getpass.getuser(), find_home().resolve(), watched=command[0] == "run", ble=ble
    )
    if print_only:
        click.echo(unit, nl=False)
        return
    _as_root("tee", UNIT_PATH, text=unit)
    _as_root("systemctl", "daemon-reload")
    _as_root("systemctl", "enable", "byre")
    _as_root("systemctl", "restart", "byre")
    tell("byre now runs at boot. Read its log with `journalctl -u byre -f`.")


@service.command()
def remove() -> None:
    """Stop the service and remove it. Your data stays."""
    from byre.daemon.systemd import UNIT_PATH

    _as_root("systemctl", "disable", "--now", "byre")
    _as_root("rm", UNIT_PATH)


def _as_root(*words: str, text: str | None = None) -> None:
    import getpass
    import shutil
    import subprocess

    if not shutil.which("systemctl"):
        raise ByreError("this computer has no systemd; start `byre run` some other way")
    command = words if getpass.getuser() == "root" else ("sudo", *words)
    if subprocess.run(command, input=text, text=True, stdout=subprocess.DEVNULL).returncode:
        raise ByreError(f"`{' '.join(command)}` failed; the cause is printed above")
