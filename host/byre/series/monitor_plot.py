"""The plot of `byre monitor`: each series with its forecast, above its chart."""

from collections.abc import Sequence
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
from byre.records import Floats
from byre.series import Tell
from byre.series.events import Events
from byre.series.monitoring import SIDES, Columns, Plan
from byre.series.panels import Measure
from byre.series.watching import Watched
from byre.statespace.multiprocess import STEPS_BACK

MOST_SERIES, USUAL_SERIES = 12, 3
CROWDED = 1500  # points; beyond it they are drawn small, and as pixels in a vector file
INK, LINE, ALARM, EVENT = "0.2", "tab:blue", "tab:red", "tab:green"
MARKS = {
    "high": ("^", ALARM),
    "low": ("v", ALARM),
    "change": ("o", ALARM),
    "outlier": ("o", "tab:orange"),
    "level_shift": ("s", ALARM),
    "slope_change": ("D", "tab:purple"),
}


def draw(
    path: Path,
    watched: Watched,
    each: list[Columns],
    events: Events | None,
    show: Sequence[str],
    zone: tzinfo,
    tell: Tell,
) -> None:
    """`each` holds the measures' columns in their own units."""
    reading, chosen = watched.reading, _choose(watched, show, tell)

    def on_axis(when: Floats) -> Any:
        return local_clock(when.astype(np.int64), zone) if reading.is_time else when

    with plot_to(path, 11, 1.5 + (1.8 + 2 * len(each) ** 0.8) * len(chosen)) as figure:
        for part, series in zip(
            figure.subfigures(len(chosen), squeeze=False).flat, chosen, strict=True
        ):
            heights = [*[3] * len(each), 2 if len(each) == 1 else 3]
            *upper, bottom = part.subplots(len(heights), sharex=True, height_ratios=heights)
            rows = slice(*reading.panel.edges[series : series + 2])
            x, alarms = on_axis(reading.when[rows]), watched.alarms[rows]
            for axes, measure, found in zip(upper, reading.measures, each, strict=True):
                own = {name: column[rows] for name, column in found.items()}
                _values(axes, x, own, alarms, measure, watched.plan)
            columns = {name: column[rows] for name, column in watched.chart.items()}
            if watched.method == "mpkf":
                _probabilities(bottom, x, columns)
            else:
                _chart(bottom, x, columns, alarms, watched.plan)
            title = f"{', '.join(one.name for one in reading.measures)}, by {watched.method}"
            upper[0].set_title(f"{reading.names[series]}: {title}" if reading.by else title)
            bottom.set_xlabel(reading.when_name)
            for axes in (*upper, bottom):
                if events and len(when := events.when[events.series == series]):
                    across = axes.get_xaxis_transform()
                    axes.vlines(on_axis(when), 0, 1, EVENT, transform=across, label="event")
            for axes in (upper[0], bottom):
                axes.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _choose(watched: Watched, show: Sequence[str], tell: Tell) -> list[int]:
    names, panel = watched.reading.names.tolist(), watched.reading.panel
    if len(show) > MOST_SERIES:
        raise ByreError(f"a plot shows up to {MOST_SERIES} series, not {len(show)}")
    if show and not watched.reading.by:
        raise ByreError("--show needs --by")
    if unknown := [name for name in show if name not in names]:
        raise ByreError(
            f"no {watched.reading.by} is called {unknown[0]!r}; the first is {names[0]!r}"
        )
    if show:
        return [names.index(name) for name in show]
    if len(names) > USUAL_SERIES:
        tell(f"The plot has the {USUAL_SERIES} series with most alarms; choose others with --show.")
    alarms = np.bincount(panel.series, watched.alarms != "")
    return sorted(np.lexsort((-np.diff(panel.edges), -alarms))[:USUAL_SERIES].tolist())


def _values(
    axes: Axes, x: Any, columns: Columns, alarms: Text, measure: Measure, plan: Plan
) -> None:
    value, crowded = columns["value"], len(x) > CROWDED
    axes.set_ylabel(measure.name)
    if np.isnan(value).all():
        axes.set_yticks([])
        axes.text(0.5, 0.5, "no values", ha="center", transform=axes.transAxes)
        return
    offset = measure.log_offset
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
    label = f"{100 * plan.interval:g}% interval"
    band = {"color": LINE, "alpha": 0.18, "lw": 0, "label": label, "rasterized": crowded}
    axes.fill_between(x, columns["low"], columns["high"], **band)  # type: ignore[arg-type]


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
        high, low = columns.get("cusum_high"), columns.get("cusum_low")
        shown = np.zeros(len(x))
        if high is not None:
            axes.plot(x, shown := high, color=INK, lw=1.2, label="sum above")
        if low is not None:
            axes.plot(x, -low, color=LINE, lw=1.2, label="sum below")
            shown = np.where(alarms == "low", -low, shown)
    else:
        shown = columns["statistic"]
        axes.plot(x, shown, color=INK, lw=1.2, label=plan.chart)
    for at, sign in enumerate([SIDES[plan.side]] if plan.side != "both" else [1, -1]):
        axes.plot(x, sign * columns["limit"], "--", color=ALARM, lw=1, label="" if at else "limit")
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
