"""The herd book: sows, where they stand, and what happened to them.

It stores what it is given. The rules for what people enter are in `byre.herd`.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, tzinfo
from typing import Any

from byre.errors import ByreError
from byre.records import EventKind, SowEvent
from byre.sow.calendar import REST_OF_DAY_MS, bare_date_ms, noon_ms, takes_effect_ms
from byre.store import stale
from byre.store.database import Database
from byre.times import to_local

MAX_NAME_LENGTH = 200
ROWS_AT_ONCE = 50

SOW = "name, room, pen, batch, sows.id"
EVENT = "kind, time_ms, parity, born_alive, stillborn, piglets, note, day, sow_events.id"
SOWS_AND_EVENTS = "sows CROSS JOIN sow_events ON sow_id = sows.id"
SOW_ID = "(SELECT id FROM sows WHERE name = ?)"
# Not that of a removed sow whom an undo may bring back.
NEW_SOW_ID = (
    "1 + max(coalesce((SELECT max(id) FROM sows), 0),"
    " coalesce((SELECT max(sow_id) FROM herd_steps), 0))"
)
# As in sow.calendar: entries well after a death are of a gilt who took the number.
DEPARTED = (
    "EXISTS (SELECT 1 FROM sow_events AS gone WHERE sow_id = sows.id"
    " AND kind IN ('died', 'culled') AND NOT EXISTS (SELECT 1 FROM sow_events"
    f" WHERE sow_id = sows.id AND time_ms > gone.time_ms + {REST_OF_DAY_MS}"
    " AND kind IN ('served', 'moved_in', 'farrowed')))"
)


@dataclass(frozen=True)
class Sow:
    """`name` is her ear number, which no other sow in the book has. Her `id` never changes."""

    name: str
    room: str = ""
    pen: str = ""
    batch: str = ""
    id: int | None = field(default=None, compare=False)

    @property
    def place(self) -> str:
        parts = {"room": self.room, "pen": self.pen}
        return ", ".join(f"{word} {value}" for word, value in parts.items() if value)

    @property
    def label(self) -> str:
        return f"Sow {self.name} ({self.place})" if self.place else f"Sow {self.name}"


def check_names(name: str, *place: str | None) -> None:
    if not name or name != name.strip():
        raise ByreError(f"{name!r} is no name for a sow: it is empty or has spaces around it")
    for text in filter(None, (name, *place)):
        if len(text) > MAX_NAME_LENGTH:
            raise ByreError(f"{text[:40]!r}... is longer than {MAX_NAME_LENGTH} characters")
        if re.search(r"[\x00-\x1f\x7f-\x9f]", text):
            raise ByreError(f"{text!r} holds a line break, tab or other control character")


def save_sow(
    db: Database,
    name: str,
    room: str | None = None,
    pen: str | None = None,
    batch: str | None = None,
) -> None:
    """Add a sow or move her. A field that is None stays as it is."""
    check_names(name, room, pen, batch)
    db.execute(
        "INSERT INTO sows (name, room, pen, batch, id)"
        f" VALUES (?1, coalesce(?2, ''), coalesce(?3, ''), coalesce(?4, ''), {NEW_SOW_ID})"
        " ON CONFLICT (name) DO UPDATE"
        " SET room = coalesce(?2, room), pen = coalesce(?3, pen), batch = coalesce(?4, batch)",
        *(name, room, pen, batch),
    )


def find_sow(db: Database, name: str) -> Sow | None:
    """The sow of that name or, failing that, of that name in another letter case."""
    sql = f"SELECT {SOW} FROM sows WHERE name = ?1 COLLATE NOCASE ORDER BY name != ?1"
    row = db.execute(sql, name).fetchone()
    return Sow(*row) if row else None


def sow_with_id(db: Database, sow_id: int | None) -> Sow | None:
    row = db.execute(f"SELECT {SOW} FROM sows WHERE id = ?", sow_id).fetchone()
    return Sow(*row) if row else None


def names_starting(db: Database, start: str) -> list[str]:
    sql = (
        "SELECT name FROM sows WHERE name >= ?1 COLLATE NOCASE"
        " AND name < ?1 || char(1114111) COLLATE NOCASE"
    )
    return [name for (name,) in db.execute(sql, start)]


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
    rows = db.execute(f"SELECT {SOW} FROM sows WHERE ? OR NOT {DEPARTED}", departed)
    return sorted((Sow(*row) for row in rows), key=walking_order)


def room_mates(db: Database, sow: Sow) -> list[Sow]:
    """The others in her room or, if she has none, those of her batch who have none either."""
    if not (sow.room or sow.batch):
        return []
    rows = db.execute(
        f"SELECT {SOW} FROM sows WHERE room = ?1 AND (?1 != '' OR batch = ?2) AND name != ?3"
        f" AND NOT {DEPARTED} ORDER BY name",
        *(sow.room, sow.batch, sow.name),
    )
    return [Sow(*row) for row in rows]


def rooms_and_batches(sows: Sequence[Sow]) -> tuple[list[str], list[str]]:
    """Of sows in walking order."""
    batches = {sow.batch for sow in sows if sow.batch}
    rooms = dict.fromkeys(sow.room for sow in sows if sow.room)
    return list(rooms), sorted(batches, key=lambda batch: walking_order(Sow(batch)))


def walking_order(sow: Sow) -> tuple[bool, str]:
    text = "\0".join((sow.room, sow.pen, sow.name)).casefold()
    return not (sow.room or sow.pen), re.sub(r"\d+", lambda digits: digits[0].zfill(20), text)


def has_sows(db: Database) -> bool:
    return db.execute("SELECT 1 FROM sows LIMIT 1").fetchone() is not None


def record_event(db: Database, sow: str, event: SowEvent) -> None:
    """Store an event as it is, in place of one of the same kind and time."""
    with db.transaction():
        her = get_sow(db, sow)
        for old in events_of(db, her.name):
            if (old.kind, old.time_ms) == (event.kind, event.time_ms):
                remove_event(db, her, old)
        add_events(db, her, [event])


def add_events(
    db: Database, sow: Sow, events: Sequence[SowEvent], entered_ms: int | None = None
) -> None:
    # SQLite journals each statement that fires a trigger, which takes longer than a row does.
    for start in range(0, len(events), ROWS_AT_ONCE):
        some = events[start : start + ROWS_AT_ONCE]
        marks = ", ".join(["(?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"] * len(some))
        db.execute(
            "INSERT INTO sow_events (kind, time_ms, parity, born_alive, stillborn, piglets, note,"
            f" day, entered_ms, sow_id) VALUES {marks}",
            *(cell for event in some for cell in (*_values(event), entered_ms, sow.id)),
        )
    if events:
        stale.mark(db, "sow", sow.name, min(takes_effect_ms(e.kind, e.time_ms) for e in events))


def replace_event(db: Database, sow: Sow, old: SowEvent, new: SowEvent, entered_ms: int) -> None:
    db.execute(
        "UPDATE sow_events SET kind = ?, time_ms = ?, parity = ?, born_alive = ?, stillborn = ?,"
        " piglets = ?, note = ?, day = ?, entered_ms = ? WHERE id = ?",
        *(*_values(new), entered_ms, old.id),
    )
    for event in old, new:
        stale.mark(db, "sow", sow.name, takes_effect_ms(event.kind, event.time_ms))


def remove_event(db: Database, sow: Sow, event: SowEvent) -> None:
    db.execute("DELETE FROM sow_events WHERE id = ?", event.id)
    stale.mark(db, "sow", sow.name, takes_effect_ms(event.kind, event.time_ms))


def get_event(db: Database, event_id: int) -> tuple[Sow, SowEvent]:
    sql = f"SELECT {SOW}, {EVENT} FROM sow_events JOIN sows ON sow_id = sows.id"
    if row := db.execute(f"{sql} WHERE sow_events.id = ?", min(event_id, 2**62)).fetchone():
        return Sow(*row[:5]), _event(*row[5:])
    raise ByreError(f"there is no entry {event_id} in the herd book")


def last_entered(db: Database, sow: Sow, kind: str | None = None) -> tuple[SowEvent, int] | None:
    """The event of hers that was entered or corrected last, and when; 0 if that is not known."""
    row = db.execute(
        f"SELECT {EVENT}, coalesce(entered_ms, 0) FROM sow_events"
        " WHERE sow_id = ? AND kind = coalesce(?, kind) ORDER BY entered_ms DESC, time_ms DESC",
        *(sow.id, kind),
    ).fetchone()
    return (_event(*row[:-1]), row[-1]) if row else None


def events_of(db: Database, sow: str) -> tuple[SowEvent, ...]:
    sql = f"SELECT {EVENT} FROM sow_events WHERE sow_id = {SOW_ID} ORDER BY time_ms, kind"
    return tuple(_event(*row) for row in db.execute(sql, sow))


def all_events(
    db: Database, kind: EventKind | None = None, since_ms: int = 0
) -> dict[str, list[SowEvent]]:
    """Each sow's events in time order, departed sows included."""
    rows = db.execute(
        f"SELECT name, {EVENT} FROM {SOWS_AND_EVENTS}"
        " WHERE kind = coalesce(?, kind) AND time_ms >= ? ORDER BY name, time_ms, kind",
        kind,
        since_ms,
    )
    return by_sow(rows)


