"""Restoring a backup. It is unpacked and checked before anything in the home is touched."""

import shutil
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from byre.errors import ByreError, refuse_newer
from byre.files.options import Progress, no_progress
from byre.settings.file import load_settings
from byre.store import backups, flaps, herd, nodes, outbox, raw
from byre.store.database import DATABASE_FILE, Database
from byre.store.space import spoken_size
from byre.transfer.backup import CONTENTS_FILE, FORMAT_VERSION, Contents, backup_name


@dataclass(frozen=True)
class Restored:
    made_ms: int
    nodes: int
    set_aside: Path | None  # where the home's earlier files now are


def restore_backup(
    path: Path, home: Path, now_ms: int, *, replace: bool = False, progress: Progress = no_progress
) -> Restored:
    """No daemon may be running in `home`. Files that are replaced are moved aside, not deleted."""
    if not replace and _holds_a_site(home):
        raise ByreError(
            f"{home} already holds a site; give --replace to move it aside and restore the backup"
        )
    for leftover in home.glob("restore*.partial"):
        shutil.rmtree(leftover)
    with tempfile.TemporaryDirectory(".partial", "restore", home) as scratch:
        unpacked = Path(scratch)
        contents = _unpack(path, unpacked, progress)
        try:
            node_count = _prepare(unpacked, path, contents)
        except ByreError as error:
            raise ByreError(str(error).replace(f"{unpacked}/", f"{path}: ")) from None

        incoming = list(unpacked.iterdir())
        # A write-ahead log that stayed behind would be applied to the wrong database.
        outgoing = {*home.glob("*.db"), *home.glob("*.db-*")}
        outgoing |= {home / file.name for file in incoming if (home / file.name).exists()}
        aside = None
        if outgoing:
            stem = backup_name(now_ms, "before-restore").removesuffix(".zip")
            aside = Path(tempfile.mkdtemp(prefix=stem + "-", dir=home))
            for file in outgoing:
                file.replace(aside / file.name)
        for file in incoming:
            file.replace(home / file.name)
    return Restored(contents.made_ms, node_count, aside)


def _holds_a_site(home: Path) -> bool:
    if not any(home.glob("*.db")):
        return False
    try:
        db = Database(home)
    except ByreError:
        return True
    try:
        return bool(nodes.list_nodes(db) or herd.has_sows(db) or flaps.list_flaps(db))
    finally:
        db.close()


def _unpack(path: Path, folder: Path, progress: Progress) -> Contents:
    try:
        with zipfile.ZipFile(path) as archive:
            contents = msgspec.json.decode(archive.read(CONTENTS_FILE), type=Contents)
            refuse_newer(path, contents.version, FORMAT_VERSION)
            archive.getinfo(DATABASE_FILE)
            entries = [entry for entry in archive.infolist() if entry.filename != CONTENTS_FILE]
            needed, done = sum(entry.file_size for entry in entries), 0
            if needed > (free := shutil.disk_usage(folder).free):
                raise ByreError(
                    f"{path} unpacks to {spoken_size(needed)}, "
                    f"but {folder.parent} has only {spoken_size(free)} free"
                )
            for entry in entries:
                unpacked = Path(archive.extract(entry, folder))
                unpacked.chmod(0o700 if entry.is_dir() else 0o600)
                progress((done := done + entry.file_size) / max(needed, 1))
    except (KeyError, msgspec.DecodeError):
        raise ByreError(f"{path} is not a byre backup") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise ByreError(f"{path} is not a byre backup, or is damaged ({error})") from None
    return contents


def _prepare(folder: Path, path: Path, contents: Contents) -> int:
    """Check the unpacked site and bring it up to date. Returns its number of nodes."""
    for database in folder.glob("*.db"):
        backups.check_intact(database, str(database))
    if not (folder / DATABASE_FILE).stat().st_size:
        raise ByreError(f"{folder / DATABASE_FILE} is empty")
    load_settings(folder)
    db = Database(folder)
    try:
        raw.raw_database(db).close()
        # These were waiting when the backup was made, and have long been sent.
        for destination in outbox.backlogs(db):
            outbox.discard(db, destination)
        backups.note_success(db, path.resolve(), contents.made_ms)
        return len(nodes.list_nodes(db))
    finally:
        db.close()
