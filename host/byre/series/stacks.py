"""Many series of different lengths, held as rows and laid out as stacks for the filters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from byre.records import Floats, Indices


@dataclass(frozen=True)
class Panel:
    """Rows in order of `series`, from 0, and then of `tick`. A tick with no row is missing."""

    series: Indices
    tick: Indices
    values: Floats
    weights: Floats
    inputs: Floats  # (rows, inputs)

    @cached_property
    def edges(self) -> Indices:
        """Each series' first row, and the end of the last."""
        return np.searchsorted(self.series, np.arange(self.series[-1] + 2))

    @cached_property
    def lengths(self) -> Indices:
        return self.tick[self.edges[1:] - 1] + 1

    def stacks(self, most_series: int = 10_000) -> Iterator["Stack"]:
        """Series within a factor of two in length go together, unless each has its own inputs."""
        if self.inputs.size:
            groups = np.split(np.arange(len(self.series)), self.edges[1:-1])
        else:
            size = np.log2(self.lengths).astype(int)[self.series]
            order = np.argsort(size, kind="stable")
            fresh = np.diff(self.series[order], prepend=-1) != 0
            full = fresh & ((fresh.cumsum() - 1) % most_series == 0)
            groups = np.split(
                order, np.flatnonzero(full | (np.diff(size[order], prepend=-1) != 0))[1:]
            )
        for rows in groups:
            lane = np.unique(self.series[rows], return_inverse=True)[1]
            yield Stack(rows, lane, self.tick[rows])


@dataclass(frozen=True)
class Stack:
    """Where some of a panel's rows lie in an array (series, ticks)."""

    rows: Indices
    lane: Indices
    tick: Indices

    def spread(self, column: Floats, absent: float = np.nan) -> Floats:
        ticks = max(self.tick.max() + 1, 2)  # (series, 1) would be taken for a column
        stacked = np.full((self.lane[-1] + 1, ticks, *column.shape[1:]), absent)
        stacked[self.lane, self.tick] = column[self.rows]
        return stacked

    def gather(self, stacked: Floats) -> Floats:
        return stacked[self.lane, self.tick]
