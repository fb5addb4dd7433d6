"""What callers hand in, as arrays of floats in which NaN means missing."""

import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Floats


def as_floats(given: ArrayLike) -> Floats:
    """A masked cell is missing."""
    try:
        if isinstance(given, list | tuple) and any(hasattr(part, "mask") for part in given):
            return np.array([as_floats(part) for part in given])
        if isinstance(given, np.ndarray) and hasattr(given, "mask"):
            return np.asarray(np.ma.filled(given.astype(float), np.nan))
        return np.asarray(given, float)
    except (TypeError, ValueError) as error:
        raise ByreError(f"give an array of numbers, with NaN for missing: {error}") from None


def as_series(given: ArrayLike, stack: tuple[int, ...] = ()) -> Floats:
    """One channel, (..., ticks). A data frame's time runs down it, so it may have one column.

    An array (n, 1) could be a column or one tick of n series; `stack` tells that it is the latter.
    """
    values = as_floats(given)
    if hasattr(given, "columns"):
        if values.shape[1] > 1:
            raise ByreError(
                f"a data frame of {values.shape[1]} columns is not one series; choose a column, "
                "or give an array (series, ticks), such as frame.to_numpy().T"
            )
        return values[:, 0]
    if values.shape[1:] == (1,) and len(values) > 1 and not stack and not np.isnan(values).all():
        raise ByreError(
            f"an array {values.shape} is ambiguous; give ({len(values)},) for one series, "
            f"or ({len(values)}, 1, 1) for one tick of {len(values)} series"
        )
    return values
