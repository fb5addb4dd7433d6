"""Which tag was on which sow, and when."""

from dataclasses import dataclass
from typing import Any

from byre.store import herd, stale
from byre.store.database import Database


@dataclass(frozen=True)
class Assignment:
    """Ends when the tag or the sow gets another, or at her weaning, death or culling."""

    sow: str
    node: str
    start_ms: int
    end_ms: int | None

    def covers(self, time_ms: int) -> bool:
        return self.start_ms <= time_ms and (self.end_ms is None or time_ms < self.end_ms)


def fit(db: Database, node: str, sow: str | None, time_ms: int) -> None:
    """Put a tag on a sow from that time, which may be past; with no sow, take it off."""
    with db.transaction():
        sow_id = None if sow is None else herd.get_sow(db, sow).id
        mark_wearer(db, node, time_ms)
        # A second tag entered for the same moment corrects the first.
        db.execute(
            "UPDATE fittings SET sow_id = NULL WHERE sow_id = ? AND time_ms = ? AND node != ?",
            *(sow_id, time_ms, node),
        )
        db.execute(
            "INSERT INTO fittings (node, time_ms, sow_id) VALUES (?, ?, ?)"
            " ON CONFLICT DO UPDATE SET sow_id = excluded.sow_id",
            *(node, time_ms, sow_id),
        )
        mark_wearer(db, node, time_ms)


def undo_fitting(db: Database, node: str, time_ms: int) -> None:
    with db.transaction():
        mark_wearer(db, node, time_ms)
        db.execute("DELETE FROM fittings WHERE node = ? AND time_ms = ?", node, time_ms)
        mark_wearer(db, node, time_ms)


def of_sow(db: Database, sow: str) -> list[Assignment]:
    return _select(db, "sow = ? ORDER BY start_ms", sow)


def assignment_cells(db: Database) -> list[tuple[str, str, int, int | None]]:
    """The fields of every assignment, as plain values for a table."""
    return db.execute("SELECT sow, node, start_ms, end_ms FROM assignments").fetchall()


def entries_of_node(db: Database, node: str, since_ms: int) -> list[tuple[int, str | None]]:
    """From that time on: when the tag was put on which sow or, with none, taken off."""
    return db.execute(
        "SELECT time_ms, name FROM fittings LEFT JOIN sows ON sow_id = sows.id"
        " WHERE node = ? AND time_ms >= ? ORDER BY time_ms",
        *(node, since_ms),
    ).fetchall()


def of_node(db: Database, node: str, since_ms: int = 0) -> list[Assignment]:
    """A tag's assignments that reach past that time, oldest first."""
    return _select(
        db,
        "node = ?1 AND start_ms >= coalesce("
        " (SELECT max(time_ms) FROM fittings WHERE node = ?1 AND time_ms <= ?2), 0)"
        " AND coalesce(end_ms >= ?2, 1) ORDER BY start_ms",
        node,
        since_ms,
    )


def worn(db: Database, now_ms: int) -> dict[str, Assignment]:
    """The tags that are on a sow, by node id. Every other tag is spare."""
    current = _select(
        db,
        "(node, start_ms) IN"
        " (SELECT node, max(time_ms) FROM fittings WHERE time_ms <= ?1 GROUP BY node)"
        " AND coalesce(end_ms > ?1, 1)",
        now_ms,
    )
    return {assignment.node: assignment for assignment in current}


def wearer(db: Database, node: str, time_ms: int) -> str | None:
    found = _select(
        db,
        "node = ?1 AND coalesce(end_ms > ?2, 1) AND start_ms ="
        " (SELECT max(time_ms) FROM fittings WHERE node = ?1 AND time_ms <= ?2)",
        node,
        time_ms,
    )
    return found[0].sow if found else None


def mark_wearer(db: Database, node: str, time_ms: int) -> None:
    """A fitting changes nothing for the sows who get the tag later."""
    if sow := wearer(db, node, time_ms):
        stale.mark(db, "sow", sow, time_ms)


def _select(db: Database, where: str, *values: Any) -> list[Assignment]:
    rows = db.execute(f"SELECT sow, node, start_ms, end_ms FROM assignments WHERE {where}", *values)
    return [Assignment(*row) for row in rows]
