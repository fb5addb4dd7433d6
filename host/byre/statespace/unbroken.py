"""The bank's likelihoods for series without gaps, as matrix products.

The nth change has Q = exp(fading) s[n] / s[n-1], with s[n] = 1 - exp(-2 (n + 1) fading). So once
changes and errors are multiplied by s[n-1], the errors' recursion has a constant factor.
"""

from math import prod

import numpy as np

from byre.records import Floats
from byre.statespace.diagonal import FORGOTTEN, Diagonal, aligned_zeros

# Measured: a chunk hides the interpreter, and a block trades arithmetic against passes over memory.
CHUNK, BLOCK, DEPTH = 16_384, 16, 4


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
    together = min(max(CHUNK // ticks, 1), len(series))
    carried = np.zeros((len(basis), len(series)))
    room = together * (min(ticks, CHUNK) + BLOCK)
    spaces = [aligned_zeros(len(totals) * room) for _ in range(3)]
    for first in range(1, ticks, CHUNK):
        end = min(first + CHUNK, ticks)
        early = int(np.clip(unsettled - first, 0, end - first))
        s = -np.expm1(-2 * fading * np.arange(first, first + early + 1))
        before, product = s[..., :-1], 1 / (s[..., :-1] * s[..., 1:])
        widening = np.log(s[..., 1:] / before).reshape(count, axes, early).sum(axis=1).T / 2
        for row in range(0, len(series), together):
            rows = slice(row, min(row + together, len(series)))
            # Each series is filled up to whole blocks; what comes after its end has no effect.
            shape = (rows.stop - row, -(-(end - first) // BLOCK) * BLOCK)
            changes = _part(spaces[0], *shape, axes)
            turned, terms = (
                _part(spaces[1], len(basis), *shape),
                _part(spaces[2], len(totals), *shape),
            )
            np.subtract(
                series[rows, first:end],
                series[rows, first - 1 : end - 1],
                out=changes[:, : end - first],
            )
            np.matmul(basis, changes.reshape(-1, axes).T, out=turned.reshape(len(basis), -1))
            turned[..., :early] *= before
            turned[..., 0] += carried[:, rows] * responses[0][:, :1, 1]
            errors = _accumulate(turned, responses, terms[:-1])
            carried[:, rows] = errors[..., -1]
            np.square(errors, out=errors)
            errors[..., :early] *= product
            terms[-1] = 1
            np.matmul(
                terms[..., : end - first].transpose(1, 2, 0), totals, out=scores[rows, first:end]
            )
            scores[rows, first : first + early] -= widening


def _part(space: Floats, *shape: int) -> Floats:
    """Buffers are reused, since fresh memory costs more than the arithmetic done in it."""
    return space[: prod(shape)].reshape(shape)


def _response(fading: Floats) -> Floats:
    """(filters, from, to): what is left of an input at each later tick of a block."""
    lag = np.arange(BLOCK) - np.arange(BLOCK)[:, None]
    faded = fading * np.abs(lag)
    # Far beyond rounding it is cut to 0, since subnormal numbers are slow.
    return np.asarray(np.where((lag >= 0) & (faded < 4 * FORGOTTEN), np.exp(-faded), 0))


def _accumulate(inputs: Floats, responses: list[Floats], out: Floats) -> Floats:
    """x[t] = inputs[t] + x[t-1] exp(-fading), over whole blocks. It overwrites `inputs`."""
    filters, series, ticks = inputs.shape
    response, blocks, count = responses[0], inputs.reshape(filters, -1, BLOCK), ticks // BLOCK
    if count > 1:
        ends = np.zeros((filters, series, -(-count // BLOCK) * BLOCK))
        ends[..., :count] = (blocks @ response[:, :, -1:]).reshape(filters, series, count)
        ends = _accumulate(ends, responses[1:], np.empty_like(ends))
        inputs[..., BLOCK::BLOCK] += ends[..., : count - 1] * response[:, :1, 1:2]
    np.matmul(blocks, response, out=out.reshape(blocks.shape))
    return out
