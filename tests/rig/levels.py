"""Local-level models of about a sow's size, in milli-g, and samples drawn from them."""

import numpy as np

NOISE_SD_MG = (180, 70, 8, 10, 20)
RATIOS = (0.1, 0.05, 0.003, 0.005, 0.02)


def sow_like_models(seed=0):
    """V and W, each (5, 3, 3), with correlated axes."""
    roots = np.random.default_rng(seed).normal(size=(2, 5, 3, 12))
    V, W = roots @ roots.mT / 12 * np.square(NOISE_SD_MG)[:, None, None]
    return V, W * np.array(RATIOS)[:, None, None]


def draw(rng, V, W, *shape):
    noise, drift = rng.normal(size=(2, *shape, 3))
    walk = (drift @ np.linalg.cholesky(W).T).cumsum(axis=-2)
    return np.array([0, 0, 1000]) + walk + noise @ np.linalg.cholesky(V).T


def with_gaps(rng, samples, share=0.05, mean_length=40):
    gappy = samples.copy()
    flat = gappy.reshape(-1, samples.shape[-1])
    for start in rng.integers(len(flat), size=round(share * len(flat) / mean_length)):
        flat[start : start + rng.geometric(1 / mean_length)] = np.nan
    return gappy
