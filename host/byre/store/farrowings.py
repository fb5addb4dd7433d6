"""A farrowing as it goes on: a person's checks, and how the sow is doing afterwards."""

from dataclasses import astuple, dataclass

from byre.sow.low_activity import FRESH_MS, Recovery
from byre.store.database import Database


@dataclass(frozen=True)
class Check:
    time_ms: int
    piglets: int  # so far, dead or alive
    finished: bool


def add_check(db: Database, sow: str, check: Check) -> None:
    sql = "REPLACE INTO litter_checks (sow, time_ms, piglets, finished) VALUES (?, ?, ?, ?)"
    db.execute(sql, sow, *astuple(check))


def remove_check(db: Database, sow: str, time_ms: int) -> None:
    db.execute("DELETE FROM litter_checks WHERE sow = ? AND time_ms = ?", sow, time_ms)


def recent_checks(db: Database, now_ms: int, only: str | None = None) -> dict[str, list[Check]]:
    """By sow, those of the last three days, oldest first."""
    found: dict[str, list[Check]] = {}
    for sow, time_ms, piglets, finished in db.execute(
        "SELECT sow, time_ms, piglets, finished FROM litter_checks WHERE time_ms > ?"
        " AND sow = coalesce(?, sow) ORDER BY time_ms",
        now_ms - FRESH_MS,
        only,
    ):
        found.setdefault(sow, []).append(Check(time_ms, piglets, bool(finished)))
    return found


def save_recovery(db: Database, sow: str, recovery: Recovery | None) -> None:
    db.execute("DELETE FROM recoveries WHERE sow = ?", sow)
    if recovery:
        columns = "sow, onset_ms, recorded, stood_ms, seen_ms"
        sql = f"INSERT INTO recoveries ({columns}) VALUES (?, ?, ?, ?, ?)"
        db.execute(sql, sow, *astuple(recovery))


def recoveries(db: Database, now_ms: int) -> dict[str, Recovery]:
    """By sow, of those who are fresh."""
    rows = db.execute(
        "SELECT sow, onset_ms, recorded, stood_ms, seen_ms FROM recoveries WHERE onset_ms > ?",
        now_ms - FRESH_MS,
    )
    return {sow: Recovery(onset, bool(recorded), *rest) for sow, onset, recorded, *rest in rows}
