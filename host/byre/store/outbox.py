"""Letters that wait for a recipient. One about an alarm is worded only when it is sent."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from byre.store.database import Database

Says = Literal["alarm", "escalation", "withdrawal", "digest", "evening", "text"]

CONTENT = "says, subject, alarm_id, title, body, urgent, queued_ms"


@dataclass(frozen=True)
class Message:
    title: str
    body: str
    urgent: bool = False


@dataclass(frozen=True)
class Letter:
    says: Says
    subject: str = ""  # letters of one subject are sent in their order
    alarm_id: int | None = None
    title: str = ""  # with the body, of a text only
    body: str = ""
    urgent: bool = False
    queued_ms: int = 0
    id: int = 0
    refused_ms: int | None = None
    refusals: int = 0
    unanswered: int = 0


@dataclass(frozen=True)
class Backlog:
    waiting: int
    error: str | None  # why the last attempt failed


def queue(db: Database, destinations: Iterable[str], letter: Letter) -> None:
    content = [getattr(letter, name) for name in CONTENT.split(", ")]
    sql = f"INSERT INTO outbox (destination, {CONTENT}) VALUES (?{', ?' * len(content)})"
    db.execute_many(sql, [(name, *content) for name in destinations])


def waiting(db: Database, destination: str, recipient: str) -> list[Letter]:
    """Oldest first."""
    rows = db.execute(
        f"SELECT {CONTENT}, id, refused_ms, refusals, unanswered FROM outbox"
        " WHERE destination = ? AND recipient = ? ORDER BY coalesce(place, id)",
        destination,
        recipient,
    )
    return [Letter(*row) for row in rows]


def addressees(db: Database) -> set[tuple[str, str]]:
    """Each destination and recipient for whom something waits."""
    return set(db.execute("SELECT DISTINCT destination, recipient FROM outbox"))


def remove(db: Database, letters: Iterable[Letter]) -> None:
    _each(db, letters, "DELETE FROM outbox")


def note_refusal(db: Database, letters: Iterable[Letter], now_ms: int) -> None:
    _each(db, letters, "UPDATE outbox SET refusals = refusals + 1, refused_ms = ?", now_ms)


def hold_back(db: Database, key: tuple[str, str], now_ms: int) -> None:
    """Treat all of a recipient's letters as refused."""
    sql = "UPDATE outbox SET refused_ms = ? WHERE destination = ? AND recipient = ?"
    db.execute(sql, now_ms, *key)


def note_no_answer(db: Database, letters: Iterable[Letter]) -> None:
    _each(db, letters, "UPDATE outbox SET unanswered = unanswered + 1")


def release(db: Database, letters: Iterable[Letter]) -> None:
    """Let refused letters be tried again."""
    _each(db, letters, "UPDATE outbox SET refused_ms = NULL")


def start_afresh(db: Database, key: tuple[str, str]) -> None:
    """Forget what became of a recipient's letters so far."""
    untried = "refused_ms = NULL, refusals = 0, unanswered = 0"
    db.execute(f"UPDATE outbox SET {untried} WHERE destination = ? AND recipient = ?", *key)


def forward(db: Database, old: tuple[str, str], new: Iterable[tuple[str, str]]) -> None:
    """Give each of the `new` recipients the letters of the `old`, in their places."""
    mine = "FROM outbox WHERE destination = ? AND recipient = ?"
    with db.transaction():
        db.execute_many(
            f"INSERT INTO outbox (destination, recipient, place, {CONTENT})"
            f" SELECT ?, ?, coalesce(place, id), {CONTENT} {mine}",
            [(*heir, *old) for heir in new],
        )
        db.execute(f"DELETE {mine}", *old)


def backlogs(db: Database) -> dict[str, Backlog]:
    """By destination, of those for which something waits."""
    rows = db.execute(
        "SELECT destination, count(DISTINCT coalesce(place, id)), max(problem) FROM outbox"
        " LEFT JOIN recipients USING (destination, recipient) GROUP BY destination"
    )
    return {row[0]: Backlog(*row[1:]) for row in rows}


def discard(db: Database, destination: str) -> None:
    db.execute("DELETE FROM outbox WHERE destination = ?", destination)


def _each(db: Database, letters: Iterable[Letter], sql: str, *values: Any) -> None:
    if rows := [(*values, letter.id) for letter in letters]:
        db.execute_many(f"{sql} WHERE id = ?", rows)
