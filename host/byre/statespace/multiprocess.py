"""The multi-process Kalman filter of class II: any of several models may rule each tick.

One belief is kept for each history of the last few ticks' models, and beliefs that differ only in
what came before are collapsed (West and Harrison, chapter 12). The usual memory of one tick is
too short to tell a change of slope from a run of shifts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.kalman import LOG_2PI, with_channels
from byre.statespace.model import UNINFORMED, Belief, Dlm, compose, level, trend

STEPS_BACK = 3
SERIES_AT_ONCE = 64  # for callers with many; measured: more would not fit the cache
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


@dataclass(frozen=True)
class Mixed:
    """`probability[back]` is (..., ticks, regimes): each tick's regime as judged `back` ticks
    later, up to the filter's memory, and NaN where that is yet to come."""

    names: tuple[str, ...]
    probability: Floats
    mean: Floats  # (..., ticks, states)
    loglik: Floats  # (..., ticks)
    last: MixedBelief
    # The forecast is a mixture of normals, (..., ticks, parts); NaN while the start is vague.
    part_weight: Floats
    part_mean: Floats
    part_variance: Floats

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
    given = np.asarray(observed, float)
    values = with_channels(base, given)[0]
    stack, ticks = given.shape[:-1], given.shape[-1]
    histories = Histories(regimes, memory, start or base.vague_start(values), stack)
    designs = np.broadcast_to(base.F, (ticks, 1, base.states))[:, 0]
    records = map(histories.step, designs, given.reshape(-1, ticks).T)
    judged, mean, loglik, *parts = (
        np.moveaxis(np.stack(column), -1, 0).reshape(*stack, ticks, -1)
        for column in zip(*records, strict=True)
    )
    judged = judged.reshape(*stack, ticks, memory + 1, len(regimes))
    probability = np.full((memory + 1, *stack, ticks, len(regimes)), np.nan)
    for back in range(min(memory + 1, ticks)):
        probability[back, ..., : ticks - back, :] = judged[..., back:, back, :]
    names = tuple(regime.name for regime in regimes)
    return Mixed(names, probability, mean, loglik[..., 0], histories.belief(), *parts)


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


class Histories:
    """The beliefs. For speed, states are the first axes here, and history and series the last.

    Histories are numbered with the oldest regime as the highest digit.
    """

    def __init__(
        self, regimes: Sequence[Regime], memory: int, start: Belief, stack: tuple[int, ...]
    ) -> None:
        self._models = [regime.model for regime in regimes]
        self._base, self._stack = self._models[0], stack
        self._carry = np.kron(self._base.G, self._base.G).astype(float)
        self._noise = np.array([model.noise for model in self._models])[:, None]
        prior = np.array([regime.prior for regime in regimes])
        self._prior = (prior / prior.sum())[:, None, None]
        count = len(regimes)
        digits = np.indices((count,) * (memory + 1)).reshape(memory + 1, -1)
        # Picks out each regime 0, 1, 2... ticks back from (regime now, history).
        by_age = np.roll(digits[::-1], 1, axis=0)
        is_regime = by_age[:, None] == np.arange(count)[:, None]
        self._margins = is_regime.reshape(-1, digits.shape[1]).astype(float)
        if not isinstance(start, MixedBelief):
            chances = self._prior.ravel()[digits[1:, : count**memory]].prod(axis=0)
            start = MixedBelief(start.mean[..., None, :], start.cov[..., None, :, :], chances)

        def turned(values: Floats, *states: int) -> Floats:
            whole = np.broadcast_to(values, (*stack, count**memory, *states))
            return whole.reshape(-1, count**memory, *states).T.copy()

        self._mean = turned(start.mean, self._base.states)
        self._cov = turned(start.cov, self._base.states, self._base.states)
        self._chance = turned(start.probability)

    def belief(self) -> MixedBelief:
        parts = (self._mean.T, self._cov.T, self._chance.T)
        return MixedBelief(*(part.reshape(*self._stack, *part.shape[1:]) for part in parts))

    def step(self, F: Floats, y: Floats) -> tuple[Floats, ...]:
        """Take a value of each series. Returns what `Mixed` holds, with the series last."""
        states, count = len(F), len(self._models)
        a = _apply(self._base.G, self._mean)
        carried = _apply(self._carry, self._cov.reshape(states**2, -1)).reshape(self._cov.shape)
        R = np.empty((states, states, count, *self._chance.shape))
        for regime, model in enumerate(self._models):
            np.add(carried.T, model.drift(carried.T), out=R[:, :, regime].T)
        RF = _apply(F, R)
        f, signal = _apply(F, a), _apply(F, RF)
        Q = signal + self._noise
        seen, informed = ~np.isnan(y), signal[0, 0] < UNINFORMED * self._base.scale
        wildest = np.where(informed, WILDEST_SD * self._base.scale**0.5, np.inf)
        e = np.where(seen, np.minimum(np.maximum(y - f, -wildest), wildest), 0.0)

        log_density = (LOG_2PI + np.log(Q) + e * e / Q) * (-0.5 * (seen & informed))
        top = log_density.max(axis=(0, 1))
        # The floor keeps a history that the data rule out from dividing by zero.
        joint = self._prior * self._chance * np.exp(np.maximum(log_density - top, -300)) + 1e-200
        total = joint.sum(axis=(0, 1))
        joint /= total
        parts = self._parts(f + np.where(informed, 0, np.nan), Q)

        gain = RF * (seen / Q)
        R -= gain[:, None] * RF
        self._collapse(joint, a[:, None] + gain * e, R)
        judged = self._margins @ joint.reshape(-1, len(y))
        return judged, (self._mean * self._chance).sum(axis=1), np.log(total) + top, *parts

    def _parts(self, f: Floats, Q: Floats) -> tuple[Floats, Floats, Floats]:
        """The forecast as one normal for each pair of this regime and the last."""
        chance = self._chance.reshape(-1, len(Q), Q.shape[-1])
        weight = chance.sum(axis=0)
        share, f = chance / weight, f.reshape(chance.shape)
        mean = (share * f).sum(axis=0)
        variance = (share * (Q.reshape(-1, *chance.shape) + (f - mean) ** 2)).sum(axis=1)
        return self._prior * weight, np.broadcast_to(mean, variance.shape), variance

    def _collapse(self, joint: Floats, m: Floats, C: Floats) -> None:
        """Merge over the oldest regime, and make this tick's the newest."""
        states, count, _, series = m.shape
        share, m = joint.reshape(count, count, -1), m.reshape(states, count, count, -1)
        chance = share.sum(axis=1)
        share = share / chance[:, None]
        mean = (share * m).sum(axis=-2)
        apart = m - mean[:, :, None]
        C = C.reshape(states, *m.shape)
        C += apart[:, None] * apart
        cov = np.einsum("stjok,jok->stjk", C, share)

        def newest_last(values: Floats) -> Floats:
            front = values.shape[:-2]
            return (
                values.reshape(*front, count, -1, series)
                .swapaxes(-3, -2)
                .reshape(*front, -1, series)
            )

        self._chance, self._mean = newest_last(chance), newest_last(mean)
        self._cov = newest_last((cov + cov.swapaxes(0, 1)) * 0.5)


def _apply(matrix: Floats, values: Floats) -> Floats:
    """The product over the first axis of `values`."""
    product: Floats = np.dot(matrix, values.reshape(len(values), -1))
    return product.reshape(*matrix.shape[:-1], *values.shape[1:])
