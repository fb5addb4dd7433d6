"""A cat's habits on one page."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes

from byre.flap.habits import Habits, Period
from byre.plots import plot_to
from byre.records import Floats

HOUR_MIDDLES = np.arange(24) + 0.5


def plot_habits(habits: Habits, path: Path, title: str) -> None:
    panels: list[Callable[[Axes, Habits], None]] = [_daily_pattern, _weekends, _seasons, _months]
    if habits.outings:
        panels.append(_outside)
    has_pace = habits.overall.hesitation_s is not None or habits.overall.open_s is not None
    if has_pace:
        panels.append(_pace)
    if habits.temperatures:
        panels.append(_passages_by_temperature)
        if has_pace:
            panels.append(_pace_by_temperature)
    rows = 1 + (len(panels) + 1) // 2
    with plot_to(path, 11, 2.8 * rows) as figure:
        figure.suptitle(title, x=0.01, ha="left", weight="bold")
        grid = figure.add_gridspec(rows, 2)
        _day_by_day(figure.add_subplot(grid[0, :]), habits)
        for index, panel in enumerate(panels):
            panel(figure.add_subplot(grid[1 + index // 2, index % 2]), habits)


def _day_by_day(axes: Axes, habits: Habits) -> None:
    known = np.array([day.date for day in habits.daily], "datetime64[D]")
    edges = np.arange(known[0], known[-1] + np.timedelta64(2, "D"))
    counts, expected = np.full((2, len(edges)), np.nan)
    counts[np.searchsorted(edges, known)] = [day.passages for day in habits.daily]
    expected[np.searchsorted(edges, known)] = _floats([day.expected for day in habits.daily])
    axes.stairs(np.nan_to_num(counts[:-1]), edges, fill=True, alpha=0.5)
    axes.plot(edges, expected, color="black", label="this cat's normal")
    if habits.days_unknown:
        unknown = np.isnan(counts[:-1]) * np.nanmax(counts)
        axes.stairs(unknown, edges, fill=True, color="0.9", label="no data")
    alarms = np.array([alarm["time"][:10] for alarm in habits.drift_alarms], "datetime64[D]")
    if len(alarms):
        axes.vlines(alarms, 0, np.nanmax(counts), color="C3", label="drift alarm")
    axes.set(title="Passages a day", ylim=(0, 1.25 * np.nanmax(counts)))
    axes.legend(ncols=3, loc="upper right")


def _daily_pattern(axes: Axes, habits: Habits) -> None:
    axes.bar(HOUR_MIDDLES - 0.2, habits.out_by_hour, 0.4, label="out")
    axes.bar(HOUR_MIDDLES + 0.2, habits.in_by_hour, 0.4, label="in")
    _by_hour(axes, "Daily pattern", "passages")


def _weekends(axes: Axes, habits: Habits) -> None:
    _rhythms(axes, "Weekdays and weekends", [habits.weekdays, habits.weekends])


def _seasons(axes: Axes, habits: Habits) -> None:
    _rhythms(axes, "Seasons", habits.seasons)


def _rhythms(axes: Axes, title: str, periods: list[Period]) -> None:
    for period in periods:
        axes.plot(HOUR_MIDDLES, _floats(period.per_day_by_hour), label=period.name)
    _by_hour(axes, title, "passages an hour")


def _months(axes: Axes, habits: Habits) -> None:
    middles = np.array([f"{month.name}-15" for month in habits.months], "datetime64[D]")
    passages = _floats([month.passages_per_day for month in habits.months])
    axes.bar(middles, passages, np.timedelta64(24, "D"))
    axes.set(title="Month by month", ylabel="passages a day")


def _outside(axes: Axes, habits: Habits) -> None:
    axes.bar(HOUR_MIDDLES, 100 * _floats(habits.share_outside_by_hour), color="C2")
    _by_hour(axes, "Time outside", "% of the hour")


def _pace(axes: Axes, habits: Habits) -> None:
    axes.plot(HOUR_MIDDLES, _floats(habits.hesitation_s_by_hour), ".-", label="hesitation")
    axes.plot(HOUR_MIDDLES, _floats(habits.open_s_by_hour), ".-", label="time to pass")
    _by_hour(axes, "Hesitation and speed", "mean, s")


def _passages_by_temperature(axes: Axes, habits: Habits) -> None:
    axes.bar(_bands(habits), _floats([band.passages_per_day for band in habits.temperatures]))
    _by_temperature(axes, "Passages", "passages a day")


def _pace_by_temperature(axes: Axes, habits: Habits) -> None:
    names, bands = _bands(habits), habits.temperatures
    axes.plot(names, _floats([band.hesitation_s for band in bands]), ".-", label="hesitation")
    axes.plot(names, _floats([band.open_s for band in bands]), ".-", label="time to pass")
    axes.legend(ncols=2, loc="upper left")
    _by_temperature(axes, "Hesitation and speed", "mean, s")


def _bands(habits: Habits) -> list[str]:
    return [f"{band.name}\n{band.days} d" for band in habits.temperatures]


def _by_temperature(axes: Axes, title: str, unit: str) -> None:
    axes.set(title=f"{title} by temperature", ylabel=unit, ylim=(0, 1.2 * axes.get_ylim()[1]))
    axes.tick_params("x", labelsize="x-small")


def _by_hour(axes: Axes, title: str, unit: str) -> None:
    axes.set(title=title, ylabel=unit, xlabel="hour", xlim=(0, 24), xticks=range(0, 25, 3))
    axes.set_ylim(0, 1.2 * axes.get_ylim()[1])
    if axes.get_legend_handles_labels()[0]:
        axes.legend(ncols=4, loc="upper left", columnspacing=1, handlelength=1)


def _floats(values: Sequence[float | None]) -> Floats:
    return np.array(values, float)
