"""The one way in for tables: typed columns by name, with errors that name file, line and cause."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files import cells, clocks
from byre.files.clocks import NO_TIME, Readings
from byre.files.layout import Layout, Names, aliases, find_column
from byre.files.options import DateOrder, Decimal, ReadOptions
from byre.files.sources import MAX_CELLS, read_pieces
from byre.files.spellings import Spellings
from byre.files.zones import to_utc
from byre.records import Flags, Floats, Indices, Times
from byre.times import DAY_MS, to_local

MAX_EMPTY_ROWS = 20_000_000
CELLS_THAT_SHOW_DECIMALS = 5000
SHOWS_POINT = re.compile(cells.ONLY_POINT).match
CLOSING_ROW = r"(?i)^\s*((grand )?totals?|sum|mean|average|i alt|summe|totaal|```)\s*:?\s*$"

ANIMAL = ("animal", "animal id", "sow", "sow id", "cow", "cow id", "subject", "ear tag", "id")
TIME = ("time", "timestamp", "datetime", "time utc", "local time", "date", "t")

Column = Names | int
Text = NDArray[np.str_]


class AmbiguousDates(ByreError):
    """These rows do not show whether day or month comes first; other rows of the file may."""


@dataclass(frozen=True)
class Table:
    """Data rows. A column is given by its name, a list of names to try, or its position."""

    path: Path
    options: ReadOptions
    layout: Layout
    cells: pl.DataFrame
    lines: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def header(self) -> tuple[str, ...]:
        return self.layout.header

    def find(self, column: Column) -> int | None:
        return column if isinstance(column, int) else find_column(self.header, column)

    def has(self, column: Column) -> bool:
        return self.find(column) is not None

    def position(self, column: Column) -> int:
        if isinstance(column, int):
            return column
        if (at := self.find(column)) is None:
            name = aliases(column)[0]
            raise ByreError(f"{self.path} has no column {name!r}; {self.describe_header()}")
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
        return cells.is_missing(self.raw(column)).to_numpy()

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

    def readings(self, column: Column, *, strict: bool = True, required: bool = True) -> Readings:
        """Times before the zone is applied. A time of day is joined to a `date` column."""
        raw = self.raw(column)
        if self.has(("date", "day")) and self._holds_times_of_day(raw):
            days = cells.tidy(self.raw(("date", "day"))).str.strip_suffix(" 00:00:00")
            raw = days + " " + raw.cast(pl.String)
        readings = clocks.read_clock(raw, lambda: self.date_order)
        known_ms = readings.ms[readings.ms != NO_TIME]
        # Programs that have no type for a date write it as midnight.
        if len(known_ms) and not known_ms[0] % DAY_MS and not (known_ms % DAY_MS).any():
            readings.date_only[~readings.exact] = True
        if strict and (unread := readings.ms == NO_TIME).any():
            odd = self.take(unread)
            bad = ~odd.missing(column) | required
            odd.refuse(bad, column, "is not a date or time; write it as 2027-03-14 06:30")
        return readings

    def times(
        self, column: Column, *, required: bool = True, strict: bool = True, noon: bool = False
    ) -> Times:
        """UTC times; NO_TIME where missing (if not `required`) or unreadable (if not `strict`).

        A bare date is midnight, or `noon`.
        """
        read = self.readings(column, strict=strict, required=required)
        clock_ms = read.ms + (read.date_only & (read.ms != NO_TIME)) * (noon * DAY_MS // 2)
        return to_utc(clock_ms, read.exact, self.options.zone)

    def time_above(self, text: str, date_order: Callable[[], DateOrder]) -> int | None:
        """A time from the lines above the header, or None if the text is none."""
        read = clocks.read_clock(pl.Series([text]), date_order)
        time_ms = int(to_utc(read.ms, read.exact, self.options.zone)[0])
        return None if time_ms == NO_TIME else time_ms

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
        shown = cells.decimal_mark(pl.concat(self.cells.gather_every(step).get_columns()))
        if shown is None and self.layout.separator == ";":
            numeric = (column.str.contains(r"^\s*-?\d+,\d+\s*$").any() for column in self.cells)
            return "comma" if any(numeric) else None
        return shown

    @cached_property
    def date_order(self) -> DateOrder:
        """As the options say, or as the dates in any column prove."""
        if order := self.options.date_order or self.proven_date_order():
            return order
        if either := self._date_evidence[2]:
            raise AmbiguousDates(
                f"{self.path}: the date order is ambiguous: {either!r} could be day first or "
                "month first; give --date-order dmy or mdy"
            )
        return "dmy"

    def proven_date_order(self) -> DateOrder | None:
        day_first, month_first, _ = self._date_evidence
        if day_first and month_first:
            raise ByreError(
                f"{self.path}: {day_first!r} has the day first but {month_first!r} the month; "
                "write all dates one way"
            )
        return "dmy" if day_first else "mdy" if month_first else None

    @cached_property
    def _date_evidence(self) -> tuple[str | None, str | None, str | None]:
        texts = [column for column in self.cells if column.dtype == pl.String]
        return clocks.order_evidence(pl.concat([pl.Series([], dtype=pl.String), *texts]))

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

    @staticmethod
    def _holds_times_of_day(raw: pl.Series) -> bool:
        return bool(raw.head(20).cast(pl.String).str.contains(clocks.TIME_OF_DAY).any())


def read_in_pieces(
    path: Path, options: ReadOptions, expect: Sequence[Names] = (), *, keep_empty: bool = False
) -> Iterator[tuple[Table, float]]:
    """Yield a long table's rows piece by piece, each with the share of the file read so far."""
    empty = 0
    for piece in read_pieces(path, options, expect, keep_empty):
        table = Table(path, options, piece.layout, piece.cells, piece.lines)
        table = table if keep_empty else _without_noise(table)
        if (empty := empty + len(piece.lines) - len(table)) > MAX_EMPTY_ROWS:
            raise ByreError(f"{path} is over the limit of {MAX_EMPTY_ROWS:,} empty rows")
        yield table, piece.share_read


