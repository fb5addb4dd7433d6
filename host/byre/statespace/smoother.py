"""The backward (Rauch-Tung-Striebel) smoother, and the sums that EM needs from it."""

from dataclasses import dataclass

import numpy as np

from byre.records import Floats, Indices
from byre.statespace.kalman import Filtered, States
from byre.statespace.model import Belief, Dlm, times
from byre.statespace.recursions import Covariances, iterate, recur
from byre.statespace.updates import ROWS_AT_ONCE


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

    gains: Covariances  # how a change in the next state moves this one; none for the last

    @property
    def start(self) -> Belief:
        """The state one tick before the first observation."""
        return Belief(self.means[..., 0, :], self.covs.table[self.covs.index[..., 0]])

    def lag_one(self) -> Covariances:
        """The covariance of each tick's state with that of the tick before."""
        kinds = len(self.gains.table)
        pairs, index = np.unique(self.cov.index * kinds + self.gains.index, return_inverse=True)
        table = np.empty((len(pairs), *self.covs.table.shape[1:]))
        for first in range(0, len(pairs), ROWS_AT_ONCE):
            cov, gain = np.divmod(pairs[first : first + ROWS_AT_ONCE], kinds)
            table[first : first + ROWS_AT_ONCE] = self.covs.table[cov] @ self.gains.table[gain].mT
        return Covariances(table, index.reshape(self.gains.index.shape))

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
    model, table = filtered.model, filtered.covs.table
    means = filtered.means.reshape(-1, *filtered.means.shape[-2:])
    index = filtered.covs.index.reshape(means.shape[:2])
    gains, spreads = np.empty_like(table), np.empty_like(table)
    for first in range(0, len(table), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        gains[rows], spreads[rows] = _given_next_state(model, table[rows])

    backwards = index[:, -2::-1]
    row_at = backwards.ravel()

    def step(later: Floats, at: Indices) -> tuple[Floats, ...]:
        J = gains.take(row_at[at], axis=0)
        return (spreads.take(row_at[at], axis=0) + J @ later @ J.mT.copy(),)

    last = table[index[:, -1]]
    (covs,), cov_index = iterate(step, last, backwards != np.roll(backwards, 1, axis=1))
    cov_index = np.column_stack([cov_index[:, ::-1], len(covs) + np.arange(len(last))])

    # Run on the distance from the prediction, which needs one product a tick.
    predicted = times(means[:, :-1], model.G.T)
    surprise = means - np.concatenate([means[:, :1], predicted], axis=1)
    revised = recur(gains, backwards, surprise[:, -2::-1], surprise[:, -1])
    smoothed = means.copy()
    smoothed[:, :-1] += revised[:, ::-1] - surprise[:, :-1]
    return Smoothed(
        smoothed.reshape(filtered.means.shape),
        Covariances(np.concatenate([covs, last]), cov_index.reshape(filtered.covs.index.shape)),
        Covariances(gains, filtered.covs.index[..., :-1]),
    )


def _given_next_state(model: Dlm, C: Floats) -> tuple[Floats, Floats]:
    """The gain J, and the covariance that would be left if the next state were known."""
    GC = times(C, model.G.T).mT
    carried = times(GC, model.G.T)
    W = model.drift(carried)
    try:
        J = np.asarray(np.linalg.solve(carried + W, GC), float).mT
    except np.linalg.LinAlgError:  # some state is known exactly
        J = GC.mT @ np.linalg.pinv(carried + W, hermitian=True)
    # Longer than C - J R J', but free of its cancellation after a vague start.
    left = np.eye(model.states) - times(J, model.G)
    return J, left @ C @ left.mT.copy() + J @ W @ J.mT
