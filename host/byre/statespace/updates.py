"""Folding an observation into the state, in the form that is quickest for the model.

Arrays are flat: one row for each tick of each series. A missing cell has weight 0 and value 0.
`step` returns the new covariance C, the matrix that carries the mean over, and ln(det Q / det V);
the new mean is the carried one plus `pull`.
"""

import numpy as np

from byre.records import Flags, Floats, Indices
from byre.statespace.model import Dlm, symmetric, times

ROWS_AT_ONCE = 512  # bounds the copies made of large covariances


class OneChannel:
    """The textbook update, which for one channel needs no matrix to be solved."""

    def __init__(self, model: Dlm, weights: Floats) -> None:
        self._model = model
        self._design = model.F.reshape(-1, model.states)
        self._moved = self._design @ model.G
        self._precision = weights[:, 0] / model.noise[0]
        self.log_det_V: Floats = -np.log(np.where(self._precision > 0, self._precision, 1))

    def step(self, C: Floats, at: Indices) -> tuple[Floats, ...]:
        R = self._model.advance(C)
        if len(self._design) == 1:
            F, FG = self._design, self._moved
            RF = times(R, F.T)[:, :, 0]
        else:
            F, FG = self._design[at % len(self._design)], self._moved[at % len(self._design)]
            RF = np.einsum("kij,kj->ki", R, F)
        precision = self._precision[at]
        ratio = 1 + np.einsum("...i,...i->...", RF, F) * precision
        gain = RF * (precision / ratio)[:, None]
        C = symmetric(R - gain[:, :, None] * RF[:, None, :])
        return C, self._model.G - gain[:, :, None] * FG[:, None, :], np.log(ratio), gain

    def all_steps_of_constant(self, start: Floats) -> tuple[list[Floats], Indices]:
        """A constant's variance never settles, but its precisions simply add up."""
        added = self._precision.reshape(len(start), -1) * np.square(self._design[:, 0])
        earlier = np.pad(added[:, :-1], ((0, 0), (1, 0))).cumsum(axis=1)
        before, at = start[:, 0] / (1 + start[:, 0] * earlier), np.arange(added.size)
        return list(self.step(before.reshape(-1, 1, 1), at)), at.reshape(added.shape)

    def pull(self, tables: list[Floats], rows: Indices, values: Floats) -> Floats:
        gain: Floats = tables[3].take(rows, axis=0)
        return gain * values

    def distance(self, errors: Floats, residuals: Floats, log_ratio: Floats) -> Floats:
        """e' inv(Q) e"""
        distance: Floats = np.square(errors[:, 0]) * self._precision * np.exp(-log_ratio)
        return distance


class ManyChannels:
    """The channels are collapsed to the information F' inv(V) F, so only states are solved for."""

    def __init__(self, model: Dlm, weights: Floats) -> None:
        self._model = model
        self._design = model.F.reshape(-1, model.channels, model.states)
        # Later states, such as a factor's past values, reach no channel and need no solving.
        self._reached = int(np.flatnonzero(self._design.any(axis=(0, 1))).max(initial=0)) + 1
        self._identity = np.eye(model.states)[None]
        seen = weights > 0
        self.log_det_V: Floats = -np.log(np.where(seen, weights, 1)).sum(axis=1)
        if model.V.ndim == 1:
            self._precision = weights / model.V
            self.log_det_V += seen @ np.log(model.V)
            return
        patterns, self._pattern = distinct_rows(seen)
        padded = pad_missing(model.V, patterns)
        self._inverse = np.linalg.inv(padded)
        self._root_weight = np.sqrt(weights)
        self.log_det_V += np.linalg.slogdet(padded)[1][self._pattern]

    def _weigh(self, columns: Floats, at: Indices | slice) -> Floats:
        """inv(V) times (rows, channels, any), over the channels that were observed."""
        if self._model.V.ndim == 1:
            return self._precision[at, :, None] * columns
        root = self._root_weight[at, :, None]
        return np.asarray(root * (self._inverse[self._pattern[at]] @ (root * columns)))

    def step(self, C: Floats, at: Indices) -> tuple[Floats, ...]:
        F = self._design if len(self._design) == 1 else self._design[at % len(self._design)]
        R, n = self._model.advance(C), self._reached
        gained = R[:, :, :n] @ (F[:, :, :n].mT @ self._weigh(F[:, :, :n], at))
        growth = self._identity[:, :n, :n] + gained[:, :n]
        kept = np.asarray(np.linalg.inv(growth), float)
        if n < self._model.states:
            corner, kept = kept, self._identity.repeat(len(C), axis=0)
            kept[:, :n, :n], kept[:, n:, :n] = corner, -gained[:, n:] @ corner
        return symmetric(kept @ R), times(kept, self._model.G), np.linalg.slogdet(growth)[1]

    def pull(self, tables: list[Floats], rows: Indices, values: Floats) -> Floats:
        pulled = np.empty((len(rows), self._model.states))
        for first in range(0, len(rows), ROWS_AT_ONCE):
            at = np.arange(first, min(first + ROWS_AT_ONCE, len(rows)))
            F = self._design if len(self._design) == 1 else self._design[at % len(self._design)]
            evidence = F.mT @ self._weigh(values[at, :, None], at)
            pulled[at] = (tables[0][rows[at]] @ evidence)[:, :, 0]
        return pulled

    def distance(self, errors: Floats, residuals: Floats, log_ratio: Floats) -> Floats:
        """e' inv(Q) e, from inv(Q) e = inv(V) (y - F m)."""
        distance = np.empty(len(errors))
        for first in range(0, len(errors), ROWS_AT_ONCE):
            at = slice(first, first + ROWS_AT_ONCE)
            weighed = self._weigh(residuals[at, :, None], at)[:, :, 0]
            distance[at] = np.einsum("kc,kc->k", errors[at], weighed)
        return distance


def distinct_rows(seen: Flags) -> tuple[Flags, Indices]:
    """The distinct rows of a boolean matrix, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(seen, axis=1))
    keys = packed.view(f"V{packed.shape[1]}" if packed.shape[1] > 1 else "u1")[:, 0]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return seen[first], which


def pad_missing(V: Floats, patterns: Flags) -> Floats:
    """V for each pattern of observed channels, with the identity in place of the others."""
    return np.where(patterns[:, :, None] & patterns[:, None, :], V, np.eye(len(V)))
