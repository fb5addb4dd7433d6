"""Backups: one zip file with the databases (node keys included), the settings and the models."""

import logging
import os
import shutil
import tempfile
import zipfile
from datetime import UTC
from importlib.metadata import version
from pathlib import Path

import msgspec

from byre.config import Settings
from byre.errors import ByreError
from byre.files.options import Progress, no_progress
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
    sizes = {file: _size_with_log(file) for file in databases + others}
    _check_room(db, path.parent, sum(sizes.values()) + max(sizes.values()))

    with tempfile.TemporaryDirectory(".partial", path.stem, path.parent) as scratch:
        partial, done = Path(scratch, "backup"), 0
        partial.touch(0o600)
        with partial.open("wb") as output:
            with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                contents = Contents(FORMAT_VERSION, version("byre"), now_ms)
                archive.writestr(CONTENTS_FILE, msgspec.json.encode(contents))
                for file in databases + others:
                    source = Path(scratch, file.name) if file in databases else file
                    if file in databases:
                        backups.snapshot(file, source)
                    # Raw samples are stored coded, and would not shrink.
                    packing = zipfile.ZIP_STORED if file in databases[1:] else zipfile.ZIP_DEFLATED
                    entry = zipfile.ZipInfo(file.relative_to(db.home).as_posix())
                    entry.compress_type, entry.external_attr = packing, 0o600 << 16
                    with (
                        source.open("rb") as inp,
                        archive.open(entry, "w", force_zip64=True) as out,
                    ):
                        while chunk := inp.read(COPY_BYTES):
                            done += out.write(chunk)
                            progress(min(done / sum(sizes.values()), 1))
                    if file in databases:
                        source.unlink()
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
