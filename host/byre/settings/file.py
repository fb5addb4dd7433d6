"""The site's home folder and its settings file."""

import os
from pathlib import Path

import msgspec
import platformdirs

from byre.errors import ByreError
from byre.settings.sections import Settings, find_zone

SETTINGS_FILE = "settings.toml"


def find_home() -> Path:
    return Path(os.environ.get("BYRE_HOME") or platformdirs.user_data_path("byre", False))


def load_settings(home: Path) -> Settings:
    path = home / SETTINGS_FILE
    if not path.exists():
        return Settings()
    try:
        settings = msgspec.toml.decode(path.read_text("utf-8-sig"), type=Settings)
        find_zone(settings.timezone)
    except (msgspec.DecodeError, UnicodeDecodeError, ByreError) as error:
        raise ByreError(f"{path}: {error}") from None
    return settings


def save_settings(home: Path, settings: Settings) -> None:
    """Check the settings, then replace the file in one step."""
    try:
        checked = msgspec.convert(msgspec.to_builtins(settings), Settings)
    except msgspec.ValidationError as error:
        raise ByreError(f"settings not saved: {error}") from None
    find_zone(checked.timezone)
    write_private(home / SETTINGS_FILE, msgspec.toml.encode(checked))


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read, whole or not at all."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".partial")
    with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
