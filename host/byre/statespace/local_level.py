"""Exact likelihoods under a bank of local-level models (F = G = I), very fast.

In the basis where V is the identity and W is diagonal, each model is one scalar filter an axis.
With the missing samples taken out, and q = W / V, a sample that comes d ticks after the last has

    forecast variance  Q = 2 + q d - 1 / Q_before
    forecast error     e = change + e_before / Q_before

A series' first sample has an infinite Q, so that any number of series can be joined into one.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats
from byre.statespace.kalman import LOG_2PI, kalman_filter, with_channels
from byre.statespace.model import Belief, Dlm, check_noise
from byre.statespace.recursions import Flags, Indices

FORGOTTEN = 30  # a lane warms up until its start has faded to exp(-30), which is rounding
# Measured: enough lanes to hide the interpreter, in blocks that still fit the cache.
FEWEST_LANES, MOST_LANES, BLOCK = 40, 256, 8


@dataclass(frozen=True)
class Diagonal:
    """`basis @ y` has unit noise and drift `ratio` on independent axes; models stack in front."""

    basis: Floats
    ratio: Floats

    @property
    def log_det_V(self) -> Floats:
        log_det: Floats = -2 * np.linalg.slogdet(self.basis)[1]
        return log_det


def diagonalise(V: Floats, W: Floats) -> Diagonal:
    whiten = np.linalg.inv(np.linalg.cholesky(V))
    ratio, turn = np.linalg.eigh(whiten @ W @ whiten.mT)
    return Diagonal(turn.mT @ whiten, np.maximum(ratio, 0))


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
    ticks, axes = values.shape[-2:]
    flat = np.ascontiguousarray(values).reshape(-1, axes)
    scores = np.zeros((len(flat), len(noise)))
    whole, ragged = _whole_samples(flat, ticks)
    if len(at := np.flatnonzero(whole)):
        starts = np.searchsorted(at, np.arange(0, at[-1] + 1, ticks))
        _score_joined(flat, at, np.unique(starts), diagonalise(noise, drift), scores)
    if len(ragged):
        by_series = flat.reshape(-1, ticks, axes)[ragged]
        for model, pair in enumerate(zip(noise, drift, strict=True)):
            general = _score_in_general(local_level(*pair), by_series)
            scores.reshape(-1, ticks, len(noise))[ragged, :, model] = general
    return scores.reshape(*values.shape[:-1], len(noise))


def local_level(V: Floats, W: Floats) -> Dlm:
    return Dlm(np.eye(len(V)), np.eye(len(V)), V, W)


def _whole_samples(flat: Floats, ticks: int) -> tuple[Flags, Indices]:
    """The samples to score by axis, and the series that lack single axes and so cannot be."""
    with np.errstate(invalid="ignore"):
        whole = np.isfinite(flat @ np.ones(flat.shape[1]))
    others = np.flatnonzero(~whole)
    ragged = np.unique(others[np.nonzero(~np.isnan(flat[others]))[0]] // max(ticks, 1))
    if len(ragged):
        whole.reshape(-1, ticks)[ragged] = False
    return whole, ragged


def _score_in_general(model: Dlm, series: Floats) -> Floats:
    """The full filter, run on each series from the sample after its first observed one."""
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


def _score_joined(
    flat: Floats, at: Indices, starts: Indices, models: Diagonal, scores: Floats
) -> None:
    """Fill the rows `at` of `scores`. `starts` are the places in `at` where a series begins."""
    first = np.zeros(len(at), bool)
    first[starts] = True
    fading = np.arccosh(1 + models.ratio.min() / 2)
    longest = np.diff(starts, append=len(at)).max()
    warm_up = int(min(FORGOTTEN / max(fading, 1e-12) + 1, longest))
    lanes = min(len(at) // max(warm_up, 2 * BLOCK), MOST_LANES)
    with np.errstate(divide="ignore"):
        if lanes >= FEWEST_LANES:
            _in_lanes(flat, at, first, models, scores, lanes, warm_up)
        else:
            _in_sequence(flat, at, first, models, scores)
    scores[at[starts]] = 0


def _in_lanes(
    flat: Floats,
    at: Indices,
    first: Flags,
    models: Diagonal,
    scores: Floats,
    lanes: int,
    warm_up: int,
) -> None:
    """Cut the samples into lanes and filter them side by side, each after a warm-up."""
    count, axes = models.ratio.shape
    length = -(-len(at) // (lanes * BLOCK)) * BLOCK
    # Lanes may overlap. The first warms up on the last samples, and then meets a series' start.
    lane_starts = np.linspace(0, len(at) - length, lanes).round().astype(np.intp)
    places = lane_starts + np.arange(-1, BLOCK)[:, None]
    basis = models.basis.swapaxes(0, 1).reshape(-1, axes)
    growth = np.column_stack([models.ratio.T.ravel(), np.full(count * axes, 2.0)])
    constant = (axes * LOG_2PI + models.log_det_V)[:, None]
    spacing = np.ones((BLOCK, 2, lanes))
    errors, precision, weighed = np.zeros((3, BLOCK, axes * count, lanes))
    last_precision = precision[-1].copy()
    steps = list(
        zip(
            errors,
            precision,
            weighed,
            [last_precision, *precision[:-1]],
            [weighed[-1], *weighed[:-1]],
            strict=True,
        )
    )
    row_type = f"V{scores.itemsize * count}"  # a row is placed faster as one item
    for offset in range(-warm_up // BLOCK * BLOCK, length, BLOCK):
        place = places + offset
        rows = at.take(place)
        samples = flat.take(rows, axis=0)
        np.matmul(basis, (samples[1:] - samples[:-1]).mT, out=errors)
        spacing[:, 0] = np.abs(rows[1:] - rows[:-1])
        np.matmul(growth, spacing, out=precision)
        if (begins := first.take(place[1:])).any():
            precision.mT[begins] = np.inf
        for e, u, w, u_before, w_before in steps:
            u -= u_before
            np.divide(1.0, u, out=u)
            e += w_before
            np.multiply(e, u, out=w)
        last_precision[:] = precision[-1]
        if offset < 0:
            continue
        by_axis = (BLOCK, axes, count, lanes)
        cost = np.einsum("takl,takl->tkl", errors.reshape(by_axis), weighed.reshape(by_axis))
        cost -= np.log(precision.reshape(by_axis).prod(axis=1))
        cost += constant
        cost *= -0.5
        scores.view(row_type).put(rows[1:], np.ascontiguousarray(cost.mT).view(row_type))


def _in_sequence(flat: Floats, at: Indices, first: Flags, models: Diagonal, scores: Floats) -> None:
    """For what is too short, or too slow to forget, for lanes: LAPACK runs both recursions."""
    from scipy.linalg.lapack import dtbtrs

    changes = np.diff(flat.take(at, axis=0), axis=0, prepend=0.0).T
    spacing = np.diff(at, prepend=-1).astype(float)
    band = np.ones((2, len(at)), order="F")
    for model, log_det_V in enumerate(models.log_det_V):
        cost = np.full(len(at), len(changes) * LOG_2PI + log_det_V)
        for change, ratio in zip(models.basis[model] @ changes, models.ratio[model], strict=True):
            precision = 1 / forecast_variances(np.where(first, np.inf, 2 + ratio * spacing))
            band[1] = -precision
            errors = dtbtrs(band, change, uplo="L", diag="U")[0]
            cost += errors * errors * precision - np.log(precision)
        scores[at, model] = -0.5 * cost


def forecast_variances(diagonal: Floats) -> Floats:
    """Q = diagonal - 1 / Q_before: the pivots of a tridiagonal matrix with -1 at the sides."""
    from scipy.linalg.lapack import dpttrf

    pivots: Floats = dpttrf(diagonal, np.full(max(len(diagonal) - 1, 1), -1.0))[0]
    return pivots
