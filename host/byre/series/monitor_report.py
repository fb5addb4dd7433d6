"""The work of `byre monitor`: its table, and the lines that sum it up."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from byre.files.options import ReadOptions
from byre.files.tables import Text
from byre.files.writing import time_column, write_table
from byre.records import Floats
from byre.series import Tell
from byre.series.monitoring import Columns, Plan, chart_panel, fit_regimes, judge_panel
from byre.series.panels import Reading, Wanted, read_panel
from byre.statespace.multiprocess import standard_regimes

ON_THE_VALUES_SCALE = ("value", "forecast", "low", "high", "level")
# Our choice: at this correlation a cusum raises several times the false alarms it was set for.
CORRELATED, ENOUGH_TO_CORRELATE = 0.3, 50


def report(
    file: Path,
    options: ReadOptions,
    method: str,
    plot: Path | None,
    given: dict[str, Any],
    tell: Tell,
) -> None:
    wanted = Wanted(**{field.name: given[field.name] for field in fields(Wanted)})
    reading = read_panel(file, wanted, options)
    for note in reading.notes:
        tell(note)
    plan = _plan(method, given, reading)
    if method == "mpkf":
        found, alarms = _judge(reading, given, tell)
    else:
        found, alarms = _chart(reading, plan, tell)
    found = {"value": reading.panel.values} | found
    summary = _summary(found, alarms, plan.interval)
    found |= {
        name: reading.from_scale(found[name]) for name in ON_THE_VALUES_SCALE if name in found
    }
    if plot:
        from byre.series.monitor_plot import Watched, draw

        draw(
            plot,
            Watched(reading, wanted, plan, method, found, alarms, options.zone),
            given["show"],
            tell,
        )
    when = reading.when.astype(np.int64) if (reading.when % 1 == 0).all() else reading.when
    table: dict[str, Any] = {"series": reading.names[reading.panel.series]} if wanted.by else {}
    table["time"] = time_column(when.astype(np.int64), options.zone) if reading.is_time else when
    rounded = {
        name: _rounded(column, 12 if name == "value" else 6) for name, column in found.items()
    }
    write_table(given["out"], table | rounded | {"alarm": alarms})
    tell(summary if plot else f"{summary} To see it, add --plot {file.stem}.png")


def _plan(method: str, given: dict[str, Any], reading: Reading) -> Plan:
    chosen = {field.name: given.get(field.name) for field in fields(Plan)}
    chosen["forecaster"] = {"dlm": "dlm", "ewma-predictor": "ewma"}.get(method, "constant")
    if chosen["target"] is not None:
        chosen["target"] = reading.to_scale(chosen["target"])
    settings: dict[str, Any] = {name: value for name, value in chosen.items() if value is not None}
    return Plan(**settings)


def _chart(reading: Reading, plan: Plan, tell: Tell) -> tuple[Columns, Text]:
    found = chart_panel(reading.panel, plan)
    rate = "" if plan.limit else f", for a false alarm every {plan.run_length:,.0f} observations"
    tell(f"The {plan.chart} limit is {plan.chart_limit:.2f} sd{rate}.")
    scores = found["score"]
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
    return found, np.array(["", "high", "low"])[found.pop("signal").astype(int)]


def _judge(reading: Reading, given: dict[str, Any], tell: Tell) -> tuple[Columns, Text]:
    slope = given["trend"] is not False
    sd, drift = fit_regimes(reading.panel, slope, given["sd"], given["drift"])
    if given["sd"] is None or given["drift"] is None:
        tell(f"Fitted to the whole file: --sd {sd:.4g} --drift {drift:.3g}")
    regimes = standard_regimes(sd**2, drift, slope)
    found = judge_panel(reading.panel, regimes, given["interval"])
    names = np.array(["", *(regime.name for regime in regimes[1:])])
    return found, names[found.pop("regime").astype(int)]


def _summary(found: Columns, alarms: Text, interval: float) -> str:
    value, low, high = found["value"], found["low"], found["high"]
    values, judged = int((~np.isnan(value)).sum()), int((~np.isnan(value + low)).sum())
    if not judged:
        return f"None of the {values:,} values was judged: they are too few, or never vary."
    kinds, counts = np.unique(alarms[alarms != ""], return_counts=True)
    raised = ", ".join(f"{count:,} {kind}" for kind, count in zip(kinds, counts, strict=True))
    held = ((low <= value) & (value <= high)).sum() / judged
    return (
        f"Judged {judged:,} of {values:,} values. Alarms: {raised or 'none'}. "
        f"The {100 * interval:g}% intervals held {held:.1%} of them."
    )


def _rounded(column: Floats, digits: int) -> Floats:
    """To so many digits of the column's usual size."""
    sizes = np.abs(column[np.isfinite(column) & (column != 0)])
    usual = np.quantile(sizes, 0.9) if len(sizes) else 1.0
    return column.round(int(np.clip(digits - 1 - np.floor(np.log10(usual)), 0, 30)))
