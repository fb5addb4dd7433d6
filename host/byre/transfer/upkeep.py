"""The store's routine care: held space, scheduled backups and their rotation, and retention."""

import logging
from pathlib import Path

from byre.errors import ByreError, Damaged
from byre.settings.sections import Settings, Storage
from byre.store import backups, clock, failures, raw
from byre.store.backups import BackupRecord
from byre.store.database import Database
from byre.store.space import hold_space
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, file_stamp
from byre.transfer.backup import backup_name, check_folder, make_backup

log = logging.getLogger(__name__)

SCHEDULED, KEPT = "byre-scheduled", "byre-kept"
# After an attempt that got as far as copying, which is hard work for a Pi.
RETRY_MS = 30 * MINUTE_MS
BACKUP = failures.Part("extra", "backup")


def upkeep(db: Database, settings: Settings, now_ms: int) -> None:
    """Call it every minute or so."""
    if not settings.simulated:
        hold_space(db)
    # Retention comes first, since it may make the room that a backup needs.
    if (days := settings.storage.keep_raw_days) and not clock.doubt(db):
        with raw.set_aside_if_damaged(db, now_ms):
            raw.remove_before(db, (now_ms - days * DAY_MS) // HOUR_MS * HOUR_MS)
    if settings.storage.backup_folder:
        _back_up_if_due(db, settings.storage, now_ms)


def _back_up_if_due(db: Database, storage: Storage, now_ms: int) -> None:
    folder, record = Path(storage.backup_folder).expanduser(), backups.read_record(db)
    every_ms = storage.backup_every_hours * HOUR_MS
    fresh = 0 <= now_ms - (record.made_ms or 0) < every_ms
    if fresh and Path(record.path).parent == folder.resolve():
        return
    failure = record.failure_in(storage.backup_folder)
    if failure and 0 <= now_ms - (record.failed_ms or 0) < min(RETRY_MS, every_ms):
        return
    tried_ms = None
    try:
        check_folder(db, folder)
        tried_ms = now_ms
        path = folder / backup_name(now_ms, SCHEDULED)
        if not make_backup(db, path, now_ms):
            raw.set_aside(db, now_ms)
        older = sorted(set(folder.glob(f"{SCHEDULED}-*.zip")) - {path}, reverse=True)
        if older and _has_lost_data_since(db, record):
            last_good = older.pop(0)
            last_good.rename(folder / last_good.name.replace(SCHEDULED, KEPT))
        for old in older[storage.backups_kept - 1 :]:
            old.unlink()
        failures.note_success(db, BACKUP)
    except (ByreError, OSError) as error:
        if isinstance(error, Damaged):
            failures.note_failure(db, BACKUP, error, now_ms)
        if tried_ms or str(error) != failure:
            log.warning("backup failed: %s", error)
            backups.amend_record(
                db, failed_ms=tried_ms, failure=str(error), failed_folder=storage.backup_folder
            )


def _has_lost_data_since(db: Database, record: BackupRecord) -> bool:
    """Whether earlier backups hold what later ones will lack. Those of an earlier site do."""
    if record.made_ms is None:
        return True
    since = raw.DAMAGED_PREFIX + file_stamp(record.made_ms)
    return any(file.stem > since for file in raw.damaged_files(db))
