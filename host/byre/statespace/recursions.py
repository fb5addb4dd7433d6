"""Runs the two kinds of recursion in a Kalman filter with few passes through the interpreter.

Covariances do not depend on the data, so once they settle they are reused until the pattern of
missing values changes. Means are linear. Both are run for many series side by side, and a long
series is cut into lanes that are run the same way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from math import isqrt

import numpy as np

from byre.records import Flags, Floats, Indices

# Takes covariances and their ticks, counted through all series. Returns the next covariances
# and whatever else should be tabled with them.
Step = Callable[[Floats, Indices], tuple[Floats, ...]]

SETTLED = 1e-11  # relative change in a tick; a little above rounding in a model of 60 states
# Measured: with more numbers than this in a step, the interpreter is no longer the cost.
BUSY_STEP = 600
SHORTEST_LANE = 256
MOST_RUNS = 3


@dataclass(frozen=True)
class Covariances:
    """A covariance for each tick, held as the distinct ones and an `index`, (..., ticks)."""

    table: Floats
    index: Indices

    def dense(self) -> Floats:
        """(..., ticks, states, states)"""
        return self.table[self.index]

    def total(self, weights: Floats | Flags | None = None) -> Floats:
        """The sum over all ticks, each times its weight."""
        flat = None if weights is None else weights.ravel()
        counts = np.bincount(self.index.ravel(), flat, len(self.table))
        return np.tensordot(counts, self.table, 1)

    def through(self, F: Floats) -> Floats:
        """The variance of each channel of F state, (..., ticks, channels)."""
        if F.ndim == 3:
            varying: Floats = np.einsum("...tcs,tcs->...tc", F @ self.dense(), F)
            return varying
        pairs = (F[:, :, None] * F[:, None, :]).reshape(len(F), -1)
        distinct: Floats = np.dot(self.table.reshape(len(self.table), -1), pairs.T)
        return distinct[self.index]


def iterate(step: Step, start: Floats, changes: Flags) -> tuple[list[Floats], Indices]:
    """Apply `step` along each series. Return a table of each result, and each tick's row.

    `changes`, (series, ticks), is true where the step differs from that of the tick before.
    """
    series, ticks = changes.shape
    at = np.arange(changes.size).reshape(series, ticks)
    if start.size < BUSY_STEP and changes.sum() > ticks / SHORTEST_LANE:
        length = max(SHORTEST_LANE, isqrt(ticks))
        while 8 * length <= ticks:
            if found := _in_lanes(step, start, _cut(at, length), _cut(changes, length)):
                return found[0], found[1].reshape(series, -1)[:, :ticks]
            length *= 4
    return _side_by_side(step, start, at, changes)


def _in_lanes(
    step: Step, start: Floats, at: Indices, changes: Flags
) -> tuple[list[Floats], Indices] | None:
    """Start each lane from a guess, and then again from the end of the lane before.

    A run is right once its lanes end where it took them to. That fails if they forget too slowly.
    """
    lanes = len(at) // len(start)
    ends = start.repeat(lanes, axis=0)
    for tick in range(at.shape[1]):
        ends = step(ends, at[:, tick])[0]
    followed = np.arange(1, len(at) + 1) % lanes > 0
    for runs_left in range(MOST_RUNS, 0, -1):
        starts = np.roll(ends, 1, axis=0)
        starts[::lanes] = start
        tables, index = _side_by_side(step, starts, at, changes)
        taken, ends = ends, tables[0][index[:, -1]]
        apart = _apart(ends[followed], taken[followed])
        if apart <= SETTLED:
            return tables, index
        if apart > SETTLED ** (1 / runs_left):
            break
    return None


def _side_by_side(
    step: Step, cov: Floats, at: Indices, changes: Flags
) -> tuple[list[Floats], Indices]:
    series, ticks = at.shape
    changing = np.append(changes.any(axis=0), True)
    next_change = np.where(changing, np.arange(ticks + 1), ticks)
    next_change = np.minimum.accumulate(next_change[::-1])[::-1]
    computed = np.zeros(ticks, bool)
    results = []
    tick = 0
    while tick < ticks:
        results.append(step(cov, at[:, tick]))
        computed[tick] = True
        before, cov = cov, results[-1][0]
        tick += 1
        # The test costs as much as a small step, so it is not made every time.
        if tick % 4 == 0 and not changing[tick] and _apart(cov, before) <= SETTLED:
            tick = next_change[tick]
    index = (computed.cumsum() - 1) * series + np.arange(series)[:, None]
    return [np.concatenate(column) for column in zip(*results, strict=True)], index


def _apart(one: Floats, other: Floats) -> float:
    """The largest difference, on the scale of a correlation."""
    sd = np.sqrt(np.abs(np.einsum("kii->ki", one))) + 1e-150
    return float((np.abs(one - other) / (sd[:, :, None] * sd[:, None, :])).max())


def recur(table: Floats, index: Indices, inputs: Floats, start: Floats) -> Floats:
    """x[t] = table[index[t]] @ x[t-1] + inputs[t], for `inputs` (series, ticks, states)."""
    series, ticks, states = inputs.shape
    if ticks < SHORTEST_LANE // 2 or series * states**2 > BUSY_STEP:
        return _recur_side_by_side(table, index, inputs, start)
    length = isqrt(ticks // 4)
    index, inputs = _cut(index, length), _cut(inputs, length)
    # A whole lane is one affine map; its last column is the constant.
    maps = np.tile(np.eye(states, states + 1), (len(index), 1, 1))
    for tick in range(length):
        maps = table.take(index[:, tick], axis=0) @ maps
        maps[:, :, -1] += inputs[:, tick]
    lanes = np.arange(len(index)).reshape(series, -1)
    ends = recur(maps[:, :, :-1].copy(), lanes, maps[:, :, -1][lanes], start)
    starts = np.concatenate([start[:, None], ends[:, :-1]], axis=1).reshape(-1, states)
    return _recur_side_by_side(table, index, inputs, starts).reshape(series, -1, states)[:, :ticks]


def _recur_side_by_side(table: Floats, index: Indices, inputs: Floats, x: Floats) -> Floats:
    result = np.empty_like(inputs)
    for tick in range(inputs.shape[1]):
        x = np.einsum("kij,kj->ki", table.take(index[:, tick], axis=0), x) + inputs[:, tick]
        result[:, tick] = x
    return result


def _cut(values: np.ndarray, length: int) -> np.ndarray:
    """(series, ticks, ...) as (lanes, length, ...). The last tick is repeated to fill up."""
    filler = values[:, -1:].repeat(-values.shape[1] % length, axis=1)
    return np.concatenate([values, filler], axis=1).reshape(-1, length, *values.shape[2:])
