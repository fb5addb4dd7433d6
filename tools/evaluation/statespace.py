"""The integer bank on real cows, class II on real cell counts, and the cusum's run lengths."""

from datetime import UTC
from pathlib import Path

import numpy as np

from byre import statespace as ss
from byre.activity.windows import cut_windows
from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.recordings import read_recording
from byre.series.monitoring import fit_regimes, judge_panel
from byre.series.panels import Wanted, read_panel
from byre.series.stacks import Panel

OPTIONS = ReadOptions(UTC)
INTERVALS = (0.5, 0.8, 0.9, 0.95, 0.99)


def main(data: Path) -> None:
    _integers(data)
    _cell_counts(data / "cell-counts" / "records.csv")
    scores = np.random.default_rng(0).normal(size=5_000_000)
    for limit, textbook in ((4, 168), (5, 465)):
        simulated = len(scores) / np.count_nonzero(ss.cusum(scores, 0.5, limit).signal)
        print(
            f"Cusum, k 0.5, h {limit}: run length {simulated:.1f} simulated, "
            f"{ss.cusum_run_length(limit):.1f} calculated, {textbook} in the textbook"
        )


def _integers(data: Path) -> None:
    """Each cow is checked with a bank fitted to the others."""
    cows = [
        next(cut_windows(samples, 10_000))
        for path in sorted((data / "cow-collars").glob("*.csv"))
        for samples in read_recording(path, OPTIONS).samples.values()
    ]
    windows = np.concatenate([cow.mg for cow in cows])
    labels = np.concatenate([cow.labels for cow in cows])
    owner = np.arange(len(cows)).repeat([len(cow.mg) for cow in cows])
    jumps = np.random.default_rng(0).choice([-32768.0, 32767.0], (100, 40, 3))
    real = wild = ss.integer_check.IntegerCheck(0, 1, 0, 0)
    for cow in range(len(cows)):
        others = owner != cow
        bank = ss.fit_bank(
            {str(label): list(windows[others & (labels == label)]) for label in np.unique(labels)}
        )
        real = real.join(ss.check_integers(bank, windows[~others]))
        wild = wild.join(ss.check_integers(bank, jumps))
    print(f"Integer bank on cow collars (real): {real}")
    print(f"The same banks on full-scale jumps (simulated): {wild}")


def _cell_counts(path: Path) -> None:
    """Each half of the herds is judged with the noise and drift fitted to the other half."""
    reading = read_panel(path, Wanted(("scc",), by="anim_id", time="ctrl_date", log=True), OPTIONS)
    table, panel = read_table(path, OPTIONS), reading.panel
    herds = np.unique(table.text("herd_id"))
    cows = table.names("anim_id")[np.isin(table.text("herd_id"), herds[::2])]
    first = np.isin(reading.names, cows)[panel.series]
    halves = [_rows(panel, first), _rows(panel, ~first)]
    for slope in (True, False):
        fits = [fit_regimes(half, slope) for half in halves[::-1]]
        print(f"Class II on log cell counts (real), slope {slope}")
        print(f"  fitted sd and drift: {np.round(fits, 2).tolist()}")
        for interval in INTERVALS:
            held = []
            for half, (sd, drift) in zip(halves, fits, strict=True):
                found = judge_panel(half, ss.standard_regimes(sd**2, drift, slope), interval)
                inside = (found["low"] <= half.values) & (half.values <= found["high"])
                held.extend(inside[~np.isnan(found["low"] + half.values)])
            print(f"  {interval:.0%} intervals held {np.mean(held):.1%} of {len(held):,}")


def _rows(panel: Panel, chosen: np.ndarray) -> Panel:
    series = np.unique(panel.series[chosen], return_inverse=True)[1]
    columns = (panel.tick, panel.values, panel.weights, panel.inputs)
    return Panel(series, *(column[chosen] for column in columns))
