"""Exact likelihoods under a bank of local-level models, in which F = G = I."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.diagonal import diagonalise
from byre.statespace.gappy import score_gappy
from byre.statespace.kalman import kalman_filter, with_channels
from byre.statespace.model import Belief, Dlm, check_noise
from byre.statespace.unbroken import score_unbroken


def bank_loglik(samples: ArrayLike, V: ArrayLike, W: ArrayLike) -> Floats:
    """One-step log-likelihoods (..., T, K) of samples (..., T, 3) under V and W, (K, 3, 3).

    NaN is missing. The first observed sample starts the level with variance V and scores 0, as
    does a wholly missing one. Any number of axes will do in place of 3.
    """
    values, noise, drift = (np.asarray(given, float) for given in (samples, V, W))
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
    """Take the quickest way that the pattern of missing values allows."""
    ticks, axes = series.shape[1:]
    flat, models = series.reshape(-1, axes), diagonalise(V, W)
    with np.errstate(invalid="ignore", over="ignore"):
        if np.isfinite(np.vdot(flat, flat)):
            score_unbroken(series, models, scores)
            return
        whole = np.isfinite(flat @ np.ones(axes))
    others = np.flatnonzero(~whole)
    ragged = np.unique(others[np.nonzero(~np.isnan(flat[others]))[0]] // ticks)
    whole.reshape(-1, ticks)[ragged] = False
    if len(at := np.flatnonzero(whole)):
        score_gappy(flat, at, ticks, models, scores.reshape(len(flat), -1))
    if len(ragged):
        for model, pair in enumerate(zip(V, W, strict=True)):
            scores[ragged, :, model] = _score_in_general(local_level(*pair), series[ragged])


def local_level(V: Floats, W: Floats) -> Dlm:
    return Dlm(np.eye(len(V)), np.eye(len(V)), V, W)


def _score_in_general(model: Dlm, series: Floats) -> Floats:
    """For single missing axes: the full filter, from each series' second observed sample."""
    ticks = series.shape[1]
    rows = np.arange(len(series))[:, None]
    first = (~np.isnan(series)).any(axis=2).argmax(axis=1)[:, None]
    later = (first + 1 + np.arange(ticks)) % ticks
    values, vague = with_channels(model, series)[0], model.vague_start(series)
    seen = ~np.isnan(values[rows, first])
    start = Belief(vague.mean, np.where(seen & seen.mT, model.V, vague.cov))
    run = kalman_filter(
        model, np.where((later > first)[..., None], values[rows, later], np.nan), start
    )
    scores = np.empty(later.shape)
    # An axis that the first sample lacks is started by a later one, which also scores 0.
    scores[rows, later] = (run if seen.all() else replace(run, started_vague=True)).loglik
    return scores
