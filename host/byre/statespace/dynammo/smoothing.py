"""What learned systems expect in a table's gaps, and how sure they are."""

from dataclasses import dataclass

import numpy as np

from byre.records import Flags, Floats, Indices
from byre.statespace.dynammo.gaps import runs
from byre.statespace.dynammo.learning import System

# Divided by the factors, the ticks smoothed on each side of a gap. Many factors mean many
# channels, which pin the state down in a few ticks.
MARGIN = 200
PIECE_TICKS = 1500  # smoothed at once, which bounds the memory
LONGEST_MEMORY = 0.995  # of a residual, from one tick to the next


@dataclass(frozen=True)
class Estimate:
    """A value and a standard deviation for each cell."""

    values: Floats
    sd: Floats


def expect(systems: list[System], values: Floats, wanted: Flags) -> Estimate:
    """The systems' mixture. It holds only at the `wanted` ticks."""
    means, variances = zip(*(_expect(system, values, wanted) for system in systems), strict=True)
    variance = np.mean(variances, axis=0) + np.var(means, axis=0)
    return Estimate(np.mean(means, axis=0), np.sqrt(variance))


def _expect(system: System, values: Floats, wanted: Flags) -> tuple[Floats, Floats]:
    margin = max(MARGIN, system.dlm.states) // system.factors
    # Distance is counted in ticks with an observation, so that no piece ends in a black-out.
    place = (~np.isnan(values).all(axis=1)).cumsum()
    near = np.zeros(len(values), bool)
    for start, end in runs(wanted):
        near[_around(place, start, end, margin)] = True
    mean, variance = np.zeros_like(values), np.zeros_like(values)
    F = system.dlm.F
    for start, end in runs(near):
        for first in range(start, end, PIECE_TICKS):
            last = min(first + PIECE_TICKS, end)
            span = _around(place, first, last, margin)
            span = slice(max(span.start, start), min(span.stop, end))
            smoothed = system.smooth(values[span])
            own = slice(first - span.start, last - span.start)
            mean[first:last] = smoothed.mean[own] @ F.T + system.offset
            variance[first:last] = smoothed.cov.through(F)[own].clip(0)
    carried, unexplained = _carry((values - mean)[near])
    mean[near] += carried
    variance[near] += unexplained * system.dlm.V
    return mean, variance


def _around(place: Indices, start: int, end: int, margin: int) -> slice:
    return slice(*np.searchsorted(place, [place[start] - margin, place[end - 1] + margin + 1]))


def _carry(residuals: Floats) -> tuple[Floats, Floats]:
    """Each channel's residual across its gaps as an AR(1), and the share of variance left."""
    seen, known = ~np.isnan(residuals), np.nan_to_num(residuals)
    pairs = (known[1:] * known[:-1]).sum(axis=0)
    squares = (known[1:] ** 2 * seen[:-1] + known[:-1] ** 2 * seen[1:]).sum(axis=0) / 2
    memory = (pairs / np.where(squares > 0, squares, 1)).clip(0, LONGEST_MEMORY)

    every, last = np.arange(len(known))[:, None], len(known) - 1
    tick, channel = np.nonzero(~seen)
    before = np.maximum.accumulate(np.where(seen, every, 0))[tick, channel]
    after = np.minimum.accumulate(np.where(seen, every, last)[::-1])[::-1][tick, channel]
    back = memory[channel] ** (tick - before) * seen[before, channel]
    forth = memory[channel] ** (after - tick) * seen[after, channel]
    whole = 1 - (back * forth) ** 2
    unexplained = np.zeros_like(known)
    unexplained[tick, channel] = (1 - back**2) * (1 - forth**2) / whole
    known[tick, channel] = (
        back * (1 - forth**2) * known[before, channel]
        + forth * (1 - back**2) * known[after, channel]
    ) / whole
    return known, unexplained
