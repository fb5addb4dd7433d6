"""Messages that a destination has not yet taken."""

from collections.abc import Iterable
from dataclasses import dataclass

from byre.store.database import Database


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    urgent: bool = False


@dataclass(frozen=True)
class Backlog:
    waiting: int
    error: str | None  # why the last attempt failed


def queue(db: Database, destinations: Iterable[str], message: Message, now_ms: int) -> None:
    db.execute_many(
        "INSERT INTO outbox (destination, title, body, urgent, queued_ms) VALUES (?, ?, ?, ?, ?)",
        [(name, message.title, message.body, message.urgent, now_ms) for name in destinations],
    )


def first(db: Database, destination: str) -> tuple[int, Message] | None:
    """The next to send. One that has failed goes to the back, so it cannot block the rest."""
    row = db.execute(
        "SELECT id, title, body, urgent FROM outbox WHERE destination = ?"
        " ORDER BY attempts, urgent DESC, id LIMIT 1",
        destination,
    ).fetchone()
    return (row[0], Message(row[1], row[2], bool(row[3]))) if row else None


def delivered(db: Database, message_id: int) -> None:
    db.execute("DELETE FROM outbox WHERE id = ?", message_id)


def failed(db: Database, message_id: int, error: str) -> None:
    sql = "UPDATE outbox SET attempts = attempts + 1, error = ? WHERE id = ?"
    db.execute(sql, error, message_id)


def backlogs(db: Database) -> dict[str, Backlog]:
    rows = db.execute("SELECT destination, count(*), max(error) FROM outbox GROUP BY destination")
    return {row[0]: Backlog(*row[1:]) for row in rows}


def discard(db: Database, destination: str) -> None:
    db.execute("DELETE FROM outbox WHERE destination = ?", destination)
