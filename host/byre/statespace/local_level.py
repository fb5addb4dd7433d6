"""Exact likelihoods under a bank of local-level models, in which F = G = I."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.arrays import as_floats
from byre.statespace.diagonal import diagonalise
from byre.statespace.kalman import kalman_filter, with_channels
from byre.statespace.kernels.levels import level_bank
from byre.statespace.model import Belief, Dlm, check_noise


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
    scores = np.zeros((*values.shape[:-1], len(noise)))
    if scores.size:
        series = np.ascontiguousarray(values).reshape(-1, *values.shape[-2:])
        _score(series, noise, drift, scores.reshape(len(series), -1, len(noise)))
    return scores


def _score(series: Floats, V: Floats, W: Floats, scores: Floats) -> None:
    models, ragged = diagonalise(V, W), np.zeros(len(series), bool)
    basis, ratio = models.basis.T.reshape(series.shape[2], -1), models.ratio.T.ravel()
    plain_s = series.size * len(V) * 3e-6
    level_bank(series, basis, ratio, models.constant, scores, ragged, plain_s=plain_s)
    if ragged.any():
        scores[ragged] = _score_in_general(list(map(local_level, V, W)), series[ragged])


def local_level(V: Floats, W: Floats) -> Dlm:
    return Dlm(np.eye(len(V)), np.eye(len(V)), V, W)


def _score_in_general(models: list[Dlm], series: Floats) -> Floats:
    """For single missing axes: the full filter, from each series' second observed sample."""
    scores = np.zeros((*series.shape[:2], len(models)))
    for values, out in zip(with_channels(models[0], series)[0], scores, strict=True):
        first = int(np.isnan(values).argmin()) // values.shape[1]
        seen, later = ~np.isnan(values[first]), values[first + 1 :]
        for at, model in enumerate(models if len(later) else []):
            if seen.all():
                run = kalman_filter(model, later, Belief(values[first], model.V))
            else:
                # An axis that the first sample lacks is started by a later one, which scores 0.
                vague = model.vague_start(values)
                start = Belief(vague.mean, np.where(seen & seen[:, None], model.V, vague.cov))
                run = replace(kalman_filter(model, later, start), started_vague=True)
            out[first + 1 :, at] = run.loglik
    return scores
