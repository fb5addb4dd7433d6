"""A covariance for each tick, held as the distinct ones."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from byre.records import Floats, Indices

FIRST_TABLE_CELLS = 1 << 25


@dataclass(frozen=True)
class Covariances:
    """`index`, (..., ticks), gives each tick's row of `table`."""

    table: Floats
    index: Indices

    def dense(self) -> Floats:
        """(..., ticks, states, states)"""
        return self.table[self.index]

    def __getitem__(self, where: Any) -> "Covariances":
        return Covariances(self.table, self.index[where])

    def total(self) -> Floats:
        """The sum over all ticks."""
        counts = np.bincount(self.index.ravel(), minlength=len(self.table))
        return np.tensordot(counts, self.table, 1)

    def through(self, F: Floats) -> Floats:
        """The variance of each channel of F state, (..., ticks, channels)."""
        if F.ndim == 3:
            varying: Floats = np.einsum("...tcs,tcs->...tc", F @ self.dense(), F)
            return varying
        pairs = (F[:, :, None] * F[:, None, :]).reshape(len(F), -1)
        distinct: Floats = np.dot(self.table.reshape(len(self.table), -1), pairs.T)
        return distinct[self.index]


def fill_tables(fill: Callable[..., int], count: int, most_rows: int, states: int) -> list[Floats]:
    """Hand a kernel `count` tables, and longer ones if need be: a long run may well settle."""
    rows = FIRST_TABLE_CELLS // states**2 + 1
    while True:
        tables = [np.zeros((min(rows, most_rows), states, states)) for _ in range(count)]
        if (used := fill(*tables)) >= 0:
            for table in tables:
                table.resize((used, states, states), refcheck=False)
            return tables
        rows *= 4
        del tables
