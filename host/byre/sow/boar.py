"""Heat from a sow's visits to the boar, by the multi-process filter of class II.

One long visit is an outlier; a lasting rise is a level shift. Experimental: it has been tried on
simulated visits only, and every value here is our choice.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.records import Floats, Times
from byre.statespace import multiprocess_filter, standard_regimes
from byre.statespace.multiprocess import SERIES_AT_ONCE, STEPS_BACK
from byre.times import DAY_MS, HOUR_MS

PERIOD_MS = 6 * HOUR_MS
PERIODS_A_DAY = DAY_MS // PERIOD_MS
MAX_SOW_PERIODS = 5_000_000
FLOOR_S = 60  # added before the logarithm, so that a passing glance is close to no visit
LEAST_VARIANCE = 0.1
SHIFT_CHANCE, LEAST_RISE = 0.6, 3.0
LEARNING_PERIODS = 2 * PERIODS_A_DAY
SAME_HEAT_PERIODS = 5 * PERIODS_A_DAY


@dataclass(frozen=True)
class Heat:
    animal: str
    time_ms: int  # when it could first be known
    since_ms: int  # when the rise most likely began
    chance: float  # that it is a level shift
    usual_s: float  # at the boar in a day
    now_s: float


def find_heats(animal: NDArray[np.str_], start_ms: Times, seconds: Floats) -> list[Heat]:
    """The herd's daily rhythm and noise are taken from all the visits; the rest is causal."""
    names, sow = np.unique(animal, return_inverse=True)
    first = int(start_ms.min()) // PERIOD_MS
    totals = _totals(sow, start_ms // PERIOD_MS - first, seconds)
    logs = np.log(totals + FLOOR_S)
    for phase in range(PERIODS_A_DAY):
        if np.isfinite(part := logs[:, phase::PERIODS_A_DAY]).any():
            part -= np.nanmean(part)
    steps = np.diff(logs)
    steps = steps[np.isfinite(steps)]
    variance = max(float(np.mean(steps**2)) / 2, LEAST_VARIANCE) if len(steps) else 1.0
    shifts, level = _level_shifts(logs, variance)
    chance = shifts.sum(axis=0).clip(max=1)
    known = np.isfinite(logs).cumsum(axis=1) > LEARNING_PERIODS

    heats, armed_from = [], np.zeros(len(names))
    for row, now in np.argwhere((chance > SHIFT_CHANCE) & known & np.isfinite(logs)).tolist():
        began = now - int(shifts[:, row, now].argmax())
        rose = level[row, now] - level[row, began - 1] > np.log(LEAST_RISE)
        usual_s = np.nanmedian(_by_day(totals[row, :began]))
        now_s = np.nanmean(totals[row, began : now + 1]) * PERIODS_A_DAY
        if rose and now_s > LEAST_RISE * usual_s and now >= armed_from[row]:
            armed_from[row] = now + SAME_HEAT_PERIODS
            times_ms = (first + now + 1) * PERIOD_MS, (first + began) * PERIOD_MS
            heats.append(Heat(str(names[row]), *times_ms, chance[row, now], usual_s, now_s))
    return sorted(heats, key=lambda heat: heat.time_ms)


def _level_shifts(logs: Floats, variance: float) -> tuple[Floats, Floats]:
    """The chance [back, sow, now] of a shift `back` periods before, as known now; and the level."""
    regimes, periods = standard_regimes(variance, slope=False), logs.shape[1]
    shifts, level = np.zeros((STEPS_BACK + 1, *logs.shape)), np.empty(logs.shape)
    for sows in (slice(at, at + SERIES_AT_ONCE) for at in range(0, len(logs), SERIES_AT_ONCE)):
        mixed = multiprocess_filter(regimes, logs[sows])
        level[sows] = mixed.mean[..., 0]
        for back in range(min(STEPS_BACK + 1, periods)):
            shifts[back, sows, back:] = mixed.chance_of("level_shift", back)[:, : periods - back]
    return shifts, level


def _totals(sow: NDArray[np.intp], period: Times, seconds: Floats) -> Floats:
    """Seconds by sow and period. NaN before her first visit, and on days that nobody came."""
    shape = int(sow.max()) + 1, max(int(period.max()) + 1, 2)  # a filter takes no lone column
    if shape[0] * shape[1] > MAX_SOW_PERIODS:
        raise ByreError(
            f"{shape[0]:,} sows over {shape[1] // PERIODS_A_DAY:,} days is past the limit of "
            f"{MAX_SOW_PERIODS // PERIODS_A_DAY:,} sow-days; check the dates, or split the file"
        )
    totals, visits = np.zeros((2, *shape))
    np.add.at(totals, (sow, period), seconds)
    visits[sow, period] = 1
    day = np.arange(shape[1]) // PERIODS_A_DAY
    recording = np.bincount(day, visits.sum(axis=0))[day] > 0
    return np.where((visits.cumsum(axis=1) > 0) & recording, totals, np.nan)


def _by_day(totals: Floats) -> Floats:
    """Running daily totals over the periods with data."""
    return np.convolve(totals[np.isfinite(totals)], np.ones(PERIODS_A_DAY), "valid")
