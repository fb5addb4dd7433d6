"""Watches a panel of series: a model forecasts each value, and a chart judges the errors."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri, stdtrit

from byre.errors import ByreError
from byre.records import Floats
from byre.series.stacks import Panel, Stack
from byre.statespace import charts, run_lengths
from byre.statespace.model import Block, Dlm, compose, level, regression, seasonal, trend
from byre.statespace.multiprocess import (
    SERIES_AT_ONCE,
    STEPS_BACK,
    USUAL_DRIFT,
    Regime,
    by_tick_judged,
    multiprocess_filter,
    standard_regimes,
)
from byre.statespace.unknown_variance import Learned, ScaledBelief, filter_unknown_variance

Columns = dict[str, Floats]

SIDES = {"high": 1, "low": -1, "both": 0}
PIECE_NUMBERS, SHORTEST_PIECE = 4_000_000, 200  # the first piece holds the whole vague start
PIECE_TICKS, FITTED_TICKS, FEWEST_CHANGES = 50, 5000, 5
USUAL_HARMONICS = 6  # any shape of a week or of twelve months, and a smooth one of longer rhythms
# The level of errors from a forecast that is made elsewhere: exactly 0.
KNOWN = ScaledBelief(np.zeros(1), np.zeros((1, 1)), np.zeros(()), np.zeros(()))


@dataclass(frozen=True)
class Plan:
    """How to forecast, and which chart to keep. What is None is learned from earlier values."""

    forecaster: str = "constant"  # or "ewma" or "dlm"
    chart: str = "cusum"
    target: float | None = None
    sd: float | None = None
    baseline: int | None = None
    run_length: float = 500
    limit: float | None = None
    slack: float = 0.5
    weight: float = 0.2
    span: int = 5
    trend: bool = False
    season: float | None = None
    harmonics: int | None = None
    discount: float = 0.9
    interval: float = 0.9
    side: str = "both"  # or "high" or "low"

    def rhythm(self, discount: float = 1.0) -> Block:
        period = self.season or 2
        harmonics = self.harmonics or min(int(period // 2), USUAL_HARMONICS)
        return seasonal(period, harmonics, discount=discount)

    @cached_property
    def chart_limit(self) -> float:
        if self.limit is not None:
            return self.limit
        # Of a chart's false alarms, half are on each side.
        apart = self.run_length if self.side == "both" else self.run_length / 2
        if apart < 10 <= self.run_length:
            raise ByreError("on one side, false alarms can be set 20 or more observations apart")
        if self.chart == "shewhart":
            return run_lengths.shewhart_limit(apart)
        if self.chart == "moving-average":
            return run_lengths.moving_average_limit(apart, self.span)
        if self.chart == "ewma":
            return run_lengths.ewma_limit(apart, self.weight)
        return run_lengths.cusum_limit(apart, self.slack)


def forecast_panel(panel: Panel, plan: Plan, starts: ScaledBelief | None = None) -> Columns:
    """For each row: forecast, low, high and score. `starts` holds a belief for each series."""
    columns: Columns = {}
    numbers = 20 + model_of(plan, panel.inputs[:1]).states ** 2
    for stack in panel.stacks(PIECE_NUMBERS // (numbers * SHORTEST_PIECE) + 1):
        _collect(columns, _forecast(panel, stack, plan, starts, numbers), stack, panel)
    return columns


def chart_panel(panel: Panel, scores: Floats, plan: Plan) -> Columns:
    """For each row: the chart's own columns, and signal."""
    columns: Columns = {}
    for stack in panel.stacks():
        _collect(columns, _chart(stack.spread(scores), plan), stack, panel)
    if plan.side != "both":
        columns["signal"] *= columns["signal"] == SIDES[plan.side]
        columns.pop("cusum_low" if plan.side == "high" else "cusum_high", None)
        if "run" in columns:
            columns["run"] *= columns["signal"] != 0
    return columns


