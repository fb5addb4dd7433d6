"""Sows who are watched by activity shares that a camera or another maker's tag posts."""

from dataclasses import dataclass

from byre.records import Shares
from byre.store import activity, stale
from byre.store.database import Database
from byre.times import DAY_MS

# Our choice: by then somebody has long been told, and has given the source up.
GIVEN_UP_MS = 14 * DAY_MS


@dataclass(frozen=True)
class Feed:
    sow: str
    start_ms: int
    end_ms: int  # of the latest interval
    interval_ms: int


def add(db: Database, sow: str, shares: Shares) -> None:
    start_ms, last_ms = shares.start_ms[[0, -1]].tolist()
    with db.transaction():
        if of_sow(db, sow) is None:
            stale.mark(db, "sow", sow, start_ms)  # even if a file held these shares already
        activity.add_shares(db, activity.file_source(sow), shares)
        db.execute(
            "INSERT INTO feeds (sow, start_ms, end_ms, interval_ms) VALUES (?1, ?2, ?3, ?4)"
            " ON CONFLICT DO UPDATE"
            " SET start_ms = min(start_ms, ?2), end_ms = max(end_ms, ?3), interval_ms = ?4",
            *(sow, start_ms, last_ms + shares.interval_ms, shares.interval_ms),
        )


def of_sow(db: Database, sow: str) -> Feed | None:
    return next(iter(_select(db, "sow = ?", sow)), None)


def live(db: Database, now_ms: int, sow: str | None = None) -> dict[str, Feed]:
    """By sow, those from which more is expected. Like a tag's, that ends when she leaves her pen.

    Such an entry may hold only a date, so posts of up to a day later do not bring her back.
    """
    where = (
        "end_ms > ?1 - ?2 AND NOT EXISTS (SELECT 1 FROM sow_events"
        " WHERE sow_id = (SELECT id FROM sows WHERE name = feeds.sow)"
        " AND kind IN ('weaned', 'died', 'culled') AND time_ms BETWEEN end_ms - ?3 AND ?1)"
    )
    only = (sow,) if sow else ()
    found = _select(db, where + " AND sow = ?4" * len(only), now_ms, GIVEN_UP_MS, DAY_MS, *only)
    return {feed.sow: feed for feed in found}


def _select(db: Database, where: str, *values: object) -> list[Feed]:
    sql = f"SELECT sow, start_ms, end_ms, interval_ms FROM feeds WHERE {where}"
    return [Feed(*row) for row in db.execute(sql, *values)]
