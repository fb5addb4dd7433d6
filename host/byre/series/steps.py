"""A table's rows as steps of a series, for `panels` and `channels`."""

import numpy as np

from byre.files.clocks import EXCEL_DAYS, NO_TIME, Readings
from byre.files.layout import name_key
from byre.files.series import rows_by_code
from byre.files.tables import Table
from byre.files.zones import kept_offset, to_utc
from byre.records import Floats, Indices
from byre.times import DAY_MS

DAYS_IN = {"hour": 1 / 24, "day": 1, "week": 7, "month": 30.44, "quarter": 91.31, "year": 365.25}
COUNTERS = tuple(DAYS_IN)
DATED = ("time", "timestamp")
LARGEST_COUNTER = 1e7  # a larger number is a time, such as 20270314 or seconds since 1970
LARGEST_VALUE = 1e100  # whose square is still finite


def unit_ms(name: str, is_time: bool) -> float | None:
    """How long 1 is in a column that orders rows, if its name tells."""
    days = DAYS_IN.get(name_key(name).removesuffix("s"))
    return 1.0 if is_time else days and days * DAY_MS


def holds_counts(table: Table, at: int) -> bool:
    first = table.take(np.arange(1)).numbers(at, strict=False)[0]
    # A spreadsheet's dates are small numbers too.
    dated = EXCEL_DAYS[0] <= first < EXCEL_DAYS[1] and name_key(table.header[at]) in DATED
    in_days = (dated and not table.layout.units[at]) or "date" in table.header[at].lower()
    return bool(abs(first) < LARGEST_COUNTER) and not in_days and not table.options.time_format


def series_times(table: Table, read: Readings, series: Indices, notes: list[str]) -> Floats:
    """UTC ms, NaN where unread. A clock change neither joins two rows nor parts them."""
    zone = table.options.zone
    kept = kept_offset(read.ms, read.exact, zone)
    time_ms = to_utc(read.ms, read.exact, kept or zone)
    if kept:
        notes.append(f"The file's clock did not change with {zone}, so it was read as {kept}.")
    else:
        order = np.lexsort((time_ms, series))
        repeated = (np.diff(series[order]) == 0) & (np.diff(time_ms[order]) == 0)
        doubtful = np.unique(series[order[1:]][repeated])
        by_series = rows_by_code(series.astype(np.int32))
        for rows in (by_series[each] for each in doubtful.tolist()):
            time_ms[rows] = to_utc(read.ms[rows], read.exact[rows], zone, series=True)
    return np.where(time_ms == NO_TIME, np.nan, time_ms)


def usual_step(apart: Floats) -> float:
    """The usual time between rows. `apart` is 0 where another series begins."""
    return float(np.quantile(apart[apart > 0], 0.5, method="lower")) if apart.any() else 1.0


def steps_apart(
    table: Table, rows: Indices, apart: Floats, usual: float, most_absent: int
) -> Floats:
    follows = apart > 0
    steps: Floats = np.maximum(np.rint(apart / usual), follows)
    if steps.sum() - follows.sum() > most_absent:
        raise table.error(
            int(rows[steps.argmax() + 1]),
            f"this comes {steps.max():,.0f} times the usual step after the row before it, and over "
            f"{most_absent:,} steps are absent in all; correct the time, or split the file",
        )
    return steps


def note_absent(steps: int, notes: list[str]) -> None:
    if steps:
        notes.append(f"Steps with no row count as missing: {steps:,}.")
