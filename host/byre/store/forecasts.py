"""Each sow's latest farrowing forecast, and when it is to be made again."""

import msgspec

from byre.records import Forecast
from byre.store.database import Database
from byre.times import MINUTE_MS

# Longer than an hour and a tag's visit, so that it adds nothing while her data keeps coming.
RECHECK_MS = 80 * MINUTE_MS
# A forecast that has missed its renewal by this much is no longer shown.
FORECAST_LASTS_MS = RECHECK_MS + 30 * MINUTE_MS

_decode = msgspec.json.Decoder(Forecast).decode


def save(
    db: Database, sow: str, forecast: Forecast, data_end_ms: int, recheck_ms: int | None
) -> None:
    text = msgspec.json.encode(forecast).decode()
    sql = "REPLACE INTO forecasts (sow, data_end_ms, recheck_ms, json) VALUES (?, ?, ?, ?)"
    db.execute(sql, sow, data_end_ms, recheck_ms, text)


def set_waiting(db: Database, sow: str, since_ms: int, recheck_ms: int) -> None:
    """Note that an alarm of hers waits for her room-mates. It lasts until the next `save`."""
    sql = "UPDATE forecasts SET waiting_ms = ?, recheck_ms = ? WHERE sow = ?"
    db.execute(sql, since_ms, recheck_ms, sow)


def waiting_since_ms(db: Database, sow: str) -> int | None:
    sql = "SELECT max(waiting_ms) FROM forecasts WHERE sow = ?"
    since_ms: int | None = db.execute(sql, sow).fetchone()[0]
    return since_ms


def of_sow(db: Database, sow: str) -> Forecast | None:
    row = db.execute("SELECT json FROM forecasts WHERE sow = ? AND json NOT NULL", sow).fetchone()
    return _decode(row[0]) if row else None


def of_herd(db: Database) -> dict[str, Forecast]:
    rows = db.execute("SELECT sow, json FROM forecasts WHERE json NOT NULL")
    return {sow: _decode(text) for sow, text in rows}


def data_end_ms(db: Database, sow: str) -> int:
    row = db.execute("SELECT data_end_ms FROM forecasts WHERE sow = ?", sow).fetchone()
    return int(row[0]) if row else 0


def request_recheck(db: Database, sow: str, changed_ms: int) -> None:
    db.execute(
        "INSERT INTO forecasts (sow, recheck_ms, changed_ms) VALUES (?1, 0, ?2) ON CONFLICT"
        " DO UPDATE SET recheck_ms = 0, changed_ms = min(coalesce(changed_ms, ?2), ?2)",
        sow,
        changed_ms,
    )


def to_recheck(db: Database, now_ms: int) -> list[tuple[str, int]]:
    """Sows that are due a look, each with the earliest time at which her input changed."""
    return db.execute(
        "SELECT sow, min(coalesce(changed_ms, ?1), ?1) FROM forecasts WHERE recheck_ms <= ?1"
        " ORDER BY recheck_ms",
        now_ms,
    ).fetchall()
