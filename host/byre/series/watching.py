"""The work of `byre monitor`: from the columns that were read to scores, a chart and alarms."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from byre.files.tables import Text
from byre.records import Flags, Floats
from byre.series import Tell
from byre.series.borrowing import borrow_starts
from byre.series.events import Events, Score
from byre.series.monitoring import (
    Columns,
    Plan,
    chart_panel,
    fit_regimes,
    forecast_panel,
    judge_panel,
)
from byre.series.panels import Reading
from byre.series.together import combine, surprises
from byre.statespace.multiprocess import STEPS_BACK, standard_regimes

# Our choice: at this correlation a cusum raises several times the false alarms it was set for.
CORRELATED, ENOUGH_TO_CORRELATE = 0.3, 50
LIMIT_SHARES = (0.3, 0.4, 0.5, 0.6, 0.8, 1, 1.25, 1.5, 2)  # of the chosen limit
CHANCES = (0.1, 0.2, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99)


@dataclass(frozen=True)
class Watched:
    reading: Reading
    method: str
    plan: Plan
    each: list[Columns]  # for each measure: its value, forecast, low and high, on its panel's scale
    chart: Columns
    alarms: Text

    @property
    def judged(self) -> Flags:
        return np.asarray(np.any([~np.isnan(one["value"] + one["low"]) for one in self.each], 0))


def watch(reading: Reading, method: str, given: dict[str, Any], tell: Tell) -> Watched:
    """`given` holds the command's options; side, target and sd have a value for each measure."""
    plans = [_plan(method, given, reading, at) for at in range(len(reading.measures))]
    if method == "mpkf":
        return _judge(reading, plans[0], given, tell)
    each = []
    for measure, plan in zip(reading.measures, plans, strict=True):
        panel = measure.panel
        starts = borrow_starts(panel, reading.first_ticks, plan) if given["borrow"] else None
        each.append({"value": panel.values} | forecast_panel(panel, plan, starts))
    plan, kinds = plans[0], np.array(["", "high", "low"])
    if len(each) == 1:
        scores = each[0].pop("score")
    else:
        turned = surprises(np.column_stack([one["score"] for one in each]), given["side"])
        scores, plan, kinds = combine(turned), replace(plan, side="high"), np.array(["", "change"])
    chart = {"score": scores} | chart_panel(reading.panel, scores, plan)
    rate = "" if plan.limit else f", for a false alarm every {plan.run_length:,.0f} observations"
    tell(f"The {plan.chart} limit is {plan.chart_limit:.2f} sd{rate}.")
    _warn_if_correlated(scores, reading, plan, tell)
    return Watched(reading, method, plan, each, chart, kinds[chart.pop("signal").astype(int)])


def score_limits(watched: Watched, events: Events) -> dict[float, Score]:
    """For mpkf a limit is the chance of a shift or bend, counted from when it was known."""
    panel, judged, plan = watched.reading.panel, watched.judged, watched.plan
    if watched.method == "mpkf":
        known = _lasting_change(watched)
        return {chance: events.score(known > chance, judged) for chance in CHANCES}
    scored = {}
    for limit in (plan.chart_limit * share for share in LIMIT_SHARES):
        signal = chart_panel(panel, watched.chart["score"], replace(plan, limit=limit))["signal"]
        scored[limit] = events.score(signal != 0, judged)
    return scored


def _lasting_change(watched: Watched) -> Floats:
    """As known at each row, the chance that level or slope changed at one of the latest ticks."""
    panel = watched.reading.panel
    place = panel.tick + np.append(0, (panel.lengths + STEPS_BACK).cumsum())[panel.series]
    total = np.zeros(place[-1] + 1 + STEPS_BACK)
    for name, chance in watched.chart.items():
        if not name.startswith("outlier"):
            total[place + int(name[-1])] += np.nan_to_num(chance)
    return np.asarray(total[place])


def _plan(method: str, given: dict[str, Any], reading: Reading, at: int) -> Plan:
    chosen = {field.name: given.get(field.name) for field in fields(Plan)}
    chosen |= {name: given[name][at] for name in ("side", "target", "sd")}
    chosen["forecaster"] = {"dlm": "dlm", "ewma-predictor": "ewma"}.get(method, "constant")
    if chosen["target"] is not None:
        chosen["target"] = reading.measures[at].to_scale(chosen["target"])
    settings: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    return Plan(**settings)


def _warn_if_correlated(scores: Floats, reading: Reading, plan: Plan, tell: Tell) -> None:
    pairs = ~np.isnan(scores[1:] + scores[:-1]) & (np.diff(reading.panel.series) == 0)
    if pairs.sum() >= ENOUGH_TO_CORRELATE and scores[1:][pairs].std() * scores[:-1][pairs].std():
        correlation = np.corrcoef(scores[1:][pairs], scores[:-1][pairs])[0, 1]
        if correlation > CORRELATED:
            remedy = "a lower --discount, --trend or --season"
            tell(
                f"Each error resembles the last (correlation {correlation:.2f}). If no real change "
                "explains that, false alarms will come sooner; try "
                f"{remedy if plan.forecaster == 'dlm' else '--method dlm'}."
            )


def _judge(reading: Reading, plan: Plan, given: dict[str, Any], tell: Tell) -> Watched:
    slope = given["trend"] is not False
    sd, drift = fit_regimes(reading.panel, slope, plan.sd, given["drift"])
    if plan.sd is None or given["drift"] is None:
        tell(f"Fitted to the whole file: --sd {sd:.4g} --drift {drift:.3g}")
    regimes = standard_regimes(sd**2, drift, slope)
    found = judge_panel(reading.panel, regimes, plan.interval)
    names = np.array(["", *(regime.name for regime in regimes[1:])])
    alarms = names[found.pop("regime").astype(int)]
    own = {name: found.pop(name) for name in ("forecast", "low", "high")}
    return Watched(reading, "mpkf", plan, [{"value": reading.panel.values} | own], found, alarms)
