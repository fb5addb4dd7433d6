"""Farrowing records as herd software exports them: one row a litter."""

from pathlib import Path

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.clocks import NO_TIME
from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.tables import ANIMAL, NOT_A_TIME, Text
from byre.litters.history import Farrowing
from byre.records import Indices

SOW = ("sow", "sow no", "sow number", "sow name", "sow tag", "ear number", "female", *ANIMAL)
PARITY = ("parity", "sow parity", "parity no", "parity number", "litter no", "litter number")
BORN_ALIVE = (
    *("born alive", "numbers born alive", "number born alive", "no born alive", "nba"),
    *("piglets born alive", "total born alive", "live born", "born live", "litter size"),
)
FARROWED = ("date farrowed", "farrowed", "farrowing date", "farrow date", "farrowing", "date")
FARM = ("farm", "farm name", "farm id", "herd", "herd id", "site")

# Our choice: several years of a very large company, which memory can still hold.
MAX_ROWS = 2_000_000
MAX_FARMS = 1000
# Our choice: more litters than this in parity 0 are no slips; the software counts from service.
STRAY_SHARE = 0.05


def read_farrowings(path: Path, options: ReadOptions) -> list[Farrowing]:
    """The farm and the date are optional. Rows of sows that have yet to farrow are passed over."""
    table = read_table(path, options, expect=[SOW, PARITY, BORN_ALIVE, FARROWED, FARM])
    if len(table) > MAX_ROWS:
        raise ByreError(f"{path} has over {MAX_ROWS:,} litters; split it by farm")
    sows = np.where(table.missing(SOW), "", table.names(SOW))
    parities = table.numbers(PARITY, strict=False)
    born_alive = table.numbers(BORN_ALIVE, strict=False)
    in_parity_0 = (parities == 0) & (born_alive > 0)
    if in_parity_0.sum() > max(len(table) * STRAY_SHARE, 1):
        table.refuse(in_parity_0, PARITY, "has a litter; add 1 throughout, so that the first is 1")
    farms = table.names(FARM) if table.has(FARM) else np.full(len(table), "")
    if len(set(farms)) > MAX_FARMS:
        raise ByreError(f"{path} names over {MAX_FARMS:,} farms; is that column right?")
    times_ms = np.full(len(table), NO_TIME)
    born = np.ones(len(table), bool)
    if table.has(FARROWED) and not (undated := table.missing(FARROWED)).all():
        times_ms = table.times(FARROWED, required=False, strict=False, noon=True)
        born = ~undated | (born_alive > 0)
        if (unread := (times_ms == NO_TIME) & ~undated).sum() > max(len(table) * STRAY_SHARE, 1):
            table.refuse(unread, FARROWED, f"{NOT_A_TIME}, or --columns ignore=HEADER")
        if unread.any():
            first = table.place(int(unread.argmax()))
            table.account.warn(f"{unread.sum():,} dates could not be read, first in {first}")
    table.skip(~born, "of sows that have yet to farrow")

    def repeats(whose: Text | Indices) -> int:
        return len(table) - pl.DataFrame({"whose": whose, "parity": parities}).n_unique()

    # A sow has one litter in a parity, so many repeats are other sows with the same numbers.
    mixed = repeats(sows) > max(len(table) / 10, 1) and not table.has(FARM)
    table.finish(SOW, (lambda groups: not repeats(groups)) if mixed else None)
    times = times_ms.astype(object)
    times[times_ms == NO_TIME] = None
    columns = (farms, sows, parities, born_alive, times, table.lines)
    return list(map(Farrowing, *(column[born].tolist() for column in columns)))
