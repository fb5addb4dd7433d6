"""Notes each row that a change to the herd book touches, so that it can be undone exactly.

Triggers do the noting, so no writer can forget it.
"""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from byre.errors import ByreError
from byre.sow.calendar import takes_effect_ms
from byre.store import alarms, herd, stale, tags
from byre.store.database import Database
from byre.store.removal import has_history, remove_sow
from byre.store.renaming import rename_raw, rename_sow
from byre.times import DAY_MS

# Our choice: a slip in a service date shows at the latest when she fails to farrow.
KEPT_MS = 150 * DAY_MS

Row = dict[str, Any]


@dataclass(frozen=True)
class Noted:
    key: tuple[str, ...]
    rest: tuple[str, ...]
    sow_id: str = "sow_id"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.key + self.rest


TABLES = {
    "sows": Noted(("id",), ("name", "room", "pen", "batch"), sow_id="id"),
    "fittings": Noted(("node", "time_ms"), ("sow_id",)),
    "sow_events": Noted(
        ("id",),
        (
            *("sow_id", "kind", "time_ms", "day", "parity", "born_alive", "stillborn"),
            *("piglets", "note", "entered_ms"),
        ),
    ),
}


@dataclass
class Change:
    """While it is being made, `title` may be set. Afterwards `id` is None if nothing changed."""

    id: int | None
    time_ms: int
    title: str


@dataclass(frozen=True)
class Step:
    """A row as it was and as it became. None: it was not there."""

    table: str
    old: Row | None
    new: Row | None


@contextmanager
def change(
    db: Database, zone: tzinfo, now_ms: int, *, dry_run: bool = False, takes_back: bool = False
) -> Iterator[Change]:
    """All that is written inside is one change, or with `dry_run` is forgotten at the end."""
    with db.transaction():
        herd.follow_zone(db, zone)
        db.execute("DELETE FROM herd_changes WHERE time_ms < ?", now_ms - KEPT_MS)
        db.execute("SAVEPOINT change")
        sql = "INSERT INTO herd_changes (time_ms, title, zone, takes_back) VALUES (?, '', ?, ?)"
        made = Change(db.execute(sql, now_ms, str(zone), takes_back).lastrowid, now_ms, "")
        with _noting(db, made.id):
            yield made
        if (
            dry_run
            or not db.execute("SELECT 1 FROM herd_steps WHERE change = ?", made.id).fetchone()
        ):
            db.execute("ROLLBACK TO change")
            made.id = None
        db.execute("UPDATE herd_changes SET title = ? WHERE id = ?", made.title, made.id)
        db.execute("RELEASE change")
    for old, new in _renamings(_steps(db, "change = ? AND table_name = 'sows'", made.id)):
        rename_raw(db, old, new)


def recent(db: Database, most: int, sow: herd.Sow | None = None) -> list[Change]:
    """Newest first; with a sow, those that concern her."""
    where = "WHERE id IN (SELECT change FROM herd_steps WHERE sow_id = ?2)" if sow else ""
    sql = f"SELECT id, time_ms, title FROM herd_changes {where} ORDER BY id DESC LIMIT ?1"
    return [Change(*row) for row in db.execute(sql, most, *([sow.id] if sow else []))]


def sows_of(db: Database, change_id: int) -> list[int]:
    sql = "SELECT DISTINCT sow_id FROM herd_steps WHERE change = ? AND sow_id NOT NULL"
    return [sow_id for (sow_id,) in db.execute(sql, change_id)]


def undo(db: Database, zone: tzinfo, change_id: int, now_ms: int) -> str:
    """Put back every row, or none if a later change builds on one. Returns the change's title."""
    with db.transaction():
        sql = "SELECT title, zone FROM herd_changes WHERE id = ?"
        if not (found := db.execute(sql, change_id).fetchone()):
            raise ByreError(f"there is no change {change_id} to undo; it may be undone already")
        steps = _steps(db, "change = ?", change_id)
        for step in reversed(steps):
            if not (_revert_sow(db, step, now_ms) if step.table == "sows" else _revert(db, step)):
                raise _built_on(db, change_id, step)
        db.execute("DELETE FROM herd_changes WHERE id = ?", change_id)
        herd.follow_zone(db, zone, anew=found[1] != str(zone))
    for old, new in reversed(_renamings(steps)):
        rename_raw(db, new, old)
    return str(found[0])


def take_back(db: Database, zone: tzinfo, sow: herd.Sow, event_id: int | None) -> bool:
    """Undo what made this event what it is, and bring back what that set aside as a note.

    False if that is no longer known.
    """
    present = _stored(db, "sow_events", {"id": event_id})
    rows = db.execute(
        "SELECT change, zone, old_row, new_row FROM herd_steps"
        " JOIN herd_changes ON change = herd_changes.id"
        " WHERE sow_id = ? AND table_name = 'sow_events' AND NOT takes_back"
        " ORDER BY herd_steps.id DESC",
        sow.id,
    ).fetchall()
    steps = [(number, then, _step("sow_events", *both)) for number, then, *both in rows]
    for number, then, step in steps:
        if _same(step.new, present):
            for other_number, _, other in steps:
                if other is step or (other_number == number and _sets_aside(other)):
                    _revert(db, other)
            herd.follow_zone(db, zone, anew=then != str(zone))
            return True
    return False


