"""The site's SQLite database: connections, transactions and migrations."""

import os
import re
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from importlib import resources
from pathlib import Path
from typing import Any

from byre.errors import ByreError, Damaged, DiskFull, refuse_newer
from byre.settings.file import usable_settings

DATABASE_FILE = "byre.db"
RAW_FILE = "raw.db"
# Shows that the home has held a site, and names its last backup.
NOTE_FILE = "byre.db-note"
# A second name for the log, so that its space stays ours when SQLite deletes it at a clean stop.
SPARE_FILE = "byre.db-spare"
# What opening needs of it: an index for the log, and room for some transactions.
OPENING_BYTES = 256 * 1024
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
        if _has_held_a_site(home) and not (self.path.exists() and self.path.stat().st_size):
            raise Damaged(f"cannot open {self.path}: it is empty or gone. {how_to_restore(home)}")
        if not self.path.exists():
            self.path.touch(mode=0o600)
        try:
            self._open(migrations())
        except Damaged as error:
            raise Damaged(f"{error}. {how_to_restore(home)}") from error
        if not (home / NOTE_FILE).exists():
            with suppress(OSError):
                (home / NOTE_FILE).touch(mode=0o600)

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

    def checkpoint(self, mode: str = "PASSIVE") -> None:
        """Only when needed: before 3.51.3, SQLite has a rare race between two of these."""
        self.execute(f"PRAGMA wal_checkpoint({mode})")

    def close(self) -> None:
        """Close this thread's connection."""
        self.connection.close()
        del self._local.connection

    def _open(self, scripts: dict[int, str]) -> None:
        while True:
            try:
                return self._migrate(scripts)
            except (sqlite3.DatabaseError, DiskFull) as error:
                if not (_wants_room(error) and _give_up_spare(self.home)):
                    kind = Damaged if is_damage(error) else ByreError
                    cause = "the disk is full" if _wants_room(error) else error
                    raise kind(f"cannot open {self.path}: {cause}") from error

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


def is_damage(error: BaseException) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, Damaged) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def how_to_restore(home: Path) -> str:
    """Advice that needs nothing from the database."""
    places: list[Path] = []
    with suppress(OSError, ValueError):
        places.append(Path((home / NOTE_FILE).read_text("utf-8")))
    with suppress(ByreError, OSError):
        if folder := usable_settings(home).storage.backup_folder:
            found = Path(folder).expanduser().glob("byre-*.zip")
            places += sorted(found, key=lambda path: path.name.rpartition("-")[2], reverse=True)
    if backup := next((place for place in places if place.name), None):
        return f"Stop byre, and bring back the last backup: `byre restore --replace {backup}`."
    return (
        "No backup is known. If you have one, stop byre and run `byre restore --replace FILE`; "
        f"to start afresh, move {home} away."
    )


def _has_held_a_site(home: Path) -> bool:
    """Both files are made after the database, so this holds when several open a new home."""
    return (home / NOTE_FILE).exists() or (home / RAW_FILE).exists()


def _wants_room(error: Exception) -> bool:
    codes = sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE
    return isinstance(error, DiskFull) or getattr(error, "sqlite_errorcode", 0) in codes


def _give_up_spare(home: Path) -> bool:
    """Free a little of it. While it has two names it is the live log, which must not be cut."""
    with suppress(FileNotFoundError):
        spare = (home / SPARE_FILE).stat()
        if spare.st_nlink == 1 and spare.st_size:
            os.truncate(home / SPARE_FILE, max(spare.st_size - OPENING_BYTES, 0))
            return True
    return False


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
