"""A table's times, as its header, its other columns and the options say they are meant."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import polars as pl

from byre.errors import ByreError
from byre.files import cells, clocks
from byre.files.clocks import NO_TIME, Readings
from byre.files.layout import ZONE, name_key
from byre.files.options import DateOrder
from byre.files.pig_calendar import pig_dates
from byre.files.zones import stated_zone, to_utc
from byre.records import Flags
from byre.times import DAY_MS

if TYPE_CHECKING:
    from byre.files.tables import Column, Table

DAY, ZONE_COLUMN = ("date", "day"), ("time zone", "tz", "utc offset")
# 3 October 2026 as 031026, once a spreadsheet has dropped the zero, or a day of 1984.
PACKED_DATE = r"^\d([012]\d|3[01])[1-3]\d$"
MOST_ZONES = 50


def read_columns(
    table: "Table", column: "Column", time_of_day: "Column | None"
) -> tuple[Readings, list[int]]:
    """The readings, and the one or two columns that they came from."""
    parts = [table.position(column)]
    if time_of_day is not None and table.has(time_of_day):
        parts.append(table.position(time_of_day))
    elif table.has(DAY) and _holds_times_of_day(table.raw(column)):
        parts.insert(0, table.position(DAY))
    raw = table.raw(parts[0])
    if len(parts) > 1:
        days = cells.tidy(raw).str.replace(r" 00:00:00(\.0+)?$", "")
        form = table.options.time_format
        if (form and not re.search("%-?[HIRT]", form)) or re.fullmatch(r"\d{5}", str(days.first())):
            days_ms = _read_clock(table, raw).ms.view("datetime64[ms]")
            days = pl.Series(days_ms).dt.to_string("%F").fill_null(days)
        clock = cells.tidy(table.raw(parts[1]))
        timed = (days + " " + clock).zip_with(days != "", days)
        raw = timed.zip_with(clock != "", days if time_of_day is not None else clock)
    readings = _read_clock(table, raw)
    # Programs that have no type for a date write it as midnight.
    unread = readings.ms == NO_TIME
    known_ms = readings.ms[~unread] if unread.any() else readings.ms
    if len(known_ms) and not known_ms[0] % DAY_MS and not (known_ms % DAY_MS).any():
        readings.date_only[~readings.exact] = True
    return readings, parts


def in_stated_zone(table: "Table", readings: Readings, columns: list[int]) -> Readings:
    if (readings.exact | readings.date_only).all():
        return readings
    for name, rows in _stated_zones(table, columns):
        if (zone := stated_zone(name, table.options.zone)) is None:
            raise ByreError(f"{table.path}: its times are in {name}; give that zone with --zone")
        if zone is not table.options.zone:
            if columns and " in " not in table.account.used.get(columns[-1], " in "):
                table.account.used[columns[-1]] += f" in {zone}"
            local = ~readings.exact & ~readings.date_only & rows
            time_ms = to_utc(readings.ms, ~local, zone)
            readings = Readings(time_ms, readings.exact | local, readings.date_only)
    return readings


def _stated_zones(table: "Table", columns: list[int]) -> list[tuple[str, Flags | bool]]:
    """Each zone's name and rows: by the headers, a column of zones, or the lines above."""
    headers = " ".join(f"{table.header[at]} ({table.layout.units[at]})" for at in columns)
    if said := ZONE.search(headers):
        return [(said[0], True)]
    if columns and (at := table.find(ZONE_COLUMN)) is not None:
        names = table.text_of(table.raw(at)).str.replace(r"^\d", "+$0")
        distinct = names.filter(names != "").unique(maintain_order=True)[: MOST_ZONES + 1]
        found = [said[0] for name in distinct if (said := ZONE.search(f"({name})"))]
        is_axis = table.has("tx")  # as in tx, ty, tz
        if 0 < len(found) == len(distinct) <= MOST_ZONES and not is_axis:
            table.position(ZONE_COLUMN)
            rows = ((names == name).to_numpy() for name in distinct)
            return list(zip(found, rows, strict=True))
    return [(zone, True)] if (zone := table.layout.facts.get("zone")) else []


def time_above(table: "Table", text: str, date_order: Callable[[], DateOrder]) -> int | None:
    """A time from the lines above the header, or None if the text is none."""
    read = in_stated_zone(table, clocks.read_clock(pl.Series([text]), date_order), [])
    time_ms = int(to_utc(read.ms, read.exact, table.options.zone)[0])
    return None if time_ms == NO_TIME else time_ms


def elapsed_unit(table: "Table", at: int) -> str | None:
    """Of a time that counts from a start, as the options or the header give it."""
    words = [table.options.time_format or "", table.layout.units[at]]
    if not table.layout.units[at][:1].isdigit():  # 1/100 s are no seconds
        words += re.findall("[A-Z]?[a-z]+", table.header[at])
    keys = map(name_key, words)
    units = clocks.ELAPSED_WORDS.items()
    return next((u for key in keys for u, form in units if re.fullmatch(form, key)), None)


def unknown_unit(table: "Table", at: int) -> ByreError:
    return ByreError(
        f"{table.path}: {table.account.name(at)} counts from the start, but in which unit? "
        "Give --time-format s, ms or us"
    )


def _read_clock(table: "Table", raw: pl.Series) -> Readings:
    """A column of which no cell fits --time-format may be written in a usual way."""
    form, readings = table.options.time_format or "", None
    if form.startswith("pig"):
        readings = clocks.read_clock(pig_dates(table.text_of(raw), form), lambda: "dmy")
    elif "%" in form:
        readings = None if raw.dtype.is_temporal() else clocks.read_as(table.text_of(raw), form)
    elif form and form not in clocks.ELAPSED_MS:
        raise ByreError(f"--time-format {form!r} is neither like '%d.%m.%y' nor a unit")
    if readings and (readings.ms != NO_TIME).any():
        return readings
    readings = clocks.read_clock(raw, lambda: table.date_order)
    if not form and readings.date_only.any():
        days = table.text_of(raw.filter(readings.date_only))
        if days.str.contains(PACKED_DATE).all():
            raise ByreError(
                f"{table.path}: {days[0]!r} could be a date that has lost its first zero; give "
                "--time-format %d%m%y or %m%d%y, or --time-format d for a spreadsheet's day numbers"
            )
    return readings


def _holds_times_of_day(raw: pl.Series) -> bool:
    return bool(raw.head(20).cast(pl.String).str.contains(clocks.TIME_OF_DAY).any())
