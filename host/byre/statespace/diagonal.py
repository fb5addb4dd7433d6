"""A local-level model (F = G = I) as independent scalar filters.

In the basis where V is the identity and W is diagonal, each axis has its own q = W / V. With the
missing samples taken out, a sample that comes d ticks after the last has

    forecast variance  Q = 2 + q d - 1 / Q_before
    forecast error     e = change + e_before / Q_before

A series' first sample has an infinite Q.
"""

from dataclasses import dataclass
from math import prod

import numpy as np

from byre.records import Floats
from byre.statespace.kalman import LOG_2PI

FORGOTTEN = 28  # what has faded to exp(-28) is lost in rounding


@dataclass(frozen=True)
class Diagonal:
    """`basis @ y` has unit noise and drift `ratio` on independent axes; models stack in front."""

    basis: Floats
    ratio: Floats

    @property
    def log_det_V(self) -> Floats:
        log_det: Floats = -2 * np.linalg.slogdet(self.basis)[1]
        return log_det

    @property
    def fading(self) -> Floats:
        """ln Q once it has settled: each tick, a past error fades by exp(-fading)."""
        fading: Floats = 2 * np.arcsinh(np.sqrt(np.maximum(self.ratio, 1e-100)) / 2)
        return fading

    @property
    def constant(self) -> Floats:
        """What each sample adds to -2 log-likelihood, besides ln Q and e^2 / Q."""
        return LOG_2PI * int(self.ratio.shape[-1]) + self.log_det_V


def diagonalise(V: Floats, W: Floats) -> Diagonal:
    whiten = np.linalg.inv(np.linalg.cholesky(V))
    ratio, turn = np.linalg.eigh(whiten @ W @ whiten.mT)
    return Diagonal(turn.mT @ whiten, np.maximum(ratio, 0))


def forecast_variances(diagonal: Floats) -> Floats:
    """Q = diagonal - 1 / Q_before: the pivots of a tridiagonal matrix with -1 at the sides."""
    from scipy.linalg.lapack import dpttrf

    pivots: Floats = dpttrf(diagonal, np.full(max(len(diagonal) - 1, 1), -1.0))[0]
    return pivots


def aligned_zeros(*shape: int) -> Floats:
    """Starts on a cache line, which numpy's own arrays need not; vector code is much faster so."""
    space = np.zeros(prod(shape) + 8)
    return space[-space.ctypes.data % 64 // 8 :][: prod(shape)].reshape(shape)
