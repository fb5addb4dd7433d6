"""Time budgets: how bouts fill the intervals of the local clock."""

from datetime import datetime, time, timedelta, tzinfo

import numpy as np

from byre.activity.bouts import Bouts
from byre.errors import ByreError
from byre.records import Floats, Indices, Times
from byre.times import DAY_MS, HOUR_MS, to_local, to_ms

MOST_INTERVALS = 2_000_000


def interval_edges(first_ms: int, end_ms: int, every_ms: int, zone: tzinfo) -> Times:
    """Steps from the first day's midnight that cover the span.

    Parts of an hour are all of one length. Longer steps keep to the local clock, so the day of a
    clock change has 23 or 25 hours.
    """
    midnight = datetime.combine(to_local(first_ms, zone), time(), zone)
    count = (end_ms + HOUR_MS - to_ms(midnight)) // every_ms + 2
    if count > MOST_INTERVALS:
        raise ByreError(
            f"that makes {count:,} intervals over {(end_ms - first_ms) // DAY_MS:,} days, and the "
            f"limit is {MOST_INTERVALS:,}; give a longer --every"
        )
    if HOUR_MS % every_ms == 0:
        return to_ms(midnight) + np.arange(count) * every_ms
    step = timedelta(milliseconds=every_ms)
    return np.unique([to_ms(midnight + number * step) for number in range(count)])


def covering(edges_ms: Times, first_ms: int, end_ms: int) -> Times:
    """The fewest of the edges that cover the span."""
    first = np.searchsorted(edges_ms, first_ms, "right") - 1
    return edges_ms[first : np.searchsorted(edges_ms, end_ms) + 1]


def time_in(bouts: Bouts, label: str, edges_ms: Times) -> tuple[Floats, Indices]:
    """Each interval's milliseconds of the label, and how many of its bouts start there."""
    start_ms, end_ms = (times[bouts.label == label] for times in (bouts.start_ms, bouts.end_ms))
    begun = np.searchsorted(start_ms, edges_ms)
    whole_ms = np.r_[0, np.cumsum(end_ms - start_ms)][begun]
    still_to_run_ms = (np.r_[edges_ms[0], end_ms][begun] - edges_ms).clip(0)
    return np.diff(whole_ms - still_to_run_ms).astype(float), np.diff(begun)
