"""The multi-process Kalman filter of class II: any of several models may rule each tick.

One belief is kept for each history of the last few ticks' models, and beliefs that differ only in
what came before are collapsed (West and Harrison, chapter 12). The usual memory of one tick is
too short to tell a change of slope from a run of shifts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.kalman import check_start, with_channels
from byre.statespace.kernels.mixture import mixture_filter
from byre.statespace.model import UNINFORMED, Belief, Dlm, compose, level, trend

STEPS_BACK = 3
SERIES_AT_ONCE = 256  # for callers with many, since the results take 600 bytes a tick
USUAL_DRIFT = 0.02  # about what West and Harrison's discount of 0.9 gives a level and slope
MOST_HISTORIES = 4096
WILDEST_SD = 1e6  # a larger error, such as a typing slip, would drown the covariances in rounding


@dataclass(frozen=True)
class Regime:
    name: str
    prior: float
    model: Dlm


@dataclass(frozen=True)
class MixedBelief(Belief):
    """A belief and its probability, (..., histories), for each history of regimes."""

    probability: Floats

    @property
    def stack(self) -> tuple[int, ...]:
        return np.shape(self.mean)[:-2]


@dataclass(frozen=True)
class Mixed:
    names: tuple[str, ...]
    judged: Floats  # [back] is (..., ticks, regimes): the regime so many ticks before each
    mean: Floats  # (..., ticks, states)
    loglik: Floats  # (..., ticks)
    last: MixedBelief
    # The forecast is a mixture of normals, (..., ticks, parts); NaN while the start is vague.
    part_weight: Floats
    part_mean: Floats
    part_variance: Floats

    @cached_property
    def probability(self) -> Floats:
        """[back] is each tick's regime as judged so many ticks later; NaN if that is to come."""
        return by_tick_judged(self.judged)

    @property
    def forecast(self) -> Floats:
        mean: Floats = (self.part_weight * self.part_mean).sum(axis=-1)
        return mean

    def chance_of(self, name: str, back: int = 0) -> Floats:
        return self.probability[back, ..., self.names.index(name)]

    def quantile(self, share: float) -> Floats:
        """The value that each tick's forecast expects `share` of observations to stay below."""
        from scipy.optimize.elementwise import find_root
        from scipy.special import ndtr, ndtri

        known = ~np.isnan(self.forecast)
        weight, mean = self.part_weight[known], self.part_mean[known]
        sd = np.sqrt(self.part_variance[known])

        def excess(value: Floats, row: Floats) -> Floats:
            at = row.astype(np.intp)
            below: Floats = (weight[at] * ndtr((value[:, None] - mean[at]) / sd[at])).sum(axis=1)
            return below - share

        each = mean + ndtri(share) * sd
        bracket = ((each - sd / 100).min(axis=1), (each + sd / 100).max(axis=1))
        result = np.full(known.shape, np.nan)
        if known.any():
            rows = (np.arange(len(mean)),)
            result[known] = find_root(excess, bracket, args=rows, tolerances={"fatol": 1e-7}).x
        return result


def by_tick_judged(judged: Floats) -> Floats:
    probability = np.full(judged.shape, np.nan)
    for back in range(len(judged)):
        probability[back, ..., : -back or None, :] = judged[back, ..., back:, :]
    return probability


def standard_regimes(V: float, drift: float = USUAL_DRIFT, slope: bool = True) -> list[Regime]:
    """Normal, outlier, level shift and, with `slope`, slope change. `drift` is the normal W / V.

    The priors and the outlier's variance are West and Harrison's (section 12.4). They give the
    changes as discount factors, which compound without bound over a gap; the fixed variances
    here are our choice: a shift of about 4.5 sd, and a bend of about 1.4 sd a tick.
    """

    def model(noise: float = 1.0, shift: float = 0.0, bend: float = 0.0) -> Dlm:
        wander = (drift + shift) * V
        block = trend(wander) if slope else level(wander)
        # A new slope already moves this tick's level, so it is added to every cell of W.
        return compose(replace(block, W=block.W + bend * V), V=noise * V)

    regimes = [
        Regime("normal", 0.85, model()),
        Regime("outlier", 0.07, model(noise=100)),
        Regime("level_shift", 0.05, model(shift=20)),
    ]
    return [*regimes, Regime("slope_change", 0.03, model(bend=2))] if slope else regimes


def multiprocess_filter(
    regimes: Sequence[Regime],
    observed: ArrayLike,
    start: Belief | None = None,
    memory: int = STEPS_BACK,
) -> Mixed:
    """Filter one channel, (..., ticks), with NaN for missing. The regimes share F and G."""
    base = _shared_model(regimes)
    if memory < 1 or len(regimes) ** memory > MOST_HISTORIES:
        raise ByreError(
            f"{len(regimes)} regimes with a memory of {memory} ticks: the memory must be at "
            f"least 1, and leave at most {MOST_HISTORIES} histories"
        )
    values = with_channels(base, observed, start=start)[0]
    *stack, ticks, _ = values.shape
    count, histories, states = len(regimes), len(regimes) ** memory, base.states
    prior = np.array([regime.prior for regime in regimes], float)
    prior /= prior.sum()
    first = _every_history(start or base.vague_start(values), prior, memory)
    check_start(first, (*stack, histories, states))
    last = MixedBelief(*(np.empty((*stack, histories, *[states] * axes)) for axes in (1, 2, 0)))
    last.mean[:], last.cov[:], last.probability[:] = first.mean, first.cov, first.probability
    judged = np.zeros((memory + 1, *stack, ticks, count))
    mean, loglik = np.zeros((*stack, ticks, states)), np.empty((*stack, ticks))
    parts = np.empty((*stack, ticks, 3, count * count))

    def flat(*arrays: Floats) -> list[Floats]:
        return [each.reshape(-1, *each.shape[len(stack) :]) for each in arrays]

    by_regime = zip(*((each.model.noise[0], *each.model.drift) for each in regimes), strict=True)
    mixture_filter(
        *(base.F.reshape(-1, states, 1), base.G, base.G.T),
        *(prior, *map(np.array, by_regime)),
        *(UNINFORMED * base.scale, WILDEST_SD * base.scale**0.5),
        *flat(values[..., 0], last.probability, last.mean, last.cov),
        judged.reshape(memory + 1, -1, ticks, count),
        *flat(mean, loglik, parts),
        plain_s=values.size * histories * count * (10 + 4 * states**2) / 1e6,
    )
    names = tuple(regime.name for regime in regimes)
    return Mixed(names, judged, mean, loglik, last, *np.moveaxis(parts, -2, 0))


def _shared_model(regimes: Sequence[Regime]) -> Dlm:
    base = regimes[0].model
    for regime in regimes:
        same = np.array_equal(regime.model.F, base.F) and np.array_equal(regime.model.G, base.G)
        if not same or base.channels != 1 or regime.prior <= 0:
            raise ByreError(
                f"regime {regime.name!r} needs a prior above 0, one channel, "
                "and the same F and G as the others"
            )
    return base


def _every_history(start: Belief, prior: Floats, memory: int) -> MixedBelief:
    if isinstance(start, MixedBelief):
        return start
    chances = reduce(np.multiply.outer, [prior] * memory).ravel()
    return MixedBelief(start.mean[..., None, :], start.cov[..., None, :, :], chances)
