"""Estimating V and W by expectation-maximisation, from any number of series."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Flags, Floats, Indices
from byre.statespace.kalman import kalman_filter, with_channels
from byre.statespace.model import Dlm, symmetric
from byre.statespace.smoother import Smoothed, smooth
from byre.statespace.threads import one_blas_thread

# From V and W: their log-likelihood, and a better V and W.
Improve = Callable[[Floats, Floats], tuple[float, Floats, Floats]]


@dataclass(frozen=True)
class Fit:
    """`logliks` holds the likelihood at the start of each iteration; it never falls."""

    model: Dlm
    logliks: Floats


def fit_em(
    model: Dlm, series: Sequence[ArrayLike], iterations: int = 200, tolerance: float = 1e-4
) -> Fit:
    """Improve on the model's V and W until an iteration gains less than `tolerance`.

    A V given as a diagonal stays diagonal, and a state with no variance in W gets none.
    """
    if (model.discount < 1).any():
        raise ByreError("EM estimates W, so the model must have no discount factors")
    stacks = stack_by_length([with_channels(model, one)[0] for one in series])
    if all(np.isnan(stack).all() for stack in stacks):
        raise ByreError("EM needs at least one observed value")
    starts = [model.vague_start(stack) for stack in stacks]
    drifts = np.diag(model.W) > 0

    def improve(V: Floats, W: Floats) -> tuple[float, Floats, Floats]:
        current = Dlm(model.F, model.G, V, W)
        loglik, noise, drift = 0.0, np.zeros_like(V), np.zeros_like(W)
        observed = transitions = 0
        for values, start in zip(stacks, starts, strict=True):
            filtered = kalman_filter(
                current, values if model.channels > 1 else values[..., 0], start
            )
            smoothed = smooth(filtered, lags=True)
            loglik += filtered.loglik.sum()
            noise += _noise_squares(current, values, smoothed)
            drift += _drift_squares(model.G, smoothed)
            observed += int((~np.isnan(values)).any(axis=-1).sum())
            transitions += values[:, 1:, 0].size
        # The first transition leaves the vague start, and says nothing about W.
        return loglik, noise / observed, drift / max(transitions, 1) * np.outer(drifts, drifts)

    return climb(model, improve, iterations, tolerance)


@one_blas_thread()
def climb(start: Dlm, improve: Improve, iterations: int, tolerance: float) -> Fit:
    V, W = start.V, start.W
    logliks: list[float] = []
    for _ in range(iterations):
        loglik, V, W = improve(V, W)
        logliks.append(loglik)
        if len(logliks) > 1 and abs(loglik - logliks[-2]) < tolerance:
            break
    return Fit(Dlm(start.F, start.G, V, W), np.array(logliks))


def stack_by_length(series: Sequence[Floats]) -> list[Floats]:
    """Series of one length as one stack, (series, ticks, channels), for each length."""
    groups: dict[int, list[Floats]] = {}
    for one in series:
        groups.setdefault(one.shape[-2], []).append(one.reshape(-1, *one.shape[-2:]))
    return [np.concatenate(group) for group in groups.values()]


def _drift_squares(G: Floats, smoothed: Smoothed) -> Floats:
    """The sum of E[w w'] over the transitions between ticks."""
    moves = (smoothed.mean[:, 1:] - smoothed.mean[:, :-1] @ G.T).reshape(-1, len(G))
    across = smoothed.lag_one()[..., 1:].total() @ G.T
    before = G @ smoothed.cov[..., :-1].total() @ G.T
    return symmetric(moves.T @ moves + smoothed.cov[..., 1:].total() + before - 2 * across)


def _noise_squares(model: Dlm, values: Floats, smoothed: Smoothed) -> Floats:
    """The sum of E[v v'] over the ticks with an observation."""
    V, F = model.V, model.F
    residuals = (values - model.observe(smoothed.mean)).reshape(-1, model.channels)
    seen = ~np.isnan(residuals)
    if V.ndim == 1:
        squares = residuals**2 + smoothed.cov.through(F).reshape(seen.shape)
        diagonal: Floats = np.where(seen, squares, V)[seen.any(axis=1)].sum(axis=0)
        return diagonal
    known = np.nan_to_num(residuals)
    spread = (F @ smoothed.cov.dense() @ F.mT).reshape(-1, *V.shape)
    patterns, which = _distinct_rows(seen)
    sums = np.zeros((len(patterns), *V.shape))
    np.add.at(sums, which, spread + known[:, :, None] * known[:, None, :])
    # The noise of a missing channel is regressed on that of the observed ones.
    padded = np.where(patterns[:, :, None] & patterns[:, None, :], V, np.eye(len(V)))
    carry = (V * patterns[:, None, :]) @ np.linalg.inv(padded)
    counts = np.bincount(which) * patterns.any(axis=1)
    total = carry @ sums @ carry.mT + counts[:, None, None] * (V - carry @ V)
    return symmetric(total.sum(axis=0))


def _distinct_rows(seen: Flags) -> tuple[Flags, Indices]:
    """The distinct rows of a boolean matrix, and which of them each row is."""
    packed = np.ascontiguousarray(np.packbits(seen, axis=1))
    keys = packed.view(f"V{packed.shape[1]}" if packed.shape[1] > 1 else "u1")[:, 0]
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return seen[first], which
