"""`byre settings`: show or change the settings file."""

from typing import Any

import click

from byre.cli.site import print_table, site_settings, tell
from byre.errors import ByreError

SECRETS = {"mqtt.password", "notify.heartbeat_url", "web.password_hash"}
HAVE_A_COMMAND = {"notify.destinations": "byre notify", "web.password_hash": "byre password"}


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
    import msgspec

    from byre.config import SETTINGS_FILE, Settings, find_home, save_settings

    current = site_settings()
    values = _flatten(current)
    if not changes:
        tell(f"In {find_home() / SETTINGS_FILE}")
        print_table(["key", "value"], [(key, _shown(key, value)) for key, value in values.items()])
        return
    document = msgspec.to_builtins(current)
    for change in changes:
        key, equals, text = change.partition("=")
        if not equals or key not in values:
            raise ByreError(f"{key!r} is not KEY=VALUE with a key that `byre settings` lists")
        if key in HAVE_A_COMMAND:
            raise ByreError(f"set {key} with `{HAVE_A_COMMAND[key]}`")
        section, _, name = key.rpartition(".")
        table = document.setdefault(section, {}) if section else document
        table.pop(name, None)
        if text:
            table[name] = _typed(key, text, values[key])
    try:
        save_settings(find_home(), msgspec.convert(document, Settings, strict=False))
    except msgspec.ValidationError as error:
        raise ByreError(f"settings not saved: {error}") from None


def _flatten(section: Any, prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in section.__struct_fields__:
        value = getattr(section, name)
        if hasattr(value, "__struct_fields__"):
            values |= _flatten(value, f"{name}.")
        else:
            values[prefix + name] = value
    return values


def _typed(key: str, text: str, before: Any) -> Any:
    if isinstance(before, tuple):
        return [item.strip() for item in text.split(",") if item.strip()]
    if key.endswith(("_start", "_end", "_at")) and text.count(":") == 1:
        return text.zfill(5) + ":00"
    return text


def _shown(key: str, value: Any) -> Any:
    if key in SECRETS:
        return "(set)" if value else ""
    if isinstance(value, tuple):
        return ", ".join(str(getattr(item, "name", item)) for item in value)
    return str(value).lower() if isinstance(value, bool) else value
