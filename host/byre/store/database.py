"""The site's SQLite database: connections, transactions and migrations."""

import re
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib import resources
from pathlib import Path
from typing import Any

from byre.errors import ByreError, DiskFull, refuse_newer

DATABASE_FILE = "byre.db"
BUSY_TIMEOUT_S = 30
MIGRATIONS = resources.files("byre.store") / "migrations"


class Database:
    """The database of one home. Each thread gets a connection of its own.

    A scratch home is not `durable`: it skips the wait for the disk at each commit.
    """

    def __init__(self, home: Path, *, durable: bool = True) -> None:
        self.home = home
        self.durable = durable
        self.path = home / DATABASE_FILE
        self._local = threading.local()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self.path.exists():
            self.path.touch(mode=0o600)
        try:
            self._migrate(migrations())
        except sqlite3.DatabaseError as error:
            raise ByreError(f"cannot open {self.path}: {error}") from error

    @property
    def connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            connection = sqlite3.connect(self.path, timeout=BUSY_TIMEOUT_S, isolation_level=None)
            _use_wal(connection)
            connection.execute(f"PRAGMA synchronous = {'FULL' if self.durable else 'OFF'}")
            connection.execute("PRAGMA foreign_keys = ON")
            self._local.connection = connection
        return self._local.connection  # type: ignore[no-any-return]

    def execute(self, sql: str, *values: Any) -> sqlite3.Cursor:
        return self.connection.execute(sql, values)

    def execute_many(self, sql: str, rows: Iterable[Sequence[Any]]) -> sqlite3.Cursor:
        with self.transaction():
            return self.connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction joins the outer one."""
        connection = self.connection
        if connection.in_transaction:
            yield
            return
        try:
            connection.execute("BEGIN IMMEDIATE")
            yield
            connection.execute("COMMIT")
        except BaseException as error:
            connection.rollback()
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise DiskFull(f"the disk that holds {self.home} is full") from error
            raise

    def revision(self) -> tuple[int, int]:
        """Differs from this thread's last reading if anyone has written since."""
        return self.execute("PRAGMA data_version").fetchone()[0], self.connection.total_changes

    def close(self) -> None:
        """Close this thread's connection."""
        self.connection.close()
        del self._local.connection

    def _version(self) -> int:
        return int(self.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self, scripts: dict[int, str]) -> None:
        newest = max(scripts)
        refuse_newer(self.path, self._version(), newest)
        if self._version() == newest:
            return
        with self.transaction():
            # Read again under the lock: another process may have got here first.
            version = self._version()
            for number in sorted(number for number in scripts if number > version):
                for statement in scripts[number].split(";\n"):
                    self.execute(statement)
            self.execute(f"PRAGMA user_version = {newest}")


@contextmanager
def scratch_database() -> Iterator[Database]:
    """An empty home that is gone afterwards."""
    with (
        tempfile.TemporaryDirectory(prefix="byre-", ignore_cleanup_errors=True) as folder,
        closing(Database(Path(folder), durable=False)) as db,
    ):
        yield db


def _use_wal(connection: sqlite3.Connection) -> None:
    """When two switch a new file at once, SQLite refuses one of them instead of making it wait."""
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def migrations() -> dict[int, str]:
    """The scripts by the number in their names. A statement ends with `;` and a new line."""
    return {
        int(name[1]): file.read_text("utf-8")
        for file in MIGRATIONS.iterdir()
        if (name := re.fullmatch(r"(\d{3})_\w+\.sql", file.name))
    }
