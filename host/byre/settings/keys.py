"""Settings by dotted key, such as `cat.names`, changed from typed text."""

from collections.abc import Mapping
from datetime import time
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from byre.errors import ByreError
from byre.kinds import check_kinds
from byre.settings.file import load_settings, save_settings
from byre.settings.sections import Settings
from byre.settings.typed_values import listed, time_of_day, typed_value

SECRETS = {"mqtt.password", "notify.heartbeat_url", "web.password_hash"}
HAVE_A_COMMAND = {
    "notify.destinations": "byre notify",
    "notify.people": "byre notify person",
    "web.password_hash": "byre password",
}
RINGING = "notify.ring_in_quiet_hours"
FILES = {"herd.activity_model"}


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
        if text.strip():
            owner = type(getattr(current, section, current))
            annotation = get_type_hints(owner, include_extras=True)[name]
            table[name] = _typed(key, text, values[key], annotation)
    changed = msgspec.convert(document, Settings)
    _check_together(changed, changes)
    save_settings(home, changed)


def _typed(key: str, text: str, before: Any, annotation: Any) -> Any:
    # Phones add a space after a word. Only a password may really end in one.
    text = text if key.endswith("password") else text.strip()
    if key in FILES:
        # The daemon does not run in the folder where this was typed.
        if not (path := Path(text).expanduser().absolute()).is_file():
            raise ByreError(f"there is no file {path}")
        return str(path)
    if isinstance(before, tuple):
        return typed_value(key, listed(text), annotation)
    if annotation in (time, time | None):
        return time_of_day(key, text)
    return typed_value(key, text, annotation)


def _check_together(settings: Settings, changes: Mapping[str, str]) -> None:
    """Refuse what would do nothing, since nobody would know."""
    cat, notify = settings.cat, settings.notify
    if RINGING in changes:
        check_kinds(",".join(set(notify.ring_in_quiet_hours) - {"passage"}))
    if _touches(changes, "cat.curfew") and cat.curfew_end and not cat.curfew_start:
        raise ByreError("with cat.curfew_end, give cat.curfew_start too")
    if _touches(changes, "notify.quiet") and bool(notify.quiet_start) != bool(notify.quiet_end):
        raise ByreError("give both notify.quiet_start and notify.quiet_end, or neither")


def _touches(changes: Mapping[str, str], period: str) -> bool:
    return f"{period}_start" in changes or f"{period}_end" in changes
