"""The backward (Rauch-Tung-Striebel) smoother, and the sums that EM needs from it."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from byre.records import Floats
from byre.statespace.covariances import Covariances, fill_tables
from byre.statespace.kalman import Filtered, States
from byre.statespace.kernels.kalman import smoother
from byre.statespace.model import Belief


@dataclass(frozen=True)
class Moments:
    """Expected products of the state, summed over `count` transitions from x to next."""

    count: int
    before: Floats  # x x'
    after: Floats  # next next'
    across: Floats  # next x'


@dataclass(frozen=True)
class Smoothed(States):
    """The state at each tick, given all observations."""

    lags: Floats  # by the rows of `covs`: the covariance of the next state with this one

    @property
    def start(self) -> Belief:
        """The state one tick before the first observation."""
        return Belief(self.means[..., 0, :], self.covs.table[self.covs.index[..., 0]])

    def lag_one(self) -> Covariances:
        """The covariance of each tick's state with that of the tick before."""
        return Covariances(self.lags, self.covs.index[..., :-1])

    def moments(self) -> Moments:
        states = self.means.shape[-1]
        before = self.means[..., :-1, :].reshape(-1, states)
        after = self.mean.reshape(-1, states)
        return Moments(
            len(after),
            before.T @ before + Covariances(self.covs.table, self.covs.index[..., :-1]).total(),
            after.T @ after + self.cov.total(),
            after.T @ before + self.lag_one().total(),
        )


def smooth(filtered: Filtered) -> Smoothed:
    model, means = filtered.model, filtered.means.copy()
    index = np.empty(means.shape[:-1], np.intp)
    ticks = means.shape[-2]
    run = partial(
        smoother,
        *(model.G, *model.drift, filtered.covs.index.reshape(-1, ticks), filtered.covs.table),
        *(means.reshape(-1, ticks, model.states), index.reshape(-1, ticks)),
        plain_s=index.size * (25 + (3 + model.states / 2) * model.states**2) / 1e6,
    )
    covs, lags = fill_tables(run, 2, index.size, model.states)
    return Smoothed(means, Covariances(covs, index), lags)