def judge_panel(panel: Panel, regimes: list[Regime], interval: float = 0.9) -> Columns:
    """For each row: forecast, low, high, each regime's probability as judged 0 to 3 ticks later,
    and the number of the regime that is likeliest by the latest of those judgements."""
    columns: Columns = {}
    for stack in panel.stacks(SERIES_AT_ONCE):
        values, belief = stack.spread(panel.values), None
        found = {name: np.empty(values.shape) for name in ("forecast", "low", "high")}
        judged = np.empty((STEPS_BACK + 1, *values.shape, len(regimes)))
        for piece in _pieces(values, 200):
            mixed = multiprocess_filter(regimes, values[:, piece], belief)
            belief, judged[:, :, piece] = mixed.last, mixed.judged
            found["forecast"][:, piece] = mixed.forecast
            found["low"][:, piece] = mixed.quantile((1 - interval) / 2)
            found["high"][:, piece] = mixed.quantile((1 + interval) / 2)
        later_ticks = stack.spread(panel.lengths[panel.series] - 1.0 - panel.tick)
        found["regime"], judged = np.zeros(values.shape), by_tick_judged(judged)
        for back, chances in enumerate(judged):
            known = ~np.isnan(values + found["forecast"]) & (later_ticks >= back)
            found["regime"][known] = chances[known].argmax(axis=-1)
            for at, regime in enumerate(regimes[1:], 1):
                found[f"{regime.name}_{back}"] = np.where(known, chances[..., at], np.nan)
        _collect(columns, found, stack, panel)
    return columns


