"""Stretches in which a source's samples are missing, or not to be trusted for their times."""

from byre.records import Gap
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database

REASONS = {
    "missed": "the sensor gave no samples",
    "restart": "the node was off or restarted",
    "lost": "the node recorded this, but it is no longer there",
    "summary_only": "there was room for the two-minute summaries but not for the samples",
    "uncertain": "times may be more than a second off",
}


def add_gap(db: Database, source: str, gap: Gap) -> None:
    """Gaps of one reason that touch become one."""
    with db.transaction():
        touching = db.execute(
            "DELETE FROM gaps WHERE source = ? AND reason = ? AND end_ms >= ? AND start_ms <= ?"
            " RETURNING start_ms, end_ms",
            source,
            gap.reason,
            gap.start_ms,
            gap.end_ms,
        ).fetchall()
        starts_ms, ends_ms = zip((gap.start_ms, gap.end_ms), *touching, strict=True)
        db.execute(
            "INSERT INTO gaps (source, start_ms, end_ms, reason) VALUES (?, ?, ?, ?)",
            source,
            min(starts_ms),
            max(ends_ms),
            gap.reason,
        )


def note_running(db: Database, source: str, time_ms: int) -> None:
    """The boot before a restart lasted until this time at least."""
    db.execute(
        "UPDATE gaps SET start_ms = ?1"
        " WHERE source = ?2 AND reason = 'restart' AND start_ms < ?1 AND end_ms > ?1",
        time_ms,
        source,
    )


def read_gaps(
    db: Database, source: str, start_ms: int = 0, end_ms: int = END_OF_TIME_MS
) -> list[Gap]:
    """Those that reach into the span, whole, in order of their start."""
    rows = db.execute(
        "SELECT start_ms, end_ms, reason FROM gaps WHERE source = ? AND end_ms > ? AND start_ms < ?"
        " ORDER BY start_ms, reason",
        source,
        start_ms,
        end_ms,
    )
    return [Gap(*row) for row in rows]


def move_gaps(db: Database, source: str, since_ms: int, until_ms: int, by_ms: int) -> None:
    """Move the parts that lie in the span."""
    with db.transaction():
        found = read_gaps(db, source, since_ms, until_ms)
        sql = "DELETE FROM gaps WHERE source = ? AND end_ms > ? AND start_ms < ?"
        db.execute(sql, source, since_ms, until_ms)
        for gap in found:
            inside = max(gap.start_ms, since_ms) + by_ms, min(gap.end_ms, until_ms) + by_ms
            for start_ms, end_ms in (gap.start_ms, since_ms), inside, (until_ms, gap.end_ms):
                if start_ms < end_ms:
                    add_gap(db, source, Gap(start_ms, end_ms, gap.reason))
