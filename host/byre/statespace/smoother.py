"""The backward (Rauch-Tung-Striebel) smoother, and the sums that EM needs from it."""

from dataclasses import dataclass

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

    filtered: Filtered
    lags: Floats | None  # by the rows of `covs`: the covariance of the next state with this one

    @property
    def start(self) -> Belief:
        """The state one tick before the first observation."""
        return Belief(self.means[..., 0, :], self.covs[..., 0].dense())

    def lag_one(self) -> Covariances:
        """The covariance of each tick's state with that of the tick before."""
        if self.lags is None:
            return smooth(self.filtered, lags=True).lag_one()
        return Covariances(self.lags, self.covs.index[..., :-1])

    def moments(self) -> Moments:
        states = self.means.shape[-1]
        before = self.means[..., :-1, :].reshape(-1, states)
        after = self.mean.reshape(-1, states)
        return Moments(
            len(after),
            before.T @ before + self.covs[..., :-1].total(),
            after.T @ after + self.cov.total(),
            after.T @ before + self.lag_one().total(),
        )


def smooth(filtered: Filtered, lags: bool = False) -> Smoothed:
    """`lags` saves `lag_one` and `moments` a second run."""
    model, means = filtered.model, np.empty(filtered.means.shape)
    index, states = np.empty(means.shape[:-1], np.intp), model.states
    stacked = -1, filtered.covs.index.shape[-1]

    def run(covs: Floats, lag_table: Floats | None = None) -> int:
        means[:] = filtered.means
        used: int = smoother(
            *(model.G, model.G.T, *model.drift, filtered.covs.index.reshape(stacked)),
            *(filtered.covs.table, means.reshape(*stacked, states), index.reshape(stacked)),
            *(covs, np.empty((1, states, states)) if lag_table is None else lag_table),
            plain_s=index.size * (25 + (3 + states / 2) * states**2) / 1e6,
        )
        return used

    covs, *more = fill_tables(run, 1 + lags, index.size, states)
    return Smoothed(means, Covariances(covs, index), filtered, more[0] if lags else None)
