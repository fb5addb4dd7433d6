"""The alignment plot: labels behind movement, and how well other clock offsets would fit."""

from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.patches import Patch

from byre.plots import plot_to
from byre.times import MINUTE_MS, SECOND_MS, iso
from byre.transfer.labelling import CONFLICTING, TRIED_MS, UNLABELLED, Labelling, movement_mg

MOST_ANIMALS = 6
SHOWN_MS = 10 * MINUTE_MS


def plot_alignment(path: Path, labelling: Labelling, zone: tzinfo) -> None:
    animals = list(labelling.timelines)[:MOST_ANIMALS]
    colours: dict[int, Any] = {
        code: colormaps["tab10"](code % 10) for code in range(len(labelling.names))
    }
    colours[CONFLICTING] = "black"
    with plot_to(path, 11, 2.6 + 2.1 * len(animals)) as figure:
        *panels, fit = figure.subplots(len(animals) + 1)
        for axes, animal in zip(panels, animals, strict=True):
            _draw_animal(axes, labelling, animal, colours, zone)
        titles = [*labelling.names.tolist(), "conflicting"]
        patches = [Patch(color=colour, alpha=0.3) for colour in colours.values()]
        figure.legend(patches, titles, loc="outside upper right", ncols=6)

        offsets_s = (labelling.offset_ms + TRIED_MS) / SECOND_MS
        fit.plot(offsets_s, 100 * labelling.agreement, color="0.2")
        fit.axvline(labelling.offset_ms / SECOND_MS, color="tab:red", label="offset used")
        fit.set_title(f"The labels explain movement best at {labelling.best_offset_s:+.12g} s")
        fit.set(xlabel="offset added to the labels (s)", ylabel="explained (%)")
        fit.legend()


def _draw_animal(
    axes: Any, labelling: Labelling, animal: str, colours: dict[int, Any], zone: tzinfo
) -> None:
    """The minutes with samples in which her label changes most often."""
    samples, timeline = labelling.samples[animal], labelling.timelines[animal]
    edges_ms = timeline.edges_ms
    changes = np.searchsorted(edges_ms, edges_ms + SHOWN_MS * 0.9) - np.arange(len(edges_ms))
    held = np.diff(np.searchsorted(samples.time_ms, [edges_ms, edges_ms + SHOWN_MS]), axis=0)[0]
    first_ms = int(edges_ms[(changes * held).argmax()]) - SHOWN_MS // 20
    rows = slice(*np.searchsorted(samples.time_ms, [first_ms, first_ms + SHOWN_MS]))

    seconds = (samples.time_ms[rows] - first_ms) / SECOND_MS
    breaks = np.flatnonzero(np.diff(seconds) > 1) + 1
    line = (np.insert(each, breaks, np.nan) for each in (seconds, movement_mg(samples)[rows]))
    axes.plot(*line, color="0.15", linewidth=0.6)
    edges_s = (edges_ms - first_ms) / SECOND_MS
    for start_s, end_s, code in zip(edges_s, edges_s[1:], timeline.codes, strict=False):
        if code != UNLABELLED and end_s > 0 and start_s < SHOWN_MS / SECOND_MS:
            axes.axvspan(start_s, end_s, color=colours[code], alpha=0.3, linewidth=0)
    axes.set(xlim=(0, seconds.max(initial=60)), ylabel="movement (mg)", title=animal)
    axes.set_xlabel(f"seconds from {iso(first_ms, zone)}")
