"""Control charts.

Each takes scores, (..., ticks): values less their target, or forecast errors, in standard
deviations. A NaN score leaves a chart where it was, and never signals.
"""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray

from byre.errors import ByreError
from byre.records import Floats, Indices
from byre.statespace.arrays import as_series

Signals = NDArray[np.int8]  # 1 for too high, -1 for too low, else 0


@dataclass(frozen=True)
class Chart:
    """A statistic that should stay within plus and minus `limit`."""

    statistic: Floats
    limit: Floats
    signal: Signals


@dataclass(frozen=True)
class Cusum:
    """The sums of excess above and below the target; both are 0 or more."""

    high: Floats
    low: Floats
    signal: Signals
    run: Indices  # at a signal, the ticks since that sum left 0: the change's likely age


@dataclass(frozen=True)
class VMask:
    """The plain cumulative sum, and where a mask laid on its latest point cuts it."""

    total: Floats
    signal: Signals
    run: Indices


def shewhart(scores: ArrayLike, limit: float = 3.0) -> Chart:
    values = as_series(scores)
    return _chart(values, values, np.full(values.shape, limit))


def moving_average(scores: ArrayLike, span: int = 5, limit: float = 3.0) -> Chart:
    """The mean of the last `span` observed scores."""
    if span < 1:
        raise ByreError(f"a moving average needs a span of at least 1, not {span}")
    values = as_series(scores)
    seen = ~np.isnan(values)
    count = seen.cumsum(axis=-1)
    packed = np.take_along_axis(values, np.argsort(~seen, axis=-1, kind="stable"), axis=-1)
    totals = np.insert(np.nancumsum(packed, axis=-1), 0, 0.0, axis=-1)
    used = np.minimum(count, span)
    total = np.take_along_axis(totals, count, -1) - np.take_along_axis(totals, count - used, -1)
    used = np.maximum(used, 1)
    return _chart(values, total / used, limit / np.sqrt(used))


def ewma(scores: ArrayLike, weight: float = 0.2, limit: float = 3.0) -> Chart:
    """The exponentially weighted mean, with limits that widen to their steady width."""
    values = as_series(scores)
    average = _weighted_mean(values, weight)
    count = np.maximum((~np.isnan(values)).cumsum(axis=-1), 1)
    variance = weight / (2 - weight) * (1 - (1 - weight) ** (2 * count))
    return _chart(values, average, limit * np.sqrt(variance))


def ewma_forecast(observed: ArrayLike, weight: float = 0.2) -> Floats:
    """The EWMA of raw values as the forecast of the next; NaN up to the first observed one."""
    values = as_series(observed)
    if not values.size:
        return values
    seen = ~np.isnan(values)
    first = np.take_along_axis(values, seen.argmax(axis=-1, keepdims=True), axis=-1)
    # Measured from the first value, a constant is forecast without rounding.
    average = first + np.roll(_weighted_mean(values - first, weight), 1, axis=-1)
    return np.asarray(np.where(seen.cumsum(axis=-1) > seen, average, np.nan))


def cusum(scores: ArrayLike, slack: float = 0.5, limit: float = 5.0, restart: bool = True) -> Cusum:
    """The two-sided tabular cusum, with k = `slack` and h = `limit`.

    With `restart` a sum begins again at 0 after its signal.
    """
    values = as_series(scores)
    ceiling = limit if restart else np.inf
    high, high_run = _one_side(values - slack, ceiling)
    low, low_run = _one_side(-values - slack, ceiling)
    signal = np.where((np.maximum(high, low) > limit) & ~np.isnan(values), np.sign(high - low), 0)
    run = np.where(signal > 0, high_run, low_run) * (signal != 0)
    return Cusum(high, low, signal.astype(np.int8), run)


def v_mask(
    scores: ArrayLike, lead: float = 10.0, slope: float = 0.5, restart: bool = True
) -> VMask:
    """The mask's tip lies `lead` ticks ahead; its arms open by `slope`, the half-angle's tangent.

    An earlier point lies outside an arm exactly when the tabular cusum with k = slope and
    h = lead x slope signals, so that is how it is found.
    """
    tabular = cusum(scores, slope, lead * slope, restart)
    return VMask(np.nancumsum(as_series(scores), axis=-1), tabular.signal, tabular.run)


def _chart(values: Floats, statistic: Floats, limit: Floats) -> Chart:
    outside = (np.abs(statistic) > limit) & ~np.isnan(values)
    return Chart(statistic, limit, np.where(outside, np.sign(statistic), 0).astype(np.int8))


def _weighted_mean(values: Floats, weight: float) -> Floats:
    if not 0 < weight <= 1:
        raise ByreError(f"an EWMA's weight must be above 0 and at most 1, not {weight}")

    def step(mean: float, value: float) -> float:
        return mean + weight * (value - mean) if value == value else mean

    rows = values.reshape(-1, values.shape[-1] or 1).tolist()
    return np.reshape([list(accumulate(row, step, initial=0.0))[1:] for row in rows], values.shape)


def _one_side(excess: Floats, ceiling: float) -> tuple[Floats, Indices]:
    sums = []
    for row in np.nan_to_num(np.atleast_2d(excess)).reshape(-1, excess.shape[-1] or 1).tolist():
        total = 0.0
        for term in row:
            total = term if total > ceiling else total + term
            if total < 0:
                total = 0.0
            sums.append(total)
    totals = np.array(sums).reshape(excess.shape)
    tick = np.arange(1, excess.shape[-1] + 1)
    ended = np.maximum.accumulate(tick * ((totals == 0) | (totals > ceiling)), axis=-1)
    before = np.roll(ended, 1, axis=-1) * (tick > 1)
    return totals, tick - before
