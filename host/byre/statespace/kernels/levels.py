"""A bank of local-level models whose axes have been made independent: scalar filters in a row."""

from math import isfinite, isnan, log, pi

import numpy as np

from byre.records import Flags, Floats
from byre.statespace.kernels.compiling import Kernel
from byre.statespace.kernels.matrices import SETTLED, multiply

BLOCK = 64
NEAR = 2e-3  # this close to a known logarithm, four terms of its series are exact to rounding


def _next_variances(
    apart: float,
    ratio: Floats,
    C: Floats,
    precision: Floats,
    known: Floats,
    logs: Floats,
    log_Q: Floats,
) -> bool:
    """After so many ticks. Returns false if they have settled."""
    moved, strayed = 0, 0
    for k in range(len(ratio)):
        precision[k] = 1 / (1 + C[k] + apart * ratio[k])
        moved += abs(1 - precision[k] - C[k]) > SETTLED * C[k] * C[k]
        C[k], x = 1 - precision[k], precision[k] * known[k] - 1
        log_Q[k] = logs[k] - x * (1 - x * (1 / 2 - x * (1 / 3 - x / 4)))
        strayed += abs(x) > NEAR
    for k in range(len(ratio) if strayed else 0):
        if abs(precision[k] * known[k] - 1) > NEAR:
            known[k], logs[k] = 1 / precision[k], -log(precision[k])
            log_Q[k] = logs[k]
    return moved > 0 or apart > 1


@Kernel
def level_bank(
    samples: Floats,  # (series, ticks, axes)
    basis: Floats,  # (axes, filters)
    ratio: Floats,  # (filters,): W / V
    totals: Floats,  # (filters, models or more): 1 where a filter belongs to a model
    constant: Floats,  # (models,)
    scores: Floats,  # (series, ticks, models)
    ragged: Flags,  # set for a series in which a sample is only partly there
) -> None:
    filters = len(ratio)
    level, variance = np.zeros(filters), np.zeros(filters)
    known, known_log = np.zeros(filters), np.zeros(filters)  # an earlier Q, and its logarithm
    precision, log_Q, scored = np.zeros(filters), np.zeros(filters), np.zeros(BLOCK)
    costs, sums = np.zeros((BLOCK, filters)), np.zeros((BLOCK, totals.shape[1]))
    for one in range(len(samples)):
        last, moved = -1, True
        for first in range(0, samples.shape[1], BLOCK):
            block = samples[one, first : first + BLOCK]
            multiply(block, basis, costs[: len(block)])  # each value gives way to its cost
            for t in range(len(block)):
                scored[t] = 0
                if not isfinite(costs[t, 0]):
                    for value in block[t]:
                        ragged[one] |= not isnan(value)
                    continue
                if last < 0:
                    for k in range(filters):
                        level[k], variance[k], last = costs[t, k], 1.0, first + t
                    continue
                apart, last, scored[t] = float(first + t - last), first + t, 1
                if moved or apart > 1:
                    moved = _next_variances(
                        apart, ratio, variance, precision, known, known_log, log_Q
                    )
                for k in range(filters):
                    e = costs[t, k] - level[k]
                    level[k] = costs[t, k] - e * precision[k]
                    costs[t, k] = e * e * precision[k] + log_Q[k]
            multiply(costs, totals, sums)
            for t in range(len(block)):
                for model in range(len(constant)):
                    cost = sums[t, model] + constant[model] if scored[t] else 0.0
                    scores[one, first + t, model] = 0.0 - cost / 2


@Kernel
def ragged_bank(
    samples: Floats,  # (ticks, axes), from the first that is not wholly missing
    V: Floats,  # this, W and the start's covariance C are (axes, axes, models)
    W: Floats,
    C: Floats,
    scores: Floats,  # (ticks, models)
) -> None:
    """Where axes go missing alone they stay coupled, so the models are run side by side instead."""
    axes, _, models = V.shape
    # Of the sample and then the level. Each observed axis is eliminated from those after it.
    mean, cov = np.zeros((2 * axes, models)), np.zeros((2 * axes, 2 * axes, models))
    begun, gain, spread = np.zeros(axes), np.zeros(models), np.zeros(models)
    for t in range(len(samples)):
        scored = True
        for i in range(axes):
            starts = not begun[i] and not isnan(samples[t, i])
            begun[i], scored = begun[i] + starts, scored and not starts
            for k in range(models):
                mean[i, k] = mean[axes + i, k] = samples[t, i] if starts else mean[axes + i, k]
                scores[t, k], spread[k] = 0.0, 1.0
            for j in range(i, axes):
                for k in range(models):
                    R = cov[axes + i, axes + j, k] + W[i, j, k] if t else C[i, j, k]
                    cov[axes + i, axes + j, k] = cov[i, axes + j, k] = cov[j, axes + i, k] = R
                    cov[i, j, k] = R + V[i, j, k]
        for i in range(axes if t else 0):
            if isnan(samples[t, i]):
                continue
            for k in range(models):
                mean[i, k] -= samples[t, i]
                spread[k] *= 2 * pi * cov[i, i, k]
                cov[i, i, k] = 1 / cov[i, i, k]
                scores[t, k] -= mean[i, k] * mean[i, k] * cov[i, i, k] / 2
            for row in range(i + 1, 2 * axes):
                for k in range(models):
                    gain[k] = cov[i, row, k] * cov[i, i, k]
                    mean[row, k] -= gain[k] * mean[i, k]
                for j in range(row, 2 * axes):
                    for k in range(models):
                        cov[row, j, k] -= gain[k] * cov[i, j, k]
            for k in range(models if i % 3 == 2 else 0):  # lest the product overflow
                scores[t, k], spread[k] = scores[t, k] - log(spread[k]) / 2, 1.0
        for k in range(models):
            rest = log(spread[k]) / 2 if spread[k] != 1 else 0.0
            scores[t, k] = scores[t, k] - rest if scored else 0.0
