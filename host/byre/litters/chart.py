"""The lecture's chart: what each further litter in memory does for the prediction."""

from collections.abc import Sequence
from pathlib import Path

from byre.plots import plot_to


def plot_variances(path: Path, variances: Sequence[float]) -> None:
    """`variances[m]` is that of the last parity, given the m litters before it."""
    with plot_to(path, 8, 5) as figure:
        axes = figure.subplots()
        axes.plot(variances, marker="o")
        axes.set_xticks(range(len(variances)))
        removed = 1 - variances[-1] / variances[0]
        axes.set_title(
            f"Litter size at parity {len(variances)}: "
            f"a full history removes {removed:.0%} of the variance"
        )
        axes.set_xlabel("Most recent litters used in the prediction")
        axes.set_ylabel("Conditional variance (piglets²)")
