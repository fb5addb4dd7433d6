"""A bank of local-level models whose axes have been made independent: scalar filters in a row."""

from math import isfinite, isnan, log

import numpy as np

from byre.records import Flags, Floats
from byre.statespace.kernels.compiling import Kernel

NEAR = 1e-7  # this close to a known logarithm, the tangent is exact to rounding


@Kernel
def level_bank(
    samples: Floats,  # (series, ticks, axes)
    basis: Floats,  # (axes, filters): each model's first axis, then each one's second...
    ratio: Floats,  # (filters,): W / V
    constant: Floats,  # (models,)
    scores: Floats,  # (series, ticks, models), zeros
    ragged: Flags,  # set for a series that is given up, since a sample is only partly there
) -> None:
    series, ticks, axes = samples.shape
    filters, models = len(ratio), len(constant)
    level, variance, error = np.zeros(filters), np.zeros(filters), np.zeros(filters)
    misfit, precision = np.zeros(filters), np.zeros(filters)
    known, known_inverse, known_log = np.zeros(models), np.zeros(models), np.zeros(models)
    for one in range(series):
        last = -1
        for t in range(ticks):
            whole, missing = 0, 0
            for axis in range(axes):
                whole += isfinite(samples[one, t, axis])
                missing += isnan(samples[one, t, axis])
            if missing == axes:
                continue
            if whole < axes:
                ragged[one] = True
                break
            for k in range(filters):
                error[k] = basis[0, k] * samples[one, t, 0]
            for axis in range(1, axes):
                value = samples[one, t, axis]
                for k in range(filters):
                    error[k] += basis[axis, k] * value
            if last < 0:
                for k in range(filters):
                    level[k], variance[k] = error[k], 1.0
                last = t
                continue
            apart, last = float(t - last), t
            for k in range(filters):
                e, kept = error[k] - level[k], 1 / (1 + variance[k] + apart * ratio[k])
                level[k], variance[k] = error[k] - e * kept, 1 - kept
                misfit[k], precision[k] = e * e * kept, kept
            for model in range(models):
                cost, product = constant[model], 1.0
                for axis in range(axes):
                    cost += misfit[axis * models + model]
                    product *= precision[axis * models + model]
                off = product - known[model]
                if not abs(off) < NEAR * product:
                    known[model], known_inverse[model] = product, 1 / product
                    known_log[model], off = log(product), 0.0
                scores[one, t, model] = (known_log[model] + off * known_inverse[model] - cost) / 2
