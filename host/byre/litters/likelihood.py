"""The likelihood of a herd's litters, with the means integrated out.

Culling looks only at litters that are in the records, so the likelihood of what was recorded is
the right one to maximise; averages by parity are biased by it. Sows with the same parities on
record share a covariance matrix, so after one pass the cost no longer grows with their number.
"""

from dataclasses import dataclass

import numpy as np

from byre.litters.history import Litters
from byre.litters.model import PARITIES, Variation
from byre.records import Floats


@dataclass(frozen=True)
class Evidence:
    """About means m by parity: -2 log likelihood = misfit - 2 m·score + m·information·m.

    Leading axes, if there are any, are farms.
    """

    information: Floats
    score: Floats
    misfit: float

    def about(self, means: Floats) -> "Evidence":
        """The same evidence, about departures from these means."""
        pull = self.information @ means
        misfit = self.misfit + float(((pull - 2 * self.score) * means).sum())
        return Evidence(self.information, self.score - pull, misfit)

    def blurred(self, covariance: Floats) -> "Evidence":
        """What is left once a random departure with this covariance is integrated out."""
        widening = np.eye(len(PARITIES)) + self.information @ covariance
        both = np.concatenate([self.information, self.score[..., None]], axis=-1)
        solved = np.linalg.solve(widening, both).astype(float)
        information, score = solved[..., :-1], solved[..., -1]
        explained = (self.score @ covariance * score).sum()
        misfit = self.misfit + float(np.linalg.slogdet(widening)[1].sum() - explained)
        return Evidence(information, score, misfit)

    def pooled(self) -> "Evidence":
        return Evidence(self.information.sum(0), self.score.sum(0), self.misfit)


class Totals:
    """Counts, sums and products of litter sizes, by the pattern of parities on record."""

    def __init__(self, litters: Litters) -> None:
        width = litters.parities
        seen, sizes = np.isfinite(litters.born_alive), np.nan_to_num(litters.born_alive)
        codes = seen @ (1 << np.arange(width))
        _, first, pattern = np.unique(codes, return_index=True, return_inverse=True)
        self.seen = seen[first]
        self.sows = np.bincount(pattern)
        self.products = np.zeros((len(first), width, width))
        for parity in range(width):
            rows = seen[:, parity]
            np.add.at(
                self.products[:, parity], pattern[rows], sizes[rows] * sizes[rows, parity, None]
            )
        # For each farm: the patterns found there, and the number of sows and their sums for each.
        self.farms = []
        for farm in range(len(litters.farms)):
            rows = litters.farm_index == farm
            found, index = np.unique(pattern[rows], return_inverse=True)
            sums = np.zeros((len(found), width))
            np.add.at(sums, index, sizes[rows])
            self.farms.append((found, np.bincount(index).astype(float), sums))

    def evidence(self, variation: Variation) -> Evidence:
        """About each farm's means."""
        width = self.seen.shape[1]
        precisions, log_determinants = self._precisions(variation)
        information = np.zeros((len(self.farms), len(PARITIES), len(PARITIES)))
        score = np.zeros(information.shape[:2])
        for farm, (found, sows, sums) in enumerate(self.farms):
            own = precisions[found]
            summed = sows @ own.reshape(-1, width**2)
            information[farm, :width, :width] = summed.reshape(width, width)
            score[farm, :width] = sums.ravel() @ own.reshape(-1, width)
        misfit = self.sows @ log_determinants + np.vdot(precisions, self.products)
        return Evidence(information, score, float(misfit))

    def _precisions(self, variation: Variation) -> tuple[Floats, Floats]:
        """For each pattern, the inverse covariance (0 where unseen) and the log determinant."""
        covariances = variation.covariance_among(self.seen)
        both_seen = self.seen[:, :, None] & self.seen[:, None, :]
        return np.linalg.inv(covariances) * both_seen, np.linalg.slogdet(covariances)[1]
