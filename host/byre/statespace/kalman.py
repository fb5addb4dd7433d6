"""The Kalman filter and its forecasts, for one series or a stack of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Flags, Floats
from byre.statespace.model import UNINFORMED, Belief, Dlm, times
from byre.statespace.recursions import Covariances, iterate, recur
from byre.statespace.updates import ManyChannels, OneChannel

LOG_2PI = float(np.log(2 * np.pi))


@dataclass(frozen=True)
class States:
    means: Floats  # (..., 1 + ticks, states): the start comes first
    covs: Covariances  # likewise

    @property
    def mean(self) -> Floats:
        """The state, (..., ticks, states)."""
        return self.means[..., 1:, :]

    @property
    def cov(self) -> Covariances:
        return Covariances(self.covs.table, self.covs.index[..., 1:])


@dataclass(frozen=True)
class Filtered(States):
    """Results for each tick, from the observations up to it.

    `forecast`, `errors`, `variance` and `scores` have the shape of the observations.
    """

    model: Dlm
    forecast: Floats  # made one tick before
    errors: Floats  # NaN where missing
    weights: Floats  # (..., ticks, channels); 0 where missing
    density: Floats  # (..., ticks)
    started_vague: bool

    @property
    def last(self) -> Belief:
        """Pass this as `start` to carry on with later observations."""
        return Belief(self.means[..., -1, :].copy(), self.covs.table[self.covs.index[..., -1]])

    @cached_property
    def _signal_variance(self) -> Floats:
        prior = Covariances(self.model.advance(self.covs.table), self.covs.index[..., :-1])
        return prior.through(self.model.F)

    @cached_property
    def variance(self) -> Floats:
        """Of the forecast; where the observation is missing, for one of full weight."""
        noise = self.model.noise / np.where(self.weights > 0, self.weights, 1)
        return (self._signal_variance + noise).reshape(self.errors.shape)

    @cached_property
    def informed(self) -> Flags:
        """False where too little has been seen to forecast, as at the start."""
        informed = self._signal_variance < UNINFORMED * self.model.scale
        if self.started_vague and self.model.channels == 1:
            # Inputs that happen to be much alike can hide an unknown state from that test.
            seen = self.weights > 0
            informed &= seen.cumsum(axis=-2) - seen >= self.model.states
        return informed.reshape(self.errors.shape)

    @property
    def scores(self) -> Floats:
        """Errors in standard deviations, ready for a chart. NaN if missing or not `informed`."""
        return np.where(self.informed, self.errors / np.sqrt(self.variance), np.nan)

    @property
    def loglik(self) -> Floats:
        """(..., ticks). It is 0 where nothing was observed, or the tick went into a vague start."""
        if not self.started_vague:
            return self.density
        starting = (self.weights > 0) & ~self.informed.reshape(self.weights.shape)
        return np.where(starting.any(axis=-1), 0.0, self.density)


def kalman_filter(
    model: Dlm, observed: ArrayLike, start: Belief | None = None, weights: ArrayLike = 1.0
) -> Filtered:
    """Filter `observed`: (..., ticks) for one channel, else (..., ticks, channels).

    NaN cells are missing. A cell of weight w has noise variance V / w. `start` is the belief one
    tick before the first observation; without it the first observations set the state.
    """
    given = np.asarray(observed, float)
    values, weight = with_channels(model, given, weights)
    *stack, ticks, channels = values.shape
    belief = start or model.vague_start(values)
    states = model.states
    start_mean = np.broadcast_to(belief.mean, (*stack, states)).reshape(-1, states)
    start_cov = np.broadcast_to(belief.cov, (*stack, states, states)).reshape(-1, states, states)
    series = len(start_mean)

    flat_weight = weight.reshape(-1, channels)
    seen = flat_weight > 0
    flat = np.where(seen, values.reshape(-1, channels), 0.0)
    update = (OneChannel if channels == 1 else ManyChannels)(model, flat_weight)
    if isinstance(update, OneChannel) and model.is_constant:
        tables, index = update.all_steps_of_constant(start_cov)
    else:
        changes = (flat_weight != np.roll(flat_weight, 1, axis=0)).any(axis=1) | (model.F.ndim == 3)
        tables, index = iterate(update.step, start_cov, changes.reshape(series, ticks))

    pulls = update.pull(tables, index.ravel(), flat).reshape(series, ticks, states)
    means = np.concatenate([start_mean[:, None], recur(tables[1], index, pulls, start_mean)], 1)
    forecast = model.observe(times(means[:, :-1], model.G.T)).reshape(-1, channels)
    residuals = flat - model.observe(means[:, 1:]).reshape(-1, channels)
    log_ratio = tables[2][index.ravel()]
    distance = update.distance(flat - forecast, residuals, log_ratio)
    density = -0.5 * (seen.sum(axis=1) * LOG_2PI + update.log_det_V + log_ratio + distance)

    index = np.column_stack([len(tables[0]) + np.arange(series), index])
    del tables[1:]  # with many states they are large
    return Filtered(
        means.reshape(*stack, ticks + 1, states),
        Covariances(np.concatenate([tables[0], start_cov]), index.reshape(*stack, ticks + 1)),
        model,
        forecast.reshape(given.shape),
        (values - forecast.reshape(values.shape)).reshape(given.shape),
        weight,
        density.reshape(*stack, ticks),
        started_vague=start is None,
    )


def with_channels(model: Dlm, given: Floats, weights: ArrayLike = 1.0) -> tuple[Floats, Floats]:
    """Checked values and weights, (..., ticks, channels). NaN and weight 0 go together."""
    values = given[..., None] if model.channels == 1 else given
    if values.ndim < 2 or values.shape[-1] != model.channels or not values.size:
        wanted = "(..., ticks)" if model.channels == 1 else f"(..., ticks, {model.channels})"
        raise ByreError(f"the observations are {given.shape}; give {wanted}, and not empty")
    if model.F.ndim == 3 and len(model.F) != values.shape[-2]:
        raise ByreError(f"F covers {len(model.F)} ticks, the observations {values.shape[-2]}")
    if np.isinf(values).any():
        raise ByreError("an observation is infinite; use NaN for one that is missing")
    weight = np.broadcast_to(np.asarray(weights, float), given.shape).reshape(values.shape)
    weight = np.where(np.isnan(values), 0.0, weight)
    if not (np.isfinite(weight) & (weight >= 0)).all():
        raise ByreError("weights must be finite and not negative")
    return np.where(weight > 0, values, np.nan), weight


def forecast(model: Dlm, belief: Belief, ticks: int) -> tuple[Floats, Floats]:
    """The mean and variance of the next observations. A changing F must cover those ticks."""
    # A discount stands for what one tick adds, so that much is added on every tick ahead.
    if (model.discount < 1).any() and belief.cov.ndim > 2:
        mean = np.broadcast_to(belief.mean, belief.cov.shape[:-1])
        each = [forecast(model, Belief(*one), ticks) for one in zip(mean, belief.cov, strict=True)]
        return np.stack([one[0] for one in each]), np.stack([one[1] for one in each])
    steady = Dlm(model.F, model.G, model.V, model.drift(model.carry(belief.cov)))
    shape = (*belief.mean.shape[:-1], ticks, *([model.channels] if model.channels > 1 else []))
    ahead = kalman_filter(steady, np.full(shape, np.nan), belief)
    return ahead.forecast, ahead.variance
