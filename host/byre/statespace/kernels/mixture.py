"""The multi-process filter of class II. Histories have the oldest regime as their highest digit."""

from math import exp, isnan, log, sqrt

import numpy as np

from byre.records import Floats
from byre.statespace.kernels.compiling import Kernel
from byre.statespace.kernels.kalman import LOG_2PI, add_drift
from byre.statespace.kernels.matrices import multiply

# These keep a history that the data rule out from dividing by zero.
LEAST_LOG, LEAST_CHANCE = -300.0, 1e-200


def _collapse(
    joint: Floats, m: Floats, C: Floats, chance: Floats, mean: Floats, cov: Floats
) -> None:
    """Merge over the oldest regime, and make this tick's the newest."""
    histories, regimes, states = m.shape
    for new in range(histories):
        first, apart, now = new // regimes, histories // regimes, new % regimes
        total = 0.0
        for oldest in range(regimes):
            total += joint[first + oldest * apart, now]
        chance[new], share = total, 1 / total
        for i in range(states):
            total = 0.0
            for oldest in range(regimes):
                old = first + oldest * apart
                total += joint[old, now] * m[old, now, i]
            mean[new, i] = total * share
            for j in range(i + 1):
                total = 0.0
                for oldest in range(regimes):
                    old = first + oldest * apart
                    spread = (m[old, now, i] - mean[new, i]) * (m[old, now, j] - mean[new, j])
                    total += joint[old, now] * (C[old, now, i, j] + spread)
                cov[new, i, j] = cov[new, j, i] = total * share


def _describe_forecast(prior: Floats, chance: Floats, f: Floats, Q: Floats, parts: Floats) -> None:
    """The weight, mean and variance of one normal for each pair of this regime and the last."""
    regimes = len(prior)
    for last in range(regimes):
        weight, mean = 0.0, 0.0
        for old in range(last, len(chance), regimes):
            weight += chance[old]
            mean += chance[old] * f[old, 0]
        mean /= weight
        for now in range(regimes):
            variance = 0.0
            for old in range(last, len(chance), regimes):
                variance += chance[old] * (Q[old, now] + (f[old, 0] - mean) * (f[old, 0] - mean))
            at = now * regimes + last
            parts[0, at], parts[1, at], parts[2, at] = prior[now] * weight, mean, variance / weight


@Kernel
def mixture_filter(
    F: Floats,  # (1 or ticks, states, 1)
    G: Floats,
    Gt: Floats,
    prior: Floats,  # this and the next four are stacked by regime
    V: Floats,
    W: Floats,
    inflation: Floats,
    vague: Floats,
    uninformed: float,  # a forecast with more variance than this is not judged
    wildest: float,  # errors are clipped to this
    values: Floats,  # (series, ticks)
    chances: Floats,  # this and the next two are the beliefs, (series, histories, ...)
    means: Floats,
    covs: Floats,
    judged: Floats,  # (1 + memory, series, ticks, regimes), zeros: of so many ticks before
    state: Floats,  # (series, ticks, states), zeros
    loglik: Floats,
    parts: Floats,  # (series, ticks, 3, regimes * regimes)
) -> None:
    (series, histories, states), regimes = means.shape, len(prior)
    GC, carried = np.zeros(G.shape), np.zeros(G.shape)
    a, f = np.zeros((histories, states)), np.zeros((histories, 1))
    Q, joint = np.zeros((histories, regimes)), np.zeros((histories, regimes))
    m, C = np.zeros((histories, regimes, states)), np.zeros((histories, regimes, states, states))
    for one in range(series):
        chance, mean, cov = chances[one], means[one], covs[one]
        for t in range(values.shape[1]):
            design, y = F[min(t, len(F) - 1)], values[one, t]
            multiply(mean, Gt, a)
            multiply(a, design, f)
            for old in range(histories):
                multiply(G, cov[old], GC)
                multiply(GC, Gt, carried)
                for now in range(regimes):
                    add_drift(carried, W[now], inflation[now], vague[now], C[old, now], 1.0)
                    Q[old, now] = V[now]
                    for i in range(states):
                        total = 0.0
                        for j in range(states):
                            total += C[old, now, i, j] * design[j, 0]
                        m[old, now, i] = total  # R F', until the mean takes its place
                        Q[old, now] += total * design[i, 0]
            seen, informed = not isnan(y), Q[0, 0] - V[0] < uninformed
            _describe_forecast(prior, chance, f, Q, parts[one, t])
            for at in range(0 if informed else regimes * regimes):
                parts[one, t, 1, at] = parts[one, t, 2, at] = np.nan

            top = -np.inf
            for old in range(histories):
                e = y - f[old, 0] if seen else 0.0
                if informed and abs(e) > wildest:
                    e = wildest if e > 0 else -wildest
                for now in range(regimes):
                    precision = Q[old, now] = 1 / Q[old, now] if seen else 0.0
                    for i in range(states - 1, -1, -1):
                        gain = m[old, now, i] * precision
                        for j in range(i + 1):
                            C[old, now, i, j] -= gain * m[old, now, j]
                        m[old, now, i] = a[old, i] + gain * e
                    joint[old, now] = -e * e * precision / 2
                    top = max(top, joint[old, now])
            total = 0.0
            for old in range(histories):
                for now in range(regimes):
                    weight = prior[now] * chance[old]
                    if seen and informed:
                        weight *= exp(max(joint[old, now] - top, LEAST_LOG)) * sqrt(Q[old, now])
                    joint[old, now] = weight + LEAST_CHANCE
                    total += joint[old, now]
            loglik[one, t] = log(total) + top - LOG_2PI / 2 if seen and informed else 0.0

            for old in range(histories):
                weight, earlier = 0.0, old
                for now in range(regimes):
                    joint[old, now] /= total
                    judged[0, one, t, now] += joint[old, now]
                    weight += joint[old, now]
                for back in range(1, len(judged)):
                    judged[back, one, t, earlier % regimes] += weight
                    earlier //= regimes
            _collapse(joint, m, C, chance, mean, cov)
            for new in range(histories):
                for i in range(states):
                    state[one, t, i] += chance[new] * mean[new, i]
