"""What learned systems expect in a table's gaps, and how sure they are."""

from dataclasses import dataclass

import numpy as np

from byre.records import Floats
from byre.statespace.dynammo.gaps import runs
from byre.statespace.dynammo.learning import System
from byre.statespace.recursions import Flags

# Divided by the factors, the ticks smoothed on each side of a gap. Many factors mean many
# channels, which pin the state down in a few ticks.
MARGIN = 400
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
    margin = max(MARGIN // system.factors, system.dlm.states // system.factors)
    near = np.zeros(len(values), bool)
    for start, end in runs(wanted):
        near[max(start - margin, 0) : end + margin] = True
    mean, variance = np.zeros_like(values), np.zeros_like(values)
    F = system.dlm.F
    for start, end in runs(near):
        smoothed = system.smooth(values[start:end])
        mean[start:end] = smoothed.mean @ F.T + system.offset
        variance[start:end] = smoothed.cov.through(F).clip(0)
    carried, unexplained = _carry((values - mean)[near])
    mean[near] += carried
    variance[near] += unexplained * system.dlm.V
    return mean, variance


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
