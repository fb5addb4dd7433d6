"""Copies of a live database, and the record of how backups have gone."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from byre.errors import ByreError, Damaged, DiskFull
from byre.settings.file import write_private
from byre.store import documents
from byre.store.database import NOTE_FILE, Database, is_damage

DOCUMENT = "backups"


class BackupRecord(msgspec.Struct, frozen=True):
    made_ms: int | None = None  # the last good one
    path: str = ""
    failed_ms: int | None = None  # the last scheduled attempt, if it failed in copying
    failure: str = ""
    overdue_ms: int | None = None  # when the monitor first saw that one was due
    failed_folder: str = ""  # as the settings named it
    apart: bool = False  # whether the last good one went to another disk than the data's

    def failure_in(self, folder: str) -> str:
        return self.failure if folder == self.failed_folder else ""


def read_record(db: Database) -> BackupRecord:
    return documents.load(db, DOCUMENT, BackupRecord) or BackupRecord()


def note_success(db: Database, path: Path, made_ms: int) -> None:
    # A backup that rescues a full disk is good even if that cannot be noted.
    with suppress(DiskFull), db.transaction():
        apart = path.stat().st_dev != db.home.stat().st_dev
        documents.save(db, DOCUMENT, BackupRecord(made_ms, str(path), apart=apart))
    with suppress(OSError):
        write_private(db.home / NOTE_FILE, os.fsencode(path))


def amend_record(db: Database, **changes: object) -> None:
    with db.transaction():
        documents.save(db, DOCUMENT, msgspec.structs.replace(read_record(db), **changes))


def snapshot(source: Path, target: Path) -> None:
    """Copy a database as it stands at one moment. Its writers are not held up."""
    try:
        with closing(sqlite3.connect(source)) as live, closing(sqlite3.connect(target)) as copy:
            if not live.execute("SELECT 1 FROM sqlite_master").fetchone():
                raise Damaged(f"{source} is damaged (it is empty)")
            copy.execute("PRAGMA journal_mode = OFF")
            live.backup(copy)
            # One file that stands alone, also on a network share.
            copy.execute("PRAGMA journal_mode = DELETE")
    except sqlite3.Error as error:
        if is_damage(error):
            raise Damaged(f"{source} is damaged ({error})") from None
        raise ByreError(f"cannot copy {source} to {target.parent.parent}: {error}") from None
    try:
        check_intact(target, str(source))
    except Damaged:
        # It may be the backup's disk that fails.
        check_intact(source, str(source))
        raise ByreError(
            f"the disk of {target.parent.parent} does not keep what is written"
        ) from None


def check_intact(path: Path, name: str) -> None:
    try:
        with closing(sqlite3.connect(path)) as database:
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        if not is_damage(error):
            raise ByreError(f"cannot check {name}: {error}") from None
        verdict = str(error)
    if verdict != "ok":
        raise Damaged(f"{name} is damaged ({verdict.splitlines()[-1]})")
