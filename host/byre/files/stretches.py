"""Stretches of equal values in an array."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from byre.records import Indices


def stretches(values: NDArray[Any]) -> tuple[Indices, Indices]:
    """Where each starts, and its length. There must be at least one value."""
    starts = np.flatnonzero(np.r_[True, values[1:] != values[:-1]])
    return starts, np.diff(starts, append=len(values))
