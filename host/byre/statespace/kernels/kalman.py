"""The Kalman filter and the Rauch-Tung-Striebel smoother, along each of a stack of series.

Covariances do not depend on the data. Once they settle they are reused until the weights change,
so they are written to a table, with an index of each tick's row. Both kernels return the rows
used, or -1 if the table is too short.
"""

from math import log, pi, sqrt

import numpy as np

from byre.records import Floats, Indices
from byre.statespace.kernels.compiling import Kernel
from byre.statespace.kernels.matrices import (
    TILE_HEIGHT,
    add,
    copy,
    factor,
    have_settled,
    multiply,
    solve_backwards,
    solve_forwards,
    whiten,
)

LOG_2PI = log(2 * pi)


def add_drift(
    carried: Floats, W: Floats, inflation: Floats, vague: Floats, R: Floats, kept: float
) -> None:
    """R is `kept` times G C G', plus what a tick adds. A variance above `vague` is unknown."""
    for i in range(len(R)):
        for j in range(i + 1):
            value, share = (carried[i, j] + carried[j, i]) / 2, kept
            # Discounting what is still unknown would keep it unknown, and overflow in a long gap.
            if inflation[i, j] and carried[i, i] < vague[i] and carried[j, j] < vague[j]:
                share += inflation[i, j]
            R[i, j] = R[j, i] = share * value + W[i, j]


def _add_noise(V: Floats, weights: Floats, Q: Floats) -> None:
    """Make F R F' the forecast's covariance, with zeros for the missing channels."""
    for i in range(len(Q)):
        for j in range(i + 1, len(Q)):
            both = weights[i] * weights[j]
            if not both:
                Q[i, j] = 0
            elif len(V) > 1:
                Q[i, j] += V[i, j] if both == 1 else V[i, j] / sqrt(both)
        Q[i, i] = Q[i, i] + V[min(i, len(V) - 1), i] / weights[i] if weights[i] else 0.0


def _collapse(
    F: Floats, V: Floats, weights: Floats, pull: Floats, U: Floats, Ht: Floats, spare: Floats
) -> float:
    """Find a few channels H of unit noise that tell as much of the state as the many of F.

    `pull` becomes inv(V) F, and U'U = H'H = F' inv(V) F. Returns ln det 2 pi V of those observed.
    """
    log_det = 0.0
    for i in range(len(F)):
        precision = weights[i] / V[0, i]
        if precision:
            log_det += LOG_2PI - log(precision)
        for j in range(F.shape[1]):
            pull[i, j] = precision * F[i, j]
    multiply(pull.T, F, U)
    factor(U, spare)
    for i in range(len(U)):
        for j in range(i, len(U)):
            Ht[j, i] = U[i, j]
        Ht[i, i] = 1 / U[i, i] if U[i, i] else 0.0
    return log_det


