"""How much of the disk the site uses, and how long the rest will last."""

import shutil
from contextlib import suppress
from dataclasses import dataclass

from byre.errors import DiskFull
from byre.store import documents, nodes, raw
from byre.store.database import SPARE_FILE, Database
from byre.times import DAY_MS

# What a day of one tag adds to the databases, rounded up; `tools/bench files` measures it.
RAW_BYTES_A_DAY = 1_000_000
SUMMARY_BYTES_A_DAY = 25_000
IN_USE_MS = 2 * DAY_MS

# Held inside the database, where no other program can take it: six days of 100 tags' summaries,
# or a twentieth of a smaller disk.
HELD_BYTES = 16_000_000
BLANK = "blank pages"


@dataclass(frozen=True)
class DiskReport:
    free_bytes: int
    room_bytes: int  # for raw samples: what is free, less the reserve for summaries and alarms
    raw_bytes: int
    other_bytes: int
    tags: int  # heard lately
    days_left: float | None  # until raw samples no longer fit; None if nothing is coming in

    @property
    def daily_bytes(self) -> int:
        return self.tags * (RAW_BYTES_A_DAY + SUMMARY_BYTES_A_DAY)


def disk_report(db: Database, keep_raw_days: int | None, now_ms: int) -> DiskReport:
    tags = sum(
        node.role != "flap" and (node.heard_ms or 0) > now_ms - IN_USE_MS
        for node in nodes.list_nodes(db)
    )
    room, raw_bytes = max(raw.room_bytes(db), 0), raw.size_bytes(db)
    days_left = None
    if tags:
        days_left = room / (tags * (RAW_BYTES_A_DAY + SUMMARY_BYTES_A_DAY))
        if keep_raw_days:
            # Raw samples stop growing at the limit; summaries never do.
            growth = max(keep_raw_days * tags * RAW_BYTES_A_DAY - raw_bytes, 0)
            days_left = max(days_left, (room - growth) / (tags * SUMMARY_BYTES_A_DAY))
    files = set(db.home.glob(db.path.name + "*")) - {db.home / SPARE_FILE}
    other_bytes = sum(file.stat().st_size for file in files)
    return DiskReport(
        shutil.disk_usage(db.home).free, room, raw_bytes, other_bytes, tags, days_left
    )


def hold_space(db: Database) -> None:
    """Keep blank pages in the database and its log, so that it can grow on a disk that is full.

    SQLite never gives the pages of a deleted row back, and uses its log again from the start once
    that is copied into the database.
    """
    log, spare = db.path.with_name(db.path.name + "-wal"), db.home / SPARE_FILE
    wanted = min(HELD_BYTES, shutil.disk_usage(db.home).total // 20)
    (blank,) = db.execute(
        "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    ).fetchone()
    if not (spare.exists() and spare.samefile(log)):
        # The last run's log hands its space on to this one's.
        spare.unlink(missing_ok=True)
        with suppress(OSError):  # FAT has no second names
            spare.hardlink_to(log)
    free = shutil.disk_usage(db.home).free
    if not raw.room_bytes(db):
        # The log cannot count on growing to the size at which SQLite would do this.
        db.checkpoint()
        wanted = min(wanted, blank, free * 9 // 10)
    if min(blank, log.stat().st_size) < wanted / 2 and free > wanted + max(wanted - blank, 0):
        with suppress(DiskFull), db.transaction():
            db.execute("REPLACE INTO documents (name, json) VALUES (?, zeroblob(?))", BLANK, wanted)
            documents.remove(db, BLANK)
        db.checkpoint()


def spoken_size(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"
