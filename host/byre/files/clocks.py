"""Dates and times, as people, loggers and spreadsheets write them in cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.files.cells import plain
from byre.files.options import DateOrder
from byre.records import Floats, Times
from byre.times import DAY_MS

NO_TIME = np.iinfo(np.int64).min  # as a datetime64 this is NaT
# The years 1971 to 2199. Outside them lies a typing error or a clock that was never set.
EARLIEST_MS, LATEST_MS = 365 * DAY_MS, 84_006 * DAY_MS
EXCEL_DAYS = (20_000, 80_000)  # 1954 to 2119
EXCEL_DAY_OF_1970 = 25_569
MOST_SPELLINGS = 200
FEW_ROWS = 2000

# Matches a cell whose digits are all written as 0.
SPELLING = re.compile(
    r"""(?: (?P<year_first>0000)(?P<a>[-/. ])00?(?P=a)00?
          | (?P<compact>0{8})
          | (?P<numeric>00?)(?P<b>[-/. ]|\.\ )00?(?P=b)(?P<year>0000|00)
          | 00?(?P<c>[-/. ]{0,2})(?P<named>[a-z]{3,9})(?P<d>[-/., ]{0,2})(?P<named_year>0000|00)
          | [a-z]{3,9}(?P<e>[-/. ]{1,2})00?(?P<f>[-/, ]{1,2})(?P<last_year>0000|00) )
        (?: (?P<gap>[T_, ]+)
            (?: (?P<packed>0{6}) | 00?(?P<colon>[:.])00(?P<seconds>(?P=colon)00)? )
            (?P<fraction>\.0+)? (?P<half>\ ?[ap]m)? (?P<offset>\ ?(?:Z|[-+]00(?::?00)?))? )?""",
    re.VERBOSE | re.IGNORECASE,
)
DAY_AND_MONTH = r"^\s*(\d\d?)[-/. ]+(\d\d?)[-/. ]+(?:\d\d|\d{4})\b"
TIME_OF_DAY = r"^\s*\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm])?\s*$"


@dataclass(frozen=True)
class Readings:
    """What a clock showed, as if it were UTC, or where `exact` the true time. NO_TIME if unread."""

    ms: Times
    exact: NDArray[np.bool_]
    date_only: NDArray[np.bool_]


def read_clock(cells: pl.Series, date_order: Callable[[], DateOrder]) -> Readings:
    """`date_order` is asked only if a date is all digits and does not start with its year."""
    if cells.dtype.is_numeric():
        return _from_numbers(cells.cast(pl.Float64).to_numpy())
    if cells.dtype == pl.Datetime or cells.dtype == pl.Date:
        zoned = getattr(cells.dtype, "time_zone", None) is not None
        return _readings(cells.dt.epoch("ms"), zoned, cells.dtype == pl.Date)
    cells = cells.cast(pl.String)
    # A clean column has one spelling, and is read in one pass.
    first = next(iter(cells.head(20).drop_nulls()), "")
    readings = _read_as(cells, re.sub(r"[0-9]", "0", first), date_order)
    odd = np.flatnonzero((readings.ms == NO_TIME) & cells.is_not_null().to_numpy())
    if len(odd):
        text = _tidy_times(cells[odd])
        spellings = text.str.replace_all(r"[0-9]", "0")
        for spelling in spellings.value_counts(sort=True)[:MOST_SPELLINGS, 0]:
            alike = (spellings == spelling).to_numpy()
            read, rows = _read_as(text.filter(alike), spelling, date_order), odd[alike]
            readings.ms[rows], readings.exact[rows] = read.ms, read.exact
            readings.date_only[rows] = read.date_only
    return readings


def order_evidence(cells: pl.Series) -> tuple[str | None, str | None, str | None]:
    """A date that can only be day first, one only month first, and one that could be either."""
    text = plain(
        cells.filter(cells.str.contains(DAY_AND_MONTH)).str.head(14).unique(maintain_order=True)
    )
    text = text.str.extract(f"({DAY_AND_MONTH})")
    parts = text.str.extract_groups(DAY_AND_MONTH).struct.unnest().cast(pl.Int32)
    first, second = parts[:, 0], parts[:, 1]
    either = (first <= 12) & (second <= 12) & (first != second)
    # No country writes month.day.year.
    dotted = either & text.str.contains(r"^\d\d?\.")
    tests = ((first > 12) & (second <= 12)) | dotted, (second > 12) & (first <= 12), either
    day_first, month_first, open_date = (next(iter(text.filter(test)), None) for test in tests)
    return day_first, month_first, open_date


def _tidy_times(cells: pl.Series) -> pl.Series:
    text = plain(cells).str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[,.]? +", "")
    text = text.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.replace(r"(?i)sept\b", "Sep")
    text = text.str.replace(r"(:\d\d:\d\d)[,:](\d)|^(\d+),(\d+)$", "$1$3.$2$4")
    text = text.str.replace(r" ?(UTC|GMT)$", "Z").str.replace(r"(UTC|GMT)([-+])", "$2")
    return text.str.replace(r"^\d{4}-\d\d$", "$0-01").str.replace_all(r"\s+", " ")


def _read_as(cells: pl.Series, spelling: str, date_order: Callable[[], DateOrder]) -> Readings:
    parts = SPELLING.fullmatch(spelling)
    if parts is None:
        if re.fullmatch(r"0+(\.0*)?(e\+?0+)?", spelling, re.IGNORECASE):
            return _from_numbers(cells.cast(pl.Float64, strict=False).to_numpy())
        return _from_numbers(np.full(len(cells), np.nan))
    pattern = _date_format(parts, date_order) + _time_format(parts)
    if parts["seconds"] and len(cells) > FEW_ROWS:
        zone_chars = len(parts["half"] or "") + len(parts["offset"] or "")
        ms = _parse_by_minute(cells, pattern, parts.start("seconds") + 1, zone_chars)
    else:
        ms = _parse(cells, pattern)
    return _readings(ms, bool(parts["offset"]), not parts["gap"])


def _parse(cells: pl.Series, pattern: str) -> pl.Series:
    return cells.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False).dt.epoch("ms")


def _parse_by_minute(cells: pl.Series, pattern: str, seconds_at: int, zone_chars: int) -> pl.Series:
    """Three times as fast for a recording: each minute is parsed once, its seconds as numbers."""
    minutes, rest = cells.str.head(seconds_at), cells.str.slice(seconds_at)
    changed = minutes.ne_missing(minutes.shift())
    if zone_chars:
        zones, rest = rest.str.tail(zone_chars), rest.str.head(-zone_chars)
        changed |= zones.ne_missing(zones.shift())
    firsts = np.flatnonzero(np.r_[True, changed.to_numpy()[1:]])
    whole = minutes[firsts] + "00" + (zones[firsts] if zone_chars else "")
    minute_ms = _parse(whole, pattern).cast(pl.Float64).to_numpy()
    seconds = rest.cast(pl.Float64, strict=False).to_numpy()
    # The small excess cuts off what is finer than a millisecond, as the parser does.
    within_ms = np.where((seconds >= 0) & (seconds < 61), np.floor(seconds * 1000 + 1e-6), np.nan)
    ms = np.repeat(minute_ms, np.diff(firsts, append=len(cells))) + within_ms
    return pl.Series(ms).cast(pl.Int64, strict=False)


def _date_format(parts: re.Match[str], date_order: Callable[[], DateOrder]) -> str:
    year = "%y" if "00" in parts.group("year", "named_year", "last_year") else "%Y"
    if parts["year_first"]:
        return parts["a"].join(["%Y", "%m", "%d"])
    if parts["compact"]:
        return "%Y%m%d"
    if parts["numeric"]:
        return parts["b"].join(year if part == "y" else "%" + part for part in date_order())
    if parts["named"]:
        return f"%d{parts['c']}%B{parts['d']}{year}"
    return f"%B{parts['e']}%d{parts['f']}{year}"


def _time_format(parts: re.Match[str]) -> str:
    if not parts["gap"]:
        return ""
    fields = ["%I" if parts["half"] else "%H", "%M"]
    seconds = ["%S%.f"] if parts["seconds"] or parts["packed"] else []
    half = re.sub(r"\S+", "%p", parts["half"] or "")
    offset = re.sub(r"\S+", "%#z", parts["offset"] or "")
    return parts["gap"] + (parts["colon"] or "").join(fields + seconds) + half + offset


def _readings(ms: pl.Series, exact: bool, date_only: bool) -> Readings:
    values = ms.fill_null(NO_TIME).to_numpy(writable=True)
    values[(values < EARLIEST_MS) | (values > LATEST_MS)] = NO_TIME
    return Readings(values, np.full(len(ms), exact), np.full(len(ms), date_only))


def _from_numbers(numbers: Floats) -> Readings:
    """Unix time in seconds down to nanoseconds, or a spreadsheet's count of days."""
    in_days = (numbers >= EXCEL_DAYS[0]) & (numbers < EXCEL_DAYS[1])
    ms = np.where(in_days, (numbers - EXCEL_DAY_OF_1970) * DAY_MS, np.nan)
    for per_ms in (1e-3, 1, 1e3, 1e6):
        fits = (numbers >= 1e11 * per_ms) & (numbers < LATEST_MS * per_ms)
        ms[fits] = numbers[fits] / per_ms
    time_ms = np.full(len(ms), NO_TIME)
    known = ms >= EARLIEST_MS
    time_ms[known] = np.rint(ms[known])
    return Readings(time_ms, ~in_days, in_days & (time_ms % DAY_MS == 0))
