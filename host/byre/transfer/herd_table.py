"""Reads a herd table into rows of events, and refuses what cannot be true."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.account import counted, listed
from byre.files.clocks import NO_TIME
from byre.files.layout import name_key
from byre.files.litters import SOW
from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.tables import Column, Table
from byre.files.zones import to_utc
from byre.herd.entries import YEAR_MS
from byre.herd.rows import Fitting, Row, Source
from byre.herd.words import LINES
from byre.records import EventKind, SowEvent
from byre.sow.calendar import bare_date_ms
from byre.times import DAY_MS, MINUTE_MS
from byre.transfer import herd_columns as names

# Ten years of a 10,000-sow herd, with a row for the piglets lost from each litter.
MAX_ROWS = 500_000
# Dates that say nothing of her cycle.
NO_EVENT = re.compile(r"birth|born|dob|entry|entered|arriv|print|updated")

Moment = tuple[int, date | None]


@dataclass(frozen=True)
class HerdTable:
    table: Table
    rows: list[Row]
    source: Source


def read_herd_table(
    path: Path | pl.DataFrame,
    options: ReadOptions,
    zone: tzinfo,
    now_ms: int,
    *,
    with_recording: bool,
    event_words: Sequence[tuple[str, str]] = (),
) -> HerdTable:
    """`zone` is the site's. `event_words` are pairs of an event and what a list calls it."""
    expected = [SOW, names.EVENT, *(names.EVENTS[kind] for kind in ("served", "due", "farrowed"))]
    table = read_table(path, options, expect=expected)
    if not 0 < len(table) <= MAX_ROWS:
        raise ByreError(f"{table.path} has {len(table)} rows; a herd table has 1 to {MAX_ROWS:,}")
    table.refuse(table.missing(SOW), SOW, "is needed in every row")
    is_own = table.header[: len(names.FIRST_HEADER)] == names.FIRST_HEADER
    reader = _Reader(table, zone, None if with_recording else now_ms, is_own)
    events = reader.events(_vocabulary(event_words))
    # byre writes each name as it was typed; other programs write `n/a` and `7.0`.
    text, empty = table.text if is_own else table.labels, [""] * len(table)
    places = [text(col).tolist() if table.has(col) else empty for col in names.PLACES.values()]
    fittings = [None] * len(table) if with_recording else reader.fittings()
    columns = text(SOW).tolist(), zip(*places, strict=True), events, fittings
    rows = [
        Row(index, sow, tuple(cell or None for cell in place), hers, fitting)
        for index, (sow, place, hers, fitting) in enumerate(zip(*columns, strict=True))
    ]
    if not any(events):
        _refuse_fruitless(table, rows, with_recording)
    table.finish(SOW, one_farm=True)
    return HerdTable(
        table, rows, "recording" if with_recording else "export" if is_own else "table"
    )


def _vocabulary(event_words: Sequence[tuple[str, str]]) -> dict[str, EventKind]:
    known = {name_key(word): kind for kind, words in names.EVENTS.items() for word in words}
    for event, word in event_words:
        if name_key(event) not in known:
            raise ByreError(f"{event!r} is no event; the events are {', '.join(LINES)}")
        known[name_key(word)] = known[name_key(event)]
    return known


def _refuse_fruitless(table: Table, rows: list[Row], needs_dates: bool) -> None:
    """A table without events is right only as a list of sows, pens or tags."""
    unused = [at for at in table.unused() if not table.missing(at).all()]
    dated = [at for at in unused if _holds_dates(table, at)]
    dated = [at for at in dated if not NO_EVENT.search(name_key(table.header[at]))]
    holds_more = any(any(row.place) or row.fitting for row in rows)
    if needs_dates or dated or (unused and not holds_more):
        header = table.header[next(iter(dated or unused))].strip() if unused else "HEADER"
        raise ByreError(
            f"{table.path} needs a column of dates, such as served, due or farrowed; "
            f"{table.describe_header()}; say which it is, as in --columns 'due={header}'"
            + f", or 'ignore={header}'"
            * (bool(unused) and not needs_dates)
        )


