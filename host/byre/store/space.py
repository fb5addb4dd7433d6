"""How much of the disk the site uses, and how long the rest will last."""

import shutil
from dataclasses import dataclass

from byre.store import nodes, raw
from byre.store.database import Database
from byre.times import DAY_MS

# What a day of one tag adds to the databases, rounded up; `tools/bench files` measures it.
RAW_BYTES_A_DAY = 1_300_000
SUMMARY_BYTES_A_DAY = 25_000
IN_USE_MS = 2 * DAY_MS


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
    other_bytes = sum(file.stat().st_size for file in db.home.glob(db.path.name + "*"))
    return DiskReport(
        shutil.disk_usage(db.home).free, room, raw_bytes, other_bytes, tags, days_left
    )


def spoken_size(size_bytes: float) -> str:
    return f"{size_bytes / 1e9:.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:.1f} MB"
