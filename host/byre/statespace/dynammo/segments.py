"""Cutting a table where one set of dynamics stops reconstructing it.

A peak in one model's error shows a jump, but not a change of rhythm or of vigour. So a cut is
judged by how much less error is left when each side has dynamics of its own.
"""

import heapq
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from byre.records import Floats, Indices
from byre.statespace.arrays import as_floats
from byre.statespace.dynammo.filling import fill
from byre.statespace.dynammo.learning import principal_axes
from byre.statespace.dynammo.scaling import find_scaling
from byre.statespace.threads import one_blas_thread

# Our choices, from simulation.
FACTORS = 4
PAST_VALUES = 8  # factors times lags
SHORTEST_TICKS = 30
# Squared errors under this share of the whole table's are all alike, or rest would be cut finest.
LEAST_ERROR = 0.03
PLACE_PENALTY = 4  # times the logarithm of the places where a cut could be


@dataclass(frozen=True)
class Segmentation:
    cuts: Indices  # the first tick of each later segment
    strengths: Floats  # what each cut gains, as a multiple of the least that is kept
    errors: Floats  # of each tick under one model for the whole table, in sd; NaN if unknown


class Stretches:
    """The reconstruction error of any stretch under its own dynamics, from running sums."""

    def __init__(self, inputs: Floats, now: Floats, lags: int, usual_error: float) -> None:
        rows = np.column_stack([inputs, now])
        self._floor = (LEAST_ERROR * usual_error + 1e-9) * np.eye(rows.shape[1])
        self._inputs, self._lags = inputs.shape[1], lags
        self._sums = np.zeros((len(rows) + 1, rows.shape[1], rows.shape[1]))
        np.multiply(rows[:, :, None], rows[:, None, :], out=self._sums[1:])
        np.cumsum(self._sums, axis=0, out=self._sums)
        numbers = now.shape[1] * (self._inputs + (now.shape[1] + 1) / 2)
        self.penalty = numbers + PLACE_PENALTY * float(np.log(len(rows)))

    def cost(self, starts: ArrayLike, ends: ArrayLike, skipped: int) -> Floats:
        """Minus the log-likelihood, but for a constant, as judged without the first ticks."""
        first, last = np.asarray(starts), np.asarray(ends)
        own = first + skipped
        means = (self._sums[last] - self._sums[own]) / (last - own)[..., None, None]
        root = np.linalg.cholesky(means + self._floor)
        errors = np.einsum("...ii->...i", root)[..., self._inputs :]
        return np.asarray((last - first) * np.log(errors).sum(axis=-1))

    def gain(self, start: ArrayLike, cut: ArrayLike, end: ArrayLike) -> Floats:
        """A stretch's first ticks follow on from the one before, and would earn a second cut."""
        apart = self.cost(start, cut, self._lags) + self.cost(cut, end, self._lags)
        return np.asarray((self.cost(start, end, self._lags) - apart) / self.penalty)

    def best_cut(self, start: int, cut: int, end: int) -> int:
        near = np.arange(cut - 2 * SHORTEST_TICKS, cut + 2 * SHORTEST_TICKS)
        near = near[(near >= start + SHORTEST_TICKS) & (near <= end - SHORTEST_TICKS)]
        return int(near[(self.cost(start, near, 0) + self.cost(near, end, 0)).argmin()])


@one_blas_thread()
def find_segments(values: Floats, count: int | None = None) -> Segmentation:
    """With `count`, the strongest so many cuts, if the table has room for them."""
    values = as_floats(values)
    scaled = find_scaling(values).apply(values)
    seen = ~np.isnan(scaled)
    lags = PAST_VALUES // int(np.clip(seen.shape[1], 1, FACTORS))
    # Filled ticks would pass for a calm spell, so they serve only as the past of an observed tick.
    ticks = np.flatnonzero(seen.sum(axis=1)[lags:] > seen.shape[1] / 2) + lags
    errors = np.full(len(values), np.nan)
    if len(ticks) < 2 * SHORTEST_TICKS:
        return Segmentation(np.empty(0, np.intp), np.empty(0), errors)

    hidden = _factors(scaled)
    lagged = [hidden[ticks - lag] for lag in range(1, lags + 1)]
    inputs, now = np.column_stack([np.ones(len(ticks)), *lagged]), hidden[ticks]
    misses = now - inputs @ np.linalg.lstsq(inputs, now)[0]
    errors[ticks] = np.sqrt((misses**2 / (misses.var(axis=0) + 1e-12)).mean(axis=1))

    stretches = Stretches(inputs, now, lags, float(misses.var(axis=0).min()))
    edges = [*range(0, len(ticks) - SHORTEST_TICKS + 1, SHORTEST_TICKS), len(ticks)]
    # A block that straddles a switch is like neither side until its edges have been moved.
    for slack in (4, 2, 1, 1):
        edges = _merged(stretches, edges, count, slack)
        edges = _moved(stretches, edges, may_join=count is None or len(edges) > 2 * count + 2)
    strengths = stretches.gain(edges[:-2], edges[1:-1], edges[2:]) if edges[2:] else np.empty(0)
    return Segmentation(ticks[edges[1:-1]], strengths, errors)


def _factors(scaled: Floats) -> Floats:
    """The main components of the filled table, at unit variance."""
    guess = fill(scaled).values
    variances, axes = principal_axes(guess, FACTORS)
    return np.asarray(guess @ axes / np.sqrt(variances))


def _merged(stretches: Stretches, edges: list[int], count: int | None, slack: int) -> list[int]:
    """Take out the weakest cut again and again. `slack` leaves that many times more to stand."""
    before = {later: earlier for earlier, later in pairwise(edges)}
    after = dict(pairwise(edges))
    gains = stretches.gain(edges[:-2], edges[1:-1], edges[2:]).tolist() if edges[2:] else []
    current = dict(zip(edges[1:-1], gains, strict=True))
    heap = sorted((gain, cut) for cut, gain in current.items())
    while heap:
        gain, cut = heapq.heappop(heap)
        if current.get(cut) != gain:
            continue
        if gain * slack >= 1 if count is None else len(current) <= count * slack:
            break
        del current[cut]
        after[before[cut]], before[after[cut]] = after[cut], before[cut]
        for other in {before[cut], after[cut]} & current.keys():
            current[other] = float(stretches.gain(before[other], other, after[other]))
            heapq.heappush(heap, (current[other], other))
    return [edges[0], *sorted(current), edges[-1]]


def _moved(stretches: Stretches, edges: list[int], may_join: bool) -> list[int]:
    """Each cut at the best tick near it. Two close cuts around one switch become one."""
    moved, ahead = edges[:1], edges[:0:-1]
    while len(ahead) > 1:
        start, cut = moved[-1], ahead.pop()
        if may_join and len(ahead) > 1 and ahead[-1] - cut <= 2 * SHORTEST_TICKS:
            second, end = ahead[-1], ahead[-2]
            both = stretches.gain(start, cut, second) + stretches.gain(start, second, end)
            if stretches.gain(start, stretches.best_cut(start, cut, end), end) > both - 1:
                ahead.pop()
        moved.append(stretches.best_cut(start, cut, ahead[-1]))
    return moved + ahead
