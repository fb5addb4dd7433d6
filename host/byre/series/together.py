"""One score from those of several columns, so that small changes in each add up."""

import numpy as np
from scipy.special import erfc, ndtri

from byre.records import Floats
from byre.series.monitoring import SIDES

# Our choices. A value that just meets its forecast must not hide a change in another column.
LEAST_SURPRISE, MOST_SURPRISE = -2.5, 30
DOUBTED_ROWS = 10  # the correlations are shrunk as if so many more rows had shown none


def surprises(scores: Floats, sides: list[str]) -> Floats:
    """Scores (rows, columns), each turned to be standard normal and high on its watched side."""
    either = (-ndtri(erfc(np.abs(scores) / np.sqrt(2)))).clip(LEAST_SURPRISE, MOST_SURPRISE)
    signs = np.array([SIDES[side] for side in sides])
    return np.asarray(np.where(signs, scores * signs, either))


def combine(turned: Floats) -> Floats:
    """Their sum over the columns that a row has, in its own standard deviations.

    Columns that move together say the same twice, so their correlation in all rows is allowed for.
    """
    seen = 1.0 - np.isnan(turned)
    known = np.nan_to_num(turned)
    centred = (known - known.sum(axis=0) / seen.sum(axis=0).clip(1)) * seen
    squares = np.square(centred).T @ seen + DOUBTED_ROWS
    correlation = centred.T @ centred / np.sqrt(squares * squares.T)
    np.fill_diagonal(correlation, 1)
    # Columns that all but cancel would blow their rounding up to a signal.
    variance = np.maximum(((seen @ correlation) * seen).sum(axis=1), seen.sum(axis=1) / 10)
    return np.asarray(known.sum(axis=1) / np.sqrt(np.where(variance, variance, np.nan)))