def read_table(
    path: Path, options: ReadOptions, expect: Sequence[Names] = (), *, keep_empty: bool = False
) -> Table:
    """Read a whole table. Columns to `expect` help to find the header; they need not be there.

    Empty rows and a closing row of totals are dropped, unless `keep_empty`.
    """
    pieces = read_in_pieces(path, options, expect, keep_empty=keep_empty)
    return join_pieces(piece for piece, _ in pieces)


def join_pieces(pieces: Iterable[Table]) -> Table:
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece) * piece.cells.width) > MAX_CELLS:
            raise ByreError(f"{piece.path} is over the limit of {MAX_CELLS:,} cells; split it")
    rows = pl.concat([piece.cells for piece in held])
    return replace(held[0], cells=rows, lines=np.concatenate([piece.lines for piece in held]))


def above_totals(table: Table) -> Table:
    """A table that was read with `keep_empty`, down to any closing row."""
    last_rows = np.flatnonzero(_filled_rows(table))[-2:].tolist()
    closing = (row for row in last_rows if _is_closing(table, row))
    return table.take(np.arange(next(closing, len(table))))


def _without_noise(table: Table) -> Table:
    if not len(table):
        return table
    keep = _filled_rows(table)
    for last in np.flatnonzero(keep)[-2:].tolist():
        keep[last] = not _is_closing(table, last)
    return table if keep.all() else table.take(keep)


def _filled_rows(table: Table) -> Flags:
    # Only a row that starts with a blank can be empty, and clean files have none.
    first = table.raw(0)
    starts_blank = (first < "!").fill_null(True) if first.dtype == pl.String else first.is_null()
    suspects = np.flatnonzero(starts_blank.to_numpy())
    keep = np.ones(len(table), bool)
    if len(suspects):
        blank = pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""
        keep[suspects] = ~table.cells[suspects].select(pl.all_horizontal(blank))[:, 0].to_numpy()
    return keep


def _is_closing(table: Table, row: int) -> bool:
    opening = next((cell for cell in table.cells.row(int(row)) if cell is not None), "")
    return bool(re.match(CLOSING_ROW, str(opening)))
