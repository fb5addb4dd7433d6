"""The herd book as a table: a row for each sow and cycle, as herd software exports it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import time, tzinfo
from pathlib import Path
from typing import Any

import numpy as np

from byre.errors import ByreError
from byre.files.clocks import NO_TIME
from byre.files.litters import BORN_ALIVE, FARROWED, PARITY, SOW
from byre.files.options import ReadOptions
from byre.files.tables import Table, read_table
from byre.records import EventKind, SowEvent
from byre.store import herd, nodes, tags
from byre.store.database import Database
from byre.times import iso, to_local

# Ten years of a 10,000-sow herd.
MAX_ROWS = 250_000

PLACES = {
    "room": ("room", "section"),
    "pen": ("pen", "crate", "stall"),
    "batch": ("batch", "group"),
}
EVENTS: dict[EventKind, tuple[str, ...]] = {
    "served": ("served", "date served", "service date", "mated", "inseminated"),
    "due": ("due", "due date", "date due", "expected farrowing"),
    "moved_in": ("moved_in", "move in", "date moved in"),
    "farrowed": tuple(name for name in FARROWED if name != "date"),
    "weaned": ("weaned", "date weaned", "weaning date"),
    "died": ("died", "date died", "death date"),
    "culled": ("culled", "date culled", "cull date"),
}
COUNTS = {
    "parity": PARITY,
    "born_alive": BORN_ALIVE,
    "stillborn": ("stillborn", "born dead"),
}
FITTING = ("tag", "tag_on", "tag_off")
HEADER = ("sow", *PLACES, *EVENTS, *COUNTS, *FITTING)
NOON = time(12)


@dataclass(frozen=True)
class Imported:
    sows: int
    events: int
    fittings: int

    def __str__(self) -> str:
        return f"{self.sows} sows, {self.events} events and {self.fittings} tag fittings"


def import_herd(
    db: Database, path: Path, options: ReadOptions, now_ms: int, *, without_tags: bool = False
) -> Imported:
    """Enter a table, whole or not at all. A second import changes nothing.

    `without_tags` is for a site that lacks the nodes; the table must then have a column of dates.
    """
    table = read_table(path, options, expect=[SOW, EVENTS["due"], EVENTS["farrowed"]])
    if not 0 < len(table) <= MAX_ROWS:
        raise ByreError(f"{path} has {len(table)} rows; a herd table has 1 to {MAX_ROWS:,}")
    table.refuse(table.missing(SOW), SOW, "is needed in every row")
    names = table.names(SOW).tolist()
    places = {key: table.text(col).tolist() for key, col in PLACES.items() if table.has(col)}
    kinds = [kind for kind, column in EVENTS.items() if table.has(column)]
    if without_tags and not kinds:
        raise ByreError(f"{path} needs the columns animal,due; {table.describe_header()}")
    times = {kind: _times(table, EVENTS[kind]) for kind in kinds}
    counts = {key: _counts(table, column) for key, column in COUNTS.items() if "farrowed" in times}
    fittings = [] if without_tags else _fittings(table)

    events = fitted = 0
    with db.transaction():
        for row, name in enumerate(names):
            try:
                sow = herd.ensure_sow(db, name)
                herd.save_sow(db, sow, **{key: cells[row] or None for key, cells in places.items()})
                for kind, cells in times.items():
                    if (time_ms := cells[row]) is not None:
                        litter = [each[row] for each in counts.values() if kind == "farrowed"]
                        date_only = to_local(time_ms, options.zone).time() == NOON
                        event = SowEvent(kind, time_ms, *litter)
                        herd.record_event(db, sow, event, date_only=date_only)
                        events += 1
                if fittings and fittings[row][0]:
                    _fit(db, sow, *fittings[row], now_ms=now_ms)
                    fitted += 1
            except ByreError as error:
                raise table.error(row, str(error)) from None
    return Imported(len(set(names)), events, fitted)


def herd_columns(db: Database, zone: tzinfo) -> dict[str, list[Any]]:
    """The whole book, in the columns that `import_herd` reads."""
    rows = [row for sow in herd.list_sows(db, departed=True) for row in _rows_of(db, sow, zone)]
    return {name: [row.get(name) for row in rows] for name in HEADER}


def _rows_of(db: Database, sow: herd.Sow, zone: tzinfo) -> Iterator[dict[str, Any]]:
    """Her entries in time order. A row ends with weaning, or where a cell is already taken."""
    entries: list[tuple[int, dict[str, Any]]] = []
    for event in herd.events_of(db, sow.name):
        counts = {key: getattr(event, key) for key in COUNTS if event.kind == "farrowed"}
        entries.append((event.time_ms, {event.kind: _cell(event.time_ms, zone), **counts}))
    for tag in tags.of_sow(db, sow.name):
        cells = tag.node, iso(tag.start_ms, zone), tag.end_ms and iso(tag.end_ms, zone)
        entries.append((tag.start_ms, dict(zip(FITTING, cells, strict=True))))

    her = {"sow": sow.name, "room": sow.room, "pen": sow.pen, "batch": sow.batch}
    row: dict[str, Any] = {}
    for _, entry in sorted(entries, key=lambda pair: pair[0]):
        if "weaned" in row or row.keys() & entry.keys():
            yield her | row
            row = {}
        row |= entry
    yield her | row


def _cell(time_ms: int, zone: tzinfo) -> str:
    local = to_local(time_ms, zone)
    return local.date().isoformat() if local.time() == NOON else iso(time_ms, zone)


def _times(table: Table, column: str | tuple[str, ...]) -> list[int | None]:
    times_ms = table.times(column, required=False, noon=True).tolist()
    return [None if time_ms == NO_TIME else time_ms for time_ms in times_ms]


def _counts(table: Table, column: tuple[str, ...]) -> list[int | None]:
    if not table.has(column):
        return [None] * len(table)
    numbers = table.numbers(column)
    table.refuse(np.nan_to_num(numbers) % 1 != 0, column, "is not a whole number")
    return [None if np.isnan(number) else int(number) for number in numbers]


def _fittings(table: Table) -> list[tuple[str, int | None, int | None]]:
    if not table.has("tag") or table.position("tag") == table.position(SOW):
        return []
    on, off = (_times(table, col) if table.has(col) else [None] * len(table) for col in FITTING[1:])
    return list(zip(table.text("tag").tolist(), on, off, strict=True))


def _fit(
    db: Database, sow: str, tag: str, on_ms: int | None, off_ms: int | None, *, now_ms: int
) -> None:
    node = nodes.get_node(db, tag).id
    if on_ms is None:
        # With no date the tag goes on now, unless an earlier import has put it on.
        if tags.wearer(db, node, now_ms) != sow and off_ms is None:
            tags.fit(db, node, sow, now_ms)
    else:
        tags.fit(db, node, sow, on_ms)
    if off_ms is not None and tags.wearer(db, node, off_ms) == sow:
        tags.fit(db, node, None, off_ms)
