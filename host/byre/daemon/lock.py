"""One daemon to a home."""

from contextlib import AbstractContextManager
from pathlib import Path

from byre.store.locks import file_lock

LOCK_FILE = "daemon.lock"


def sole_use(home: Path) -> AbstractContextManager[None]:
    return file_lock(home / LOCK_FILE, f"`byre run` is already running in {home}; stop it first")
