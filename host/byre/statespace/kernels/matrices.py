"""Arithmetic on small matrices, in place. A vector is a matrix of one row."""

from math import sqrt

import numpy as np

from byre.records import Floats

COMPILED = False
FEW_PRODUCTS = 150  # measured: up to here a loop is done before BLAS has begun
ROUNDING = 1e-14
SETTLED = 1e-11  # relative change in a tick; a little above rounding in a model of 60 states


def multiply(A: Floats, B: Floats, out: Floats) -> None:
    if not COMPILED or out.size * len(B) > FEW_PRODUCTS:
        np.dot(A, B, out)
        return
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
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


def factor(A: Floats) -> None:
    """Cholesky's U, with U'U = A, in the upper triangle. The diagonal holds reciprocals.

    A row that is empty, or follows from those before it, becomes 0 and is passed over in solving.
    """
    size = len(A)
    for i in range(size):
        least = ROUNDING * abs(A[i, i])
        for k in range(i):
            weight = A[k, i]
            for j in range(i, size):
                A[i, j] -= weight * A[k, j]
        scale = 1 / sqrt(A[i, i]) if A[i, i] > least else 0.0
        for j in range(i, size):
            A[i, j] *= scale
        A[i, i] = scale


def whiten(U: Floats, vector: Floats) -> float:
    """Solve U'x = vector, and return x'x."""
    squares = 0.0
    for i in range(len(U)):
        value = vector[0, i] * U[i, i]
        for j in range(i, len(U)):
            vector[0, j] -= value * U[i, j]
        vector[0, i] = value
        squares += value * value
    return squares


def solve_forwards(U: Floats, B: Floats) -> None:
    """Solve U'X = B."""
    for i in range(len(U)):
        for k in range(i):
            weight = U[k, i]
            for j in range(B.shape[1]):
                B[i, j] -= weight * B[k, j]
        for j in range(B.shape[1]):
            B[i, j] *= U[i, i]


def solve_backwards(U: Floats, B: Floats) -> None:
    """Solve U X = B."""
    for i in range(len(U) - 1, -1, -1):
        for k in range(i + 1, len(U)):
            weight = U[i, k]
            for j in range(B.shape[1]):
                B[i, j] -= weight * B[k, j]
        for j in range(B.shape[1]):
            B[i, j] *= U[i, i]


def have_settled(C: Floats, before: Floats) -> bool:
    """Whether two covariances are the same, on the scale of a correlation."""
    for i in range(len(C)):
        for j in range(i + 1):
            apart = C[i, j] - before[i, j]
            if not apart * apart <= SETTLED * SETTLED * abs(C[i, i] * C[j, j]):
                return False
    return True
