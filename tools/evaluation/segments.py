"""`byre segment` on simulated switches, and on real cows' labelled bouts joined together."""

from pathlib import Path

import numpy as np
import polars

from byre.statespace.dynammo.segments import find_segments
from rig.series import matched, switching, waves

WITHIN_TICKS = 20


def report(label: str, cases: list[tuple[np.ndarray, np.ndarray]], known: bool = False) -> None:
    found = [find_segments(values, len(true) if known else None).cuts for values, true in cases]
    pairs = [(cuts, true) for cuts, (_, true) in zip(found, cases, strict=True)]
    hits = sum(matched(cuts, true, WITHIN_TICKS) for cuts, true in pairs)
    right = sum(matched(true, cuts, WITHIN_TICKS) for cuts, true in pairs)
    switches, ticks = (sum(len(case[part]) for case in cases) for part in (1, 0))
    other = sum(map(len, found)) - right
    print(f"{label:42}{hits:4} of {switches:3} found, {other:4} other cuts in {ticks:,} ticks")


def cow_bouts(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """All her samples in order, with the time between bouts taken out."""
    rows = polars.read_csv(path)
    labels = rows["label"].to_numpy()
    return rows.select("x", "y", "z").to_numpy(), np.flatnonzero(labels[1:] != labels[:-1]) + 1


def main(data: Path) -> None:
    print(f"A cut counts within {WITHIN_TICKS} ticks of a switch")
    for channels in (1, 3, 20):
        lengths = np.random.default_rng(channels).integers(150, 400, (20, 4))
        cases = [
            (switching(each, channels, 1000 + seed), each.cumsum()[:-1])
            for seed, each in enumerate(lengths)
        ]
        report(f"simulated, {channels} channels", cases)
        steady = [(waves(1000, channels, 2000 + seed), np.empty(0)) for seed in range(20)]
        report("  the same with no switch", steady)
    cows = [cow_bouts(path) for path in sorted((data / "cow-collars").glob("*.csv"))]
    report(f"{len(cows)} real cows, changes of label", cows)
    report("  given the number of cuts", cows, known=True)
