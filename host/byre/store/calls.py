"""Which destinations were called for an alarm, and which of them it reached."""

from collections.abc import Iterable
from dataclasses import dataclass

from byre.store.database import Database


@dataclass(frozen=True)
class Call:
    destination: str
    called_ms: int
    reached_ms: int | None  # when it was sent, and may have arrived
    is_sure: bool  # that it arrived


def of_alarm(db: Database, alarm_id: int) -> list[Call]:
    """In the order of calling."""
    sql = (
        "SELECT destination, called_ms, reached_ms, is_sure FROM calls WHERE alarm_id = ?"
        " ORDER BY called_ms, destination"
    )
    return [Call(*row) for row in db.execute(sql, alarm_id)]


def note_called(db: Database, alarm_id: int, destinations: Iterable[str], now_ms: int) -> None:
    db.execute_many(
        "INSERT INTO calls (alarm_id, destination, called_ms) VALUES (?1, ?2, ?3)"
        " ON CONFLICT (alarm_id, destination) DO UPDATE SET called_ms = ?3",
        [(alarm_id, name, now_ms) for name in destinations],
    )


def note_reached(
    db: Database, alarm_id: int, destination: str, now_ms: int, *, is_sure: bool
) -> None:
    db.execute(
        "INSERT INTO calls (alarm_id, destination, called_ms, reached_ms, is_sure)"
        " VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT (alarm_id, destination)"
        " DO UPDATE SET reached_ms = ?3, is_sure = max(is_sure, ?4)",
        alarm_id,
        destination,
        now_ms,
        is_sure,
    )


def has_reached(db: Database, alarm_id: int, destination: str | None = None) -> bool:
    """That destination, or any."""
    reached = [call.destination for call in of_alarm(db, alarm_id) if call.reached_ms is not None]
    return bool(reached) if destination is None else destination in reached
