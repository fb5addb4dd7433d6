"""A local-level model (F = G = I) as independent scalar filters.

In the basis where V is the identity and W is diagonal, each axis has its own q = W / V.
"""

from dataclasses import dataclass

import numpy as np

from byre.records import Floats
from byre.statespace.kernels.kalman import LOG_2PI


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
    def constant(self) -> Floats:
        """What each sample adds to -2 log-likelihood, besides ln Q and e^2 / Q."""
        return LOG_2PI * int(self.ratio.shape[-1]) + self.log_det_V


def diagonalise(V: Floats, W: Floats) -> Diagonal:
    whiten = np.linalg.inv(np.linalg.cholesky(V))
    ratio, turn = np.linalg.eigh(whiten @ W @ whiten.mT)
    return Diagonal(turn.mT @ whiten, np.maximum(ratio, 0))
