"""Copies of a live database, and the record of how backups have gone."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from byre.errors import ByreError, DiskFull
from byre.store import documents
from byre.store.database import Database

DOCUMENT = "backups"


class BackupRecord(msgspec.Struct, frozen=True):
    made_ms: int | None = None  # the last good one
    path: str = ""
    failed_ms: int | None = None  # the last scheduled attempt, if it failed
    failure: str = ""
    overdue_ms: int | None = None  # when the monitor first saw that one was due


def read_record(db: Database) -> BackupRecord:
    return documents.load(db, DOCUMENT, BackupRecord) or BackupRecord()


def note_success(db: Database, path: Path, made_ms: int) -> None:
    # A backup that rescues a full disk is good even if that cannot be noted.
    with suppress(DiskFull), db.transaction():
        documents.save(db, DOCUMENT, BackupRecord(made_ms, str(path)))


def amend_record(db: Database, **changes: object) -> None:
    with db.transaction():
        documents.save(db, DOCUMENT, msgspec.structs.replace(read_record(db), **changes))


def snapshot(source: Path, target: Path) -> None:
    """Copy a database as it stands at one moment. Its writers are not held up."""
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
            copy.execute("PRAGMA journal_mode = OFF")
            live.backup(copy)
            # One file that stands alone, also on a network share.
            copy.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        raise ByreError(f"cannot copy {source} to {target.parent.parent}: {error}") from None
    check_intact(target, str(source))


def check_intact(path: Path, name: str) -> None:
    try:
        with closing(sqlite3.connect(path)) as database:
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise ByreError(f"{name} is damaged ({verdict.splitlines()[-1]})")
