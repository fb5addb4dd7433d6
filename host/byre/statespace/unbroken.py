"""The bank's likelihoods for series without gaps, as matrix products.

The nth change has Q = exp(fading) s[n] / s[n-1], with s[n] = 1 - exp(-2 (n + 1) fading). So once
changes and errors are multiplied by s[n-1], the errors' recursion has a constant factor.
"""

import numpy as np

from byre.records import Floats
from byre.statespace.diagonal import FORGOTTEN, Diagonal

# Measured: a chunk fills the cache, and a block balances arithmetic against passes over memory.
CHUNK, BLOCK, DEPTH = 4096, 16, 3


def score_unbroken(series: Floats, models: Diagonal, scores: Floats) -> None:
    """Fill `scores`, (series, ticks, models), from `series`, (series, ticks, axes)."""
    count, axes = models.ratio.shape
    ticks = series.shape[1]
    fading = models.fading.reshape(-1, 1, 1)
    basis = models.basis.reshape(-1, axes)
    responses = [_response(fading * BLOCK**depth) for depth in range(DEPTH)]
    # Sums each model's axes. The last row meets a row of ones, and adds the settled constant.
    totals = np.eye(count).repeat(axes, axis=0) * np.exp(-fading[:, 0])
    totals = -0.5 * np.vstack([totals, models.constant + models.fading.sum(axis=1)])
    unsettled = FORGOTTEN / (2 * fading.min())
    together = max(CHUNK // ticks, 1)
    carried = np.zeros((len(basis), len(series)))
    for first in range(1, ticks, CHUNK):
        end = min(first + CHUNK, ticks)
        early = int(np.clip(unsettled - first, 0, end - first))
        s = -np.expm1(-2 * fading * np.arange(first, first + early + 1))
        before, product = s[..., :-1], 1 / (s[..., :-1] * s[..., 1:])
        widening = np.log(s[..., 1:] / before).reshape(count, axes, early).sum(axis=1).T / 2
        for rows in (slice(row, row + together) for row in range(0, len(series), together)):
            changes = series[rows, first:end] - series[rows, first - 1 : end - 1]
            turned = (basis @ changes.reshape(-1, axes).T).reshape(-1, *changes.shape[:2])
            turned[..., :early] *= before
            turned[..., 0] += carried[:, rows] * responses[0][:, :1, 1]
            errors = _accumulate(turned, responses)
            carried[:, rows] = errors[..., -1]
            squares = np.empty((len(totals), *changes.shape[:2]))
            squares[-1] = 1
            np.square(errors, out=squares[:-1])
            squares[:-1, :, :early] *= product
            np.matmul(squares.transpose(1, 2, 0), totals, out=scores[rows, first:end])
            scores[rows, first : first + early] -= widening


def _response(fading: Floats) -> Floats:
    """(filters, from, to): what is left of an input at each later tick of a block."""
    lag = np.arange(BLOCK) - np.arange(BLOCK)[:, None]
    faded = fading * np.abs(lag)
    # Far beyond rounding it is cut to 0, since subnormal numbers are slow.
    return np.where((lag >= 0) & (faded < 4 * FORGOTTEN), np.exp(-faded), 0)


def _accumulate(inputs: Floats, responses: list[Floats]) -> Floats:
    """x[t] = inputs[t] + x[t-1] exp(-fading), along the last axis. It overwrites `inputs`."""
    filters, series, ticks = inputs.shape
    response = responses[0]
    if ticks <= BLOCK:
        return inputs @ response[:, :ticks, :ticks]
    if ticks % BLOCK:
        inputs = np.concatenate([inputs, np.zeros((filters, series, -ticks % BLOCK))], axis=2)
    blocks = inputs.reshape(filters, -1, BLOCK)
    ends = _accumulate((blocks @ response[:, :, -1:]).reshape(filters, series, -1), responses[1:])
    inputs[..., BLOCK::BLOCK] += ends[..., :-1] * response[:, :1, 1:2]
    return (blocks @ response).reshape(inputs.shape)[..., :ticks]
