"""A start for each series from the other series, so that its first values can be judged."""

import numpy as np

from byre.errors import ByreError
from byre.records import Floats, Indices
from byre.series.monitoring import Plan, forecast_elsewhere, model_of
from byre.series.stacks import Panel
from byre.statespace import filter_unknown_variance, smooth
from byre.statespace.model import UNINFORMED
from byre.statespace.unknown_variance import ScaledBelief

# Our choices. A series lends from its first ticks, if they leave a few values to tell its noise.
LENT_TICKS, FEWEST_DOF, FEWEST_LENDERS = 100, 3, 4
# The borrowed noise counts as so many of its own values: more where the series are more alike.
LEAST_WEIGHT, MOST_WEIGHT = 2, 30


def borrow_starts(panel: Panel, first_ticks: Indices, plan: Plan) -> ScaledBelief:
    """How the others began: their mean state, its spread among them, and their noise."""
    states, noise = _beginnings(panel, plan)
    lends = np.isfinite(states.sum(axis=1)) & (noise > 0)
    if lends.sum() < FEWEST_LENDERS:
        raise ByreError(
            f"--borrow needs {FEWEST_LENDERS} series with enough values to learn from, and found "
            f"{lends.sum()}" + ("; name the animals' column with --by" if len(lends) == 1 else "")
        )
    others = lends.sum() - lends

    def mean_of_others(values: Floats) -> Floats:
        own = np.where(lends, values.T, 0.0)
        return np.asarray(((own.sum(axis=-1, keepdims=True) - own) / others).T)

    # A rhythm is compared by the clock, not from where each series happens to begin.
    turns = _turns(plan, first_ticks, states.shape[1])
    centre = np.einsum("kji,kj->ki", turns, states)[lends].mean(axis=0)
    apart = np.einsum("kji,kj->ki", turns, states) - centre
    mean = mean_of_others(apart)
    spread = mean_of_others(apart[:, :, None] * apart[:, None]) - mean[:, :, None] * mean[:, None]
    # Few series cannot show how the states vary together, and understate how far one may stray.
    variance = np.einsum("kij,kjl,kil->ki", turns, spread, turns).clip(0)
    variance *= ((others + 1) / (others - 2))[:, None]

    logs = np.log(np.where(lends, noise, 1))
    unlike = (mean_of_others(logs**2) - mean_of_others(logs) ** 2).clip(1e-9)
    weight, V = (2 / unlike).clip(LEAST_WEIGHT, MOST_WEIGHT), mean_of_others(noise)
    cov = (
        variance[:, None] * np.eye(states.shape[1]) / (plan.sd**2 if plan.sd else V[:, None, None])
    )
    return ScaledBelief(np.einsum("kij,kj->ki", turns, mean + centre), cov, weight, weight * V)


def _beginnings(panel: Panel, plan: Plan) -> tuple[Floats, Floats]:
    """Each series' state before its first tick, and its noise; NaN if it does not show them."""
    count = model_of(plan, panel.inputs[:1]).states
    states, noise = np.empty((len(panel.lengths), count)), np.empty(len(panel.lengths))
    ticks = LENT_TICKS + int(2 * min(plan.season or 0, 10 * LENT_TICKS))
    for stack in panel.stacks(most_series=20_000 // (ticks * count) + 1):
        values, weights = stack.spread(panel.values), stack.spread(panel.weights, 1.0)
        given, start = forecast_elsewhere(values, plan)
        model = model_of(plan, stack.spread(panel.inputs, 0.0)[0, :ticks])
        run = filter_unknown_variance(model, (values - given)[:, :ticks], start, weights[:, :ticks])
        begun, series = smooth(run.unscaled).start, np.unique(panel.series[stack.rows])
        known = np.einsum("kii->ki", begun.cov) < UNINFORMED * model.state_scale
        states[series] = np.where(known, begun.mean, np.nan)
        noise[series] = np.where(run.last.dof >= FEWEST_DOF, run.V[:, -1], np.nan)
    return states, noise


def _turns(plan: Plan, ticks: Indices, states: int) -> Floats:
    """For each number of ticks, the matrix that moves the rhythm on by them."""
    turn = np.eye(states)
    if plan.season:
        G, first = plan.rhythm().G, 1 + plan.trend
        turn[first : first + len(G), first : first + len(G)] = G
    distinct, which = np.unique(ticks if plan.season else 0 * ticks, return_inverse=True)
    return np.array([np.linalg.matrix_power(turn, count) for count in distinct.tolist()])[which]
