"""The actogram, and the confusion matrix as a picture."""

from collections.abc import Mapping, Sequence
from datetime import tzinfo
from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.image import AxesImage
from matplotlib.patches import Patch

from byre.activity.accuracy import Counts
from byre.activity.bouts import Bouts
from byre.activity.budget import covering, interval_edges, time_in
from byre.activity.dynamic import mean_dba_g
from byre.plots import plot_to
from byre.records import UNKNOWN_LABEL, Floats, Samples, Times
from byre.times import DAY_MS, MINUTE_MS, to_local

MOST_ANIMALS = 8
CELL_MINUTES = 5
MOST_DATES = 8


def plot_actogram(
    path: Path, animals: Mapping[str, tuple[Samples, Bouts]], names: Sequence[str], zone: tzinfo
) -> None:
    """A row a day: the commonest label of each five minutes, and beside it VeDBA."""
    shown = list(animals.items())[:MOST_ANIMALS]
    palette = [
        colormaps["tab20"](at) for at in (*range(0, 20, 2), *range(1, 20, 2)) if at // 2 != 7
    ]
    colours = [
        "0.6" if name == UNKNOWN_LABEL else palette[at % len(palette)]
        for at, name in enumerate(names)
    ]
    with plot_to(path, 12, 1.2 + 2.2 * len(shown)) as figure:
        rows = figure.subplots(len(shown), 2, squeeze=False, sharex=True, sharey="row")
        images = []
        for (left, right), (animal, (samples, bouts)) in zip(rows, shown, strict=True):
            span_ms = int(bouts.start_ms[0]), int(bouts.end_ms[-1])
            edges_ms = covering(interval_edges(*span_ms, CELL_MINUTES * MINUTE_MS, zone), *span_ms)
            spent = np.array([time_in(bouts, name, edges_ms)[0] for name in names])
            commonest = np.where(spent.any(axis=0), spent.argmax(axis=0), np.nan)
            image = _draw_days(left, edges_ms[:-1], commonest, zone)
            image.set(cmap=ListedColormap(colours), clim=(-0.5, len(names) - 0.5))
            left.set_title(animal)
            vedba_g = mean_dba_g(samples, edges_ms[:-1])[1]
            images.append((_draw_days(right, edges_ms[:-1], vedba_g, zone), vedba_g))
        most_g = np.nanquantile(np.concatenate([values for _, values in images]), 0.99)
        for image, _ in images:
            image.set_clim(0, max(most_g, 0.01))
        figure.colorbar(image, ax=rows[:, 1], label="VeDBA (g)", aspect=12 * len(shown))
        for axes in rows[-1]:
            axes.set(xticks=range(0, 25, 3), xlabel=f"Hour ({zone})")
        keys = [Patch(color=c, label=name) for c, name in zip(colours, names, strict=True)]
        keys.append(Patch(facecolor="white", edgecolor="0.6", label="no data"))
        labels = [*names, "no data"]
        figure.legend(keys, labels, loc="outside lower center", ncols=min(len(keys), 7))
        if len(animals) > len(shown):
            figure.suptitle(f"The first {len(shown)} of {len(animals)} animals")


def _draw_days(axes: Axes, starts_ms: Times, values: Floats, zone: tzinfo) -> AxesImage:
    clocks = [to_local(start_ms, zone) for start_ms in starts_ms.tolist()]
    day = np.array([clock.toordinal() for clock in clocks]) - clocks[0].toordinal()
    cell = [(clock.hour * 60 + clock.minute) // CELL_MINUTES for clock in clocks]
    grid = np.full((day[-1] + 1, DAY_MS // MINUTE_MS // CELL_MINUTES), np.nan)
    grid[day, cell] = values
    named = np.unique(day, return_index=True)[1][:: -(-len(grid) // MOST_DATES)]
    axes.set_yticks(day[named], [f"{clocks[at]:%Y-%m-%d}" for at in named])
    axes.grid(False)
    extent = 0, 24, len(grid) - 0.5, -0.5
    return axes.imshow(grid, aspect="auto", interpolation="nearest", extent=extent)


def plot_confusion(path: Path, labels: Sequence[str], confusion: Counts) -> None:
    """Each true label's windows, shaded by their share of its row."""
    true = confusion.any(axis=1)
    counts = confusion[true]
    shares = counts / counts.sum(axis=1, keepdims=True)
    side = 3 + 0.6 * len(labels)
    with plot_to(path, side + 1, side) as figure:
        axes = figure.subplots()
        image = axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        figure.colorbar(image, label="Share of the true label's windows", shrink=0.8)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour)
        axes.set_xticks(range(len(labels)), labels, rotation=40, ha="right")
        axes.set_yticks(range(len(counts)), np.array(labels)[true])
        axes.set(xlabel="Predicted", ylabel="True", title="Left-out windows")
        axes.grid(False)
