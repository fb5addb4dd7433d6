"""Settings by dotted key, such as `cat.names`, changed from typed text."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from byre.config import Settings, load_settings, save_settings
from byre.errors import ByreError

SECRETS = {"mqtt.password", "notify.heartbeat_url", "web.password_hash"}
HAVE_A_COMMAND = {"notify.destinations": "byre notify", "web.password_hash": "byre password"}


def flatten(section: Any, prefix: str = "") -> dict[str, Any]:
    values: dict[str, Any] = {}
    for name in section.__struct_fields__:
        value = getattr(section, name)
        if hasattr(value, "__struct_fields__"):
            values |= flatten(value, f"{name}.")
        else:
            values[prefix + name] = value
    return values


def change_settings(home: Path, changes: Mapping[str, str]) -> None:
    """Save all the changes or none. Commas separate a list; empty text restores the default."""
    current = load_settings(home)
    values, document = flatten(current), msgspec.to_builtins(current)
    for key, text in changes.items():
        if key not in values:
            raise ByreError(f"{key!r} is not a key that `byre settings` lists")
        if key in HAVE_A_COMMAND:
            raise ByreError(f"set {key} with `{HAVE_A_COMMAND[key]}`")
        section, _, name = key.rpartition(".")
        table = document.setdefault(section, {}) if section else document
        table.pop(name, None)
        if text:
            table[name] = _typed(key, text, values[key])
    try:
        save_settings(home, msgspec.convert(document, Settings, strict=False))
    except msgspec.ValidationError as error:
        raise ByreError(f"settings not saved: {error}") from None


def _typed(key: str, text: str, before: Any) -> Any:
    if isinstance(before, tuple):
        return [item.strip() for item in text.split(",") if item.strip()]
    if key.endswith(("_start", "_end", "_at")) and text.count(":") == 1:
        return text.zfill(5) + ":00"
    return text
