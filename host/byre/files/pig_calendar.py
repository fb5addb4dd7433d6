"""Dates of the 1000-day pig calendar: `20-080` is day 80 of its cycle 20."""

import re

import polars as pl

from byre.errors import ByreError


def pig_dates(cells: pl.Series, time_format: str) -> pl.Series:
    """Null where unread. The format names day 0, as `pig:1971-09-27`, or `pig:2026-09-18=20-080`.

    A day without its cycle is the one that lies from 850 days before a named day to 150 after.
    """
    said = re.fullmatch(r"pig:(\d{4}-\d\d-\d\d)(?:=(?:(\d\d?)-)?(\d{1,3}))?", time_format)
    if (
        not said
        or (anchor := pl.Series([said[1]]).str.to_date(strict=False).to_physical()[0]) is None
    ):
        raise ByreError("a pig calendar needs its day 0, as in --time-format pig:1971-09-27")
    parts = cells.str.extract_groups(r"^(?:(\d\d?)[-/. ]?(\d{3})|(\d{1,3}))$").struct.unnest()
    cycle, day, lone = (column.cast(pl.Int32) for column in parts)
    days = 1000 * (cycle - int(said[2] or 0)) + day - int(said[3] or 0)
    near = (lone - int(said[3]) + 850) % 1000 - 850 if said[3] else lone
    return pl.Series(anchor + days.fill_null(near)).cast(pl.Date)
