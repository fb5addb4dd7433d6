"""Dates and times, as people, loggers and spreadsheets write them in cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain, repeat

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.cells import plain
from byre.files.options import DateOrder
from byre.records import Flags, Floats, Indices, Times
from byre.times import DAY_MS

NO_TIME = np.iinfo(np.int64).min  # as a datetime64 this is NaT
# The years 1971 to 2199. Outside them lies a typing error or a clock that was never set.
EARLIEST_MS, LATEST_MS = 365 * DAY_MS, 84_006 * DAY_MS
EXCEL_DAYS = (20_000, 80_000)  # 1954 to 2119
EXCEL_DAY_OF_1970 = 25_569
MOST_SPELLINGS = 200
FEW_ROWS = 2000
LONGEST_BYTES = 40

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
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# How the months begin in the languages of western and northern Europe, and in Polish.
MONTHS = {
    "Jan": "j[aä]n|ene|gen|sty", "Feb": "f[eé][bv]|lut", "Mar": "m[aä]r|mr[tz]|maart",
    "Apr": "a[pvb]r|kwi", "May": "ma[yijg]|mei", "Jun": "jun|juin|giu|cze",
    "Jul": "jul|juil|lug|lip", "Aug": "aug|ao[uû]|ago|sie", "Sep": "se[pt]|wrz",
    "Oct": "o[ckut]t|paź", "Nov": "nov|lis", "Dec": "d[eéi][czs]|gru",
}  # fmt: skip
ELAPSED_MS = {
    "ns": 1e-6,
    "us": 1e-3,
    "ms": 1,
    "s": 1000,
    "min": 60_000,
    "h": 3_600_000,
    "d": DAY_MS,
}
ELAPSED_WORDS = {
    "ns": "ns|nano.*", "us": "[uμ]s(ec)?|micro.*", "ms": "ms(ec)?|milli.*",
    "s": "s|sec.*", "min": "min.*", "h": "h|hrs?|hours?", "d": "d|days",
}  # fmt: skip
TIME_OF_DAY = r"^\s*\d\d?:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp][Mm])?\s*$"


@dataclass(frozen=True)
class Readings:
    """What a clock showed, as if it were UTC, or where `exact` the true time. NO_TIME if unread."""

    ms: Times
    exact: Flags
    date_only: Flags


def read_clock(cells: pl.Series, date_order: Callable[[], DateOrder]) -> Readings:
    """`date_order` is asked only if a date is all digits and does not start with its year."""
    if cells.dtype.is_numeric():
        return _from_numbers(cells.cast(pl.Float64).to_numpy())
    if cells.dtype == pl.Datetime or cells.dtype == pl.Date:
        zoned = getattr(cells.dtype, "time_zone", None) is not None
        return _readings(_epoch_ms(cells), zoned, cells.dtype == pl.Date)
    cells = cells.cast(pl.String)
    if len(cells) > FEW_ROWS and not cells.null_count():
        readings = _read_alike(cells, date_order)
        if readings.ms.min() != NO_TIME:
            return readings
    readings = _readings(np.full(len(cells), NO_TIME), False, False)

    def read(rows: Indices, alike: pl.Series) -> None:
        part = _read_alike(alike, date_order)
        readings.ms[rows], readings.exact[rows] = part.ms, part.exact
        readings.date_only[rows] = part.date_only

    # In a clean column the cells of one length share a spelling, and need no tidying.
    lengths = cells.str.len_bytes().fill_null(0).clip(0, LONGEST_BYTES + 1).to_numpy()
    for length in np.flatnonzero(np.bincount(lengths)[1 : LONGEST_BYTES + 1]) + 1:
        read(np.flatnonzero(lengths == length), cells.filter(lengths == length))
    odd = np.flatnonzero((readings.ms == NO_TIME) & (lengths > 0))
    if len(odd):
        text = _tidy_times(cells[odd])
        spellings = text.str.replace_all(r"[0-9]", "0")
        for spelling in spellings.value_counts(sort=True)[:MOST_SPELLINGS, 0]:
            alike = (spellings == spelling).to_numpy()
            read(odd[alike], text.filter(alike))
    return readings


def read_as(cells: pl.Series, time_format: str) -> Readings:
    """In the codes of strftime; %b and %B take a month in any of the languages above."""
    text = plain(cells)
    text = _english_months(text) if re.search("%[bB]", time_format) else text
    if re.fullmatch("(%[dmy]){3}", time_format):  # a spreadsheet drops the leading zero
        text = text.str.replace(r"^\d{5}$", "0$0")
    pattern = time_format.replace(".%f", "%.f").replace("%f", "%3f").replace("%z", "%#z")
    try:
        ms = _parse(text, pattern.replace("%b.", "%b"))
    except pl.exceptions.PolarsError as error:
        cause = str(error).partition("\n")[0]
        raise ByreError(f"--time-format {time_format!r} cannot be used ({cause})") from None
    exact, timed = re.search("%:?[zs]", time_format), re.search("%-?[HIRTXs]", time_format)
    return _readings(ms, bool(exact), not timed)


def _english_months(text: pl.Series) -> pl.Series:
    if text.str.contains(r"\p{L}{3}").any():
        for month, start in MONTHS.items():
            text = text.str.replace(
                rf"(?i)(^|\P{{L}})(?:{start})\p{{L}}*(?:\.( ))?", f"${{1}}{month}$2"
            )
    return text


def _tidy_times(cells: pl.Series) -> pl.Series:
    text = plain(cells).str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[,.]? +", "")
    text = _english_months(text.str.replace(r"(\d)(st|nd|rd|th|er)\b", "$1"))
    text = text.str.replace(r"^(\d)[,. ](\d{3})[,. ](\d{3})[,. ](\d{3})\b", "$1$2$3$4")  # Unix time
    text = text.str.replace(r"(:\d\d:\d\d)[,:](\d)|^(\d+),(\d+)$", "$1$3.$2$4")
    text = text.str.replace(r" ?(UTC|GMT)$", "Z").str.replace(r"(UTC|GMT)([-+])", "$2")
    return text.str.replace(r"^\d{4}-\d\d$", "$0-01").str.replace_all(r"\s+", " ")


def _read_alike(cells: pl.Series, date_order: Callable[[], DateOrder]) -> Readings:
    """Read cells in the spelling of the first."""
    spelling = re.sub(r"[0-9]", "0", cells[0])
    parts = SPELLING.fullmatch(spelling)
    if parts is None:
        if re.fullmatch(r"0+(\.0*)?(e\+?0+)?", spelling, re.IGNORECASE):
            # 031026 is a date with its marks left out, and no spreadsheet's day.
            numbers = cells.str.replace("^0", "!").cast(pl.Float64, strict=False)
            return _from_numbers(numbers.to_numpy())
        return _from_numbers(np.full(len(cells), np.nan))
    pattern = _date_format(parts, date_order) + _time_format(parts)
    if parts["seconds"] and len(cells) > FEW_ROWS:
        ms = _parse_by_minute(cells, pattern, parts)
    else:
        ms = _parse(cells, pattern)
    return _readings(ms, bool(parts["offset"]), not parts["gap"])


def _parse(cells: pl.Series, pattern: str) -> Times:
    return _epoch_ms(cells.str.to_datetime(pattern, time_unit="ms", strict=False, cache=False))


def _epoch_ms(moments: pl.Series) -> Times:
    return moments.to_numpy().astype("datetime64[ms]").view(np.int64)


def _parse_by_minute(cells: pl.Series, pattern: str, parts: re.Match[str]) -> Times:
    """Far faster for a recording: each minute is parsed once, and its seconds added as digits."""
    width, seconds_at = len(parts.string), parts.start("seconds") + 1
    text = cells.cast(pl.Binary).bin.reinterpret(dtype=pl.Array(pl.UInt8, width))
    if text.null_count():  # some are longer or shorter
        return np.full(len(cells), NO_TIME)
    grid = np.ascontiguousarray(text.to_numpy())
    places = [
        seconds_at,
        seconds_at + 1,
        *range(parts.start("fraction") + 1, parts.end("fraction")),
    ]
    within_ms, unread = np.zeros(len(grid), np.uint16), grid[:, seconds_at] > ord("5")
    for place, worth_ms in zip(places, chain((10_000, 1000, 100, 10, 1), repeat(0)), strict=False):
        digits = grid[:, place] - np.uint8(ord("0"))
        unread |= digits > 9
        within_ms += digits * np.uint16(worth_ms)
    # The other bytes are compared with those of the row before, eight at a time.
    others, changed = np.full(width, 255, np.uint8), np.zeros(len(grid) - 1, bool)
    others[places] = 0
    for at in [*range(0, width - 8, 8), width - 8]:
        words = grid[:, at : at + 8].view(np.uint64)[:, 0] & others[at : at + 8].view(np.uint64)
        changed |= words[1:] != words[:-1]
    firsts = np.r_[0, np.flatnonzero(changed) + 1]
    # No time holds a byte past ASCII, and half of a letter would not be text.
    minutes = np.where(others, grid[firsts].clip(max=127), ord("0")).astype(np.uint8)
    minute_ms = _parse(pl.Series(minutes.view(f"S{width}").ravel()).cast(pl.String), pattern)
    time_ms = np.repeat(minute_ms, np.diff(firsts, append=len(grid)))
    time_ms += within_ms  # NO_TIME stays far below any time
    time_ms[unread] = NO_TIME
    return time_ms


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


def _readings(ms: Times, exact: bool, date_only: bool) -> Readings:
    if len(ms) and not EARLIEST_MS <= ms.min() <= ms.max() <= LATEST_MS:
        ms[(ms < EARLIEST_MS) | (ms > LATEST_MS)] = NO_TIME
    return Readings(ms, np.full(len(ms), exact), np.full(len(ms), date_only))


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
