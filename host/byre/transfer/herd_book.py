"""Imports a herd table, with a row for each sow and cycle or for each event."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from byre.files.options import ReadOptions
from byre.files.sources import Source
from byre.herd.entries import Outcome, Unconfirmed, open_book
from byre.herd.rows import BadRow, Tally, enter_rows
from byre.settings.file import load_settings
from byre.settings.sections import Settings
from byre.store.database import Database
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
    path: Source,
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
            tally = enter_rows(book, read.rows, read.source)
        except BadRow as error:
            raise read.table.error(error.index, str(error)) from None
        names = {row.sow for row in read.rows}
        if book.outcome.held.keys() == names and not (dry_run or without_tags):
            raise Unconfirmed(book.outcome.held)
        book.outcome.message = f"Imported {read.table.path.name}: {_changes(tally)}."
    events = sum(len(row.events) for row in read.rows)
    fittings = sum(row.fitting is not None for row in read.rows)
    return Imported(len(names), events, fittings, options.zone, tally, book.outcome, dry_run)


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
