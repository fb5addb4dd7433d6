"""What the Seen and Snooze of each message may do."""

import json
import secrets
from dataclasses import dataclass

from byre.store.database import Database


@dataclass(frozen=True)
class Ticket:
    id: int
    key: bytes  # its own, so that an id that a restored backup gives out again is of no use
    destination: str
    person: str
    alarm_ids: list[int]
    issued_ms: int
    used: list[str]


def issue(db: Database, destination: str, person: str, alarm_ids: list[int], now_ms: int) -> Ticket:
    key = secrets.token_bytes(32)
    sql = "INSERT INTO tickets (key, destination, person, alarm_ids, issued_ms) VALUES (?,?,?,?,?)"
    number = db.execute(sql, key, destination, person, json.dumps(alarm_ids), now_ms).lastrowid
    return Ticket(number or 0, key, destination, person, alarm_ids, now_ms, [])


def find(db: Database, number: int) -> Ticket | None:
    sql = "SELECT key, destination, person, alarm_ids, issued_ms, used FROM tickets WHERE id = ?"
    for key, destination, person, alarm_ids, issued_ms, used in db.execute(sql, number).fetchall():
        ids, actions = json.loads(alarm_ids), json.loads(used)
        return Ticket(number, key, destination, person, ids, issued_ms, actions)
    return None


def note_used(db: Database, ticket: Ticket, action: str) -> None:
    used = json.dumps([*ticket.used, action])
    db.execute("UPDATE tickets SET used = ? WHERE id = ?", used, ticket.id)


def remove(db: Database, ticket: Ticket) -> None:
    db.execute("DELETE FROM tickets WHERE id = ?", ticket.id)


def remove_before(db: Database, time_ms: int) -> None:
    db.execute("DELETE FROM tickets WHERE issued_ms < ?", time_ms)


def holders(db: Database, since_ms: int) -> set[str]:
    """The destinations that got a ticket since then."""
    sql = "SELECT DISTINCT destination FROM tickets WHERE issued_ms >= ?"
    return {name for (name,) in db.execute(sql, since_ms)}
