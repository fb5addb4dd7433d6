"""The Kalman filter and its forecasts, for one series or a stack of them."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Flags, Floats
from byre.statespace.arrays import as_floats, as_series
from byre.statespace.covariances import Covariances, fill_tables
from byre.statespace.kernels import kalman as kernels
from byre.statespace.model import UNINFORMED, Belief, Dlm

FEWEST_COLLAPSED = 6  # measured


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
        return self.covs[..., 1:]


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
    signal_variance: Floats  # (..., ticks, channels): of the forecast, less the noise
    started_vague: bool

    @property
    def last(self) -> Belief:
        """Pass this as `start` to carry on with later observations."""
        return Belief(self.means[..., -1, :].copy(), self.covs[..., -1].dense())

    @cached_property
    def variance(self) -> Floats:
        """Of the forecast; where the observation is missing, for one of full weight."""
        noise = self.model.noise / np.where(self.weights > 0, self.weights, 1)
        return (self.signal_variance + noise).reshape(self.errors.shape)

    @cached_property
    def informed(self) -> Flags:
        """False where too little has been seen to forecast, as at the start."""
        informed = self.signal_variance < UNINFORMED * self.model.scale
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
    values, weight = with_channels(model, observed, weights, start)
    *stack, ticks, channels = values.shape
    belief, states = start or model.vague_start(values), model.states
    means, start_covs = np.empty((*stack, 1 + ticks, states)), np.empty((*stack, states, states))
    if start:
        check_start(start, (*stack, states))
    means[..., 0, :], start_covs[...] = belief.mean, belief.cov
    forecast, signal = np.empty(values.shape), np.empty(values.shape)
    density, index = np.empty((*stack, ticks)), np.empty((*stack, 1 + ticks), np.intp)

    F = model.F.reshape(-1, channels, states)
    stacked = values, weight, start_covs, means, forecast, signal, density, index
    run = partial(
        kernels.kalman_filter,
        *(F, F.mT, F[:, :, : _collapsed_size(model)], model.G, model.G.T),
        *(np.atleast_2d(model.V), *model.drift),
        *(each.reshape(-1, *each.shape[len(stack) :]) for each in stacked),
        plain_s=index.size
        * (40 + (states + channels) ** 2 * (1 + min(states, channels) / 8))
        / 1e6,
    )
    (covs,) = fill_tables(run, 1, index.size, states)
    shape = values.shape if channels > 1 else values.shape[:-1]
    errors = (values - forecast).reshape(shape)
    parts = model, forecast.reshape(shape), errors, weight, density, signal
    return Filtered(means, Covariances(covs, index), *parts, started_vague=start is None)


def _collapsed_size(model: Dlm) -> int:
    """Many independent channels are first reduced to so many; 0 if that gains nothing."""
    if model.V.ndim > 1 or model.channels < FEWEST_COLLAPSED:
        return 0
    # Later states, such as a factor's past values, may reach no channel.
    reaches = model.F.reshape(-1, model.states).any(axis=0)
    reached = int(np.flatnonzero(reaches).max(initial=0)) + 1
    return reached if model.channels > 1.3 * reached else 0


def check_start(start: Belief, shape: tuple[int, ...]) -> None:
    """`shape` is that of the means which are needed."""
    with suppress(ValueError):
        mean, cov = (
            np.broadcast_to(start.mean, shape),
            np.broadcast_to(start.cov, shape + shape[-1:]),
        )
        if np.isfinite(mean).all() and np.isfinite(cov).all():
            return
    raise ByreError(
        f"the start has a mean {np.shape(start.mean)} and a cov {np.shape(start.cov)}; "
        f"they must be finite, and fit {shape}"
    )


def with_channels(
    model: Dlm, observed: ArrayLike, weights: ArrayLike = 1.0, start: Belief | None = None
) -> tuple[Floats, Floats]:
    """Checked values and weights, (..., ticks, channels). NaN and weight 0 go together."""
    single, stack = model.channels == 1, start.stack if start else ()
    given = as_series(observed, stack) if single else as_floats(observed)
    values = given[..., None] if single else given
    if values.ndim < 2 or values.shape[-1] != model.channels or not values.size:
        wanted = "(..., ticks)" if single else f"(..., ticks, {model.channels})"
        raise ByreError(f"the observations are {given.shape}; give {wanted}, and not empty")
    if model.F.ndim == 3 and len(model.F) != values.shape[-2]:
        raise ByreError(f"F covers {len(model.F)} ticks, the observations {values.shape[-2]}")
    if np.isinf(values).any():
        raise ByreError("an observation is infinite; use NaN for one that is missing")
    if isinstance(weights, float) and weights == 1:
        return values, 1.0 - np.isnan(values)
    weight = as_series(weights, given.shape) if single else as_floats(weights)
    try:
        weight = np.broadcast_to(weight, given.shape).reshape(values.shape)
    except ValueError:
        raise ByreError(f"weights {weight.shape} do not fit observations {given.shape}") from None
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
    channels = [model.channels] if model.channels > 1 else []
    if (model.discount < 1).any():
        drift = np.empty(model.G.shape)
        kernels.add_drift(model.G @ belief.cov @ model.G.T, *model.drift, drift, 0.0)
        model = Dlm(model.F, model.G, model.V, drift)
    ahead = kalman_filter(model, np.full((*belief.stack, ticks, *channels), np.nan), belief)
    return ahead.forecast, ahead.variance
