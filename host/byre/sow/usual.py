"""What is usual for a sow at each hour: a DLM of how she departs from the herd's daily rhythm.

Its states are her level, which drifts, how far she follows that rhythm, and a rhythm of her own in
sine waves. They start at zero, so the herd is her prior. Each hour is forecast from the belief of a
day before, so that a slow rise is not taken for her normal. What stirs her room comes on top.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise

import numpy as np

from byre.records import Floats, Indices
from byre.sow.hours import Hours, clock_hours
from byre.statespace import Belief, Dlm, kalman_filter

# Round figures, chosen by how well they forecast the quiet hours of real and simulated sows. Six
# waves can follow a farm with other feeding times than the herd rhythm's.
HARMONICS = 6
NOISE = 0.045
LEVEL, FOLLOWING, WAVE = 0.003, 0.1, 0.003  # variances between sows
LEVEL_DRIFT = 1e-5  # an hour

# The herd's rhythm may not be this farm's. That shows as more than this mean square of her
# shortfalls over two days, and then widens the variance.
SHORTFALL, MISFIT_H, MISFIT_PRIOR_H = 0.017, 48, 6

LAG_H = 24
# A filter is started from the herd this often, and serves from one such span on until two. So no
# forecast depends on data older than MEMORY_H, nor on where a history was cut.
RENEWAL_H = 3 * 24
MEMORY_H = LAG_H + 2 * RENEWAL_H + MISFIT_H

_VARIANCES = np.array([LEVEL, FOLLOWING, *[WAVE] * (2 * HARMONICS)])
_HERD = Belief(np.zeros(len(_VARIANCES)), np.diag(_VARIANCES))
_G = np.eye(len(_VARIANCES))
_W = np.diag(LEVEL_DRIFT * _G[0])
_ANGLES = np.outer(np.arange(24), np.arange(1, HARMONICS + 1)) * 2 * np.pi / 24
_SAME_HOUR = np.append(0, np.arange(1, 4 * 24 + 1) % 24 == 0)


@dataclass(frozen=True)
class Usual:
    restless: Floats  # with the room's stir
    doubt: Floats  # its variance, as a multiple of an hour's noise
    stir: Floats  # see byre.sow.room
    days: Floats  # how many of the last four had data at this hour


def usual(
    hours: Hours, herd_rhythm: Sequence[float], zone: tzinfo, stir: Floats | None = None
) -> Usual:
    """Forecast each hour's restlessness. Nothing is learnt from hours that were not her own."""
    count, by_hour = len(hours.up), np.array(herd_rhythm)
    stir = np.zeros(count) if stir is None else stir
    clock = clock_hours(hours.first, hours.first + count, zone)
    terms = np.ones(24), by_hour - by_hour.mean(), np.cos(_ANGLES), np.sin(_ANGLES)
    F, rhythm = np.column_stack(terms)[clock], by_hour[clock]
    weights = hours.coverage * ((stir == 0) & ~hours.settling)

    prior = np.square(F) @ _VARIANCES
    own, variance = np.zeros(count), prior.copy()
    for start, served in _filters(hours):
        seen = slice(start, served[-1] + 1 - LAG_H)
        if weights[seen].any():
            model = Dlm(F[seen, None], _G, NOISE, _W)
            run = kalman_filter(model, (hours.restless - rhythm)[seen], _HERD, weights[seen])
            then, design = served - LAG_H - start, F[served]
            own[served] = (design * run.mean[then]).sum(axis=1)
            cov = run.cov.table[run.cov.index[then]]
            variance[served] = (design[:, None] @ cov @ design[..., None]).ravel()
    # Rounded, so that no finding hangs on the last bits, which differ once the filter is compiled.
    calm = (rhythm + own).clip(0.01, 0.9).round(4)
    # A misfit tells against the herd's rhythm, so it counts while that stands in for her own.
    widening = 1 + (_misfit(hours, calm, weights) - 1) * variance / prior
    doubt = (variance / NOISE * widening).round(4)
    return Usual(calm + stir * (1 - calm), doubt, stir, hours.trailing(weights, _SAME_HOUR))


def _misfit(hours: Hours, calm: Floats, weights: Floats) -> Floats:
    """At least 1. It grows if she lies when she should be up, which no nest building explains."""
    shortfall = np.nan_to_num(calm - hours.restless).clip(0) ** 2 / SHORTFALL
    total, seen = (hours.trailing(weights * each, np.ones(MISFIT_H)) for each in (shortfall, 1))
    return np.asarray(((total + MISFIT_PRIOR_H) / (seen + MISFIT_PRIOR_H)).clip(1) ** 2)


def _filters(hours: Hours) -> Iterator[tuple[int, Indices]]:
    """Where each filter starts, and the hours that it forecasts."""
    for spell, end in pairwise((0, *hours.restarts, len(hours.up))):
        served = np.arange(spell + LAG_H, end)
        renewals = (hours.first + served - LAG_H) // RENEWAL_H - 1
        starts = np.maximum(renewals * RENEWAL_H - hours.first, spell)
        for start in np.unique(starts).tolist():
            yield start, served[starts == start]