def _pieces(stacked: Floats, numbers: int) -> list[slice]:
    """Ticks to filter at once, where each takes so many numbers of memory."""
    length = max(PIECE_NUMBERS // (numbers * len(stacked)), SHORTEST_PIECE)
    return [slice(first, first + length) for first in range(0, stacked.shape[1], length)]


def fit_regimes(
    panel: Panel, slope: bool, sd: float | None = None, drift: float | None = None
) -> tuple[float, float]:
    """The likeliest noise sd and normal W / V of `standard_regimes`, where they are not given."""
    if sd is not None and drift is not None:
        return sd, drift
    from scipy.optimize import minimize

    pieces = _some_pieces(panel)
    seen = ~np.isnan(pieces)
    changes = np.diff(pieces[seen])[np.diff(np.nonzero(seen)[0]) == 0]
    if np.count_nonzero(changes) < FEWEST_CHANGES:
        if sd:
            return sd, USUAL_DRIFT
        raise ByreError("too few values differ from the one before to tell the noise; give --sd")
    typical = np.log(np.median(np.abs(changes[changes != 0])))

    def chosen(logs: Floats) -> tuple[float, float]:
        return sd or float(np.exp(logs[0])), float(np.exp(logs[1])) if drift is None else drift

    def cost(logs: Floats) -> float:
        noise, wander = chosen(logs)
        regimes = standard_regimes(noise**2, wander, slope)
        return float(-multiprocess_filter(regimes, pieces, memory=1).loglik.sum())

    # The lower bound keeps counts that often repeat from being fitted with no noise at all.
    bounds = [(typical - 1.5, typical + 3), (np.log(1e-3), np.log(10))]
    simplex = np.array([typical, -3]) + np.array([[0, 0], [-0.3, 0], [0, 1.5]])
    settings = {"initial_simplex": simplex, "xatol": 0.3, "fatol": 0.2}
    return chosen(
        minimize(cost, simplex[0], method="Nelder-Mead", bounds=bounds, options=settings).x
    )


def _some_pieces(panel: Panel) -> Floats:
    """Stretches from all over the panel, (pieces, ticks): enough to fit two numbers to."""
    length = min(PIECE_TICKS, int(panel.lengths.max()))
    begins = (panel.tick == 0) | (np.diff(panel.tick // length, prepend=0) != 0)
    piece = np.cumsum(begins) - 1
    every = -(-(piece[-1] + 1) * length // FITTED_TICKS)
    rows = np.flatnonzero(piece % every == 0)
    return Stack(rows, piece[rows] // every, panel.tick[rows] % length).spread(panel.values)


def _collect(columns: Columns, found: Columns, stack: Stack, panel: Panel) -> None:
    for name, stacked in found.items():
        if name not in columns:
            columns[name] = np.empty(len(panel.values))
        columns[name][stack.rows] = stack.gather(stacked)


def _forecast(
    panel: Panel, stack: Stack, plan: Plan, starts: ScaledBelief | None, numbers: int
) -> Columns:
    values, weights = stack.spread(panel.values), stack.spread(panel.weights, 1.0)
    inputs, (given, start) = stack.spread(panel.inputs, 0.0)[0], forecast_elsewhere(values, plan)
    if starts:
        series = np.unique(panel.series[stack.rows])
        start = ScaledBelief(*(part[series] for part in vars(starts).values()))
    # After a baseline the filter is shown nothing, so target and sd stay as they were.
    seen = ~np.isnan(values)
    frozen = seen.cumsum(axis=1) - seen >= (plan.baseline or np.inf)
    shown, hidden = np.where(frozen, np.nan, values - given), ~frozen & bool(plan.baseline)
    parts = []
    for piece in _pieces(values, numbers):
        model = model_of(plan, inputs[piece])
        learned = filter_unknown_variance(model, shown[:, piece], start, weights[:, piece])
        start = learned.last
        forecast = np.where(hidden[:, piece], np.nan, learned.forecast + given[:, piece])
        parts.append(_judged(replace(learned, errors=values[:, piece] - forecast), forecast, plan))
    return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}


def _judged(learned: Learned, forecast: Floats, plan: Plan) -> Columns:
    upper = (1 + plan.interval) / 2
    if plan.sd is None:
        dofs, which = np.unique(np.maximum(learned.dof, 1), return_inverse=True)
        score, reach = learned.scores, stdtrit(dofs, upper)[which] * np.sqrt(learned.variance)
    else:
        sd = plan.sd * np.sqrt(learned.unscaled.variance)
        score, reach = learned.errors / sd, ndtri(upper) * sd
    found = {"forecast": forecast, "low": forecast - reach, "high": forecast + reach}
    if plan.forecaster == "dlm":
        for state, name in enumerate(["level", "slope"][: 1 + plan.trend]):
            found[name] = np.where(np.isnan(forecast), np.nan, learned.mean[..., state])
    return found | {"score": score}


def forecast_elsewhere(values: Floats, plan: Plan) -> tuple[Floats, ScaledBelief | None]:
    """What to take off the values before they are filtered, and the start that goes with it."""
    if plan.forecaster == "ewma":
        return charts.ewma_forecast(values, plan.weight), KNOWN
    return np.full(values.shape, plan.target or 0.0), None if plan.target is None else KNOWN


def model_of(plan: Plan, inputs: Floats) -> Dlm:
    if plan.forecaster != "dlm":
        return compose(level())
    blocks = [(trend if plan.trend else level)(discount=plan.discount)]
    # Our choice: rhythms and effects change far more slowly than the level.
    slow = plan.discount**0.1
    if plan.season:
        blocks.append(plan.rhythm(slow))
    if inputs.size:
        blocks.append(regression(inputs, discount=slow))
    return compose(*blocks)


def _chart(scores: Floats, plan: Plan) -> dict[str, np.ndarray]:
    limit = plan.chart_limit
    if plan.chart == "cusum":
        sums = charts.cusum(scores, plan.slack, limit)
        shown = {"cusum_high": sums.high, "cusum_low": sums.low, "run": sums.run}
        return shown | {"limit": np.full(scores.shape, limit), "signal": sums.signal}
    if plan.chart == "v-mask":
        mask = charts.v_mask(scores, limit / plan.slack, plan.slack)
        return {"cusum": mask.total, "run": mask.run, "signal": mask.signal}
    if plan.chart == "shewhart":
        chart = charts.shewhart(scores, limit)
    elif plan.chart == "ewma":
        chart = charts.ewma(scores, plan.weight, limit)
    else:
        chart = charts.moving_average(scores, plan.span, limit)
    return {"statistic": chart.statistic, "limit": chart.limit, "signal": chart.signal}
