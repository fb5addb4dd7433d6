"""EM for a local-level model, with no pass through time in the interpreter.

On a diagonalised axis the changes between samples have the tridiagonal covariance
S = q D + L, with their spacings in D, and 2 on the diagonal of L and -1 at its sides. All that
EM needs is inv(S) times the changes, and the diagonal of inv(S).
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats, Indices
from byre.statespace.arrays import as_floats
from byre.statespace.diagonal import diagonalise
from byre.statespace.em import Fit, climb, fit_em, stack_by_length
from byre.statespace.local_level import local_level
from byre.statespace.model import symmetric

# From the changes and ratios by axis: inv(S) changes, ln det S, and the trace of D inv(S).
Solve = Callable[[Floats, Floats], tuple[Floats, float, Floats]]


def fit_local_level(
    series: Sequence[ArrayLike],
    iterations: int = 200,
    tolerance: float = 1e-4,
    least_variance: float = 0.0,
) -> Fit:
    """The full V and W of series (ticks, axes), as `bank_loglik` scores them. NaN is missing.

    V is kept at or above `least_variance` in every direction, such as a sensor's resolution.
    """
    given = [as_floats(one) for one in series]
    shapes = {one.shape[1:] if one.ndim == 2 else None for one in given}
    if len(shapes) != 1 or None in shapes or any(np.isinf(one).any() for one in given):
        raise ByreError("give a list of series, each (ticks, axes) and with no infinite value")
    at = [np.flatnonzero(~np.isnan(one).any(axis=1)) for one in given]
    pieces = [np.diff(one[rows], axis=0) for one, rows in zip(given, at, strict=True)]
    changes = np.concatenate(pieces).T.copy()
    axes, count = changes.shape
    if count <= axes:
        raise ByreError(f"V and W cannot be estimated from {count} changes between whole samples")
    third = _at_least(changes @ changes.T / (3 * count), least_variance)
    if np.linalg.matrix_rank(third) < axes:
        raise ByreError("an axis is constant or follows from the others; set least_variance")
    start = local_level(third, third)
    samples = sum(map(len, at))
    if sum((~np.isnan(one)).sum() for one in given) > samples * axes:
        general = fit_em(start, given, iterations, tolerance)
        V = _at_least(general.model.V, least_variance)
        return Fit(local_level(V, general.model.W), general.logliks)

    spacing = np.concatenate([np.diff(rows) for rows in at]).astype(float)
    pieces = [piece for piece in pieces if len(piece)]
    if (spacing == 1).all():
        changes, solve = _by_frequency(pieces)
    else:
        solve = _by_pivots(spacing, np.cumsum([len(piece) for piece in pieces]))

    def improve(V: Floats, W: Floats) -> tuple[float, Floats, Floats]:
        model = diagonalise(V, W)
        q, turned = model.ratio, model.basis @ changes
        solved, log_det, trace = solve(turned, q)
        fit = solved @ turned.T
        by_drift = (solved * spacing) @ solved.T - np.diag(trace)
        by_noise = fit - by_drift * q - count * np.eye(axes)  # since L = S - q D
        back = V @ model.basis.T
        loglik = -0.5 * (count * model.constant + log_det + fit.trace())
        V = symmetric(V + back @ by_noise @ back.T / samples)
        W = symmetric(W + (back * q) @ by_drift @ (back * q).T / count)
        return float(loglik), _at_least(V, least_variance), W

    return climb(start, improve, iterations, tolerance)


def _by_frequency(pieces: list[Floats]) -> tuple[Floats, Solve]:
    """Without gaps, a sine transform of the changes makes S diagonal."""
    waves, roots = [], []
    for stack in stack_by_length(pieces):
        series, count, axes = stack.shape
        spectrum = np.fft.rfft(np.insert(stack, 0, 0, axis=1), 2 * count + 2, axis=1)
        waves.append(spectrum.imag[:, 1:-1].reshape(-1, axes) * np.sqrt(2 / (count + 1)))
        roots.append(np.tile(2 * np.sin(np.arange(1, count + 1) * np.pi / (2 * count + 2)), series))
    eigenvalues = np.concatenate(roots) ** 2

    def solve(changes: Floats, q: Floats) -> tuple[Floats, float, Floats]:
        precision = 1 / (q[:, None] + eigenvalues)
        return changes * precision, -np.log(precision).sum(), precision.sum(axis=1)

    return np.concatenate(waves).T.copy(), solve


def _by_pivots(spacing: Floats, ends: Indices) -> Solve:
    """Eliminating S from each end gives the diagonal of its inverse. All axes go in one row."""
    from scipy.linalg.lapack import dptsv, dpttrf

    side = np.full(len(spacing), -1.0)
    side[ends - 1] = 0  # keeps each series apart from the next

    def solve(changes: Floats, q: Floats) -> tuple[Floats, float, Floats]:
        diagonal, sides = (2 + q[:, None] * spacing).ravel(), np.tile(side, len(q))[:-1]
        forward, _, solved, _ = dptsv(diagonal, sides, changes.ravel())
        backward = dpttrf(diagonal[::-1], sides[::-1])[0][::-1]
        inverse = 1 / (forward + backward - diagonal).reshape(changes.shape)
        return solved.reshape(changes.shape), np.log(forward).sum(), inverse @ spacing

    return solve


def _at_least(V: Floats, least: float) -> Floats:
    """Raising the low eigenvalues is the likeliest V within the bound, so EM still climbs."""
    if not least:
        return V
    values, vectors = np.linalg.eigh(V)
    return symmetric((vectors * np.maximum(values, least)) @ vectors.T)
