"""Marks for the monitors. A writer sets one in the transaction that changes their input."""

from typing import Literal

from byre.store.database import Database

Topic = Literal["source", "sow", "flap"]


def mark(db: Database, topic: Topic, name: str, since_ms: int) -> None:
    """Note that this input changed at or after `since_ms`."""
    db.execute(
        "INSERT INTO stale (topic, name, since_ms) VALUES (?, ?, ?)"
        " ON CONFLICT DO UPDATE SET since_ms = min(since_ms, excluded.since_ms)",
        topic,
        name,
        since_ms,
    )


def is_marked(db: Database, topic: Topic) -> bool:
    return db.execute("SELECT 1 FROM stale WHERE topic = ? LIMIT 1", topic).fetchone() is not None


def take(db: Database, topic: Topic, most: int = -1) -> dict[str, int]:
    """Remove marks and return them. Call it in the transaction that stores the findings."""
    marks = dict(
        db.execute("SELECT name, since_ms FROM stale WHERE topic = ? LIMIT ?", topic, most)
    )
    for name in marks:
        db.execute("DELETE FROM stale WHERE topic = ? AND name = ?", topic, name)
    return marks
