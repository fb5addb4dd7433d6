"""Filling and forecasting any table, in blocks, so that time and memory go with its length."""

from collections.abc import Callable

import numpy as np

from byre.errors import ByreError
from byre.records import Flags, Floats, Indices
from byre.statespace.arrays import as_floats
from byre.statespace.dynammo.blend import blend
from byre.statespace.dynammo.gaps import draw_trials, find_gaps, interpolate, past_forecasts
from byre.statespace.dynammo.scaling import find_scaling
from byre.statespace.dynammo.smoothing import Estimate
from byre.statespace.threads import one_blas_thread

# Our choices. Each block has a model of its own, which also follows a table that drifts.
BLOCK_TICKS, BLOCK_CELLS = 4500, 1_000_000  # the latter bounds the memory
MARGIN_TICKS = 500
FEWEST_VALUES = 8  # a channel with fewer shows no dynamics
MOST_AHEAD = 5000


@one_blas_thread()
def fill(values: Floats, progress: Callable[[float], None] | None = None) -> Estimate:
    """Observed cells come back as they were, with an sd of 0. An empty channel stays NaN."""
    values = as_floats(values)
    seen = ~np.isnan(values)
    filled, sd = values.copy(), np.where(seen, 0.0, np.nan)
    for block in blocks(values):
        if not seen[block][:, seen.any(axis=0)].all():
            rows = _rows_for(block, seen)
            found, inside = _estimate(_take(values, rows), 0), np.isin(rows, block)
            filled[block], sd[block] = found.values[inside], found.sd[inside]
        if progress:
            progress((block[-1] + 1) / len(values))
    return Estimate(filled, sd)


@one_blas_thread()
def forecast(values: Floats, ahead: int, period: int = 0) -> Estimate:
    """The next `ahead` ticks, as a black-out at the end. A rhythm of `period` ticks is kept."""
    if not 1 <= ahead <= MOST_AHEAD:
        raise ByreError(f"a forecast reaches 1 to {MOST_AHEAD:,} steps ahead, not {ahead:,}")
    values = as_floats(values)
    rows = _rows_for(np.arange(len(values))[-_block_ticks(values) :], ~np.isnan(values))
    found = _estimate(_take(values, np.append(rows, np.full(ahead, -1))), ahead, period)
    return Estimate(found.values[-ahead:], found.sd[-ahead:])


def blocks(values: Floats) -> list[Indices]:
    return np.array_split(np.arange(len(values)), -(-len(values) // _block_ticks(values)))


def _block_ticks(table: Floats | Flags) -> int:
    return min(BLOCK_TICKS, BLOCK_CELLS // max(table.shape[1], 1) + 1)


def floor_of(values: Floats) -> Floats:
    """What has never been negative, such as a count or a concentration, is not made so."""
    return np.where(np.fmin.reduce(values) >= 0, 0, -np.inf)


def _rows_for(block: Indices, seen: Flags) -> Indices:
    """A block with its margins and, for a channel that is missing all through, its nearest rows.

    Rows of -1 keep apart what does not follow on.
    """
    taken, most = np.zeros(len(seen), bool), _block_ticks(seen)
    margin = MARGIN_TICKS * most // BLOCK_TICKS
    taken[max(block[0] - margin, 0) : block[-1] + 1 + margin] = True
    for channel in np.flatnonzero(seen[taken].sum(axis=0) < margin):
        wanted = margin if taken.sum() < 3 * most else FEWEST_VALUES
        if seen[taken, channel].sum() < wanted:
            known = np.flatnonzero(seen[:, channel])
            taken[known[np.argsort(np.abs(known - block.mean()))[:wanted]]] = True
    rows = np.flatnonzero(taken)
    skipped = np.minimum(np.diff(rows) - 1, MARGIN_TICKS // 5)
    return np.insert(rows, np.repeat(np.arange(1, len(rows)), skipped), -1)


def _take(values: Floats, rows: Indices) -> Floats:
    return np.where(rows[:, None] < 0, np.nan, values[rows])


def _estimate(values: Floats, ahead: int, period: int = 0) -> Estimate:
    seen = ~np.isnan(values)
    some, filled, sd = seen.any(axis=0), values.copy(), np.full(values.shape, np.nan)
    filled[:, some], sd[:, some] = _plain(values[:, some]) if some.any() else (0, 0)
    enough = seen.sum(axis=0) >= FEWEST_VALUES
    scaling = find_scaling(values[:, enough])
    scaled = scaling.apply(values[:, enough])
    if np.isnan(scaled).any():
        known = ~np.isnan(scaled)
        gaps = find_gaps(known)
        if ahead:
            gaps = [gap for gap in gaps if gap.end == len(known)]
        rng = np.random.default_rng(0)
        rounds = past_forecasts(known, ahead) if ahead else draw_trials(known, gaps, rng)
        found = blend(scaled, gaps, rounds, period if ahead else None)
        filled[:, enough], sd[:, enough] = scaling.undo(found.values), scaling.widen(found.sd)
    return Estimate(np.where(seen, values, filled.clip(floor_of(values))), np.where(seen, 0.0, sd))


def _plain(values: Floats) -> tuple[Floats, Floats]:
    """Straight lines, as unsure as the channel is varied. One value shows no variation."""
    scaling = find_scaling(values)
    counts = (~np.isnan(values)).sum(axis=0)
    widening = np.sqrt((counts + 1) / np.where(counts > 1, counts - 1, np.nan))
    return interpolate(values), scaling.sd * widening
