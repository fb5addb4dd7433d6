"""Signs, in a column that was not used, that the rows are of several animals or farms."""

import re
from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.account import Account, listed
from byre.files.cells import MISSING, keywords
from byre.files.layout import name_key
from byre.records import Floats, Indices, Times

NUMBERED = "(id|no|nr|num|number|name|navn|code|local|identifier|serial)*"
ANIMALS = "animal|individual|subject|sow|gilt|pig|cow|calf|heifer|cat|pet|dog|ewe|sheep|goat|horse"
ANIMAL_NAME = re.compile(
    f"({ANIMALS}|bird|hen|entity|tier|dyr|dier|(ear)?tag|rfid|eid|(micro)?chip)+{NUMBERED}|id|name"
)
DEVICE_NAME = re.compile(f"(collar|logger|device|sensor|node|serial){NUMBERED}")
FARM_NAME = re.compile(
    f"(farm|herd|site|holding|chr|besætning|gård|betrieb|bedrijf|granja|ferme|élevage)s?{NUMBERED}"
)
# Parts of a time, which split rows as neatly as animals do.
COUNTER_NAME = re.compile(r"(milli)?(ms|sec(ond)?|min(ute)?|hour|sample|seq|index|count|tick).*")
# What changes for good within one animal's rows, and what a column of anyone's names ends in.
CHANGING_NAME = re.compile(
    r".*(date|day|week|month|year|zone|offset|label|behaviou?r|activity|class|note|comment"
    r"|session|trial|bout|segment|phase|period|burst|temp|batt|volt).*|tz"
)
KEY_NAME = re.compile(r"(?i:[\W_](id|no|nr|name)\W*|nummer)$|[a-z](ID|Id|Nr|Name)$")

# Given a number for each row's group: whether the rows make sense only group by group.
Test = Callable[[Indices], bool]


def says_whose(header: str) -> bool:
    """Whether a column's numbers are those of animals or farms, and no measurements."""
    return any(name.fullmatch(name_key(header)) for name in (ANIMAL_NAME, FARM_NAME))


def may_name_groups(header: str, cells: pl.Series) -> bool:
    """A quick look, which rules out measurements."""
    if says_whose(header) or DEVICE_NAME.fullmatch(name_key(header)):
        return True
    decimals = cells.head(200).cast(pl.String).str.contains(r"^\s*-?\d*[.,]\d*[1-9]").any()
    return not decimals and not COUNTER_NAME.fullmatch(name_key(header))


def refuse_hidden(
    account: Account,
    columns: Mapping[int, pl.Series],
    owners: pl.Series | None,
    test: Test | None,
    when: Times | None = None,
    *,
    one_farm: bool = False,
    devices: bool = True,
    by: bool = False,
) -> None:
    """`owners` is the column that names each row's animal, if one was used.

    `when` holds the rows' times. With `by`, the command has that option.
    """
    for at, cells in columns.items():
        key = name_key(account.header[at])
        named = ANIMAL_NAME.fullmatch(key) or (devices and DEVICE_NAME.fullmatch(key))
        if (
            not (test or named or owners is None or FARM_NAME.fullmatch(key))
            or cells.n_unique() < 2
        ):
            continue
        words = keywords(cells)
        known = ~words.is_in(MISSING)
        names = cells.filter(words.is_first_distinct() & known).cast(pl.String)
        pairs = pl.DataFrame({"owner": 0 if owners is None else owners, "name": words})
        splits = pairs.filter(known).n_unique() > pairs["owner"].filter(known).n_unique()
        recur = splits and len(names) <= max(len(words) / 2, 0 if key == "id" else 5)
        farms = FARM_NAME.fullmatch(key) and (splits or (one_farm and len(names) > 1))
        codes = pairs.select(pl.struct(pl.all()).rank("dense").cast(int)).to_series().to_numpy()
        header = account.header[at].strip() or str(at + 1)
        filled = known.to_numpy()
        runs = _runs(codes[filled]) if owners is None and not CHANGING_NAME.fullmatch(key) else 0
        in_turn, worded = runs == len(names) > 1, names.str.contains(r"\p{L}").all()
        # Numbers that come back are readings, which a logger of bursts changes at its pauses.
        may_pause = when is not None and (in_turn or (worded and runs > 1))
        parted = (in_turn and KEY_NAME.search(header)) or (
            may_pause and _with_breaks(codes[filled], np.asarray(when)[filled])
        )
        some = listed(("'" + names.str.head(30) + "'").to_list(), 3)
        if not (
            farms or parted or (recur and ((named and owners is None) or (test and test(codes))))
        ):
            if in_turn and worded:
                way = f"--by '{header}'" if by else f"--columns 'animal={header}'"
                account.warn(f"if {account.name(at)} names animals ({some}), give {way}")
            continue
        ways = [f"--only '{header}={names[0].strip()}' for one of them"]
        if owners is None and by:
            ways = [f"--by '{header}' to keep them apart"]
        elif owners is None:
            ways.insert(0, f"--columns 'animal={header}' to keep them apart")
        what = "farms" if farms else "animals" if owners is None else "animals or farms"
        raise ByreError(
            f"{account.path}: {account.name(at)} shows that the rows are of several {what} "
            f"({some}); give {', '.join(ways)}, or --columns 'ignore={header}'"
        )


def _runs(groups: Indices) -> int:
    """How many runs of one group there are, or 0 unless all have several rows."""
    lengths = np.diff(np.flatnonzero(np.diff(groups, prepend=-1, append=-1)))
    return len(lengths) if (lengths > 2).all() else 0


def _with_breaks(groups: Indices, when: Times) -> bool:
    """Whether the rows pause, or the clock goes back, wherever the group changes."""
    steps, changes = np.abs(np.diff(when)), np.diff(groups) != 0
    usual = steps[~changes & (steps > 0)]
    return bool(len(usual) and steps[changes].min() > 1.5 * np.quantile(usual, 0.9))


def side_by_side(when: Times | Floats, owners: Indices) -> Test | None:
    """For series: each group keeps a steady pace, and together they crowd or repeat their times."""

    def steps(groups: Indices) -> Floats:
        order = np.lexsort((when, groups))
        return np.asarray(np.diff(when[order])[np.diff(groups[order]) == 0], float)

    def steady(apart: Floats) -> float:
        return float((np.abs(apart - np.median(apart)) < np.median(apart) / 10).mean())

    def test(groups: Indices) -> bool:
        own = steps(groups)
        crowded = len(own) > 3 and (mixed < 0.75 * np.median(own)).mean() > 0.1
        return bool(crowded and steady(own) > 0.7)

    # Weekdays take turns too, but then the rows are evenly spaced as they stand.
    mixed = steps(owners)
    return test if len(mixed) and steady(mixed) < 0.9 else None
