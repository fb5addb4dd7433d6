"""The herd book as a table: a row for each sow and cycle, or for each event."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any

from byre.files.options import ReadOptions
from byre.herd.entries import Outcome, Unconfirmed, open_book
from byre.herd.rows import BadRow, Tally, enter_rows
from byre.herd.words import COUNTS
from byre.records import SowEvent
from byre.settings.file import load_settings
from byre.settings.sections import Settings
from byre.store import herd, tags
from byre.store.database import Database
from byre.times import iso
from byre.transfer.herd_columns import DATES, HEADER
from byre.transfer.herd_table import read_herd_table

MOST_CORRECTIONS_LISTED = 20


@dataclass(frozen=True)
class Imported:
    """What the table held, and what that changed in the book or, in a dry run, would."""

    sows: int
    events: int
    fittings: int
    zone: tzinfo
    tally: Tally
    outcome: Outcome
    dry_run: bool

    @property
    def change(self) -> int | None:
        return self.outcome.change

    @property
    def held(self) -> list[str]:
        """The sows who were passed over, until the import is confirmed."""
        return list(self.outcome.held)

    def __str__(self) -> str:
        return f"{self.sows} sows, {self.events} events and {self.fittings} tag fittings"

    def lines(self) -> list[str]:
        corrections, unknown = self.tally.corrections, list(self.tally.unknown_tags)
        lines = [f"Read {self}, with times in {self.zone}."]
        lines += [f"{'It would change' if self.dry_run else 'Changed'}: {_changes(self.tally)}."]
        lines += corrections[:MOST_CORRECTIONS_LISTED]
        if unknown:
            more = f" and {len(unknown) - 10} more" * (len(unknown) > 10)
            lines.append(
                f"Not fitted, as they are not enrolled: tags {', '.join(unknown[:10])}{more}."
                " Enrol them and import again."
            )
        return lines + self.outcome.warnings


def import_herd(
    db: Database,
    path: Path,
    options: ReadOptions,
    now_ms: int,
    *,
    without_tags: bool = False,
    confirm: bool = False,
    dry_run: bool = False,
    settings: Settings | None = None,
    event_words: Sequence[tuple[str, str]] = (),
) -> Imported:
    """Enter a table as one change. A second import changes nothing, and a bad cell stops it all.

    `without_tags` is for a book that comes with a recording: it needs dates, and is not doubted.
    """
    settings = settings or load_settings(db.home)
    read = read_herd_table(
        path, options, settings.zone, now_ms, with_recording=without_tags, event_words=event_words
    )
    with open_book(db, settings, now_ms, confirm, dry_run=dry_run) as book:
        try:
            tally = enter_rows(book, read.rows, as_they_are=read.trusted)
        except BadRow as error:
            raise read.table.error(error.index, str(error)) from None
        names = {row.sow for row in read.rows}
        if book.outcome.held.keys() == names and not (dry_run or without_tags):
            raise Unconfirmed(book.outcome.held)
        book.outcome.message = f"Imported {path.name}: {_changes(tally)}."
    events = sum(len(row.events) for row in read.rows)
    fittings = sum(row.fitting is not None for row in read.rows)
    return Imported(len(names), events, fittings, options.zone, tally, book.outcome, dry_run)


def herd_columns(db: Database, zone: tzinfo) -> dict[str, list[Any]]:
    """The whole book, in the columns that `import_herd` reads."""
    herd.follow_zone(db, zone)
    events, worn = herd.all_events(db), defaultdict(list)
    for tag in tags.of_herd(db):
        worn[tag.sow].append(tag)
    rows = [
        row
        for sow in herd.list_sows(db, departed=True)
        for row in _rows_of(sow, events.get(sow.name, ()), worn[sow.name], zone)
    ]
    return {name: [row.get(name) for row in rows] for name in HEADER}


def _changes(tally: Tally) -> str:
    counts = (
        (tally.new_sows, "new sow", "new sows"),
        (tally.moved, "sow moved", "sows moved"),
        (tally.added, "new entry", "new entries"),
        (len(tally.corrections), "entry corrected", "entries corrected"),
        (tally.fitted, "tag fitting", "tag fittings"),
    )
    return (
        ", ".join(f"{n:,} {one if n == 1 else many}" for n, one, many in counts if n) or "nothing"
    )


def _rows_of(
    sow: herd.Sow, events: Sequence[SowEvent], worn: list[tags.Assignment], zone: tzinfo
) -> Iterator[dict[str, Any]]:
    """Her entries in time order. A row ends with weaning, or where a cell is already taken."""
    entries: list[tuple[int, dict[str, Any]]] = []
    lone: list[dict[str, Any]] = []
    for event in events:
        moment = str(event.day) if event.day else iso(event.time_ms, zone)
        if event.kind not in DATES or event.note:
            counts = {key: getattr(event, key) for key in COUNTS}
            lone.append({"event": event.kind, "date": moment, "note": event.note, **counts})
            continue
        cells: dict[str, Any] = {event.kind: moment}
        if event.kind == "farrowed":
            cells.update(
                parity=event.parity, born_alive=event.born_alive, stillborn=event.stillborn
            )
        elif event.kind == "weaned":
            cells["piglets_weaned"] = event.piglets
        entries.append((event.time_ms, cells))
    for tag in worn:
        on, off = iso(tag.start_ms, zone), tag.end_ms and iso(tag.end_ms, zone)
        entries.append((tag.start_ms, {"tag": tag.node, "tag_on": on, "tag_off": off}))

    her = {"sow": sow.name, "room": sow.room, "pen": sow.pen, "batch": sow.batch}
    row: dict[str, Any] = {}
    for _, entry in sorted(entries, key=lambda pair: pair[0]):
        if "weaned" in row or not row.keys().isdisjoint(entry):
            yield her | row
            row = {}
        row |= entry
    if row or not lone:
        yield her | row
    yield from (her | cells for cells in lone)
