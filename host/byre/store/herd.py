"""The herd book: sows, where they stand, and what happened to them."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from byre.errors import ByreError
from byre.records import EventKind, SowEvent
from byre.sow.calendar import takes_effect_ms
from byre.store import stale
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS

MAX_NAME_LENGTH = 200
COUNT_LIMITS = {"parity": 30, "born_alive": 50, "stillborn": 50}

# Two entries of one kind this close together are one event, and the later entry corrects it.
SAME_EVENT_MS: dict[EventKind, int] = {
    "served": 6 * HOUR_MS,
    "moved_in": DAY_MS,
    "weaned": 7 * DAY_MS,
    "due": 60 * DAY_MS,
    "farrowed": 60 * DAY_MS,
    "died": 3650 * DAY_MS,
    "culled": 3650 * DAY_MS,
}
EVENT = "kind, time_ms, parity, born_alive, stillborn"


@dataclass(frozen=True)
class Sow:
    name: str
    room: str = ""
    pen: str = ""
    batch: str = ""

    @property
    def place(self) -> str:
        parts = {"room": self.room, "pen": self.pen}
        return ", ".join(f"{word} {value}" for word, value in parts.items() if value)

    @property
    def label(self) -> str:
        return f"Sow {self.name} ({self.place})" if self.place else f"Sow {self.name}"


def save_sow(
    db: Database,
    name: str,
    room: str | None = None,
    pen: str | None = None,
    batch: str | None = None,
) -> None:
    """Add a sow or move her. A field that is None stays as it is."""
    if not name or name != name.strip():
        raise ByreError(f"{name!r} is no name for a sow: it is empty or has spaces around it")
    for text in filter(None, (name, room, pen, batch)):
        if len(text) > MAX_NAME_LENGTH:
            raise ByreError(f"{text[:40]!r}... is longer than {MAX_NAME_LENGTH} characters")
        if re.search(r"[\x00-\x1f\x7f-\x9f]", text):
            raise ByreError(f"{text!r} holds a line break, tab or other control character")
    with db.transaction():
        db.execute("INSERT OR IGNORE INTO sows (name) VALUES (?)", name)
        db.execute(
            "UPDATE sows SET room = coalesce(?, room), pen = coalesce(?, pen),"
            " batch = coalesce(?, batch) WHERE name = ?",
            *(room, pen, batch, name),
        )


def find_sow(db: Database, name: str) -> Sow | None:
    """The sow of that name or, failing that, of that name in another letter case."""
    sql = "SELECT * FROM sows WHERE name = ?1 COLLATE NOCASE ORDER BY name != ?1"
    row = db.execute(sql, name).fetchone()
    return Sow(*row) if row else None


def ensure_sow(db: Database, name: str) -> str:
    """Add her if she is new, and return her name as the herd book spells it."""
    if sow := find_sow(db, name):
        return sow.name
    save_sow(db, name)
    return name


def get_sow(db: Database, name: str) -> Sow:
    sow = find_sow(db, name)
    if sow is None:
        raise ByreError(f"there is no sow {name!r} in the herd book; add her first")
    return sow


def list_sows(db: Database, *, departed: bool = False) -> list[Sow]:
    """Sows in walking order: by room, pen and name, pen 2 before pen 10."""
    rows = db.execute(
        "SELECT * FROM sows WHERE ? OR NOT EXISTS"
        " (SELECT 1 FROM sow_events WHERE sow = name AND kind IN ('died', 'culled'))",
        departed,
    )
    return sorted((Sow(*row) for row in rows), key=walking_order)


def walking_order(sow: Sow) -> tuple[bool, str]:
    text = "\0".join((sow.room, sow.pen, sow.name)).casefold()
    return not (sow.room or sow.pen), re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def has_sows(db: Database) -> bool:
    return db.execute("SELECT 1 FROM sows LIMIT 1").fetchone() is not None


def record_event(db: Database, sow: str, event: SowEvent, *, date_only: bool = False) -> None:
    """Enter an event or correct its earlier entry, whose counts stay unless new ones are given.

    A bare date does not overwrite a time of day that is already known for that date.
    """
    for field, limit in COUNT_LIMITS.items():
        if not 0 <= (getattr(event, field) or 0) <= limit:
            raise ByreError(f"{field} of {sow} is {getattr(event, field)}; it must be 0 to {limit}")
    with db.transaction():
        sow = get_sow(db, sow).name
        reach_ms = max(SAME_EVENT_MS[event.kind], 12 * HOUR_MS * date_only)
        earlier = db.execute(
            "SELECT time_ms, parity, born_alive, stillborn FROM sow_events"
            " WHERE sow = ?1 AND kind = ?2 AND abs(time_ms - ?3) <= ?4 ORDER BY abs(time_ms - ?3)",
            *(sow, event.kind, event.time_ms, reach_ms),
        ).fetchone()
        values = [event.time_ms, event.parity, event.born_alive, event.stillborn]
        if earlier:
            if date_only and abs(earlier[0] - event.time_ms) <= 12 * HOUR_MS:
                values[0] = None
            values = [old if new is None else new for old, new in zip(earlier, values, strict=True)]
            if values == list(earlier):
                return
            remove_event(db, sow, event.kind, earlier[0])
        sql = f"INSERT INTO sow_events (sow, {EVENT}) VALUES (?, ?, ?, ?, ?, ?)"
        db.execute(sql, sow, event.kind, *values)
        stale.mark(db, "sow", sow, takes_effect_ms(event.kind, values[0] or 0))


def remove_event(db: Database, sow: str, kind: str, time_ms: int) -> None:
    with db.transaction():
        sql = "DELETE FROM sow_events WHERE sow = ? AND time_ms = ? AND kind = ?"
        if db.execute(sql, sow, time_ms, kind).rowcount:
            stale.mark(db, "sow", sow, takes_effect_ms(kind, time_ms))


def events_of(db: Database, sow: str) -> tuple[SowEvent, ...]:
    rows = db.execute(f"SELECT {EVENT} FROM sow_events WHERE sow = ? ORDER BY time_ms", sow)
    return tuple(SowEvent(*row) for row in rows)


def all_events(
    db: Database, kind: EventKind | None = None, since_ms: int = 0
) -> dict[str, list[SowEvent]]:
    """Each sow's events in time order, departed sows included."""
    rows = db.execute(
        f"SELECT sow, {EVENT} FROM sow_events WHERE kind = coalesce(?, kind) AND time_ms >= ?"
        " ORDER BY sow, time_ms",
        kind,
        since_ms,
    )
    return by_sow(rows)


def by_sow(rows: Iterable[tuple[Any, ...]]) -> dict[str, list[SowEvent]]:
    """Of rows that hold a sow and then the columns of EVENT."""
    events = defaultdict(list)
    for sow, *fields in rows:
        events[sow].append(SowEvent(*fields))
    return dict(events)
