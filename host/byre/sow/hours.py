"""A sow's data as whole UTC hours, which is what every monitor reads.

An hour is named by its number since 1970. What is found in hour h is known at (h + 1) * HOUR_MS.
"""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np
from numpy.typing import NDArray

from byre.records import Floats, SowHistory, Times
from byre.times import HOUR_MS, to_local
from byre_shared.summary import SAMPLE_MS

# Our choice: an hour with less data than this is missing. More is weighted by its coverage.
LEAST_COVERAGE = 0.25


@dataclass(frozen=True)
class Hours:
    """Consecutive hours from `first`. NaN means missing."""

    first: int
    active: Floats  # the share of the time that she moved, or for activity shares was active
    coverage: Floats  # the share of the hour with data; 0 where it is missing
    length_mg: Floats  # of the acceleration vector

    @property
    def end_ms(self) -> Times:
        return (self.first + 1 + np.arange(len(self.active))) * HOUR_MS


def hourly(history: SowHistory, first: int, end: int) -> Hours:
    """The hours from `first` up to `end`. Summaries go before shares where both exist."""
    rows = history.summaries
    rows = rows[slice(*np.searchsorted(rows["start_ms"], [first * HOUR_MS, end * HOUR_MS]))]
    hour, counts = rows["start_ms"] // HOUR_MS - first, rows["count"].astype(float)
    samples = np.bincount(hour, counts, end - first)
    covered_ms = samples * float(SAMPLE_MS)
    active_ms = np.bincount(hour, rows["moving"], end - first) * float(SAMPLE_MS)
    length_mg = np.bincount(hour, counts * rows["length_dmg"], end - first) / 10

    if shares := history.shares:
        # Totals over time, read off at each hour's edge, suit intervals of any length and phase.
        ends_ms = np.minimum(
            shares.start_ms + shares.interval_ms, np.append(shares.start_ms[1:], 2**62)
        )
        edges_ms = np.arange(first, end + 1) * HOUR_MS
        last = np.searchsorted(shares.start_ms, edges_ms, "right").clip(1) - 1
        lengths_ms = ends_ms - shares.start_ms
        inside_ms = (edges_ms - shares.start_ms[last]).clip(0, lengths_ms[last])
        for total, value in ((covered_ms, np.ones(len(ends_ms))), (active_ms, shares.active)):
            # Whole milliseconds, so that the sums do not depend on where the history starts.
            before = np.append(0, np.rint(value * lengths_ms).cumsum())
            edges = before[last] + np.rint(value[last] * inside_ms)
            total[samples == 0] = np.diff(edges)[samples == 0]

    present = covered_ms >= LEAST_COVERAGE * HOUR_MS
    return Hours(
        first,
        active_ms / np.where(present, covered_ms, np.nan),
        present * np.minimum(covered_ms / HOUR_MS, 1),
        length_mg / np.where(present & (samples > 0), samples, np.nan),
    )


def clock_hours(first: int, end: int, zone: tzinfo) -> NDArray[np.int64]:
    """The hour on the local clock, 0 to 23, at the start of each hour."""
    if end - first > 1:
        opening, closing = (to_local(hour * HOUR_MS, zone) for hour in (first, end - 1))
        # Clocks never change twice within a fortnight.
        if end - first > 14 * 24 or opening.utcoffset() != closing.utcoffset():
            middle = (first + end) // 2
            return np.append(clock_hours(first, middle, zone), clock_hours(middle, end, zone))
    return (to_local(first * HOUR_MS, zone).hour + np.arange(end - first)) % 24