@Kernel
def kalman_filter(
    F: Floats,  # (1 or ticks, channels, states)
    Ft: Floats,  # each transposed
    reaching: Floats,  # F up to the last state that it reaches, to collapse the channels; or empty
    G: Floats,
    Gt: Floats,
    V: Floats,  # one row if it is diagonal
    W: Floats,
    inflation: Floats,
    vague: Floats,
    values: Floats,  # (series, ticks, channels)
    weights: Floats,  # likewise; 0 where missing
    start_covs: Floats,  # (series, states, states)
    means: Floats,  # (series, 1 + ticks, states), with the start filled in
    forecast: Floats,
    signal: Floats,  # the forecast's variance, less the noise
    density: Floats,
    index: Indices,
    covs: Floats,
) -> int:
    series, ticks, channels = values.shape
    states, reached = len(G), reaching.shape[2]
    size = reached or channels
    GC, carried, R = np.zeros((states, states)), np.zeros(G.shape), np.zeros(G.shape)
    Ht, X, Q = np.zeros((states, size)), np.zeros((size, states)), np.zeros((size, size))
    FR, pull, U = np.zeros(F[0].shape), np.zeros((channels, reached)), np.zeros(Q.shape)
    a, step = np.zeros((1, states)), np.zeros((1, states))
    errors, white = np.zeros((1, channels)), np.zeros((1, size))
    narrow, wide = np.zeros((TILE_HEIGHT, size)), np.zeros((TILE_HEIGHT, states))
    row, log_det_V, log_det = -1, 0.0, 0.0
    for one in range(series):
        row += 1
        if row == len(covs):
            return -1
        copy(start_covs[one], covs[row])
        index[one, 0], settled = row, False
        for t in range(ticks):
            at = t if len(F) > 1 else 0
            design, turned, weight = F[at], Ft[at], weights[one, t]
            changed = t == 0 or len(F) > 1
            for i in range(0 if changed else channels):
                changed |= weight[i] != weights[one, t - 1, i]

            if settled and not changed:
                copy(signal[one, t - 1 : t], signal[one, t : t + 1])
            else:
                row += 1
                if row == len(covs):
                    return -1
                multiply(G, covs[row - 1], GC)
                multiply(GC, Gt, carried)
                add_drift(carried, W, inflation, vague, R, 1.0)
                multiply(design, R, FR)
                for i in range(channels):
                    total = 0.0
                    for j in range(states):
                        total += FR[i, j] * design[i, j]
                    signal[one, t, i] = total
                if reached:
                    if changed:
                        log_det_V = _collapse(reaching[at], V, weight, pull, U, Ht, narrow)
                    multiply(Ht.T, R, X)
                    multiply(X, Ht, Q)
                    for i in range(size):
                        Q[i, i] += 1
                else:
                    copy(FR, X)
                    multiply(X, turned, Q)
                    _add_noise(V, weight, Q)
                factor(Q, narrow)
                solve_forwards(Q, X, wide)
                multiply(X.T, X, carried)
                add(R, -1.0, carried, covs[row])
                settled, log_det = have_settled(covs[row], covs[row - 1]), log_det_V
                for i in range(size):
                    if Q[i, i]:
                        log_det += (0 if reached else LOG_2PI) - 2 * log(Q[i, i])

            multiply(means[one, t : t + 1], Gt, a)
            multiply(a, turned, forecast[one, t : t + 1])
            for i in range(channels):
                errors[0, i] = values[one, t, i] - forecast[one, t, i] if weight[i] else 0.0
            distance = 0.0
            if reached:
                multiply(errors, pull, white)
                for i in range(channels):
                    distance += errors[0, i] * errors[0, i] * weight[i] / V[0, i]
                distance -= whiten(U, white)
            else:
                copy(errors, white)
            distance += whiten(Q, white)
            multiply(white, X, step)
            add(a, 1.0, step, means[one, t + 1 : t + 2])
            index[one, t + 1], density[one, t] = row, -(log_det + distance) / 2
    return row + 1


@Kernel
def smoother(
    G: Floats,
    Gt: Floats,
    W: Floats,
    inflation: Floats,
    vague: Floats,
    filtered_index: Indices,
    filtered_covs: Floats,
    means: Floats,  # the filtered ones, which become the smoothed
    index: Indices,
    covs: Floats,
    lags: Floats,  # by the same index: the covariance of the next state with this one; or one row
) -> int:
    series, last = len(index), index.shape[1] - 1
    GC, R, J, work = np.zeros(G.shape), np.zeros(G.shape), np.zeros(G.shape), np.zeros(G.shape)
    surprise, step = np.zeros((1, len(G))), np.zeros((1, len(G)))
    row, spare, rest = -1, np.zeros((TILE_HEIGHT, len(G))), np.zeros(G.shape)
    for one in range(series):
        row += 1
        if row == len(covs):
            return -1
        copy(filtered_covs[filtered_index[one, last]], covs[row])
        index[one, last], settled = row, False
        for t in range(last - 1, -1, -1):
            C = filtered_covs[filtered_index[one, t]]
            if t == last - 1 or filtered_index[one, t] != filtered_index[one, t + 1]:
                multiply(G, C, GC)
                multiply(GC, Gt, work)
                add_drift(work, W, inflation, vague, R, 1.0)
                factor(R, spare)
                copy(GC, J)  # the gain, transposed
                solve_forwards(R, J, spare)
                solve_backwards(R, J, spare)
                settled = unknown = False
                for i in range(len(G)):
                    unknown |= C[i, i] > vague[i]
                if unknown:
                    # C - J'GC would cancel, so it is taken as L'CL + J' drift J, with L = I - G'J.
                    add_drift(work, W, inflation, vague, R, 0.0)
                    multiply(R, J, GC)
                    add(GC, -2.0, GC, GC)
                    multiply(Gt, J, work)
                    for i in range(len(G)):
                        work[i, i] -= 1
                    multiply(C, work, R)
                    multiply(work.T, R, rest)
            if not settled:
                row += 1
                if row == len(covs):
                    return -1
                lag = lags[min(row, len(lags) - 1)]
                multiply(covs[row - 1], J, lag)
                add(lag, -1.0, GC, work)
                multiply(J.T, work, R)
                if unknown:
                    add(rest, 1.0, R, covs[row])
                else:
                    add(C, 1.0, R, covs[row])
                settled = have_settled(covs[row], covs[row - 1])
            mean = means[one, t : t + 1]
            multiply(mean, Gt, step)
            add(means[one, t + 1 : t + 2], -1.0, step, surprise)
            multiply(surprise, J, step)
            add(mean, 1.0, step, mean)
            index[one, t] = row
    return row + 1
