"""The settings of each time, so that the past is judged as it was then."""

from dataclasses import dataclass

import msgspec

from byre.settings.sections import Settings
from byre.store.database import Database


@dataclass(frozen=True)
class Era:
    """Of `settings`, only the time zone and the cat, herd and nodes sections are kept."""

    since_ms: int
    settings: Settings


def note_settings(db: Database, settings: Settings, now_ms: int) -> None:
    """Record that these are in force. Nothing is written unless they changed."""
    kept = Settings(
        timezone=settings.timezone, cat=settings.cat, herd=settings.herd, nodes=settings.nodes
    )
    last = _eras(db, "ORDER BY id DESC LIMIT 1")
    if last and last[0].settings == kept and last[0].since_ms <= now_ms:
        return
    with db.transaction():
        # A change that was stamped by a clock running ahead is in force by now all the same.
        db.execute("UPDATE settings_history SET since_ms = ?1 WHERE since_ms > ?1", now_ms)
        if not last or last[0].settings != kept:
            sql = "INSERT INTO settings_history (since_ms, json) VALUES (?, ?)"
            db.execute(sql, now_ms if last else 0, msgspec.json.encode(kept).decode())


def eras_since(db: Database, time_ms: int) -> list[Era]:
    """The era of that time, then each later one. The first ever noted reaches back to time 0."""
    first = "SELECT coalesce(max(id), 0) FROM settings_history WHERE since_ms <= ?"
    return _eras(db, f"WHERE id >= ({first}) ORDER BY id", time_ms) or [Era(0, Settings())]


def _eras(db: Database, clause: str, *values: int) -> list[Era]:
    rows = db.execute(f"SELECT since_ms, json FROM settings_history {clause}", *values)
    return [Era(since_ms, msgspec.json.decode(json, type=Settings)) for since_ms, json in rows]
