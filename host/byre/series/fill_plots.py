"""The plots of `byre fill`, `forecast`, `segment` and `compress`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from byre.files.writing import local_clock
from byre.plots import plot_to
from byre.records import Floats
from byre.series.channels import Channels, Series
from byre.series.fill_report import with_interval
from byre.statespace.dynammo.blend import NINETY
from byre.statespace.dynammo.gaps import runs
from byre.statespace.dynammo.segments import Segmentation
from byre.statespace.dynammo.smoothing import Estimate

MOST_PANELS = 6
MOST_TICKS = 3000  # more would hide the gaps
OBSERVED: Any = {"color": "0.25", "linewidth": 1, "label": "Observed"}
ESTIMATED = "tab:orange"


def plot_estimates(path: Path, channels: Channels, found: list[Estimate], shown: list[int]) -> None:
    """By default the channels with most filled cells; of a long one, its longest gap."""
    filled = np.array([(estimate.sd > 0).sum(axis=0) for estimate in found])
    panels = _panels(filled, shown)
    with plot_to(path, height=1 + 1.7 * len(panels)) as figure:
        for axes, (index, channel) in zip(_stack(figure, len(panels)), panels, strict=True):
            series = channels.series[index]
            gaps = runs(np.isnan(series.values[:, channel]))
            middle = gaps[np.diff(gaps).argmax()].sum() // 2 if len(gaps) else 0
            first = max(min(middle - MOST_TICKS // 2, len(series.values) - MOST_TICKS), 0)
            span = slice(first, first + MOST_TICKS)
            x, observed = _axis(channels, _when(series))[span], series.values[span, channel]
            band = with_interval(series, found[index], NINETY)[span, channel]
            joined = np.convolve(np.isnan(observed), np.ones(3))[1:-1] > 0
            axes.plot(x, observed, **OBSERVED)
            _band(axes, x, np.where(joined[:, None], band, np.nan), "Filled", 0.9)
            axes.set_title(_title(channels, series, channel))
        _finish(figure, channels)


def plot_forecast(
    path: Path,
    channels: Channels,
    found: list[Estimate],
    shown: list[int],
    interval: float,
    reach: float,
) -> None:
    """By default the channels that vary most."""
    panels, steps = _panels(_variation(channels), shown), len(found[0].values)
    with plot_to(path, height=1 + 1.7 * len(panels)) as figure:
        for axes, (index, channel) in zip(_stack(figure, len(panels)), panels, strict=True):
            series, past = channels.series[index], slice(-max(4 * steps, 100), None)
            axes.plot(
                _axis(channels, _when(series))[past], series.values[past, channel], **OBSERVED
            )
            band = with_interval(series, found[index], reach)[:, channel]
            ahead = _axis(channels, channels.times_ahead(series, steps))
            _band(axes, ahead, band, "Forecast", interval)
            axes.set_title(_title(channels, series, channel))
        _finish(figure, channels)


def plot_segments(
    path: Path, channels: Channels, found: list[Segmentation], shown: list[int]
) -> None:
    """Of the series with most cuts."""
    index = int(np.argmax([len(each.cuts) for each in found]))
    series, cuts = channels.series[index], found[index].cuts
    panels = _panels(_variation(channels)[index : index + 1], shown)[:3]
    x = _axis(channels, _when(series))
    with plot_to(path, height=2.7 + 1.7 * len(panels)) as figure:
        *upper, lowest = _stack(figure, len(panels) + 1)
        for axes, (_, channel) in zip(upper, panels, strict=True):
            axes.plot(x, series.values[:, channel], **OBSERVED)
            axes.set_title(_title(channels, series, channel))
        lowest.plot(x, found[index].errors, linewidth=0.8)
        lowest.set_title("Error of each row, reconstructed from the rows before by one model (sd)")
        for axes in (*upper, lowest):
            where = axes.get_xaxis_transform()
            axes.vlines(x[cuts], 0, 1, ESTIMATED, transform=where, label="Cut")
        _finish(figure, channels)


def plot_errors(path: Path, curves: Mapping[str, Sequence[tuple[int, float]]]) -> None:
    """Each method's RMSE against its size in bytes."""
    with plot_to(path, 7, 4.5) as figure:
        axes = figure.subplots()
        for method, points in curves.items():
            sizes, errors = np.array(points).T
            axes.plot(sizes / 1000, errors, marker="o", label=method)
        axes.set(title="Error against size", xlabel="Model and stored states, kB", ylabel="RMSE")
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
        axes.legend()


def _variation(channels: Channels) -> Floats:
    ranges = [np.fmax.reduce(one.values) - np.fmin.reduce(one.values) for one in channels.series]
    return np.asarray(np.nan_to_num(ranges))


def _panels(interest: Floats, shown: list[int]) -> list[tuple[int, int]]:
    """Series and channel of the cells of `interest` that are highest."""
    order = np.argsort(-interest, axis=None, kind="stable")
    pairs = [divmod(at, interest.shape[1]) for at in order.tolist()]
    return [pair for pair in pairs if not shown or pair[1] in shown][: max(MOST_PANELS, len(shown))]


def _stack(figure: Figure, count: int) -> list[Axes]:
    return list(figure.subplots(count, squeeze=False)[:, 0])


def _when(series: Series) -> Floats:
    every = np.arange(len(series.values), dtype=float)
    when = every + 1 if series.when is None else np.interp(every, series.ticks, series.when)
    return np.asarray(when)


def _axis(channels: Channels, when: Floats) -> np.ndarray:
    if channels.is_time and channels.timed:
        return local_clock(np.rint(when).astype(np.int64), channels.table.options.zone)
    return when


def _band(axes: Axes, x: np.ndarray, band: Floats, label: str, interval: float) -> None:
    value, low, high = band.T
    axes.plot(x, value, color=ESTIMATED, label=label, marker="." if len(x) < 10 else "")
    shade: Any = {"color": ESTIMATED, "alpha": 0.25, "linewidth": 0}
    axes.fill_between(x, low, high, label=f"{interval:.0%} interval", **shade)


def _title(channels: Channels, series: Series, channel: int) -> str:
    return ": ".join(filter(None, (series.name, channels.names[channel])))


def _finish(figure: Figure, channels: Channels) -> None:
    clock = channels.clock if channels.timed else None
    figure.axes[-1].set_xlabel("Row" if clock is None else channels.name_of(clock))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
