"""Whether day, month or year comes first, as the dates in any of a table's columns show."""

import re
from pathlib import Path

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.cells import plain
from byre.files.options import DateOrder

DAY_AND_MONTH = r"^\s*(\d\d?)[-/. ]+(\d\d?)[-/. ]+(?:\d\d|\d{4})\b"


class AmbiguousDates(ByreError):
    """These rows do not show whether day or month comes first; other rows of the file may."""


def settled(cells: pl.DataFrame, path: Path) -> DateOrder:
    order, doubt = examine(cells, path)
    if doubt:
        raise AmbiguousDates(f"{path}: the date order is ambiguous: {doubt}")
    return order or "dmy"


def examine(cells: pl.DataFrame, path: Path) -> tuple[DateOrder | None, str | None]:
    """The order that the cells prove, or else any doubt that they leave."""
    text = pl.concat([pl.Series([], dtype=pl.String), *cells.select(pl.col(pl.String))])
    day_first, month_first, either = _evidence(text)
    if day_first and month_first:
        raise ByreError(
            f"{path}: {day_first!r} has the day first but {month_first!r} the month; "
            "write all dates one way"
        )
    if day_first and not re.search(r"\d{4}", day_first) and (date := _year_may_lead(text)):
        return None, f"{date!r} could be day first or year first; give --date-order dmy or ymd"
    if day_first or month_first:
        return "dmy" if day_first else "mdy", None
    doubt = f"{either!r} could be day first or month first; give --date-order dmy or mdy"
    return None, doubt if either else None


def _year_may_lead(cells: pl.Series) -> str | None:
    """A date such as 26-09-18, if the column reads as well with the year first."""
    found = cells.str.extract(r"^\s*(\d\d[-/.]\d\d[-/.]\d\d)\b").drop_nulls()
    found = found.unique(maintain_order=True)
    first, month, last = (found.str.slice(at, 2).cast(int).to_numpy() for at in (0, 3, 6))
    if not len(found) or first.min() <= 12 or month.max() > 12 or last.max() > 31:
        return None
    # Days differ more than years do. Where neither shows, only dashes are written both ways.
    days_last = np.ptp(last) - np.ptp(first) + ("-" in found[0])
    return found[0] if days_last > 0 else None


def _evidence(cells: pl.Series) -> tuple[str | None, str | None, str | None]:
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
