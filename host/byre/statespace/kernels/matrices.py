"""Arithmetic on small matrices, in place. A vector is a matrix of one row."""

from math import sqrt
from typing import Any

import numpy as np

from byre.records import Floats

# In the compiled copy of a function, `compiling` sets these.
COMPILED = False
multiply_tile: Any = None
TILE_HEIGHT, TILE_WIDTH, HALF_WIDTH = 4, 8, 4
ROUNDING = 1e-14
SETTLED = 1e-11  # relative change in a tick; a little above rounding in a model of 60 states


def multiply(A: Floats, B: Floats, out: Floats) -> None:
    """`out` must be neither A nor B."""
    if not COMPILED:
        np.dot(A, B, out)
        return
    last, width = len(out) - 1, out.shape[1]
    if width >= HALF_WIDTH:
        # At the edges the tiles overlap.
        for i in range(0, len(out), TILE_HEIGHT):
            rows = i, min(i + 1, last), min(i + 2, last), min(i + 3, last)
            if width >= TILE_WIDTH:
                for j in range(0, width, TILE_WIDTH):
                    multiply_tile(A, B, out, rows, min(j, width - TILE_WIDTH), TILE_WIDTH)
            else:
                for j in range(0, width, HALF_WIDTH):
                    multiply_tile(A, B, out, rows, min(j, width - HALF_WIDTH), HALF_WIDTH)
        return
    for i in range(len(out)):
        for j in range(width):
            total = 0.0
            for k in range(len(B)):
                total += A[i, k] * B[k, j]
            out[i, j] = total


def add(A: Floats, weight: float, B: Floats, out: Floats) -> None:
    """out = A + weight B"""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = A[i, j] + weight * B[i, j]


def copy(A: Floats, out: Floats) -> None:
    add(A, 0.0, A, out)


def factor(A: Floats, spare: Floats) -> None:
    """Cholesky's U, with U'U = A, in the upper triangle. The diagonal holds reciprocals.

    A row that is empty, or follows from those before it, becomes 0 and is passed over in solving.
    `spare` has `TILE_HEIGHT` rows, as long as those that are worked on.
    """
    for top in range(0, len(A), TILE_HEIGHT):
        end = min(top + TILE_HEIGHT, len(A))
        multiply(A[:top, top:end].T, A[:top], spare[: end - top])
        for i in range(top, end):
            pivot = A[i, i] - spare[i - top, i]
            for k in range(top, i):
                pivot -= A[k, i] * A[k, i]
            scale = 1 / sqrt(pivot) if pivot > ROUNDING * abs(A[i, i]) else 0.0
            _finish_row(A.T, A, i, top, i, spare[i - top], scale)
            A[i, i] = scale


def solve_forwards(U: Floats, B: Floats, spare: Floats) -> None:
    """Solve U'X = B."""
    for top in range(0, len(U), TILE_HEIGHT):
        end = min(top + TILE_HEIGHT, len(U))
        multiply(U[:top, top:end].T, B[:top], spare[: end - top])
        for i in range(top, end):
            _finish_row(U.T, B, i, top, i, spare[i - top], U[i, i])


def solve_backwards(U: Floats, B: Floats, spare: Floats) -> None:
    """Solve U X = B."""
    for end in range(len(U), 0, -TILE_HEIGHT):
        top = max(end - TILE_HEIGHT, 0)
        multiply(U[top:end, end:], B[end:], spare[: end - top])
        for i in range(end - 1, top - 1, -1):
            _finish_row(U, B, i, i + 1, end, spare[i - top], U[i, i])


def _finish_row(
    weights: Floats, B: Floats, row: int, first: int, end: int, far: Floats, scale: float
) -> None:
    """Take off the solved rows: those from `first` to `end`, and the others as summed in `far`."""
    for k in range(first, end):
        weight = weights[row, k]
        for j in range(len(far)):
            far[j] += weight * B[k, j]
    for j in range(len(far)):
        B[row, j] = (B[row, j] - far[j]) * scale


def whiten(U: Floats, vector: Floats) -> float:
    """Solve U'x = vector, and return x'x."""
    squares = 0.0
    for i in range(len(U)):
        value = vector[0, i] * U[i, i]
        for j in range(i + 1, len(U)):
            vector[0, j] -= value * U[i, j]
        vector[0, i] = value
        squares += value * value
    return squares


def have_settled(C: Floats, before: Floats) -> bool:
    """Whether two covariances are the same, on the scale of a correlation."""
    for i in range(len(C)):
        for j in range(i + 1):
            scale = sqrt(abs(C[i, i])) * sqrt(abs(C[j, j]))
            if not abs(C[i, j] - before[i, j]) <= SETTLED * scale:
                return False
    return True
