"""The one way in for tables: typed columns by name, with errors that name file, line and cause."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files import cells, clocks, groups
from byre.files.account import IGNORE, Account, listed
from byre.files.clocks import NO_TIME, Readings
from byre.files.layout import ZONE, Layout, Names, aliases, find_column, name_key, place_of
from byre.files.options import DateOrder, Decimal, ReadOptions
from byre.files.pig_calendar import pig_dates
from byre.files.rows import NOT_CHOSEN, chosen_rows, without_noise, without_surplus
from byre.files.sources import FRAME, MAX_CELLS, Source, read_pieces
from byre.files.spellings import Spellings
from byre.files.zones import stated_zone, to_utc
from byre.records import Flags, Floats, Indices, Times
from byre.times import DAY_MS, to_local

MAX_EMPTY_ROWS = 20_000_000
CELLS_THAT_SHOW_DECIMALS = 5000
SHOWS_POINT = re.compile(cells.ONLY_POINT).match

ANIMAL = ("animal", "animal id", "sow", "sow id", "cow", "cow id", "subject", "ear tag", "id")
TIME = ("time", "timestamp", "datetime", "local time", "utc", "date", "t")
DAY, ZONE_COLUMN = ("date", "day"), ("time zone", "tz", "utc offset")
NOT_A_TIME = (
    "is not a date or time; write it as 2027-03-14 06:30, or give --time-format "
    "(as %d%m%y, or pig:1971-09-27 for a 1000-day calendar)"
)

Column = Names | int
Text = NDArray[np.str_]


class AmbiguousDates(ByreError):
    """These rows do not show whether day or month comes first; other rows of the file may."""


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

    def finish(self, whose: Column = ANIMAL, test: groups.Test | None = None, **how: bool) -> None:
        """Call after reading the columns, and before storing. `how` is for `refuse_hidden`."""
        self.check_options()
        owners = self.raw(whose) if self.find(whose) in self.account.used else None
        groups.refuse_hidden(self.account, self.suspects(), owners, test, **how)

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
        parts = [self.position(column)]
        if time_of_day is not None and self.has(time_of_day):
            parts.append(self.position(time_of_day))
        elif self.has(DAY) and self._holds_times_of_day(self.raw(column)):
            parts.insert(0, self.position(DAY))
        raw = self.raw(parts[0])
        if len(parts) > 1:
            days = cells.tidy(raw).str.replace(r" 00:00:00(\.0+)?$", "")
            form = self.options.time_format
            if (form and not re.search("%-?[HIRT]", form)) or re.fullmatch(
                r"\d{5}", str(days.first())
            ):
                days_ms = self._read_clock(raw).ms.view("datetime64[ms]")
                days = pl.Series(days_ms).dt.to_string("%F").fill_null(days)
            clock = cells.tidy(self.raw(parts[1]))
            timed = (days + " " + clock).zip_with(days != "", days)
            raw = timed.zip_with(clock != "", days if time_of_day is not None else clock)
        readings = self._read_clock(raw)
        unread = readings.ms == NO_TIME
        known_ms = readings.ms[~unread] if unread.any() else readings.ms
        # Programs that have no type for a date write it as midnight.
        if len(known_ms) and not known_ms[0] % DAY_MS and not (known_ms % DAY_MS).any():
            readings.date_only[~readings.exact] = True
        if strict and unread.any():
            odd = self.take(unread)
            bad = ~odd.missing(column) | required
            odd.refuse(bad, column, NOT_A_TIME)
        return self._in_stated_zone(readings, parts)

    def _read_clock(self, raw: pl.Series) -> Readings:
        """A column of which no cell fits --time-format may be written in a usual way."""
        time_format = self.options.time_format or ""
        if time_format.startswith("pig"):
            readings = clocks.read_clock(pig_dates(self.text_of(raw), time_format), lambda: "dmy")
            if (readings.ms != NO_TIME).any():
                return readings
        elif time_format and "%" not in time_format and time_format not in clocks.ELAPSED_MS:
            raise ByreError(f"--time-format {time_format!r} is neither like '%d.%m.%y' nor a unit")
        if "%" in time_format and not raw.dtype.is_temporal():
            readings = clocks.read_as(self.text_of(raw), time_format)
            if (readings.ms != NO_TIME).any():
                return readings
        return clocks.read_clock(raw, lambda: self.date_order)

    def _in_stated_zone(self, readings: Readings, columns: list[int]) -> Readings:
        places = [f"{self.header[at]} ({self.layout.units[at]})" for at in columns]
        if (at := self.find(ZONE_COLUMN)) is not None and self.raw(at).n_unique() == 1:
            places.append(f"({self.raw(ZONE_COLUMN)[0]})")
        said = ZONE.search(" ".join(places))
        name = said[0] if said else self.layout.facts.get("zone")
        if not name or (readings.exact | readings.date_only).all():
            return readings
        if (zone := stated_zone(name, self.options.zone)) is None:
            raise ByreError(f"{self.path}: its times are in {name}; give that zone with --zone")
        if zone is self.options.zone:
            return readings
        if columns and " in " not in self.account.used.get(columns[-1], " in "):
            self.account.used[columns[-1]] += f" in {zone}"
        time_ms = to_utc(readings.ms, readings.exact | readings.date_only, zone)
        return Readings(time_ms, readings.exact | ~readings.date_only, readings.date_only)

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

    def time_above(self, text: str, date_order: Callable[[], DateOrder]) -> int | None:
        """A time from the lines above the header, or None if the text is none."""
        read = self._in_stated_zone(clocks.read_clock(pl.Series([text]), date_order), [])
        time_ms = int(to_utc(read.ms, read.exact, self.options.zone)[0])
        return None if time_ms == NO_TIME else time_ms

    def elapsed_unit(self, column: Column) -> str | None:
        """Of a time that counts from a start, as the options or the header give it."""
        at = self.position(column)
        words = [self.options.time_format or "", self.layout.units[at]]
        keys = map(name_key, words + re.findall("[A-Z]?[a-z]+", self.header[at]))
        units = clocks.ELAPSED_WORDS.items()
        return next((u for key in keys for u, form in units if re.fullmatch(form, key)), None)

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
        if order := self.options.date_order or self.proven_date_order():
            return order
        if either := self._year_may_lead():
            raise AmbiguousDates(
                f"{self.path}: the date order is ambiguous: {either!r} could be day first or "
                "year first; give --date-order dmy or ymd"
            )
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
        if day_first and not self._year_may_lead():
            return "dmy"
        return "mdy" if month_first else None

    def _year_may_lead(self) -> str | None:
        day_first = self._date_evidence[0]
        short = day_first and not re.search(r"\d{4}", day_first)
        return clocks.year_may_lead(self._all_text()) if short else None

    @cached_property
    def _date_evidence(self) -> tuple[str | None, str | None, str | None]:
        return clocks.order_evidence(self._all_text())

    def _all_text(self) -> pl.Series:
        texts = [column for column in self.cells if column.dtype == pl.String]
        return pl.concat([pl.Series([], dtype=pl.String), *texts])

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
    source: Source,
    options: ReadOptions,
    expect: Sequence[Names] = (),
    *,
    keep_empty: bool = False,
    numbers: Sequence[Names] = (),
) -> Iterator[Table]:
    """Yield a long table's rows piece by piece.

    A long run of `numbers` is a logger's, and has remarks only at its end.
    """
    path = FRAME if isinstance(source, pl.DataFrame) else source
    named = chain(options.columns, *options.remembered.values())
    expect = [*expect, *dict.fromkeys(header for _, header in named if not header.isdecimal())]
    account, empty = None, 0
    for piece in read_pieces(source, options, expect, keep_empty, numbers):
        if account is None:
            earlier = () if options.columns else options.remembered.get(piece.layout.header, ())
            options = replace(options, columns=options.columns or earlier)
            account = _open_account(path, piece.layout, options)
            account.source += ", with the columns as named before" if earlier else ""
        table = Table(
            path, options, piece.layout, piece.cells, piece.lines, account, piece.share_read
        )
        table = table if keep_empty else without_noise(table, numbers)
        if (empty := empty + len(piece.lines) - len(table)) > MAX_EMPTY_ROWS:
            raise ByreError(f"{path} is over the limit of {MAX_EMPTY_ROWS:,} empty rows")
        table = chosen_rows(without_surplus(table), keep_empty)
        account.rows += len(table)
        account.first_rows = account.first_rows or table.cells.head(3).cast(pl.String).rows()
        yield table
    if account and not account.rows and NOT_CHOSEN in account.passed_over:
        raise ByreError(f"{path} has no row with {', '.join(map('='.join, options.only))}")


def read_table(
    source: Source, options: ReadOptions, expect: Sequence[Names] = (), *, keep_empty: bool = False
) -> Table:
    """Read a whole table. Columns to `expect` help to find the header; they need not be there.

    Empty rows, totals and remarks are dropped, unless `keep_empty`.
    """
    pieces = read_in_pieces(source, options, expect, keep_empty=keep_empty)
    return join_pieces(pieces)


def refuse_unfollowed(options: ReadOptions, accounts: Sequence[Account]) -> None:
    """A mistyped option must not pass for one that was followed."""
    for flag, pairs in ("--columns", options.columns), ("--only", options.only):
        for said in map("=".join, pairs):
            if not any(said in account.followed for account in accounts):
                found = "; ".join(note for each in accounts[:2] for note in each.notes()[:2])
                raise ByreError(f"{flag} {said} names no column that can be used so. {found}")


def join_pieces(pieces: Iterable[Table]) -> Table:
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece) * piece.cells.width) > MAX_CELLS:
            raise ByreError(f"{piece.path} is over the limit of {MAX_CELLS:,} cells; split it")
    joined = pl.concat([piece.cells for piece in held])
    return replace(held[0], cells=joined, lines=np.concatenate([piece.lines for piece in held]))


def _open_account(path: Path, layout: Layout, options: ReadOptions) -> Account:
    facts, maker = layout.facts, layout.format.name or layout.facts.get("maker")
    if refusal := facts.get("refusal"):
        raise ByreError(f"{path} {refusal}")
    account = Account(path, layout.header, f" from {maker}" if maker else "")
    account.named, account.sheets = options.columns, tuple(layout.sheets)
    if len(account.sheets) > 1:
        own, *others = (
            repr(name) + " (same columns)" * same for name, same in layout.sheets.items()
        )
        account.source += f" on sheet {own}"
        account.warn(f"sheets that were not read: {listed(others)}; --sheet reads another")
    if damage := facts.get("damage"):
        account.warn(f"parts of the file are damaged ({damage})")
    titles = [row for row in layout.above if "".join(row).strip() and row != layout.header]
    if titles and not maker:
        first = " ".join(" ".join(titles[0]).split())
        account.pass_over("of titles or units", len(titles), repr(first[:40]))
    for name, header in options.columns:
        if name_key(name) == IGNORE and place_of(layout, header) is not None:
            account.followed.add(f"{name}={header}")
    if options.accounts is not None:
        # A file may be read once for each of its columns.
        if earlier := options.accounts.get(path):
            account.used, account.told = earlier.used, earlier.told
            account.followed |= earlier.followed
        options.accounts[path] = account
    return account
