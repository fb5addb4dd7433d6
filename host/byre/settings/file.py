"""The site's home folder and its settings file."""

import os
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
import platformdirs

from byre.errors import ByreError
from byre.settings.sections import Settings, find_zone

SETTINGS_FILE = "settings.toml"
LAST_GOOD_FILE = "settings-last-good.toml"
# With it, a file of nothing but defaults differs from one that was emptied.
HEADING = b"# byre's settings. `byre settings` lists them all.\n"

# Each change reads the file and writes it back, so a process with threads makes one at a time.
CHANGING = threading.Lock()


def find_home() -> Path:
    return Path(os.environ.get("BYRE_HOME") or platformdirs.user_data_path("byre", False))


def load_settings(home: Path) -> Settings:
    """A file that was emptied or lost gives the last good settings. A faulty one is refused."""
    return _read(home / (LAST_GOOD_FILE if _is_lost(home) else SETTINGS_FILE))


def usable_settings(home: Path) -> Settings:
    """For what must go on working: a faulty file too gives the last good settings, if any."""
    try:
        return load_settings(home)
    except ByreError:
        if not (home / LAST_GOOD_FILE).exists():
            raise
        return _read(home / LAST_GOOD_FILE)


def settings_trouble(home: Path) -> str | None:
    """Why the settings file is not in force, as a sentence that quotes nothing from it."""
    if _is_lost(home):
        return (
            f"The settings file {SETTINGS_FILE} is empty or gone, so the last good settings are "
            "in force. Save any setting to write it again."
        )
    try:
        load_settings(home)
    except ByreError:
        return (
            f"The settings file {SETTINGS_FILE} has a fault, so the last good settings are in "
            f"force. `byre settings` names the fault; {LAST_GOOD_FILE} is the good copy."
        )
    return None


def save_settings(home: Path, settings: Settings) -> None:
    """Check the settings, then replace the file in one step."""
    try:
        checked = msgspec.convert(msgspec.to_builtins(settings), Settings)
    except msgspec.ValidationError as error:
        raise ByreError(f"settings not saved: {error}") from None
    find_zone(checked.timezone)
    write_private(home / SETTINGS_FILE, _encoded(checked))
    keep_as_last_good(home, checked)


def keep_as_last_good(home: Path, settings: Settings) -> None:
    copy, content = home / LAST_GOOD_FILE, _encoded(settings)
    # A full disk must not stop settings that were read well from being used.
    with suppress(OSError):
        if not copy.exists() or copy.read_bytes() != content:
            write_private(copy, content)


def write_private(path: Path, content: bytes) -> None:
    """Write a file that only its owner can read, whole or not at all."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.{threading.get_native_id()}.partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _encoded(settings: Settings) -> bytes:
    return HEADING + msgspec.toml.encode(settings)


def _is_lost(home: Path) -> bool:
    path = home / SETTINGS_FILE
    # A power cut can leave a file of the right length that holds only zeros.
    is_blank = not path.exists() or not path.read_bytes().strip(b"\0 \t\r\n")
    return is_blank and (home / LAST_GOOD_FILE).exists()


def _read(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    try:
        settings = msgspec.toml.decode(path.read_text("utf-8-sig"), type=Settings)
        find_zone(settings.timezone)
    except (msgspec.DecodeError, UnicodeDecodeError, ByreError) as error:
        raise ByreError(f"{path}: {error}") from None
    return settings
