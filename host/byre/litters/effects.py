"""A sow's effect given her litters, in the lecture's two ways: conditioning, and filtering.

Residuals are litter sizes less the farm's means, along the last axis by parity; NaN is unknown.
"""

import numpy as np

from byre.litters.model import Variation
from byre.records import Floats
from byre.statespace import Belief, Dlm, kalman_filter


def filter_effects(residuals: Floats, variation: Variation) -> tuple[Floats, Floats]:
    """The residual's forecast and its variance at each parity and the next: (..., parities + 1).

    The forecast is the sow's effect as her earlier litters show it.
    """
    keep = variation.persistence
    drift = (1 - keep**2) * variation.sow_variance
    unborn = np.full((*residuals.shape[:-1], 1), np.nan)
    observed = np.concatenate([residuals, unborn], axis=-1)
    if not observed.size:
        return observed, observed
    filtered = kalman_filter(
        Dlm(F=1, G=keep, V=variation.noise_variance, W=drift),
        observed,
        start=Belief(np.zeros(1), np.array([[variation.sow_variance]])),
    )
    return filtered.forecast, filtered.variance


def condition(variation: Variation, memory: int) -> tuple[Floats, float]:
    """The next residual given the last `memory`: their weights, oldest first, and its variance."""
    covariance = variation.covariance(memory + 1)
    weights: Floats = np.linalg.solve(covariance[:-1, :-1], covariance[:-1, -1]).astype(float)
    return weights, float(covariance[-1, -1] - weights @ covariance[:-1, -1])
