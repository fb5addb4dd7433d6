"""Each sow's latest farrowing forecast."""

import msgspec

from byre.records import Forecast
from byre.store.database import Database

_decode = msgspec.json.Decoder(Forecast).decode


def save(
    db: Database, sow: str, forecast: Forecast, data_end_ms: int, recheck_ms: int | None
) -> None:
    text = msgspec.json.encode(forecast).decode()
    db.execute("REPLACE INTO forecasts VALUES (?, ?, ?, ?)", sow, data_end_ms, recheck_ms, text)


def of_sow(db: Database, sow: str) -> Forecast | None:
    row = db.execute("SELECT json FROM forecasts WHERE sow = ?", sow).fetchone()
    return _decode(row[0]) if row else None


def of_herd(db: Database) -> dict[str, Forecast]:
    return {sow: _decode(text) for sow, text in db.execute("SELECT sow, json FROM forecasts")}


def data_end_ms(db: Database, sow: str) -> int:
    row = db.execute("SELECT data_end_ms FROM forecasts WHERE sow = ?", sow).fetchone()
    return int(row[0]) if row else 0


def to_recheck(db: Database, now_ms: int) -> list[str]:
    return [sow for (sow,) in db.execute("SELECT sow FROM forecasts WHERE recheck_ms <= ?", now_ms)]
