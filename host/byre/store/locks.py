"""Locks between processes. SQLite's works on every system, and dies with whoever holds it."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from byre.errors import ByreError


@contextmanager
def file_lock(path: Path, refusal: str) -> Iterator[None]:
    with closing(sqlite3.connect(path, timeout=0, isolation_level=None)) as lock:
        try:
            lock.execute("PRAGMA journal_mode = OFF")
            lock.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError:
            raise ByreError(refusal) from None
        yield
