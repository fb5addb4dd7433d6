"""How many observations a chart takes to signal, on average, and the limit for a wanted number.

These hold for independent standard normal scores, moved by `shift`.
"""

from collections.abc import Callable
from functools import cache
from statistics import NormalDist

import numpy as np

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.charts import moving_average

LONGEST_RUN = 1e9  # beyond this, rounding spoils the integral equations
NODES = 120
# A moving average has no such equation, so it is simulated; this gives about 3% at the longest.
SIMULATED_TICKS, LONGEST_SIMULATED_RUN = 4_000_000, 4000


def cusum_run_length(limit: float, slack: float = 0.5, shift: float = 0.0, sides: int = 2) -> float:
    """Solves Page's integral equation by quadrature. With `sides=1` only rises count."""
    points, weights = _nodes(0, limit)
    starts = np.append(0, points)

    def rate(mean: float) -> float:
        moves = weights * _density(points - starts[:, None] + slack - mean)
        over = [NormalDist().cdf(start - limit - slack + mean) for start in starts]
        # One climb from 0 ends back there or in a signal: its length, and the signal's chance.
        ends = np.column_stack([np.ones(len(starts)), over])
        length, chance = ends[0] + moves[0] @ np.linalg.solve(np.eye(NODES) - moves[1:], ends[1:])
        return float(chance / length)

    return 1 / max(rate(shift) + (rate(-shift) if sides == 2 else 0), 1e-300)


def ewma_run_length(limit: float, weight: float = 0.2, shift: float = 0.0) -> float:
    """For the steady limits, which a chart reaches after a few times 1 / weight ticks."""
    width = limit * np.sqrt(weight / (2 - weight))
    points, weights = _nodes(-width, width)
    starts = np.append(0, points)[:, None]
    moves = weights / weight * _density((points - (1 - weight) * starts) / weight - shift)
    return float(1 + moves[0] @ np.linalg.solve(np.eye(NODES) - moves[1:], np.ones(NODES)))


def shewhart_limit(run_length: float) -> float:
    _check(run_length, LONGEST_RUN)
    return -NormalDist().inv_cdf(0.5 / run_length)


def cusum_limit(run_length: float, slack: float = 0.5) -> float:
    _check(run_length, LONGEST_RUN)
    return _invert(lambda limit: cusum_run_length(limit, slack), run_length, NODES / 2)


def ewma_limit(run_length: float, weight: float = 0.2) -> float:
    widest = shewhart_limit(run_length) + 0.1
    return _invert(lambda limit: ewma_run_length(limit, weight), run_length, widest)


def moving_average_limit(run_length: float, span: int = 5) -> float:
    """Signals within `span` ticks of each other share their data, and count as one."""
    _check(run_length, LONGEST_SIMULATED_RUN)
    scores = np.random.default_rng(0).normal(size=min(SIMULATED_TICKS, int(2000 * run_length)))
    size = np.abs(moving_average(scores, span).statistic) * np.sqrt(span)

    def simulated(limit: float) -> float:
        signals = np.flatnonzero(size > limit)
        return (len(size) - len(signals)) / max(int((np.diff(signals) >= span).sum()), 1)

    return _invert(simulated, run_length, shewhart_limit(run_length) + 0.1)


def _check(run_length: float, longest: float) -> None:
    if not 10 <= run_length <= longest:
        raise ByreError(
            f"false alarms can be set from 10 to {longest:,.0f} observations apart "
            f"for this chart, not {run_length:g}"
        )


def _invert(run_length: Callable[[float], float], wanted: float, high: float) -> float:
    low = 0.0
    if run_length(high) < wanted:
        raise ByreError(f"no limit up to {high:g} puts false alarms {wanted:g} observations apart")
    while high - low > 1e-4:
        middle = (low + high) / 2
        low, high = (middle, high) if run_length(middle) < wanted else (low, middle)
    return high


@cache
def _legendre() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(NODES)


def _nodes(low: float, high: float) -> tuple[Floats, Floats]:
    points, weights = _legendre()
    return low + (points + 1) * (high - low) / 2, weights * (high - low) / 2


def _density(values: Floats) -> Floats:
    density: Floats = np.exp(-0.5 * values * values) / np.sqrt(2 * np.pi)
    return density
