"""k-means on scaled features, and the talk's permutation test of whether its clusters are real."""

from dataclasses import dataclass

import numpy as np

from byre.records import Floats, Indices

STEPS = 12
SHUFFLES = 39
REAL_BELOW = 0.05
MOST_TESTED = 600


@dataclass(frozen=True)
class Clusters:
    members: Indices  # each point's cluster
    chance: float  # that points with unrelated features would cluster as tightly

    @property
    def are_real(self) -> bool:
        return self.chance < REAL_BELOW


def find_clusters(features: Floats, count: int, rng: "np.random.Generator") -> Clusters:
    """Shuffling each feature on its own keeps its spread, and destroys what ties it to the rest."""
    points = (features - features.mean(axis=0)) / scale_of(features)
    tested = rng.permutation(points)[:MOST_TESTED]
    spreads = [
        squared_distances(sample, k_means(sample, count, rng)).min(axis=1).mean()
        for sample in [tested, *(rng.permuted(tested, axis=0) for _ in range(SHUFFLES))]
    ]
    members = squared_distances(points, k_means(points, count, rng)).argmin(axis=1)
    return Clusters(members, float(np.mean(np.array(spreads) <= spreads[0])))


def scale_of(features: Floats) -> Floats:
    return np.asarray(features.std(axis=0)).clip(0.05)


def k_means(points: Floats, count: int, rng: "np.random.Generator") -> Floats:
    """The centres, from a k-means++ start. scikit-learn's would double the daemon's memory."""
    centres = points[rng.integers(len(points), size=1)]
    for _ in range(count - 1):
        far = squared_distances(points, centres).min(axis=1) + 1e-12
        centres = np.r_[centres, points[rng.choice(len(points), 1, p=far / far.sum())]]
    for _ in range(STEPS):
        belongs = np.eye(count)[squared_distances(points, centres).argmin(axis=1)]
        sizes = belongs.sum(axis=0)[:, None]
        centres = np.where(sizes > 0, belongs.T @ points / np.maximum(sizes, 1), centres)
    return centres


def squared_distances(points: Floats, centres: Floats) -> Floats:
    squares = (points**2).sum(axis=1)[:, None] - 2 * points @ centres.T + (centres**2).sum(axis=1)
    return np.asarray(np.maximum(squares, 0))
