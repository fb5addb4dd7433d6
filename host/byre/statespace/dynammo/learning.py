"""Learning a linear dynamical system from a scaled table, by EM over the observed cells only.

The state holds a few hidden factors and their last values: state = (now, one tick ago, ...).
"""

from dataclasses import dataclass

import numpy as np

from byre.records import Flags, Floats
from byre.statespace.dynammo.gaps import long_runs
from byre.statespace.kalman import kalman_filter
from byre.statespace.model import Belief, Dlm, symmetric
from byre.statespace.smoother import Smoothed, smooth

# Our choices, in units of a channel's or a factor's variance.
LEAST_NOISE = 1e-7
RIDGE = 1e-6
TICKS_PER_STATE = 6
# Where every channel is a factor, the start cannot tell noise from signal. EM finds the share,
# but cannot leave a noise of zero.
FIRST_NOISE = 0.1
# Limits on the iterations, times the factors and times the ticks. With many factors the start is
# near the best, and EM gains nothing.
FACTOR_ITERATIONS, TICK_ITERATIONS = 13, 3000


@dataclass(frozen=True)
class System:
    """A table is `offset` plus what `dlm` observes."""

    dlm: Dlm
    offset: Floats
    factors: int
    start: Belief

    def smooth(self, values: Floats, lags: bool = False) -> Smoothed:
        observed = values - self.offset
        single = self.dlm.channels == 1
        return smooth(
            kalman_filter(self.dlm, observed[:, 0] if single else observed, self.start), lags
        )


def learn(values: Floats, guess: Floats, states: int, effort: float = 1) -> System:
    """A system of at most `states`. `guess` is `values` roughly filled, and gives the start."""
    system = first_system(values, guess, states)
    iterations = min(
        FACTOR_ITERATIONS // max(system.factors, 2), max(TICK_ITERATIONS // len(values), 1)
    )
    for _ in range(int(effort * iterations)):
        system = improve(system, values)
    return system


def principal_axes(rows: Floats, most: int) -> tuple[Floats, Floats]:
    """The variance along each of the main axes of centred rows, and the axes as columns."""
    variances, axes = np.linalg.eigh(rows.T @ rows / len(rows))
    count = int(np.clip((variances > LEAST_NOISE).sum(), 1, most))
    return variances[::-1][:count].clip(LEAST_NOISE), axes[:, ::-1][:, :count]


def first_system(values: Floats, guess: Floats, states: int) -> System:
    """Principal components as factors, and least squares for their dynamics."""
    ticks = len(values)
    sound = _sound_ticks(~np.isnan(values))
    states = max(min(states, int(sound.sum()) // TICKS_PER_STATE), 1)
    offset = guess[sound].mean(axis=0)
    variances, axes = principal_axes(guess[sound] - offset, max(states // 2, 1))
    hidden, loadings = (guess - offset) @ axes / np.sqrt(variances), axes * np.sqrt(variances)
    factors, lags = len(variances), states // len(variances)

    past = np.hstack([hidden[lags - lag : ticks - lag] for lag in range(1, lags + 1)])
    now = hidden[lags:]
    whole = np.convolve(~sound, np.ones(lags + 1), "valid") == 0
    if whole.sum() > 2 * states:
        past, now = past[whole], now[whole]
    G, W = _dynamics(past.T @ past, now.T @ past, now.T @ now, len(now))
    noise = _mean_squares(values - offset - hidden @ loadings.T)
    if factors == values.shape[1]:
        noise += FIRST_NOISE * np.diag(loadings @ W[:factors, :factors] @ loadings.T)
    return _system(loadings, offset, noise, G, W, past.T @ past / len(past))


def improve(system: System, values: Floats) -> System:
    """One EM iteration. Each channel is regressed on the factors over its own observed ticks."""
    smoothed, factors, seen = system.smooth(values, lags=True), system.factors, ~np.isnan(values)
    sums = smoothed.moments()
    after = sums.after[:factors, :factors]
    G, W = _dynamics(sums.before, sums.across[:factors], after, sums.count)

    inputs = np.column_stack([smoothed.mean[:, :factors], np.ones(len(values))])
    products = inputs[:, :, None] * inputs[:, None, :]
    products[:, :-1, :-1] += smoothed.cov.table[:, :factors, :factors][smoothed.cov.index]
    # The ridge gives a channel with few observations small loadings, and noise to match.
    counts, known = seen.sum(axis=0), np.nan_to_num(values)
    ridge = np.where(counts < TICKS_PER_STATE * factors, 1, RIDGE)[:, None, None]
    squares = np.tensordot(seen.T.astype(float), products, 1) + ridge * np.eye(factors + 1)
    across = known.T @ inputs
    fitted = np.linalg.solve(squares, across[:, :, None])[:, :, 0]
    noise = (np.square(known).sum(axis=0) - (fitted * across).sum(axis=1)) / counts.clip(1)
    return _system(fitted[:, :-1], fitted[:, -1], noise, G, W, sums.before / sums.count)


def _sound_ticks(seen: Flags) -> Flags:
    """Those outside long stretches with half the channels missing, if such ticks are many."""
    sound = ~long_runs(seen.mean(axis=1) <= 0.5)
    some = np.asarray(seen.any(axis=1))
    return sound if sound.sum() > some.sum() / 4 else some


def _mean_squares(residuals: Floats) -> Floats:
    counts = (~np.isnan(residuals)).sum(axis=0)
    return np.where(counts > 0, np.nansum(residuals**2, axis=0) / counts.clip(1), 1.0)


def _dynamics(before: Floats, across: Floats, after: Floats, count: int) -> tuple[Floats, Floats]:
    """G and W from summed products of the state before a tick and the factors after it."""
    factors, states = across.shape
    G = np.eye(states, k=-factors)
    G[:factors] = np.linalg.solve(before + RIDGE * count * np.eye(states), across.T).T
    # Nothing may grow without bound in a long gap. This divides every eigenvalue by the largest.
    growth = max(np.abs(np.linalg.eigvals(G)).max(), 1)
    G[:factors] /= growth ** (1 + np.arange(states) // factors)
    A, W = G[:factors], np.zeros_like(G)
    left = symmetric(after - 2 * A @ across.T + A @ before @ A.T)
    freedom = max(count - states, count / 2)
    W[:factors, :factors] = left / freedom + LEAST_NOISE / 100 * np.eye(factors)
    return G, W


def _system(
    loadings: Floats, offset: Floats, noise: Floats, G: Floats, W: Floats, spread: Floats
) -> System:
    states, factors = len(G), loadings.shape[1]
    F = np.pad(loadings, ((0, 0), (0, states - factors)))
    # A stretch may start anywhere that the state has been, or somewhat beyond.
    start = Belief(np.zeros(states), 2 * spread + RIDGE * np.eye(states))
    return System(Dlm(F, G, noise.clip(0) + LEAST_NOISE, W), offset, factors, start)
