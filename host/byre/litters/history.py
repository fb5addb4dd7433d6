"""Each sow's litters by parity, collected from farrowing records as people keep them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from byre.litters.model import MAX_PARITY
from byre.records import Flags, Floats
from byre.times import DAY_MS

# Our choice: above any litter that a farm is likely to see, below codes such as 99.
MAX_BORN_ALIVE = 40
# No sow farrows twice within this time, since a gestation is longer.
SHORTEST_INTERVAL_MS = 100 * DAY_MS
# Our choice: a cycle of 150 days and two returns to service. After that she has left the herd.
LONGEST_INTERVAL_MS = 200 * DAY_MS

Whole = NDArray[np.int64]


class Farrowing(NamedTuple):
    """One record, unchecked. A number that is missing is NaN."""

    farm: str
    sow: str
    parity: float
    born_alive: float
    time_ms: int | None = None
    line: int = 0


@dataclass(frozen=True)
class Litters:
    """One row a sow. `born_alive[:, 0]` is her first litter, NaN where it is not known."""

    sows: list[str]
    farms: list[str]
    farm_index: Whole
    born_alive: Floats
    last_parity: Whole
    gone: Flags  # known to have left: dead, culled, or her name is now another sow's
    present: Flags  # neither gone nor long overdue

    @cached_property
    def count(self) -> int:
        return int(np.isfinite(self.born_alive).sum())

    @property
    def parities(self) -> int:
        return int(self.born_alive.shape[1])

    def farm_of(self, row: int) -> str:
        return self.farms[int(self.farm_index[row])]


Doubts = dict[str, list[Farrowing]]


def collect(records: Iterable[Farrowing]) -> tuple[Litters, Doubts]:
    """Sows in order of first mention, and the records not taken at face value, by cause."""
    doubts: Doubts = defaultdict(list)
    by_name: dict[tuple[str, str], list[Farrowing]] = defaultdict(list)
    for record in records:
        if not record.sow:
            doubts["left out: no sow named"].append(record)
        elif not _is_whole(record.parity, 1, MAX_PARITY):
            doubts[f"left out: the parity is not 1 to {MAX_PARITY}"].append(record)
        else:
            by_name[record.farm, record.sow].append(record)
    lives = [life for named in by_name.values() for life in _split_lives(named, doubts)]
    return _tabulate(lives, doubts), dict(doubts)


def _is_whole(value: float, lowest: int, highest: int) -> bool:
    return lowest <= value <= highest and value == int(value)


def _split_lives(records: list[Farrowing], doubts: Doubts) -> list[list[Farrowing]]:
    """Farms reuse ear numbers: when the parity falls as time goes on, it is another sow."""
    if len(records) == 1 or all(record.time_ms is None for record in records):
        return [records]
    dated = sorted((record.time_ms, n) for n, record in enumerate(records) if record.time_ms)
    lives: list[list[Farrowing]] = [[]]
    for time_ms, n in dated:
        if lives[-1] and _is_another_sow(lives[-1][-1], records[n], time_ms):
            doubts["taken as a new sow with an old name: the parity starts again"].append(
                records[n]
            )
            lives.append([])
        lives[-1].append(records[n])
    lives[-1] += [record for record in records if not record.time_ms]
    return lives


def _is_another_sow(before: Farrowing, record: Farrowing, time_ms: int) -> bool:
    starts_again = record.parity < before.parity or record.parity == 1
    return starts_again and time_ms - (before.time_ms or 0) > SHORTEST_INTERVAL_MS


def _tabulate(lives: list[list[Farrowing]], doubts: Doubts) -> Litters:
    born_alive = np.full((len(lives), MAX_PARITY), np.nan)
    last_parity = np.zeros(len(lives), np.int64)
    for row, life in enumerate(lives):
        sizes = _sizes_by_parity(life, doubts)
        for parity, size in sizes.items():
            born_alive[row, parity - 1] = size
        last_parity[row] = max(sizes)
    names = [(life[0].farm, life[0].sow) for life in lives]
    holder = {name: row for row, name in enumerate(names)}
    gone = np.array([holder[name] != row for row, name in enumerate(names)], bool)
    farms, farm_index = np.unique([farm for farm, _ in names], return_inverse=True)
    return Litters(
        sows=[sow for _, sow in names],
        farms=farms.tolist(),
        farm_index=farm_index,
        born_alive=born_alive[:, : last_parity.max(initial=1)],
        last_parity=last_parity,
        gone=gone,
        present=~gone & _farrowed_lately(lives, farm_index, len(farms)),
    )


def _sizes_by_parity(life: list[Farrowing], doubts: Doubts) -> dict[int, float]:
    sizes: dict[int, float] = {}
    for record in life:
        parity, size = int(record.parity), record.born_alive
        known = sizes.setdefault(parity, np.nan)
        if not _is_whole(size, 0, MAX_BORN_ALIVE):
            doubts[f"size unknown: born alive is not 0 to {MAX_BORN_ALIVE}"].append(record)
            continue
        if size == known:
            doubts["counted once: a repeat"].append(record)
        elif known >= 0:
            doubts["taken as a correction: the same sow and parity, another size"].append(record)
        sizes[parity] = size
    return sizes


def _farrowed_lately(lives: list[list[Farrowing]], farm_index: Whole, farms: int) -> Flags:
    """Measured from the end of each farm's records. Without dates, every sow counts."""
    last_ms = np.array([max(record.time_ms or 0 for record in life) for life in lives], np.int64)
    lately: Flags = last_ms == 0
    for farm in range(farms):
        dated = (farm_index == farm) & (last_ms != 0)
        if dated.any():
            # A quantile, so that one mistyped year does not empty the herd.
            end_ms = np.quantile(last_ms[dated], 0.98, method="lower")
            lately[dated] = last_ms[dated] >= end_ms - LONGEST_INTERVAL_MS
    return lately
