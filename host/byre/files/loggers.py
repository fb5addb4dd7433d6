"""Where a recording keeps its times and axes, and what a logger's own header says of them."""

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files import clocks
from byre.files.layout import name_key
from byre.files.options import DateOrder, Units
from byre.files.tables import TIME, Table

AXIS_NAMES = ("{}", "{}_g", "{}_mg", "acc {}", "accel {}", "accelerometer {}", "acceleration {}")
AXES = [[name.format(axis) for name in (*AXIS_NAMES, "a{}", "{} axis", "{} acc")] for axis in "xyz"]
SAMPLE_TIME = (*TIME, "time_s", "time_ms", "seconds", "elapsed", "header_time_stamp", "start")
UNITS: dict[str, Units] = {"g": "g", "mg": "mg", "millig": "mg", "ms2": "m/s2", "mss": "m/s2"}

ACTIGRAPH = re.compile(
    r"ActiGraph.*?date format (?P<order>[dMy])\S*.*? at (?P<rate>\d+) Hz"
    r".*Start Time (?P<time>[\d:]+).*Start Date (?P<date>[\d/.-]+)",
    re.DOTALL,
)
ORDERS: dict[str, DateOrder] = {"d": "dmy", "M": "mdy", "y": "ymd"}


@dataclass(frozen=True)
class SampleColumns:
    axes: tuple[int, ...]
    time: int | None
    units: Units | None = None
    date_order: DateOrder | None = None
    rate_hz: float | None = None
    start_ms: int | None = None


def find_sample_columns(table: Table) -> SampleColumns | None:
    """None if the table holds no acceleration."""
    above = "\n".join(" ".join(row) for row in table.layout.above)
    if "ActiGraph" in above and re.search(r"Epoch Period \S+ (?!00:00:00)", above):
        raise ByreError(f"{table.path} holds counts by epoch; export the raw data from ActiLife")
    if any(table.has(names) for names in AXES):
        axes = tuple(table.position(names) for names in AXES)
        columns = SampleColumns(axes, table.find(SAMPLE_TIME), _stated_units(table, axes[0]))
    elif not table.layout.has_header and len(table):
        # Axivity, and ActiGraph without column names: an optional time, then the axes.
        clock = table.raw(0).head(5).cast(pl.String).str.contains(r":|^\s*\d{5}").any()
        timed = bool(clock) or len(table.header) % 3 == 1
        if len(table.header) < 3 + timed or np.isnan(table.numbers(int(timed), strict=False)).all():
            return None
        columns = SampleColumns(tuple(range(timed, timed + 3)), 0 if timed else None)
    else:
        return None
    if actigraph := ACTIGRAPH.search(above):
        order = table.options.date_order or ORDERS[actigraph["order"]]
        stamp = f"{actigraph['date']} {actigraph['time']}"
        if (start_ms := table.time_above(stamp, lambda: order)) is None:
            raise ByreError(f"{table.path}: the header's start, {stamp!r}, is not a time")
        rate_hz = float(actigraph["rate"])
        return replace(columns, units="g", date_order=order, rate_hz=rate_hz, start_ms=start_ms)
    return columns


def elapsed_unit_ms(table: Table, time: int) -> float | None:
    """The unit of a time column that counts from the start, or None if it holds clock times."""
    numbers = table.take(np.arange(min(len(table), 100))).numbers(time, strict=False)
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < min(len(table), 100) / 2 or not len(numbers) or np.median(numbers) >= 1e8:
        return None
    in_excel_range = clocks.EXCEL_DAYS[0] <= numbers[0] < clocks.EXCEL_DAYS[1]
    if in_excel_range and np.ptp(numbers) < 0.001 * len(numbers):
        return None
    in_ms = table.layout.units[time] == "ms" or name_key(table.header[time]).endswith("ms")
    return 1 if in_ms else 1000


def _stated_units(table: Table, axis: int) -> Units | None:
    stated = [table.layout.units[axis], table.header[axis].rpartition("_")[2]]
    if table.has("unit"):
        stated += table.text_of(table.raw("unit").head(1)).to_list()
    return next((UNITS[key] for key in map(name_key, stated) if key in UNITS), None)
