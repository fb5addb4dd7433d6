"""The filter that learns the noise variance as it goes (West and Harrison, chapter 4)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.kalman import Filtered, kalman_filter
from byre.statespace.model import Belief, Dlm


@dataclass(frozen=True)
class ScaledBelief(Belief):
    """`cov` is in units of the noise variance, estimated as `squares / dof`."""

    dof: Floats
    squares: Floats


@dataclass(frozen=True)
class Learned:
    """Each array is (..., ticks). A forecast is Student t; it is NaN until there can be one."""

    forecast: Floats
    errors: Floats  # NaN where missing
    variance: Floats  # the square of the forecast's scale
    dof: Floats  # of the forecast
    V: Floats  # the estimate after the tick
    last: ScaledBelief
    unscaled: Filtered  # its means are final; its covariances are to be multiplied by V

    @property
    def mean(self) -> Floats:
        """The state, (..., ticks, states)."""
        return self.unscaled.mean

    @property
    def t_values(self) -> Floats:
        return self.errors / np.sqrt(self.variance)

    @property
    def scores(self) -> Floats:
        """The errors as standard normal values, so that early ones do not set off a chart.

        This is Wallace's approximation to the normal value of the same probability.
        """
        t, dof = self.t_values, np.maximum(self.dof, 1)
        size: Floats = (8 * dof + 1) / (8 * dof + 3) * np.sqrt(dof * np.log1p(t * t / dof))
        return np.copysign(size, t)


def filter_unknown_variance(
    model: Dlm, observed: ArrayLike, start: ScaledBelief | None = None, weights: ArrayLike = 1.0
) -> Learned:
    """Filter one channel, (..., ticks), whose V and W are known only up to a common factor.

    Without `start` this is the reference analysis: the first observations set the state, the
    next gives the first estimate of V, and forecasts begin with the one after.
    """
    if model.channels != 1:
        raise ByreError(f"an unknown variance is learned for one channel, not {model.channels}")
    run = kalman_filter(model, observed, start, weights)
    scores = run.scores
    counts = ~np.isnan(scores)
    dof = _running(counts.astype(float), start.dof if start else 0.0)
    squares = _running(np.where(counts, scores * scores, 0), start.squares if start else 0.0)
    # Values that have never varied leave only rounding, which is no scale to judge by.
    rounding = 1e-14 * np.maximum.accumulate(np.square(run.forecast), axis=-1) / model.scale
    factor = squares / np.maximum(dof, 1)
    ready = run.informed & (factor[..., :-1] > rounding)
    return Learned(
        forecast=np.where(run.informed, run.forecast, np.nan),
        errors=np.where(run.informed, run.errors, np.nan),
        variance=np.where(ready, run.variance * factor[..., :-1], np.nan),
        dof=dof[..., :-1],
        V=np.where(dof > 0, factor * model.noise[0], np.nan)[..., 1:],
        last=ScaledBelief(run.last.mean, run.last.cov, dof[..., -1], squares[..., -1]),
        unscaled=run,
    )


def _running(terms: Floats, start: Floats | float) -> Floats:
    """Sums before each tick, and after the last."""
    first = np.broadcast_to(start, terms.shape[:-1])[..., None]
    return np.concatenate([first, terms], axis=-1).cumsum(axis=-1)
