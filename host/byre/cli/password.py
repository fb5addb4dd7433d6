"""`byre password`: who may open the dashboard."""

import sys

import click

from byre.cli.site import tell
from byre.errors import ByreError


@click.command()
@click.option(
    "--lan/--local", default=None, help="Open it to your network, or to this machine only."
)
@click.option("--remove", is_flag=True, help="No password, and this machine only.")
def password(lan: bool | None, remove: bool) -> None:
    """Set the dashboard's password; with --lan, open it to phones.

    It is asked for, or read from standard input. A running daemon follows at once.
    """
    from byre.settings.addresses import is_loopback, machine_name
    from byre.settings.file import find_home
    from byre.web.passwords import remove_password, set_password

    if remove:
        if lan:
            raise ByreError("the dashboard cannot be on your network without a password")
        remove_password(find_home())
        tell("The password is removed, and the dashboard is for this machine only.")
        return
    if sys.stdin.isatty():
        typed = click.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        typed = sys.stdin.readline().rstrip("\r\n")
    web = set_password(find_home(), typed, lan=lan)
    if is_loopback(web.listen):
        tell("Password set. The dashboard is for this machine only; --lan opens it to phones.")
    else:
        tell(f"Password set. On your network, open http://{machine_name()}:{web.port}")
