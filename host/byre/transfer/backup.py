"""Backups: one zip file with the databases (node keys included), the settings and the models."""

import logging
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from datetime import UTC
from importlib.metadata import version
from itertools import accumulate
from pathlib import Path

import msgspec

from byre.errors import ByreError
from byre.files.options import Progress, no_progress
from byre.settings.sections import Settings
from byre.store import backups, raw
from byre.store.database import Database
from byre.store.space import hold_space, spoken_size
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, to_local

log = logging.getLogger(__name__)

CONTENTS_FILE = "backup.json"
FORMAT_VERSION = 1
MODELS_FOLDER = "models"
OTHER_FILES = ("*.toml", "*.json", "*.pem", "*.crt", f"{MODELS_FOLDER}/**/*")
MANUAL, SCHEDULED = "byre-backup", "byre-scheduled"
RETRY_MS = 30 * MINUTE_MS
COPY_BYTES = 1 << 20


class Contents(msgspec.Struct, frozen=True):
    version: int
    byre_version: str
    made_ms: int


def backup_name(now_ms: int, prefix: str = MANUAL) -> str:
    return f"{prefix}-{to_local(now_ms, UTC):%Y%m%dT%H%M%SZ}.zip"


def make_backup(
    db: Database,
    path: Path,
    now_ms: int,
    *,
    with_raw: bool = True,
    progress: Progress = no_progress,
) -> None:
    """Write a backup that only its owner can read, whole or not at all. The site may be running."""
    # The main database goes first: whatever it calls stored is then in the copy of the raw one.
    databases = [db.path, *([raw.raw_database(db).path] if with_raw else [])]
    others = [file for pattern in OTHER_FILES for file in db.home.glob(pattern) if file.is_file()]
    sizes = [_size_with_log(file) for file in databases + others]
    _check_room(db, path.parent, sum(sizes) + max(sizes))

    with tempfile.TemporaryDirectory(".partial", path.stem, path.parent) as scratch:
        partial = Path(scratch, "backup")
        partial.touch(0o600)
        with partial.open("wb") as output:
            with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                contents = Contents(FORMAT_VERSION, version("byre"), now_ms)
                archive.writestr(CONTENTS_FILE, msgspec.json.encode(contents))
                for done in accumulate(_pack(archive, db.home, databases, others, Path(scratch))):
                    progress(min(done / sum(sizes), 1))
            output.flush()
            os.fsync(output.fileno())
        partial.replace(path)
    backups.note_success(db, path.resolve(), now_ms)


def upkeep(db: Database, settings: Settings, now_ms: int) -> None:
    """Reserve space, back up if that is due, and apply retention. Call it every minute or so."""
    if not settings.simulated:
        hold_space(db)
    if settings.storage.backup_folder:
        _back_up_if_due(db, settings, now_ms)
    if days := settings.storage.keep_raw_days:
        raw.remove_before(db, (now_ms - days * DAY_MS) // HOUR_MS * HOUR_MS)


def _back_up_if_due(db: Database, settings: Settings, now_ms: int) -> None:
    folder, record = Path(settings.storage.backup_folder).expanduser(), backups.read_record(db)
    every_ms = settings.storage.backup_every_hours * HOUR_MS
    fresh = 0 <= now_ms - (record.made_ms or 0) < every_ms
    if fresh and Path(record.path).parent == folder.resolve():
        return
    if 0 <= now_ms - (record.failed_ms or 0) < min(RETRY_MS, every_ms):
        return
    try:
        for leftover in folder.glob(f"{SCHEDULED}-*.partial"):
            shutil.rmtree(leftover)
        make_backup(db, path := folder / backup_name(now_ms, SCHEDULED), now_ms)
        older = sorted(set(folder.glob(f"{SCHEDULED}-*.zip")) - {path}, reverse=True)
        for old in older[settings.storage.backups_kept - 1 :]:
            old.unlink()
    except (ByreError, OSError) as error:
        log.warning("backup failed: %s", error)
        backups.amend_record(db, failed_ms=now_ms, failure=str(error))


def _pack(
    archive: zipfile.ZipFile, home: Path, databases: list[Path], others: list[Path], scratch: Path
) -> Iterator[int]:
    """Yields the bytes of each piece as it is written."""
    for database in databases:
        snapshot = scratch / database.name
        backups.snapshot(database, snapshot)
        # Raw samples are stored coded, and would not shrink.
        packing = zipfile.ZIP_DEFLATED if database == databases[0] else zipfile.ZIP_STORED
        yield from _copy(archive, snapshot, database.name, packing)
        snapshot.unlink()
    for file in others:
        yield from _copy(archive, file, file.relative_to(home).as_posix(), zipfile.ZIP_DEFLATED)


def _copy(archive: zipfile.ZipFile, file: Path, name: str, packing: int) -> Iterator[int]:
    entry = zipfile.ZipInfo(name)
    entry.compress_type, entry.external_attr = packing, 0o600 << 16
    with file.open("rb") as source, archive.open(entry, "w", force_zip64=True) as target:
        while chunk := source.read(COPY_BYTES):
            yield target.write(chunk)


def _size_with_log(file: Path) -> int:
    write_ahead = file.with_name(file.name + "-wal")
    return file.stat().st_size + (write_ahead.stat().st_size if write_ahead.exists() else 0)


def _check_room(db: Database, folder: Path, needed_bytes: int) -> None:
    # The folder is never made here: on a disk that is not mounted it would fill the wrong one.
    if not folder.is_dir():
        raise ByreError(f"the backup folder {folder} does not exist; is its disk mounted?")
    room_bytes = shutil.disk_usage(folder).free
    if folder.stat().st_dev == db.home.stat().st_dev:
        room_bytes = min(room_bytes, max(raw.room_bytes(db), 0))
    if needed_bytes > room_bytes:
        raise ByreError(
            f"the backup needs {spoken_size(needed_bytes)} while it is made, "
            f"but {folder} has room for {spoken_size(room_bytes)}"
        )
