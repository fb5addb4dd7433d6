"""How each address or topic of a destination fares."""

from dataclasses import astuple, dataclass

from byre.store.database import Database

COLUMNS = "destination, recipient, url_digest, problem, is_dead, since_ms, tried_ms, pause_ms"


@dataclass(frozen=True)
class Recipient:
    destination: str
    name: str  # a mail address, or the digest of a topic; empty for other services
    url_digest: str  # tells that the destination was edited
    problem: str | None = None
    is_dead: bool = False
    since_ms: int = 0  # when it began to work, or to fail
    tried_ms: int | None = None
    pause_ms: int = 0  # before the next try

    @property
    def key(self) -> tuple[str, str]:
        return self.destination, self.name

    def is_resting(self, now_ms: int) -> bool:
        return 0 <= now_ms - (self.tried_ms or 0) < self.pause_ms


def listed(db: Database) -> list[Recipient]:
    return [Recipient(*row) for row in db.execute(f"SELECT {COLUMNS} FROM recipients")]


def find(db: Database, key: tuple[str, str]) -> Recipient | None:
    return next((each for each in listed(db) if each.key == key), None)


def save(db: Database, recipient: Recipient) -> None:
    db.execute(f"REPLACE INTO recipients ({COLUMNS}) VALUES (?{', ?' * 7})", *astuple(recipient))


def remove(db: Database, recipient: Recipient) -> None:
    db.execute("DELETE FROM recipients WHERE destination = ? AND recipient = ?", *recipient.key)


def dead_destinations(db: Database) -> set[str]:
    """Those with no recipient left that works."""
    sql = "SELECT destination FROM recipients GROUP BY destination HAVING min(is_dead)"
    return {name for (name,) in db.execute(sql)}


def rename(db: Database, old: str, new: str) -> None:
    """A destination keeps its letters, its calls and its tickets under a new name."""
    with db.transaction():
        for table in "recipients", "outbox", "calls", "tickets":
            sql = f"UPDATE OR REPLACE {table} SET destination = ? WHERE destination = ?"
            db.execute(sql, new, old)
