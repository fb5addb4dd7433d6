"""Where a recording keeps its times and axes, and in which units."""

from dataclasses import dataclass

import numpy as np

from byre.errors import ByreError
from byre.files import clocks, moments
from byre.files.layout import name_key
from byre.files.options import DateOrder, Units
from byre.files.tables import TIME, Table

AXIS_NAMES = (
    *("{}", "{}_g", "{}_mg", "acc {}", "accel {}", "accelerometer {}", "acceleration {}"),
    *("a{}", "{} axis", "{} acc", "{} accel", "{} acceleration"),
)
AXES = [[name.format(axis) for name in AXIS_NAMES] for axis in "xyz"]
ELAPSED = ("time_s", "time_ms", "time_us", "seconds", "millis", "micros", "elapsed", "elapsed time")
SAMPLE_TIME = (*TIME, *ELAPSED, "header_time_stamp", "start")
UNITS: dict[str, Units] = {"g": "g", "mg": "mg", "millig": "mg", "ms2": "m/s2", "mss": "m/s2"}
ORDERS: dict[str, DateOrder] = {"d": "dmy", "m": "mdy", "y": "ymd"}


@dataclass(frozen=True)
class SampleColumns:
    axes: tuple[int, ...]
    time: int | None
    units: Units | None
    date_order: DateOrder | None
    start_ms: int | None


def find_sample_columns(table: Table) -> SampleColumns | None:
    """None if the table holds no acceleration."""
    facts, time = table.layout.facts, None
    if any(table.has(names) for names in AXES):
        axes = tuple(table.position(names) for names in AXES)
        time = table.position(SAMPLE_TIME) if table.has(SAMPLE_TIME) else None
    elif not table.layout.has_header and len(table):
        # Axivity, and ActiGraph without column names: an optional time, then the axes.
        clock = table.raw(0).head(5).cast(str).str.contains(r":|^\s*\d{5}").any()
        timed = bool(clock) or len(table.header) % 3 == 1
        if len(table.header) < 3 + timed or np.isnan(table.numbers(int(timed), strict=False)).all():
            return None
        axes, time = tuple(range(timed, timed + 3)), 0 if timed else None
        for at, role in enumerate(["time"] * timed + ["x", "y", "z"]):
            table.use(at, role)
    else:
        return None
    order, start_ms = table.options.date_order or ORDERS.get(facts.get("order", "").lower()), None
    if "date" in facts:
        stamp = f"{facts['date']} {facts['time']}"
        if (start_ms := moments.time_above(table, stamp, lambda: order or "ymd")) is None:
            raise ByreError(f"{table.path}: the header's start, {stamp!r}, is not a time")
    stated = [facts.get("unit", ""), table.layout.units[axes[0]]]
    stated.append(table.header[axes[0]].rpartition("_")[2])
    if table.has("unit"):
        stated += table.text_of(table.raw("unit").head(1)).to_list()
    units = next((UNITS[key] for key in map(name_key, stated) if key in UNITS), None)
    return SampleColumns(axes, time, units, order, start_ms)


def elapsed_unit_ms(table: Table, time: int) -> float | None:
    """The unit of a time column that counts from the start, or None if it holds clock times."""
    if table.raw(time).dtype.is_temporal() or ":" in str(table.raw(time).first()):
        return None
    numbers = table.take(np.arange(min(len(table), 100))).numbers(time, strict=False)
    numbers, given = numbers[~np.isnan(numbers)], table.options.time_format or ""
    if len(numbers) < min(len(table), 100) / 2 or not len(numbers) or "%" in given:
        return None
    unit = moments.elapsed_unit(table, time)
    in_excel_range = clocks.EXCEL_DAYS[0] <= numbers[0] < clocks.EXCEL_DAYS[1]
    in_days = not unit and in_excel_range and np.ptp(numbers) < 0.001 * len(numbers)
    if in_days or np.median(numbers) * clocks.ELAPSED_MS[unit or "s"] >= 1e11:
        return None
    whole = len(numbers) > 1 and not (numbers % 1).any() and np.median(np.diff(numbers)) > 1
    if (whole or table.layout.units[time]) and not unit and not table.options.rate_hz:
        raise moments.unknown_unit(table, time)
    return clocks.ELAPSED_MS[unit or "s"]
