"""Two more opinions on a long gap, for what a few factors and a few lags cannot hold.

An occlusion is regressed on the other channels, and a black-out on the stretches that are most
like its surroundings. Either gives a guide: a curve through the gap and its edges. The guide is
then bent to meet the channel's own values at the edges.
"""

from functools import lru_cache

import numpy as np
from scipy.linalg.lapack import dposv

from byre.records import Flags, Floats
from byre.statespace.dynammo.gaps import EDGE_TICKS, NEIGHBOUR_SEEN, Gap

# Our choices. Trial gaps decide among the ridges and among the bends.
RIDGES: tuple[float, ...] = (1e-1, 1e-2, 1e-3, 1e-4, 1e-5)
BENDS = tuple((reach, noise) for reach in (4, 12, 40) for noise in (1e-5, 1e-2, 1.0))
MOST_DIFFERENCING = 0.95
SURROUNDINGS = 0.3  # of a gap's length, on each side
REPEATS = 40
REPEAT_RIDGE = 0.3


class Neighbours:
    """Regression of changes on changes, since what is left over is slow and would mislead it."""

    def __init__(self, guess: Floats, seen: Flags) -> None:
        self._inputs = np.column_stack([guess, np.ones(len(guess))])
        self._seen = seen
        memories = (guess[1:] * guess[:-1]).sum(axis=0) / np.square(guess).sum(axis=0)
        memory = np.median(memories).clip(0, MOST_DIFFERENCING)
        self._changes = self._inputs[1:] - memory * self._inputs[:-1]
        self._changes[~(seen[1:].any(axis=1) & seen[:-1].any(axis=1))] = 0
        self._products = self._changes.T @ self._changes

    def guides(self, gap: Gap, ridges: tuple[float, ...]) -> Floats:
        """(ridges, ticks with edges, channels). The gap's own cells are never read."""
        known = np.asarray(self._seen[:, gap.channels].all(axis=1))
        known[gap.start : gap.end] = False
        used = np.append(gap.neighbours, -1)
        unknown = self._changes[~(known[1:] & known[:-1])]
        left_out, products = unknown[:, used], self._products.take(used, axis=0)
        squares = products.take(used, axis=1) - left_out.T @ left_out
        across = products[:, gap.channels] - left_out.T @ unknown[:, gap.channels]
        sizes = self._products.diagonal()[used] + 1e-9
        penalty = np.diag(np.append(np.full(len(used) - 1, sizes[:-1].mean()), sizes[-1] / 1000))
        inputs = self._inputs[gap.span][:, used]
        return np.array([inputs @ dposv(squares + ridge * penalty, across)[1] for ridge in ridges])


def repeats(guess: Floats, seen: Flags, gap: Gap) -> Floats | None:
    """A weighted sum of other stretches, (ticks with edges, channels); None if none is whole."""
    ticks, length = len(guess), gap.end - gap.start
    side = max(int(SURROUNDINGS * length), EDGE_TICKS)
    first, last = max(gap.start - side, 0), min(gap.end + side, ticks)
    around = np.r_[first : gap.start, gap.end : last]
    share = seen[:, gap.channels].mean(axis=1)
    share[gap.start : gap.end] = 0
    totals = np.append(0, share.cumsum())
    shifts = np.arange(-first, ticks - last + 1)
    whole = totals[gap.end + shifts] - totals[gap.start + shifts] >= NEIGHBOUR_SEEN * length
    # A stretch that overlapped a trial gap would give its truth away.
    shifts = shifts[whole & ((shifts <= gap.start - last) | (shifts >= gap.end - first))]
    if not len(shifts) or not len(around):
        return None

    own = guess[:, gap.channels]
    sizes, moved = np.square(own).sum(axis=1), around + shifts[:, None]
    alike = (own @ own[around].T)[moved, np.arange(len(around))]
    distances = (sizes[moved] + sizes[around] - 2 * alike).sum(axis=1).clip(0) + 1e-9
    best = np.argsort(distances)[:REPEATS]
    inputs = own[moved[best]].reshape(len(best), -1)
    squares = inputs @ inputs.T + REPEAT_RIDGE * np.diag(distances[best])
    weights = np.linalg.solve(squares, inputs @ own[around].ravel())
    span = np.arange(ticks)[gap.span]
    return np.tensordot(weights, own[span + shifts[best, None]], 1)


def bend(guide: Floats, guess: Floats, gap: Gap) -> Floats:
    """The guide inside the gap, in each of the `BENDS`: (bends, ticks, channels)."""
    start, end = gap.start - gap.span.start, gap.end - gap.span.start
    misses = np.delete(guess[gap.span, gap.channels] - guide, slice(start, end), axis=0)
    return np.asarray(guide[start:end] + _bend_weights(start, end, len(guide)) @ misses)


def fade(guide: Floats, guess: Floats, gap: Gap) -> Floats:
    """As `bend`, for a forecast. In a jagged channel that would carry on one odd value's slope,
    so there the last miss only fades, about as quickly as the channel forgets."""
    past, start = guess[: gap.start, gap.channels], gap.start - gap.span.start
    memory = ((past[1:] * past[:-1]).sum(axis=0) / (np.square(past).sum(axis=0) + 1e-12)).clip(0)
    ahead = np.geomspace(0.25, 4, len(BENDS))[:, None] * np.arange(1, gap.end - gap.start + 1)
    faded = guide[start:] + (past[-1] - guide[start - 1]) * memory ** ahead[:, :, None]
    changes = np.diff(past, axis=0)
    return np.where((changes[1:] * changes[:-1]).sum(axis=0) > 0, bend(guide, guess, gap), faded)


@lru_cache(maxsize=256)
def _bend_weights(start: int, end: int, ticks: int) -> Floats:
    """Kriging from the edges into the gap, with a Matérn 3/2 covariance."""
    edges = np.r_[:start, end:ticks]
    reach, noise = np.array(BENDS).T[:, :, None, None]
    apart = np.abs(edges[:, None] - np.arange(ticks)) / reach
    covariance = (1 + apart) * np.exp(-apart)
    among = covariance[:, :, edges] + noise * np.eye(len(edges))
    return np.linalg.solve(among, covariance[:, :, start:end]).mT