@contextmanager
def _noting(db: Database, change_id: int | None) -> Iterator[None]:
    """After an error, the rollback takes the triggers away."""
    names = []
    for table, noted in TABLES.items():
        old, new = (
            f"json_array({', '.join(f'{row}.{column}' for column in noted.columns)})"
            for row in ("old", "new")
        )
        was, is_now = f"old.{noted.sow_id}", f"new.{noted.sow_id}"
        for action, when, values in (
            ("INSERT", "1", f"{is_now}, NULL, {new}"),
            ("UPDATE", f"{old} != {new}", f"coalesce({is_now}, {was}), {old}, {new}"),
            ("DELETE", "1", f"{was}, {old}, NULL"),
        ):
            names.append(f"note_{table}_{action}")
            db.execute(
                f"CREATE TEMP TRIGGER {names[-1]} AFTER {action} ON {table} WHEN {when} BEGIN"
                " INSERT INTO herd_steps (change, table_name, sow_id, old_row, new_row)"
                f" VALUES ({change_id}, '{table}', {values}); END"
            )
    yield
    for name in names:
        db.execute(f"DROP TRIGGER {name}")


def _steps(db: Database, where: str, *values: Any) -> list[Step]:
    sql = f"SELECT table_name, old_row, new_row FROM herd_steps WHERE {where} ORDER BY id"
    return [_step(*row) for row in db.execute(sql, *values)]


def _step(table: str, *rows: str | None) -> Step:
    columns = TABLES[table].columns
    old, new = (dict(zip(columns, json.loads(row), strict=True)) if row else None for row in rows)
    return Step(table, old, new)


def _renamings(steps: Sequence[Step]) -> list[tuple[str, str]]:
    both = [(step.old, step.new) for step in steps if step.table == "sows"]
    return [(a["name"], b["name"]) for a, b in both if a and b and a["name"] != b["name"]]


def _sets_aside(step: Step) -> bool:
    return bool(step.old and step.new and step.old["kind"] != step.new["kind"] == "note")


def _where(table: str, row: Row) -> tuple[str, list[Any]]:
    key = TABLES[table].key
    return " AND ".join(f"{column} = ?" for column in key), [row[column] for column in key]


def _stored(db: Database, table: str, like: Row) -> Row | None:
    columns, (where, key) = TABLES[table].columns, _where(table, like)
    row = db.execute(f"SELECT {', '.join(columns)} FROM {table} WHERE {where}", *key).fetchone()
    return dict(zip(columns, row, strict=True)) if row else None


def _same(one: Row | None, other: Row | None) -> bool:
    """The time of a bare date follows the zone, which is no change to the entry."""
    if one and other and one.get("day"):
        return one | {"time_ms": 0} == other | {"time_ms": 0}
    return one == other


def _revert(db: Database, step: Step) -> bool:
    """False if the row is no longer as the step left it, or others now rest on it."""
    like = step.new or step.old or {}
    if not _same(_stored(db, step.table, like), step.new):
        return False
    where, key = _where(step.table, like)
    _mark(db, step.table, step.new or like)
    db.execute(f"DELETE FROM {step.table} WHERE {where}", *key)
    try:
        if step.old:
            _insert(db, step.table, step.old)
    except sqlite3.IntegrityError:
        return False
    # An event that is only taken away has been marked. A tag now has another wearer.
    if step.old or step.table == "fittings":
        _mark(db, step.table, step.old or like)
    return True


def _revert_sow(db: Database, step: Step, now_ms: int) -> bool:
    if _stored(db, "sows", step.new or step.old or {}) != step.new:
        return False
    sow = step.new and herd.sow_with_id(db, step.new["id"])
    if step.old is None:
        # Her tag's data is no longer hers, and so neither are the alarms found in it.
        for logged in alarms.of_subject(db, "sow", sow.name) if sow else ():
            if logged.withdrawn_ms is None:
                alarms.withdraw(db, logged.id, "Her entry in the herd book was undone.", now_ms)
        if not sow or has_history(db, sow.name):
            return False
        remove_sow(db, sow.name)
        return True
    name, *place = (step.old[column] for column in TABLES["sows"].rest)
    if (other := herd.find_sow(db, name)) and other.id != step.old["id"]:
        return False
    if not sow:
        _insert(db, "sows", step.old)
    elif sow.name != name:
        rename_sow(db, sow, name)
    herd.save_sow(db, name, *place)
    return True


def _insert(db: Database, table: str, row: Row) -> None:
    marks = ", ".join("?" * len(row))
    db.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({marks})", *row.values())


def _mark(db: Database, table: str, row: Row) -> None:
    if table == "fittings":
        tags.mark_wearer(db, row["node"], row["time_ms"])
    if sow := herd.sow_with_id(db, row["sow_id"]):
        stale.mark(db, "sow", sow.name, takes_effect_ms(row.get("kind", ""), row["time_ms"]))


def _built_on(db: Database, change_id: int, step: Step) -> ByreError:
    sow_id = (step.new or step.old or {})[TABLES[step.table].sow_id]
    later = db.execute(
        "SELECT change, title FROM herd_steps JOIN herd_changes ON change = herd_changes.id"
        " WHERE sow_id = ? AND change > ? ORDER BY change DESC",
        *(sow_id, change_id),
    ).fetchone()
    if later:
        return ByreError(f"a later change builds on it; first undo change {later[0]} ({later[1]})")
    sow = herd.sow_with_id(db, sow_id)
    whose = f" of sow {sow.name}" if sow else ""
    return ByreError(f"that cannot be undone: later entries or data{whose} build on it")
