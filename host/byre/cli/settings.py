"""`byre settings`: show or change the settings file."""

from typing import Any

import click

from byre.cli.site import print_table, site_settings, tell
from byre.errors import ByreError


@click.command()
@click.argument("changes", nargs=-1, metavar="[KEY=VALUE]...")
def settings(changes: tuple[str, ...]) -> None:
    """Show the settings, or change some.

    A list is separated by commas, and an empty value restores the default. A running daemon
    picks changes up by itself.

    \b
    byre settings timezone=Europe/Copenhagen cat.names=Mika
    byre settings notify.quiet_start=22:00 notify.quiet_end=06:00
    """
    from byre.settings.file import SETTINGS_FILE, find_home
    from byre.settings.keys import SECRETS, change_settings, flatten

    if not changes:
        values = flatten(site_settings())
        tell(f"In {find_home() / SETTINGS_FILE}")
        rows = [(key, _shown(value, key in SECRETS)) for key, value in values.items()]
        print_table(["key", "value"], rows)
        return
    for change in changes:
        if "=" not in change:
            raise ByreError(f"{change!r} is not KEY=VALUE with a key that `byre settings` lists")
    change_settings(find_home(), dict(change.split("=", 1) for change in changes))


def _shown(value: Any, is_secret: bool) -> Any:
    if is_secret:
        return "(set)" if value else ""
    if isinstance(value, tuple):
        return ", ".join(str(getattr(item, "name", item)) for item in value)
    return str(value).lower() if isinstance(value, bool) else value
