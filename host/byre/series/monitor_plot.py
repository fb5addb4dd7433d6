"""The plot of `byre monitor`: each series with its forecast, above its chart."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter

from byre.errors import ByreError
from byre.files.tables import Text
from byre.files.writing import local_clock
from byre.plots import plot_to
from byre.series import Tell
from byre.series.monitoring import Columns, Plan
from byre.series.panels import Reading, Wanted
from byre.statespace.multiprocess import STEPS_BACK

MOST_SERIES, USUAL_SERIES = 12, 3
CROWDED = 1500  # points; beyond it they are drawn small, and as pixels in a vector file
INK, LINE, ALARM = "0.2", "tab:blue", "tab:red"
MARKS = {
    "high": ("^", ALARM),
    "low": ("v", ALARM),
    "outlier": ("o", "tab:orange"),
    "level_shift": ("s", ALARM),
    "slope_change": ("D", "tab:purple"),
}


@dataclass(frozen=True)
class Watched:
    reading: Reading
    wanted: Wanted
    plan: Plan
    method: str
    columns: Columns
    alarms: Text
    zone: tzinfo


def draw(path: Path, watched: Watched, show: Sequence[str], tell: Tell) -> None:
    reading = watched.reading
    chosen = _choose(watched, show, tell)
    with plot_to(path, 11, 1.5 + 3.8 * len(chosen)) as figure:
        for part, series in zip(
            figure.subfigures(len(chosen), squeeze=False).flat, chosen, strict=True
        ):
            top, bottom = part.subplots(2, sharex=True, height_ratios=[3, 2])
            rows = slice(*reading.panel.edges[series : series + 2])
            x: Any = reading.when[rows]
            if reading.is_time:
                x = local_clock(x.astype(np.int64), watched.zone)
            columns = {name: column[rows] for name, column in watched.columns.items()}
            _values(top, x, columns, watched.alarms[rows], watched)
            if watched.method == "mpkf":
                _probabilities(bottom, x, columns)
            else:
                _chart(bottom, x, columns, watched.alarms[rows], watched.plan)
            title = f"{watched.wanted.column}, by {watched.method}"
            top.set_title(f"{reading.names[series]}: {title}" if watched.wanted.by else title)
            bottom.set_xlabel(reading.when_name)
            for axes in (top, bottom):
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _choose(watched: Watched, show: Sequence[str], tell: Tell) -> list[int]:
    names, panel = watched.reading.names.tolist(), watched.reading.panel
    if len(show) > MOST_SERIES:
        raise ByreError(f"a plot shows up to {MOST_SERIES} series, not {len(show)}")
    if unknown := [name for name in show if name not in names]:
        raise ByreError(
            f"no {watched.wanted.by} is called {unknown[0]!r}; the first is {names[0]!r}"
        )
    if show:
        return [names.index(name) for name in show]
    if len(names) > USUAL_SERIES:
        tell(f"The plot has the {USUAL_SERIES} series with most alarms; choose others with --show.")
    alarms = np.bincount(panel.series, watched.alarms != "")
    return sorted(np.lexsort((-np.diff(panel.edges), -alarms))[:USUAL_SERIES].tolist())


def _values(axes: Axes, x: Any, columns: Columns, alarms: Text, watched: Watched) -> None:
    value, crowded = columns["value"], len(x) > CROWDED
    offset = watched.reading.log_offset
    if offset is not None:
        if offset:
            axes.set_yscale("symlog", linthresh=offset)
        else:
            axes.set_yscale("log")
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.yaxis.set_minor_formatter(LogFormatter())
    axes.plot(x, value, ".", color=INK, ms=1.5 if crowded else 5, label="value", rasterized=crowded)
    _mark(axes, x, value, alarms)
    # The first forecasts and intervals can be wild, so the values alone set the scale.
    axes.margins(y=0.25)
    axes.set_ylim(axes.get_ylim())
    axes.plot(x, columns["forecast"], color=LINE, lw=1.2, label="forecast")
    label = f"{100 * watched.plan.interval:g}% interval"
    band = {"color": LINE, "alpha": 0.18, "lw": 0, "label": label, "rasterized": crowded}
    axes.fill_between(x, columns["low"], columns["high"], **band)  # type: ignore[arg-type]
    axes.set_ylabel(watched.wanted.column)


def _mark(axes: Axes, x: Any, y: Any, alarms: Text) -> None:
    for kind, (marker, colour) in MARKS.items():
        if (raised := alarms == kind).any():
            label = kind.replace("_", " ")
            axes.plot(x[raised], y[raised], marker, color=colour, mfc="none", ms=9, label=label)


def _probabilities(axes: Axes, x: Any, columns: Columns) -> None:
    for kind, (_, colour) in MARKS.items():
        if f"{kind}_0" in columns:
            latest = columns[f"{kind}_0"]
            for back in range(1, STEPS_BACK + 1):
                revised = columns[f"{kind}_{back}"]
                latest = np.where(np.isnan(revised), latest, revised)
            axes.plot(x, latest, color=colour, lw=1.2, label=kind.replace("_", " "))
    axes.set(ylim=(-0.03, 1.03), ylabel="probability, as revised")


def _chart(axes: Axes, x: Any, columns: Columns, alarms: Text, plan: Plan) -> None:
    axes.set_ylabel(f"{plan.chart}, in sd")
    if plan.chart == "v-mask":
        axes.plot(x, columns["cusum"], color=INK, lw=1.2, label="sum of errors")
        _mark(axes, x, columns["cusum"], alarms)
        _mask(axes, x, columns, alarms, plan)
        return
    if plan.chart == "cusum":
        axes.plot(x, columns["cusum_high"], color=INK, lw=1.2, label="sum above")
        axes.plot(x, -columns["cusum_low"], color=LINE, lw=1.2, label="sum below")
        shown = np.where(alarms == "low", -columns["cusum_low"], columns["cusum_high"])
    else:
        shown = columns["statistic"]
        axes.plot(x, shown, color=INK, lw=1.2, label=plan.chart)
    axes.plot(x, columns["limit"], "--", color=ALARM, lw=1, label="limit")
    axes.plot(x, -columns["limit"], "--", color=ALARM, lw=1)
    _mark(axes, x, shown, alarms)


def _mask(axes: Axes, x: Any, columns: Columns, alarms: Text, plan: Plan) -> None:
    """Laid on the first alarm, or else on the last point."""
    at = int((alarms != "").argmax()) if (alarms != "").any() else len(x) - 1
    seen = np.cumsum(~np.isnan(columns["score"][: at + 1]))
    reach = plan.chart_limit + plan.slack * (seen[-1] - seen)
    centre = columns["cusum"][at]
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, centre - 1.5 * reach[-1]), max(high, centre + 1.5 * reach[-1]))
    outline = np.concatenate([centre + reach, centre - reach[::-1]])
    axes.plot(np.concatenate([x[: at + 1], x[at::-1]]), outline, color=ALARM, lw=1, label="mask")
