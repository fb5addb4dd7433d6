"""Dynamic body acceleration: what is left of each sample once gravity is taken out."""

import numpy as np

from byre.activity.windows import CHUNK_SAMPLES
from byre.records import Floats, Samples, Times
from byre_shared.summary import SAMPLE_MS

# Gravity is the running mean of the samples this near, so over about two seconds.
REACH_MS = 1000


def mean_dba_g(samples: Samples, starts_ms: Times) -> tuple[Floats, Floats]:
    """Mean ODBA and VeDBA from each start to the next; NaN where there is no sample.

    ODBA is the sum of the three axes' absolute values, and VeDBA the vector's length.
    """
    sums = np.zeros((3, len(starts_ms)))
    margin = REACH_MS // SAMPLE_MS
    for first in range(0, len(samples.time_ms), CHUNK_SAMPLES):
        wide = slice(max(first - margin, 0), first + CHUNK_SAMPLES + margin)
        own = slice(first, first + CHUNK_SAMPLES)
        near_ms, time_ms = samples.time_ms[wide], samples.time_ms[own]
        totals = np.cumsum(np.pad(samples.mg[wide].T, ((0, 0), (1, 0))), axis=1, dtype=float)
        low = np.searchsorted(near_ms, time_ms - REACH_MS)
        high = np.searchsorted(near_ms, time_ms + REACH_MS, "right")
        gravity = (totals.take(high, axis=1) - totals.take(low, axis=1)) / (high - low)
        moving = samples.mg[own].T - gravity
        place = np.searchsorted(starts_ms, time_ms, "right") - 1
        sizes = None, np.abs(moving).sum(axis=0), np.sqrt((moving * moving).sum(axis=0))
        sums += [np.bincount(place, size, len(starts_ms)) for size in sizes]
    odba, vedba = sums[1:] / np.where(sums[0], sums[0], np.nan) / 1000
    return odba, vedba
