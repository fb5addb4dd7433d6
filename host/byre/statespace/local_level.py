"""Exact likelihoods under a bank of local-level models, in which F = G = I."""

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.arrays import as_floats
from byre.statespace.diagonal import diagonalise
from byre.statespace.kernels.levels import level_bank, ragged_bank
from byre.statespace.kernels.matrices import TILE_WIDTH
from byre.statespace.model import VAGUE, Dlm, check_noise


def bank_loglik(samples: ArrayLike, V: ArrayLike, W: ArrayLike) -> Floats:
    """One-step log-likelihoods (..., T, K) of samples (..., T, 3) under V and W, (K, 3, 3).

    NaN is missing. The first observed sample starts the level with variance V and scores 0, as
    does a wholly missing one. Any number of axes will do in place of 3.
    """
    values, noise, drift = map(as_floats, (samples, V, W))
    if values.ndim < 2 or not noise.shape[1:] == drift.shape[1:] == values.shape[-1:] * 2:
        raise ByreError(
            f"samples {values.shape}, V {noise.shape} and W {drift.shape} do not fit together: "
            "give (..., T, 3), (K, 3, 3) and (K, 3, 3)"
        )
    if not len(noise) == len(drift) > 0 or not np.isfinite(noise + drift).all():
        raise ByreError("V and W must be finite, with one of each for every model")
    check_noise(noise, drift)
    scores = np.empty((*values.shape[:-1], len(noise)))
    if scores.size:
        series = np.ascontiguousarray(values).reshape(-1, *values.shape[-2:])
        _score(series, noise, drift, scores.reshape(len(series), -1, len(noise)))
    return scores


def _score(series: Floats, V: Floats, W: Floats, scores: Floats) -> None:
    models, ragged = diagonalise(V, W), np.zeros(len(series), bool)
    count, axes = models.ratio.shape
    # Idle filters and sums fill up the processor's vectors.
    filters, sums = (-(-size // TILE_WIDTH) * TILE_WIDTH for size in (count * axes, count))
    order = np.arange(filters) % (count * axes)
    totals = np.eye(filters, sums)[np.arange(filters) // axes]
    parts = models.basis.reshape(-1, axes)[order].T, models.ratio.ravel()[order], totals
    plain_s = ragged.size * series.shape[1] * filters * 4e-6
    level_bank(series, *parts, models.constant, scores, ragged, plain_s=plain_s)
    for one in np.flatnonzero(ragged):
        _score_ragged(series[one], V, W, scores[one])


def local_level(V: Floats, W: Floats) -> Dlm:
    return Dlm(np.eye(len(V)), np.eye(len(V)), V, W)


def _score_ragged(samples: Floats, V: Floats, W: Floats, scores: Floats) -> None:
    """An axis that the first sample lacks is started by a later one, which also scores 0."""
    if np.isinf(samples).any():
        raise ByreError("a sample is infinite; use NaN for one that is missing")
    first = int(np.isnan(samples).argmin()) // samples.shape[1]
    seen = ~np.isnan(samples[first])
    vague = VAGUE * (V + W).max(axis=(1, 2), keepdims=True) * np.eye(len(seen))
    parts = (np.moveaxis(each, 0, -1) for each in (V, W, np.where(seen & seen[:, None], V, vague)))
    ragged_bank(
        samples[first:], *parts, scores[first:], plain_s=scores.size * len(seen) ** 2 * 1e-5
    )
