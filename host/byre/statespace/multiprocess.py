"""The multi-process Kalman filter of class II: any of several models may rule each tick.

Every pair of the last tick's model and this tick's is run, and the pairs are then collapsed to
one belief for each model (Harrison and Stevens; West and Harrison, chapter 12).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.kalman import LOG_2PI, with_channels
from byre.statespace.model import UNINFORMED, Belief, Dlm, compose, level, symmetric, times, trend

STEPS_BACK = 3


@dataclass(frozen=True)
class Regime:
    name: str
    prior: float
    model: Dlm


@dataclass(frozen=True)
class MixedBelief(Belief):
    """A belief for each regime, and what is needed to revise the last ticks' probabilities."""

    probability: Floats  # (..., regimes)
    history: Floats  # (..., STEPS_BACK, earlier regime, last regime), given the last


@dataclass(frozen=True)
class Mixed:
    """`probability[back]` is (..., ticks, regimes): each tick's regime as judged `back` ticks
    later, from 0 to STEPS_BACK, and NaN where that is yet to come."""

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


def standard_regimes(V: float, drift: float = 0.02, slope: bool = True) -> list[Regime]:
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
    regimes: Sequence[Regime], observed: ArrayLike, start: Belief | None = None
) -> Mixed:
    """Filter one channel, (..., ticks), with NaN for missing. The regimes share F and G."""
    base = _shared_model(regimes)
    given = np.asarray(observed, float)
    values = with_channels(base, given)[0]
    stack, ticks = given.shape[:-1], given.shape[-1]
    prior = np.array([regime.prior for regime in regimes])
    prior = prior / prior.sum()
    belief = _for_each_regime(start or base.vague_start(values), prior, stack)
    records = []
    for tick in range(ticks):
        F = base.F[0] if base.F.ndim == 2 else base.F[tick, 0]
        belief, record = _step(regimes, prior, F, belief, values[..., tick, 0])
        records.append(record)
    judged, mean, loglik, *parts = (
        np.stack(column, axis=len(stack)) for column in zip(*records, strict=True)
    )
    probability = np.full((STEPS_BACK + 1, *stack, ticks, len(regimes)), np.nan)
    for back in range(min(STEPS_BACK + 1, ticks)):
        probability[back, ..., : ticks - back, :] = judged[..., back:, back, :]
    names = tuple(regime.name for regime in regimes)
    flat_parts = (part.reshape(*stack, ticks, -1) for part in parts)
    return Mixed(names, probability, mean, loglik, belief, *flat_parts)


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


def _for_each_regime(start: Belief, prior: Floats, stack: tuple[int, ...]) -> MixedBelief:
    if isinstance(start, MixedBelief):
        return start
    count, states = len(prior), start.mean.shape[-1]
    return MixedBelief(
        np.broadcast_to(start.mean[..., None, :], (*stack, count, states)),
        np.broadcast_to(start.cov[..., None, :, :], (*stack, count, states, states)),
        np.broadcast_to(prior, (*stack, count)),
        np.broadcast_to(prior[:, None], (*stack, STEPS_BACK, count, count)),
    )


def _step(
    regimes: Sequence[Regime], prior: Floats, F: Floats, belief: MixedBelief, y: Floats
) -> tuple[MixedBelief, tuple[Floats, ...]]:
    """Axis i is the last tick's regime, and j this tick's."""
    base = regimes[0].model
    a = times(belief.mean, base.G.T)
    carried = base.carry(belief.cov)
    R = np.stack([carried + regime.model.drift(carried) for regime in regimes], axis=-3)
    RF = times(R, F[:, None])[..., 0]
    signal = RF @ F
    Q = signal + np.array([regime.model.noise[0] for regime in regimes])
    f = (a @ F)[..., None]
    seen = ~np.isnan(y)[..., None, None]
    informed = signal[..., :1, :1] < UNINFORMED * base.scale
    e = np.where(seen, y[..., None, None] - f, 0.0)

    weight = belief.probability[..., None] * prior
    log_density = -0.5 * (LOG_2PI + np.log(Q) + e * e / Q) * (seen & informed)
    top = log_density.max(axis=(-2, -1), keepdims=True)
    # The floor keeps a regime that the data rule out from dividing by zero.
    joint = weight * np.exp(log_density - top) + 1e-300
    total = joint.sum(axis=(-2, -1))
    now = joint.sum(axis=-2)
    before = joint / now[..., None, :]
    now /= total[..., None]

    gain = RF * (seen / Q)[..., None]
    m = a[..., None, :] + gain * e[..., None]
    mean = np.einsum("...ij,...ijs->...js", before, m)
    apart = m - mean[..., None, :, :]
    C = R - gain[..., None] * RF[..., None, :] + apart[..., None] * apart[..., None, :]
    cov = np.einsum("...ij,...ijst->...jst", before, C)

    before = before[..., None, :, :]
    history = np.concatenate([before, belief.history[..., :-1, :, :] @ before], axis=-3)
    revised = np.einsum("...bij,...j->...bi", history, now)
    record = (
        np.concatenate([now[..., None, :], revised], axis=-2),
        np.einsum("...j,...js->...s", now, mean),
        np.log(total) + top[..., 0, 0],
        weight,
        f + np.where(informed, np.zeros_like(Q), np.nan),
        Q,
    )
    return MixedBelief(mean, symmetric(cov), now, history), record
