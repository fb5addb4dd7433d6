"""An estimate of a sow's activity in hours without data. It is for people: no monitor reads it.

An hour is her usual at that time of day, plus what her pen-mates did beyond theirs, plus a
departure of her own that the smoother carries in from both sides.
"""

import numpy as np

from byre.records import Floats
from byre.statespace.dynammo.gaps import runs
from byre.statespace.kalman import kalman_filter
from byre.statespace.model import Belief, Dlm
from byre.statespace.smoother import smooth

LONGEST_GAP_HOURS = 48  # beyond this an estimate would say nothing of her
FEWEST_HOURS = 12
MEMORY_DAYS = 7
# Round figures, chosen on the real sows of three batches. The group's day counts as this many of
# her own, and the mates' mean departure is shrunk as if by this many mates with none.
GROUP_DAYS, QUIET_MATES = 10, 6
# Her departure is a quick and a slow part: what is left of each after an hour, and its variance
# as a multiple of that of an hour's own noise.
KEPT, VARIANCE = np.array([0.7, 0.97]), np.array([1.0, 0.3])
DEPARTURE = Dlm([1, 1], np.diag(KEPT), 1.0, np.diag(VARIANCE * (1 - KEPT**2)))


def fillable(active: Floats) -> np.ndarray:
    """Which hours lie in a gap that has her data on both sides, and is not too long."""
    missing = np.isnan(active)
    enough = (~missing).sum() >= FEWEST_HOURS
    for start, end in runs(missing):
        inside = start > 0 and end < len(active)
        missing[start:end] = enough and inside and end - start <= LONGEST_GAP_HOURS
    return missing


def fill_hours(active: Floats, mates: Floats) -> Floats:
    """Her share of each `fillable` hour, and NaN elsewhere. `mates` is (sows, hours)."""
    wanted = fillable(active)
    if not wanted.any():
        return np.full(len(active), np.nan)
    group = np.vstack([active, mates[~np.isnan(mates).all(axis=1)]])
    seen = ~np.isnan(group)
    levels = np.nanmean(group, axis=1, keepdims=True)
    sums, counts = (_on_other_days(part) for part in (np.nan_to_num(group - levels), seen))
    rhythm = sums.sum(axis=0) / (counts.sum(axis=0) + 1)
    usual = levels + (sums + GROUP_DAYS * rhythm) / (counts + GROUP_DAYS)
    shared = np.nansum((group - usual)[1:], axis=0) / (seen[1:].sum(axis=0) + QUIET_MATES)
    expected = usual[0] + shared
    start = Belief(np.zeros(2), np.diag(VARIANCE))
    departure = smooth(kalman_filter(DEPARTURE, active - expected, start)).mean.sum(axis=1)
    return np.asarray(np.where(wanted, (expected + departure).clip(0, 1), np.nan))


def _on_other_days(values: np.ndarray) -> Floats:
    """For each of (sows, hours), the sum at that time on other days; near days count most."""
    sows, hours = values.shape
    days = np.pad(values.astype(float), ((0, 0), (0, -hours % 24))).reshape(sows, -1, 24)
    apart = np.abs(np.arange(days.shape[1])[:, None] - np.arange(days.shape[1]))
    weights = np.exp(-((apart / MEMORY_DAYS) ** 2)) * (apart > 0)
    return np.asarray((weights @ days).reshape(sows, -1)[:, :hours])
