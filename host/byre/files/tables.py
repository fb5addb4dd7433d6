"""A table's typed columns by name, with errors that name file, line and cause."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files import cells, date_orders, groups, moments
from byre.files.account import IGNORE, Account
from byre.files.clocks import NO_TIME, Readings
from byre.files.layout import Layout, Names, aliases, find_column, name_key, place_of
from byre.files.options import DateOrder, Decimal, ReadOptions
from byre.files.spellings import Spellings
from byre.files.zones import to_utc
from byre.records import Flags, Floats, Indices, Times
from byre.times import DAY_MS, to_local

CELLS_THAT_SHOW_DECIMALS = 5000
SHOWS_POINT = re.compile(cells.ONLY_POINT).match

ANIMAL = ("animal", "animal id", "sow", "sow id", "cow", "cow id", "subject", "ear tag", "id")
TIME = ("time", "timestamp", "datetime", "local time", "utc", "date", "t")
NOT_A_TIME = (
    "is not a date or time; write it as 2027-03-14 06:30, or give --time-format "
    "(as %d%m%y, or pig:1971-09-27 for a 1000-day calendar)"
)

Column = Names | int
Text = NDArray[np.str_]


@dataclass(frozen=True)
class Table:
    """Data rows. A column is given by its name, a list of names to try, or its position.

    Reading a column by name enters it in the account, under the first of its names.
    """

    path: Path
    options: ReadOptions
    layout: Layout
    cells: pl.DataFrame
    lines: NDArray[np.int64]
    account: Account
    share_read: float  # of the file, with these rows

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def header(self) -> tuple[str, ...]:
        return self.layout.header

    @cached_property
    def _named(self) -> list[tuple[str, int, str]]:
        """The user's columns, then the format's: the name, the position, and the user's words."""
        given = [(*pair, "=".join(pair)) for pair in self.options.columns]
        known = [(*pair, "") for pair in self.layout.format.columns.items()]
        found = [
            (name_key(name), place_of(self.layout, head), said)
            for name, head, said in given + known
        ]
        return [(name, at, said) for name, at, said in found if at is not None]

    def find(self, column: Column) -> int | None:
        if isinstance(column, int):
            return column
        named = {name: at for name, at, _ in reversed(self._named)}
        taken = {at for _, at, said in self._named if said}
        free = ["" if at in taken else name for at, name in enumerate(self.header)]
        places = (named.get(name_key(name), find_column(free, name)) for name in aliases(column))
        return next((at for at in places if at is not None), None)

    def is_named(self, name: str) -> bool:
        """Whether the user or the file's format says which column this is."""
        return any(each == name for each, _, _ in self._named)

    def use(self, at: int, role: str) -> None:
        self.account.used.setdefault(at, role)

    def unused(self) -> list[int]:
        """Less those that are to be ignored."""
        settled = {at for name, at, _ in self._named if name == IGNORE} | set(self.account.used)
        return [at for at in range(len(self.header)) if at not in settled]

    def finish(
        self,
        whose: Column = ANIMAL,
        test: groups.Test | None = None,
        when: Times | None = None,
        **how: bool,
    ) -> None:
        """Call after reading the columns, and before storing. `how` is for `refuse_hidden`."""
        self.check_options()
        owners = self.raw(whose) if self.find(whose) in self.account.used else None
        groups.refuse_hidden(self.account, self.suspects(), owners, test, when, **how)

    def suspects(self) -> dict[int, pl.Series]:
        columns = {at: self.raw(at) for at in self.unused()}
        return {
            at: raw for at, raw in columns.items() if groups.may_name_groups(self.header[at], raw)
        }

    def check_options(self, accounts: Sequence[Account] = ()) -> None:
        if not self.options.other_files:
            refuse_unfollowed(self.options, accounts or [self.account])

    def has(self, column: Column) -> bool:
        return self.find(column) is not None

    def position(self, column: Column) -> int:
        if isinstance(column, int):
            return column
        if (at := self.find(column)) is None:
            name = aliases(column)[0]
            raise ByreError(
                f"{self.path} has no column {name!r}; {self.describe_header()}; "
                f"say which it is with --columns {name.replace(' ', '_')}=HEADER"
            )
        self.use(at, aliases(column)[0])
        keys = set(map(name_key, aliases(column)))
        self.account.followed.update(s for name, to, s in self._named if to == at and name in keys)
        return at

    def describe_header(self) -> str:
        found = ", ".join(cells.tidy(pl.Series(self.header)).filter(list(map(bool, self.header))))
        return f"its columns are {found[:200]}" if self.layout.has_header else "it has no header"

    def raw(self, column: Column) -> pl.Series:
        """The cells as they stand in the file; null where empty."""
        return self.cells.to_series(self.position(column))

    def take(self, rows: Flags | Indices) -> "Table":
        """Some of the rows, by mask or by index."""
        index = np.flatnonzero(rows) if rows.dtype == bool else rows
        return replace(self, cells=self.cells[index], lines=self.lines[index])

    def skip(self, rows: Flags, why: str) -> "Table":
        """The other rows. The account says: `passed over 3 rows WHY`."""
        if rows.any():
            self.account.pass_over(why, int(rows.sum()), f"from {self.place(int(rows.argmax()))}")
        return self.take(~rows) if rows.any() else self

    def place(self, row: int) -> str:
        return f"{'line' if self.layout.separator else 'row'} {self.lines[row]}"

    def error(self, row: int, cause: str) -> ByreError:
        return ByreError(f"{self.path}, {self.place(row)}: {cause}")

    def quote(self, row: int, column: Column) -> str:
        """A cell for a message: `parity 'two'`, or `parity (empty)`."""
        at = self.position(column)
        name = self.header[at].strip() if self.layout.has_header else f"column {at + 1}"
        cell = self.raw(at)[int(row)]
        return f"{name} {'(empty)' if cell is None else repr(str(cell)[:60])}"

    def refuse(self, bad: Flags, column: Column, cause: str) -> None:
        """Raise for the first bad row, if any: `file, line 7: parity 'two' CAUSE`."""
        if bad.any():
            row = int(bad.argmax())
            raise self.error(row, f"{self.quote(row, column)} {cause}")

    def missing(self, column: Column) -> Flags:
        """Cells that are empty or hold a mark such as NA."""
        marks = cells.MISSING + self.layout.facts.get("missing", "").split()
        return cells.plain(self.raw(column)).str.to_lowercase().is_in(marks).to_numpy()

    def text(self, column: Column) -> Text:
        """Trimmed text; empty where there is none."""
        return np.array(self.text_of(self.raw(column)).to_list(), np.str_)

    def keywords(self, column: Column) -> Text:
        """Words to compare with a known list: in lower case, without a full stop."""
        return np.array(cells.keywords(self.raw(column)).to_list(), np.str_)

    def names(self, column: Column) -> Text:
        """Text in which `sow1` and `SOW1` both take the more common spelling."""
        spellings = Spellings(self.text_of)
        codes = spellings.encode(self.raw(column))
        return spellings.names()[codes]

    def labels(self, column: Column) -> Text:
        """Names of pens and the like: empty where missing, and `7.0` is `7`."""
        names = pl.Series(np.where(self.missing(column), "", self.names(column)), dtype=pl.String)
        return np.array(names.str.replace(r"^(\d+)[.,]0$", "$1").to_list(), np.str_)

    def numbers(self, column: Column, *, strict: bool = True) -> Floats:
        """NaN where missing. Any other cell without a number is refused, or NaN if not strict."""
        raw = self.raw(column)
        decimal = self._decimal_of(raw)
        if decimal is None:
            # Where cells are split by semicolons, a point may well group thousands.
            mark, name = (r"\.", "point") if self.layout.separator == ";" else (",", "comma")
            self.refuse(
                raw.str.contains(rf"^\s*[-+]?[1-9]\d{{0,2}}{mark}\d{{3}}\s*$")
                .fill_null(False)
                .to_numpy(),
                column,
                f"may hold a decimal {name} or a thousands mark; give --decimal comma or point",
            )
        numbers = cells.to_numbers(raw, decimal or "point").to_numpy(writable=True)
        if (unread := ~np.isfinite(numbers)).any():
            numbers[unread] = np.nan
            if strict:
                odd = self.take(unread)
                odd.refuse(~odd.missing(column), column, "is not a number")
        return numbers

    def numbers_within(self, column: Column, least: int, most: int) -> Floats:
        numbers = self.numbers(column)
        within = (numbers >= least) & (numbers <= most)
        self.refuse(~within, column, f"is not a number from {least} to {most}")
        return numbers

    def readings(
        self,
        column: Column,
        *,
        strict: bool = True,
        required: bool = True,
        time_of_day: Column | None = None,
    ) -> Readings:
        """Times before the options' zone is applied. A time of day is joined to a `date` column."""
        readings, parts = moments.read_columns(self, column, time_of_day)
        if strict and (unread := readings.ms == NO_TIME).any():
            odd = self.take(unread)
            bad = ~odd.missing(column) | required
            odd.refuse(bad, column, NOT_A_TIME)
        return moments.in_stated_zone(self, readings, parts)

    def times(
        self,
        column: Column,
        *,
        required: bool = True,
        strict: bool = True,
        noon: bool = False,
        time_of_day: Column | None = None,
    ) -> Times:
        """UTC times; NO_TIME where missing (if not `required`) or unreadable (if not `strict`).

        A bare date is midnight, or `noon`.
        """
        read = self.readings(column, strict=strict, required=required, time_of_day=time_of_day)
        clock_ms = read.ms + (read.date_only & (read.ms != NO_TIME)) * (noon * DAY_MS // 2)
        return to_utc(clock_ms, read.exact, self.options.zone)

    def dates(self, column: Column) -> NDArray[np.datetime64]:
        """Calendar days in the options' zone."""
        read = self.readings(column)
        days = read.ms.view("datetime64[ms]").astype("datetime64[D]")
        for row in np.flatnonzero(read.exact):
            days[row] = to_local(int(read.ms[row]), self.options.zone).date()
        return days

    @cached_property
    def decimal(self) -> Decimal | None:
        """The decimal mark, or None if neither the options nor any cell shows it."""
        if self.options.decimal or not self.layout.separator:
            return self.options.decimal or "point"
        step = max(len(self) * self.cells.width // CELLS_THAT_SHOW_DECIMALS, 1)
        some = self.cells.gather_every(step).cast(pl.String)
        shown = cells.decimal_mark(pl.concat(some.get_columns()))
        if shown is None and self.layout.separator == ";":
            numeric = (column.str.contains(r"^\s*-?\d+,\d+\s*$").any() for column in self.cells)
            return "comma" if any(numeric) else None
        return shown

    @cached_property
    def date_order(self) -> DateOrder:
        """As the options say, or as the dates in any column prove."""
        return self.options.date_order or date_orders.settled(self.cells, self.path)

    def _decimal_of(self, raw: pl.Series) -> Decimal | None:
        """Most columns show a decimal point at once, which saves looking at the others."""
        if raw.dtype != pl.String:
            return "point"
        if not self.options.decimal and any(map(SHOWS_POINT, raw.head(30).drop_nulls())):
            return "point"
        return self.decimal

    def text_of(self, raw: pl.Series) -> pl.Series:
        if raw.dtype.is_float():
            raw = raw.cast(pl.String).str.strip_suffix(".0")
        text = cells.tidy(raw)
        return cells.unguard_formulas(text) if self.layout.separator else text


def refuse_unfollowed(options: ReadOptions, accounts: Sequence[Account]) -> None:
    """A mistyped option must not pass for one that was followed."""
    for flag, pairs in ("--columns", options.columns), ("--only", options.only):
        for said in map("=".join, pairs):
            if not any(said in account.followed for account in accounts):
                found = "; ".join(note for each in accounts[:2] for note in each.notes()[:2])
                raise ByreError(f"{flag} {said} names no column that can be used so. {found}")
