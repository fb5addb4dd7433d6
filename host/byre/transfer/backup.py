"""Backups: one zip file with the databases (node keys included), the settings and the models."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from itertools import accumulate, chain
from pathlib import Path

import msgspec

from byre.errors import ByreError, Damaged
from byre.files.options import Progress, no_progress
from byre.store import backups, raw
from byre.store.database import DATABASE_FILE, RAW_FILE, Database
from byre.store.locks import file_lock
from byre.store.model_copies import MODELS_FOLDER
from byre.store.space import spoken_size
from byre.times import file_stamp

CONTENTS_FILE = "backup.json"
FORMAT_VERSION = 1
OTHER_FILES = ("*.toml", "*.json", "*.pem", "*.crt", f"{MODELS_FOLDER}/**/*")
MANUAL = "byre-backup"
LOCK_FILE = "backup.lock"
# Where other disks appear. A folder there that is on the system's own disk is waiting for one.
MOUNT_ROOTS = tuple(map(Path, ("/mnt", "/media", "/Volumes")))
COPY_BYTES = 1 << 20


class Contents(msgspec.Struct, frozen=True):
    version: int
    byre_version: str
    made_ms: int


def backup_name(now_ms: int, prefix: str = MANUAL) -> str:
    return f"{prefix}-{file_stamp(now_ms)}.zip"


def make_backup(
    db: Database,
    path: Path,
    now_ms: int,
    *,
    with_raw: bool = True,
    progress: Progress = no_progress,
) -> bool:
    """Write a backup that only its owner can read, whole or not at all. The site may be running.

    Returns False if the raw samples are damaged, and had to be left out.
    """
    check_folder(db, path.parent)
    with_raw &= (db.home / RAW_FILE).exists()
    databases = [db.path, *([db.home / RAW_FILE] if with_raw else [])]
    others = [file for pattern in OTHER_FILES for file in db.home.glob(pattern) if file.is_file()]
    sizes = [_size_with_log(file) for file in databases + others]

    with _scratch_folder(db, path.parent) as scratch:
        _check_room(db, path.parent, sum(sizes) + max(sizes))
        partial = scratch / "backup"
        partial.touch(0o600)
        with partial.open("wb") as output:
            with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                contents = Contents(FORMAT_VERSION, version("byre"), now_ms)
                archive.writestr(CONTENTS_FILE, msgspec.json.encode(contents))
                files = chain(
                    ((copy, copy.name) for copy in _snapshots(db, with_raw, scratch)),
                    ((file, file.relative_to(db.home).as_posix()) for file in others),
                )
                for done in accumulate(size for file in files for size in _copy(archive, *file)):
                    progress(min(done / sum(sizes), 1))
            output.flush()
            os.fsync(output.fileno())
        partial.replace(path)
    backups.note_success(db, path.resolve(), now_ms)
    return not with_raw or RAW_FILE in archive.namelist()


@contextmanager
def _scratch_folder(db: Database, folder: Path) -> Iterator[Path]:
    """With one backup at a time, any other such folder is what a killed one left."""
    with file_lock(db.home / LOCK_FILE, "another backup is being made; try again when it is done"):
        for leftover in folder.glob("byre-*.partial"):
            shutil.rmtree(leftover)
        with tempfile.TemporaryDirectory(".partial", "byre-", folder) as scratch:
            yield Path(scratch)


def check_folder(db: Database, folder: Path) -> None:
    """It is never made here: on a disk that is not mounted it would fill the wrong one."""
    if not folder.is_dir():
        raise ByreError(f"the backup folder {folder} does not exist; is its disk mounted?")
    folder, record, device = folder.resolve(), backups.read_record(db), folder.stat().st_dev
    was_apart = record.apart and Path(record.path).parent == folder
    is_bare_mount_point = any(
        folder.is_relative_to(root) and root.stat().st_dev == device for root in MOUNT_ROOTS
    )
    if (was_apart or is_bare_mount_point) and device == db.home.stat().st_dev:
        raise ByreError(f"no disk is mounted at the backup folder {folder}; plug it in or mount it")


def _snapshots(db: Database, with_raw: bool, scratch: Path) -> Iterator[Path]:
    """One at a time. Whatever the first calls stored is then in the copy of the raw samples."""
    for name in (DATABASE_FILE, RAW_FILE) if with_raw else (DATABASE_FILE,):
        try:
            backups.snapshot(db.home / name, scratch / name)
        except Damaged:
            if name == DATABASE_FILE:
                raise
        else:
            yield scratch / name
        (scratch / name).unlink(missing_ok=True)


def _copy(archive: zipfile.ZipFile, file: Path, name: str) -> Iterator[int]:
    """Yields the bytes of each piece as it is written."""
    # Raw samples are stored coded, and would not shrink.
    packing = zipfile.ZIP_STORED if name == RAW_FILE else zipfile.ZIP_DEFLATED
    entry = zipfile.ZipInfo(name)
    entry.compress_type, entry.external_attr = packing, 0o600 << 16
    with file.open("rb") as source, archive.open(entry, "w", force_zip64=True) as target:
        while chunk := source.read(COPY_BYTES):
            yield target.write(chunk)


def _size_with_log(file: Path) -> int:
    write_ahead = file.with_name(file.name + "-wal")
    return file.stat().st_size + (write_ahead.stat().st_size if write_ahead.exists() else 0)


def _check_room(db: Database, folder: Path, needed_bytes: int) -> None:
    room_bytes = shutil.disk_usage(folder).free
    if folder.stat().st_dev == db.home.stat().st_dev:
        room_bytes = min(room_bytes, max(raw.room_bytes(db), 0))
    if needed_bytes > room_bytes:
        raise ByreError(
            f"the backup needs {spoken_size(needed_bytes)} while it is made, "
            f"but {folder} has room for {spoken_size(room_bytes)}"
        )
