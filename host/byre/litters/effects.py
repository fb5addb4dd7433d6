"""A sow's effect given her litters, in the lecture's two ways: conditioning, and filtering.

Residuals are litter sizes less the farm's means, along the last axis by parity.
"""

import numpy as np

from byre.litters.history import Flags
from byre.litters.model import Variation
from byre.records import Floats


def filter_effects(residuals: Floats, seen: Flags, variation: Variation) -> tuple[Floats, Floats]:
    """The effect's mean and variance before each parity and after the last: (..., parities + 1).

    The variances take the shape of `seen`, which may be broadcast over the residuals.
    """
    parities = residuals.shape[-1]
    keep = variation.persistence
    means = np.zeros((parities + 1, *residuals.shape[:-1]))
    variances = np.full((parities + 1, *seen.shape[:-1]), variation.sow_variance)
    for n in range(parities):
        gain = seen[..., n] * variances[n] / (variances[n] + variation.noise_variance)
        surprise = np.where(seen[..., n], residuals[..., n] - means[n], 0)
        means[n + 1] = keep * (means[n] + gain * surprise)
        variances[n + 1] = (
            keep**2 * (1 - gain) * variances[n] + (1 - keep**2) * variation.sow_variance
        )
    return np.moveaxis(means, 0, -1), np.moveaxis(variances, 0, -1)


def condition(variation: Variation, memory: int) -> tuple[Floats, float]:
    """The next residual given the last `memory`: their weights, oldest first, and its variance."""
    covariance = variation.covariance(memory + 1)
    weights: Floats = np.linalg.solve(covariance[:-1, :-1], covariance[:-1, -1]).astype(float)
    return weights, float(covariance[-1, -1] - weights @ covariance[:-1, -1])
