"""Quick questions about the whole site, which pages ask at every refresh."""

from typing import Any

from byre.records import SowEvent
from byre.store.database import Database
from byre.store.herd import EVENT, SOWS_AND_EVENTS, by_sow
from byre.times import DAY_MS

EventRows = tuple[tuple[Any, ...], ...]


def node_roles(db: Database) -> set[str]:
    return {role for (role,) in db.execute("SELECT DISTINCT role FROM nodes")}


def alarm_kinds(db: Database, since_ms: int) -> list[tuple[int, str]]:
    """The id and kind of every alarm from that time on, newest first."""
    sql = "SELECT id, kind FROM alarms WHERE time_ms >= ? ORDER BY time_ms DESC, id DESC"
    return db.execute(sql, since_ms).fetchall()


def present_events(db: Database, now_ms: int) -> dict[str, list[SowEvent]]:
    """Each sow's events from the day of her last service or farrowing, which settle her stage."""
    return by_sow(
        db.execute(
            f"SELECT name, {EVENT} FROM {SOWS_AND_EVENTS}"
            " AND time_ms >= coalesce((SELECT time_ms - ? FROM sow_events"
            " WHERE sow_id = sows.id AND time_ms <= ? AND kind IN ('served', 'farrowed')"
            " ORDER BY time_ms DESC LIMIT 1), 0) ORDER BY name, time_ms",
            DAY_MS,
            now_ms,
        )
    )


def litter_rows(db: Database) -> EventRows:
    """All that the litter model reads, in a form that is cheap to compare with the last time."""
    return tuple(
        db.execute(
            f"SELECT name, {EVENT} FROM {SOWS_AND_EVENTS}"
            " WHERE kind IN ('farrowed', 'died', 'culled') ORDER BY name, time_ms"
        )
    )