def _holds_dates(table: Table, at: int) -> bool:
    """`Breed` and `Weaned` may as well hold a word or a count."""
    cells = table.raw(at).drop_nulls().head(1000).cast(pl.String)
    return bool(
        cells.str.contains(r"\d[-/. ]+\w+[-/., ]+\d|\d-\d{3}\b|^\s*\d{5}|[a-z] \d+, \d").any()
    )


class _Reader:
    def __init__(self, table: Table, zone: tzinfo, now_ms: int | None, is_own: bool) -> None:
        self.table, self.now_ms, self.is_own = table, now_ms, is_own
        self._noon_ms = cache(lambda kind, day: bare_date_ms(kind, day, zone, now_ms))

    def events(self, vocabulary: Mapping[str, EventKind]) -> list[list[SowEvent]]:
        table, is_list = self.table, self.table.has(names.EVENT)
        found: list[list[SowEvent]] = [[] for _ in range(len(table))]
        dates = {kind: at for kind in names.DATES if (at := self._dates_of(kind)) is not None}
        has_litters = table.has(names.LITTER["born_alive"]) and table.has(names.DATE)
        if has_litters and not is_list and "farrowed" not in dates:
            dates["farrowed"] = table.position(("farrowed", *names.DATE))
        wanted = dict(names.LITTER) if is_list or "farrowed" in dates else {}
        if is_list or "weaned" in dates:
            # A column `Weaned` that is not her date is the count.
            bare = ("weaned",) * (table.find("weaned") not in dates.values())
            wanted["piglets"] = (*names.WEANED, *bare)
        counts = {field: self._counts(column) for field, column in wanted.items()}
        clock_at = table.find(names.TIME)
        for kind, at in dates.items():
            # A time of day belongs to the date beside it, or to the only one.
            timed = not is_list and clock_at is not None and (clock_at == at + 1 or len(dates) == 1)
            clock = names.TIME if timed else None
            for row, (time_ms, day) in self._moments(at, [kind] * len(table), clock).items():
                held: dict[str, Any] = {field: counts[field][row] for field in LINES[kind].holds}
                found[row].append(SowEvent(kind, time_ms, **held, day=day))
        if not self.is_own and {"served", "due"} <= dates.keys():
            self._refuse_due_before_service(found, dates["due"], dates["served"])
        if is_list:
            self._add_listed(found, counts, vocabulary)
        else:
            self._name_undated(found, counts, wanted)
        return found

    def fittings(self) -> Sequence[Fitting | None]:
        table = self.table
        if not table.has("tag") or table.find("tag") == table.find(SOW):
            return [None] * len(table)
        rows = ["tag"] * len(table)
        on, off = (self._moments(col, rows) if table.has(col) else {} for col in names.FITTING[1:])
        return [
            Fitting(tag, on.get(row, (None,))[0], off.get(row, (None,))[0]) if tag else None
            for row, tag in enumerate(table.labels("tag").tolist())
        ]

    def _dates_of(self, kind: EventKind) -> int | None:
        table, words = self.table, names.EVENTS[kind]
        if table.is_named(name_key(kind)):
            return table.position(kind)
        keys = set(map(name_key, words))
        for at in range(len(table.header)):
            key, raw = name_key(table.header[at]), table.raw(at)
            if key not in keys or table.find(table.header[at]) is None:
                continue
            counts = raw.cast(pl.String).str.contains(r"^\s*\d\d?(\.0)?\s*$").any()
            counts = counts and not (table.options.time_format or "").startswith("pig")
            # Under a name that leaves no doubt, a cell that is no date is to be refused.
            is_plain = "date" in key or (key == name_key(kind) and not counts)
            if is_plain or _holds_dates(table, at):
                table.use(at, kind)
                return at
        return None

    def _add_listed(
        self,
        found: list[list[SowEvent]],
        counts: dict[str, list[int | None]],
        vocabulary: Mapping[str, EventKind],
    ) -> None:
        table = self.table
        words = table.text(names.EVENT).tolist()
        kind_of = {word: vocabulary.get(name_key(word)) for word in set(words)}
        kinds = [kind_of[word] for word in words]
        if unknown := Counter(word for word in words if word and not kind_of[word]):
            some = listed([repr(word[:30]) for word, _ in unknown.most_common()])
            commonest = unknown.most_common(1)[0][0][:30]
            if not any(kinds) and not any(found):
                how = f"--events 'served={commonest}' says what a word means"
                raise ByreError(f"{table.path} has no event that byre knows, only {some}; {how}")
            # With no example of an event, which would make a service of a vaccination.
            how = f"--events 'EVENT={commonest}' says what a word means"
            passed = np.array([word in unknown for word in words])
            table.skip(passed, f"of events that the herd book has no line for: {some}; {how}")
        if not any(words) and not self.is_own:
            return
        column = names.DATE if table.has(names.DATE) or not table.has("time") else "time"
        table.refuse(table.missing(column) & np.array(kinds, bool), column, "is needed in this row")
        piglets = self._counts(names.PIGLETS)
        notes = table.text(names.NOTE).tolist() if table.has(names.NOTE) else [""] * len(table)
        clock = names.TIME if column == names.DATE else None
        for row, (time_ms, day) in self._moments(column, kinds, clock).items():
            if kind := kinds[row]:
                held: dict[str, Any] = {field: counts[field][row] for field in LINES[kind].holds}
                main = "born_alive" if kind == "farrowed" else "piglets"
                if main in held and (kind not in names.DATES or held[main] is None):
                    held[main] = piglets[row]
                note = " ".join(notes[row].split())
                found[row].append(SowEvent(kind, time_ms, **held, note=note, day=day))

    def _moments(
        self, column: Column, kinds: Sequence[str | None], clock: Column | None = None
    ) -> dict[int, Moment]:
        """By row, for the rows that have both a time and a kind."""
        table = self.table
        read = table.readings(column, required=False, time_of_day=clock)
        times_ms = to_utc(read.ms, read.exact, table.options.zone)
        given = (times_ms != NO_TIME) & np.array(kinds, bool)
        if self.now_ms is not None and not self.is_own:
            ahead_ms = np.where(given, times_ms, 0) - self.now_ms
            future = (np.array(kinds) != "due") & (ahead_ms > MINUTE_MS)
            table.refuse(future, column, "is in the future; only a due date can be")
            table.refuse(ahead_ms > YEAR_MS, column, "is too far from today; check its year")
        rows = np.flatnonzero(given)
        days = (read.ms[rows] // DAY_MS).astype("datetime64[D]").tolist()
        cells = rows.tolist(), times_ms[rows].tolist(), days, read.date_only[rows].tolist()
        return {
            row: (self._noon_ms(kinds[row], day), day) if bare else (time_ms, None)
            for row, time_ms, day, bare in zip(*cells, strict=True)
        }

    def _counts(self, column: Column) -> list[int | None]:
        if not self.table.has(column):
            return [None] * len(self.table)
        numbers = self.table.numbers(column)
        self.table.refuse(np.nan_to_num(numbers) % 1 != 0, column, "is not a whole number")
        cells = zip(numbers.tolist(), np.isnan(numbers).tolist(), strict=True)
        return [None if missing else int(number) for number, missing in cells]

    def _name_undated(
        self,
        found: list[list[SowEvent]],
        counts: dict[str, list[int | None]],
        columns: Mapping[str, Column],
    ) -> None:
        """A sow who has yet to farrow has a parity, and often zeros for the rest."""
        table = self.table
        for field in (field for field in counts if field != "parity"):
            kind: EventKind = "weaned" if field == "piglets" else "farrowed"
            cells = enumerate(zip(counts[field], found, strict=True))
            if rows := [row for row, (n, hers) in cells if n and all(e.kind != kind for e in hers)]:
                table.account.warn(
                    f"{table.account.name(table.position(columns[field]))} is not used in "
                    f"{counted(len(rows))} with no {LINES[kind].noun} date "
                    f"(from {table.place(rows[0])})"
                )

    def _refuse_due_before_service(self, found: list[list[SowEvent]], *columns: int) -> None:
        for row, events in enumerate(found):
            times_ms = {event.kind: event.time_ms for event in events}
            if times_ms.get("due", 2**62) <= times_ms.get("served", 0):
                due, served = (self.table.quote(row, at) for at in columns)
                raise self.table.error(
                    row, f"{due} is before {served}; if they are misread, give --date-order"
                )
