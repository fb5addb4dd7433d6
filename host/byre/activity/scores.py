"""The tables of a training report."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from byre.activity.accuracy import LeftOut, score_intervals, scores

# With fewer, resampling animals gives an interval that is far too narrow.
FEWEST_ANIMALS_FOR_INTERVALS = 5
ALL = "(all)"

Table = dict[str, list[Any]]


def by_animal(left_out: LeftOut, seed: int) -> Table:
    """A row for each animal, then one for all, which alone may have intervals."""
    animals, _, confusions = left_out.confusions()
    found = scores(np.vstack([confusions, confusions.sum(axis=0, keepdims=True)])).round(3)
    windows = confusions.sum(axis=(1, 2)).tolist()
    table: Table = {"animal": [*animals, ALL], "windows": [*windows, sum(windows)]}
    enough = len(animals) >= FEWEST_ANIMALS_FOR_INTERVALS
    intervals = score_intervals(confusions, seed).round(3).tolist()
    for column, name in enumerate(("accuracy", "macro_f1")):
        table[name] = found[:, column].tolist()
        for end, value in zip(("low95", "high95"), intervals[column], strict=True):
            table[f"{name}_{end}"] = [None] * len(animals) + [value if enough else None]
    *_, guessed = replace(left_out, predicted=left_out.majority).confusions()
    baseline = scores(np.vstack([guessed, guessed.sum(axis=0, keepdims=True)]))
    return table | {"majority_accuracy": baseline[:, 0].round(3).tolist()}


def by_label(left_out: LeftOut) -> Table:
    """The two shares are of all windows, so their ratio is the bias of a time budget."""
    _, labels, confusions = left_out.confusions()
    confusion = confusions.sum(axis=0)
    right, true, predicted = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    ratios = {
        "precision": (right, predicted),
        "recall": (right, true),
        "f1": (2 * right, true + predicted),
        "true_share": (true, true.sum()),
        "predicted_share": (predicted, true.sum()),
    }
    return {"label": labels, "windows": true.tolist()} | {
        name: [
            round(a / b, 3) if b else None
            for a, b in np.stack(np.broadcast_arrays(*pair), 1).tolist()
        ]
        for name, pair in ratios.items()
    }


def confusion_cells(left_out: LeftOut) -> Table:
    animals, labels, confusions = left_out.confusions()
    keys = map(list, zip(*product(animals, labels, labels), strict=True))
    cells: Table = dict(zip(("animal", "true", "predicted"), keys, strict=True))
    return cells | {"windows": confusions.ravel().tolist()}