def event_cells(db: Database) -> list[tuple[Any, ...]]:
    """Her name and the columns of EVENT for every event, as plain values for a table."""
    return db.execute(f"SELECT name, {EVENT} FROM {SOWS_AND_EVENTS}").fetchall()


def by_sow(rows: Iterable[tuple[Any, ...]]) -> dict[str, list[SowEvent]]:
    """Of rows that hold a sow and then the columns of EVENT."""
    events = defaultdict(list)
    for sow, *fields in rows:
        events[sow].append(_event(*fields))
    return dict(events)


def follow_zone(db: Database, zone: tzinfo, *, anew: bool = False) -> None:
    """Keep each date that has no time of day at its noon, in whatever zone the site now has."""
    before = db.execute("SELECT zone FROM herd_zone").fetchone()
    if before == (str(zone),) and not anew:
        return
    with db.transaction():
        rows = db.execute("SELECT id, kind, time_ms, day, entered_ms FROM sow_events").fetchall()
        settled = []
        for event_id, kind, time_ms, text, entered_ms in rows:
            day = date.fromisoformat(text) if text else to_local(time_ms, zone).date()
            # Release 0.1.0 marked such a date only by its being local noon.
            if text or (before == ("",) and time_ms == noon_ms(day, zone)):
                settled.append((bare_date_ms(kind, day, zone, entered_ms), str(day), event_id))
        db.execute_many("UPDATE sow_events SET time_ms = ?, day = ? WHERE id = ?", settled)
        db.execute("DELETE FROM herd_zone")
        db.execute("INSERT INTO herd_zone (zone) VALUES (?)", str(zone))


def _values(event: SowEvent) -> tuple[Any, ...]:
    counts = event.parity, event.born_alive, event.stillborn, event.piglets
    return event.kind, event.time_ms, *counts, event.note, event.day and str(event.day)


def _event(*row: Any) -> SowEvent:
    kind, time_ms, parity, born_alive, stillborn, piglets, note, day, event_id = row
    day = day and date.fromisoformat(day)
    return SowEvent(kind, time_ms, parity, born_alive, stillborn, piglets, note, day, event_id)
