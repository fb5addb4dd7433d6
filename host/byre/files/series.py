"""What reading samples and reading shares have in common: whose rows, which are usable, when."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import timezone
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files import groups
from byre.files.account import Account
from byre.files.clocks import NO_TIME
from byre.files.shelf import Shelf
from byre.files.spellings import Spellings
from byre.files.tables import ANIMAL, Column, Table
from byre.files.zones import kept_offset, to_utc
from byre.records import Flags, Indices, Samples, Shares, Summaries, Times
from byre.times import MINUTE_MS, iso

MAX_ANIMALS = 10_000
# Our choice: a few spoilt rows are skipped, but more than this means the file was misunderstood.
MOST_UNREADABLE = 0.2
# Our choice: more rows than this that differ at one time are several animals, not a slip.
MOST_CLASHING = 0.1
# Hidden animals are looked for in a long file's first rows, and then in one minute of this many.
ROWS_LOOKED_AT, MINUTES_APART = 4000, 67

# The rows that are bad in a column, and what is wrong with them.
Fault = tuple[Flags, Column, str]


@dataclass
class Recording:
    """Samples, shares or summaries by animal. Animals without a usable row are absent."""

    path: Path
    samples: dict[str, Samples] = field(default_factory=dict)
    shares: dict[str, Shares] = field(default_factory=dict)
    summaries: dict[str, Summaries] = field(default_factory=dict)  # from an export
    rows: int = 0  # data rows in the file, before resampling, the skipped ones too
    skipped: int = 0  # rows that were incomplete, unreadable or repeated
    start_ms: int = 0  # the first and the last usable row
    end_ms: int = 0
    kept_offset: timezone | None = None  # of a clock that did not change with the zone
    accounts: list[Account] = field(default_factory=list)  # of each file that was read
    doubts: list[str] = field(default_factory=list)  # of gravity
    is_export: bool = False  # of byre's own
    shelf: Shelf[str, Samples] | None = None  # if there is one, it holds the samples

    @property
    def animals(self) -> list[str]:
        shelved = self.shelf.items if self.shelf else ()
        return list(dict.fromkeys([*shelved, *self.samples, *self.shares, *self.summaries]))

    @property
    def notes(self) -> list[str]:
        """For the user: what was taken and what not, and warnings."""
        return [note for account in self.accounts for note in account.notes()]

    def add(self, animal: str, samples: Samples) -> None:
        if self.shelf:
            self.shelf.put(animal, samples, samples.time_ms.nbytes + samples.mg.nbytes)
        else:
            self.samples[animal] = samples

    def take_samples(self, animal: str) -> Iterator[Samples]:
        """From the shelf, and so only once."""
        return self.shelf.take(animal) if self.shelf and animal in self.shelf.items else iter(())


class Tally:
    """Keeps count while the pieces of one file are read."""

    def __init__(self, first: Table) -> None:
        self.path, self.options, self.account = first.path, first.options, first.account
        self._check_options = first.check_options
        self.rows = self.unusable = self.unreadable = self.repeated = 0
        self.local = False
        self.kept_offsets: dict[int, timezone] = {}
        self.ends_ms: list[int] = []
        self._first_unusable = self._first_unreadable = ""
        self._animals = Spellings(first.text_of)
        self._has_animals = first.has(ANIMAL) and not _numbers_the_rows(first)
        self._suspects: dict[int, list[str | None]] = {}
        self._looked_at: list[tuple[Times, NDArray[np.int32]]] = []

    def look_for_groups(self, table: Table, clock_ms: Times, codes: NDArray[np.int32]) -> None:
        """Keep some cells of the unused columns. They are chosen by time, as any animal's are."""
        if first := not self._looked_at:
            self._suspects = {at: [] for at in table.suspects()}
        rows = np.arange(min(len(table), ROWS_LOOKED_AT) * first if self._suspects else 0)
        if self._suspects:
            minutes = np.flatnonzero(clock_ms // MINUTE_MS % MINUTES_APART == 0)[:ROWS_LOOKED_AT]
            # Both sides of a column's first changes show whether the rows pause there.
            changes = [_around_changes(table.raw(at)) for at in self._suspects]
            rows = np.unique(np.r_[rows, minutes, 0, len(table) - 1, *changes])
        rows = rows[clock_ms[rows] != NO_TIME]
        self._looked_at.append((clock_ms[rows], codes[rows]))
        for at, cells in self._suspects.items():
            cells += table.raw(at)[rows].cast(pl.String).to_list()

    def animal_codes(self, table: Table) -> tuple[NDArray[np.int32], Flags]:
        """A number for each row's animal, and the rows that name none though others do."""
        if not self._has_animals:
            return np.zeros(len(table), np.int32), np.zeros(len(table), bool)
        codes = self._animals.encode(table.raw(ANIMAL))
        names = self._animals.names()
        if len(names) > MAX_ANIMALS:
            raise ByreError(
                f"{self.path}: column {table.header[table.position(ANIMAL)]!r} names more animals "
                f"than the limit of {MAX_ANIMALS:,}"
            )
        return codes, np.isin(codes, np.flatnonzero((names == "") & (len(names) > 1)))

    def animals(self, codes: Collection[int]) -> dict[int, str]:
        """The names for those of the codes that are wanted."""
        names, wanted = self._animals.names().tolist() or [""], (self.options.animal or "").strip()
        if len(codes) == 1:
            stem = Path(re.sub(r"(?i)\.gz$", "", self.path.name)).stem
            return {code: wanted or names[code] or stem for code in codes}
        found = {code: names[code] for code in codes}
        if wanted:
            found = {code: name for code, name in found.items() if name.lower() == wanted.lower()}
        if len(found) < len(codes):
            self.account.warn(f"--animal leaves out {len(codes) - len(found)} of {len(codes)}")
        if not found:
            raise ByreError(f"{self.path} holds {len(codes)} animals, but not {wanted}")
        return found

    def usable(self, table: Table, faults: list[Fault]) -> Flags:
        """Count a piece's rows, and return those without a fault."""
        usable, readable = np.ones(len(table), bool), np.ones(len(table), bool)
        for bad, column, cause in faults:
            if not bad.any():
                continue
            usable &= ~bad
            rows = np.flatnonzero(bad)
            junk = rows[~table.take(rows).missing(column)]
            readable[junk] = False
            row = int(junk[0] if len(junk) else rows[0])
            example = f"{table.place(row)}: {table.quote(row, column)} {cause}"
            self._first_unusable = self._first_unusable or example
            self._first_unreadable = self._first_unreadable or (example if len(junk) else "")
        self.rows += len(table)
        self.unusable += int((~usable).sum())
        self.unreadable += int((~readable).sum())
        return usable

    def check(self) -> None:
        """Refuse a file that is mostly beyond use, or hides several animals."""
        if not self.rows:
            raise ByreError(f"{self.path} has a header but no data rows")
        if self.unusable == self.rows or self.unreadable > max(self.rows * MOST_UNREADABLE, 3):
            raise ByreError(
                f"{self.path}, {self._first_unreadable or self._first_unusable}; "
                f"{self.unusable:,} of {self.rows:,} rows cannot be used"
            )
        self._check_options()
        if self._suspects:
            clock_ms, codes = map(np.concatenate, zip(*self._looked_at, strict=True))
            cells = {at: pl.Series(each, dtype=pl.String) for at, each in self._suspects.items()}
            owners = pl.Series(codes) if self._has_animals else None
            test = groups.side_by_side(clock_ms, codes)
            groups.refuse_hidden(self.account, cells, owners, test, clock_ms)

    def in_order(
        self, code: int, clock_ms: Times, exact: Flags, values: NDArray[Any]
    ) -> tuple[Times, Indices | slice]:
        """One animal's distinct UTC times, rising, and the rows that they belong to."""
        if kept := self.kept_offsets.get(code) or kept_offset(clock_ms, exact, self.options.zone):
            self.kept_offsets[code] = kept
        time_ms = to_utc(clock_ms, exact, kept or self.options.zone, series=True)
        self.local |= not exact.all()
        rows: Indices | slice = slice(None)
        if (time_ms[1:] <= time_ms[:-1]).any():
            time_ms, rows, place = np.unique(time_ms, return_index=True, return_inverse=True)
            if not any(self._animals.names()):
                self._refuse_mixed(time_ms[place], values != values[rows][place])
            self.repeated += len(clock_ms) - len(time_ms)
        self.ends_ms += [int(time_ms[0]), int(time_ms[-1])]
        return time_ms, rows

    def _refuse_mixed(self, time_ms: Times, differs: Flags) -> None:
        clashing = np.flatnonzero(differs.reshape(len(differs), -1).any(axis=1))
        if len(clashing) > max(len(differs) * MOST_CLASHING, 3):
            raise ByreError(
                f"{self.path}: {len(clashing):,} rows differ from an earlier row of the same time, "
                f"as at {iso(int(time_ms[clashing[0]]), self.options.zone)}; if they are of "
                "several animals, say which column names them with --columns animal=HEADER"
            )

    def finish(self, recording: Recording, taken: str) -> Recording:
        recording.rows, recording.skipped = self.rows, self.unusable + self.repeated
        recording.start_ms, recording.end_ms = min(self.ends_ms), max(self.ends_ms)
        recording.kept_offset = next(iter(self.kept_offsets.values()), None)
        animals, zone, warn = recording.animals, self.options.zone, self.account.warn
        if self.unusable:
            warn(f"skipped {self.unusable:,} unusable; first {self._first_unusable}")
        if self.repeated:
            warn(f"skipped {self.repeated:,} whose time an earlier row already had")
        if offset := recording.kept_offset:
            warn(
                f"the logger's clock did not change with {zone}, so it was read as {offset}; "
                f"for its later files give {zone_option(offset)}"
            )
        who = animals[0] if len(animals) == 1 else f"{len(animals)} animals"
        clock = f"times in {zone}" if self.local else "times with their own zone"
        self.account.summary = (
            f"{self.rows:,} rows of {who}, {taken}, {clock}, "
            f"{iso(recording.start_ms, zone)} to {iso(recording.end_ms, zone)}"
        )
        return recording


def zone_option(offset: timezone) -> str:
    return f"--zone {str(offset).removeprefix('UTC') or '+00:00'}"


def _around_changes(cells: pl.Series) -> Indices:
    before = cells[1:].ne_missing(cells[:-1]).arg_true()[:20].to_numpy()
    return np.asarray(before[:, None] + np.arange(-2, 4)).ravel().clip(0, len(cells) - 1)


def _numbers_the_rows(table: Table) -> bool:
    """A column called `id` may be a database's row number rather than an animal."""
    at = table.find("id")
    return (
        at is not None and at == table.find(ANIMAL) and 1 < len(table) == table.raw(at).n_unique()
    )


def rows_by_code(codes: NDArray[np.int32]) -> dict[int, Indices | slice]:
    """Each animal's rows, in the file's order."""
    if not len(codes):
        return {}
    if codes.min() == codes.max():
        return {int(codes[0]): slice(None)}
    order = np.argsort(codes, kind="stable")
    distinct, firsts = np.unique(codes[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, firsts[1:]), strict=True))
