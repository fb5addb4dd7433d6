"""One daemon to a home."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from byre.errors import ByreError

LOCK_FILE = "daemon.lock"


@contextmanager
def sole_use(home: Path) -> Iterator[None]:
    """SQLite's file lock works on every system, and dies with the process that holds it."""
    with closing(sqlite3.connect(home / LOCK_FILE, timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise ByreError(f"`byre run` is already running in {home}; stop it first") from None
        yield
