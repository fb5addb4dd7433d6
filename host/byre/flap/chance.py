"""Permutation tests. Their units are whole days or weeks, since a day's passages hang together."""

import numpy as np
from numpy.typing import NDArray

from byre.records import Floats

SHUFFLES = 999
FEWEST_UNITS = 8


def chance_of_rhythm(by_slot: Floats) -> float | None:
    """For (days, slots of the day): the chance of so uneven a total if each day were rotated."""
    days, slots = by_slot.shape
    if days < FEWEST_UNITS:
        return None
    turns = np.random.default_rng(0).integers(slots, size=(1 + SHUFFLES, days), dtype=np.int8)
    turns[0] = 0
    totals = np.sum([(turns == t) @ np.roll(by_slot, t, axis=1) for t in range(slots)], axis=0)
    return _share_as_large(totals.var(axis=1))


def chance_of_link(values: Floats, inputs: Floats, strata: NDArray[np.int64]) -> float | None:
    """The chance of so close a tie between values (n, k) and inputs (n, j) if there were none.

    Rows are shuffled only within their stratum, so what a stratum shares cannot pass for a tie.
    """
    rows = np.flatnonzero(~np.isnan(values + inputs[:, :1]).any(axis=1))
    if len(rows) < FEWEST_UNITS:
        return None
    rows = rows[np.argsort(strata[rows], kind="stable")]
    _, group, sizes = np.unique(strata[rows], return_inverse=True, return_counts=True)

    def centred(table: Floats) -> Floats:
        means = np.add.reduceat(table, sizes.cumsum() - sizes) / sizes[:, None]
        return np.asarray(table - means[group])

    values, inputs = centred(values[rows]), centred(inputs[rows])
    if np.allclose(inputs, 0):
        return None
    orders = (group + np.random.default_rng(0).random((1 + SHUFFLES, len(rows)))).argsort(axis=1)
    orders[0] = np.arange(len(rows))
    ties = [np.square(column[orders] @ values).sum(axis=1) for column in inputs.T]
    return _share_as_large(np.sum(ties, axis=0))


def _share_as_large(statistics: Floats) -> float:
    """The first is the one observed."""
    return float(np.mean(statistics >= statistics[0] * (1 - 1e-9) - 1e-12))
