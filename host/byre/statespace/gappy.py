"""The bank's likelihoods where whole samples are missing, however many the gaps.

The observed samples of all series are joined into one sequence, and cut into lanes that are
filtered side by side. Each lane first warms up on the samples before it.
"""

from functools import reduce

import numpy as np

from byre.records import Flags, Floats, Indices
from byre.statespace.diagonal import FORGOTTEN, Diagonal, aligned_zeros, forecast_variances

# Measured: enough lanes to hide the interpreter. A lane is read and written a tile at a time,
# and filtered in blocks that fit the cache.
FEWEST_LANES, MOST_LANES, TILE, BLOCK = 40, 256, 32, 4


def score_gappy(flat: Floats, at: Indices, ticks: int, models: Diagonal, scores: Floats) -> None:
    """Fill the rows `at` of `scores` from those of `flat`, which holds series of `ticks` rows."""
    starts = np.unique(np.searchsorted(at, np.arange(0, at[-1] + 1, ticks)))
    first = np.zeros(len(at), bool)
    first[starts] = True
    warm_up = int(min(FORGOTTEN / models.fading.min() + 1, ticks))
    lanes = min(len(at) // max(warm_up, TILE), MOST_LANES) // 8 * 8
    with np.errstate(divide="ignore", invalid="ignore"):
        if lanes >= FEWEST_LANES:
            _in_lanes(flat, at, first, Lanes(models, lanes), warm_up, scores)
        else:
            _in_sequence(flat, at, first, models, scores)
    scores[at[starts]] = 0


class Lanes:
    """Every model's filters in each lane. Buffers are (tick, axis and model, lane)."""

    def __init__(self, models: Diagonal, count: int) -> None:
        self.count = count
        kinds, axes = models.ratio.shape
        filters = kinds * axes
        self._basis = models.basis.swapaxes(0, 1).reshape(filters, axes)
        self._growth = np.column_stack([models.ratio.T.ravel(), np.full(filters, 2.0)])
        self._spacing = np.ones((BLOCK, 2, count))
        self._errors, self._precision, self._weighed = aligned_zeros(3, BLOCK, filters, count)
        self._last_precision = aligned_zeros(filters, count)
        self._by_axis = np.split(self._precision, axes, axis=1)
        # The terms of a score: each e^2 / Q, each model's log precision, and a one.
        self._terms = aligned_zeros(BLOCK, filters + kinds + 1, count)
        self._terms[:, -1] = 1
        self._squares, self._logs = self._terms[:, :filters], self._terms[:, filters:-1]
        each = np.eye(kinds)
        self._totals = -0.5 * np.vstack([*[each] * axes, -each, models.constant])
        before = (
            [self._last_precision, *self._precision[:-1]],
            [self._weighed[-1], *self._weighed[:-1]],
        )
        self._steps = list(zip(self._errors, self._precision, self._weighed, *before, strict=True))

    def advance(self, changes: Floats, spacing: Indices, begins: Flags) -> None:
        """Take a block. Arguments are (lane, tick, ...)."""
        np.matmul(self._basis, changes.transpose(1, 2, 0), out=self._errors)
        self._spacing[:, 0] = spacing.T
        np.matmul(self._growth, self._spacing, out=self._precision)
        if begins.any():
            self._precision.mT[begins.T] = np.inf
        for error, precision, weighed, precision_before, weighed_before in self._steps:
            precision -= precision_before
            np.divide(1.0, precision, out=precision)
            error += weighed_before
            np.multiply(error, precision, out=weighed)
        self._last_precision[:] = self._precision[-1]

    def score(self, out: Floats) -> None:
        """The last block's log-likelihoods, into (lane, tick, model)."""
        np.multiply(self._errors, self._weighed, out=self._squares)
        np.log(reduce(np.multiply, self._by_axis), out=self._logs)
        np.matmul(self._terms.mT, self._totals, out=out.swapaxes(0, 1))


def _in_lanes(
    flat: Floats, at: Indices, first: Flags, lanes: Lanes, warm_up: int, scores: Floats
) -> None:
    length = -(-len(at) // (lanes.count * TILE)) * TILE
    # Lanes may overlap. The first warms up on the last samples, and then meets a series' start.
    lane_starts = np.linspace(0, len(at) - length, lanes.count).round().astype(np.intp)
    places = lane_starts[:, None] + np.arange(-1, TILE)
    tile = np.empty((lanes.count, TILE, scores.shape[1]))
    row_type = f"V{scores.strides[0]}"  # a row is placed faster as one item
    for offset in range(-warm_up // TILE * TILE, length, TILE):
        place = places + offset
        rows, begins = at.take(place), first.take(place[:, 1:])
        changes, spacing = np.diff(flat.take(rows, axis=0), axis=1), np.abs(np.diff(rows))
        for block in (slice(tick, tick + BLOCK) for tick in range(0, TILE, BLOCK)):
            lanes.advance(changes[:, block], spacing[:, block], begins[:, block])
            if offset >= 0:
                lanes.score(tile[:, block])
        if offset >= 0:
            scores.view(row_type).put(rows[:, 1:], tile.view(row_type))


def _in_sequence(flat: Floats, at: Indices, first: Flags, models: Diagonal, scores: Floats) -> None:
    """For what is too short, or too slow to forget, for lanes: LAPACK runs both recursions."""
    from scipy.linalg.lapack import dtbtrs

    changes = np.diff(flat.take(at, axis=0), axis=0, prepend=0.0).T
    spacing = np.diff(at, prepend=-1).astype(float)
    band = np.ones((2, len(at)), order="F")
    for model, constant in enumerate(models.constant):
        cost = np.full(len(at), constant)
        for change, ratio in zip(models.basis[model] @ changes, models.ratio[model], strict=True):
            precision = 1 / forecast_variances(np.where(first, np.inf, 2 + ratio * spacing))
            band[1] = -precision
            errors = dtbtrs(band, change, uplo="L", diag="U")[0]
            cost += errors * errors * precision - np.log(precision)
        scores[at, model] = -0.5 * cost
