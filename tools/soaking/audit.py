"""Compares what the store holds of a tag with what its sensor gave."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.records import Gap, Times
from byre.times import SECOND_MS

TOLERANCE_MS = SECOND_MS
# Of the places where an uncertain sample might belong, this many are tried.
MOST_CANDIDATES = 200


@dataclass
class Tally:
    sampled: int = 0
    stored: int = 0
    reported_lost: int = 0
    duplicates: int = 0
    mismatched: int = 0
    unaccounted: int = 0  # neither stored nor in a reported gap
    uncertain: int = 0
    longest_loss_s: float = 0  # of the samples that one boot took


@dataclass(frozen=True)
class Series:
    time_ms: Times
    value: NDArray[np.int64]  # the three axes in one number

    @staticmethod
    def of(time_ms: Times, mg: NDArray[np.integer]) -> "Series":
        return Series(time_ms, mg.astype(np.int64) @ np.array([1 << 32, 1 << 16, 1]))


def audit(taken: Series, stored: Series, gaps: list[Gap], tally: Tally) -> None:
    uncertain = _within(stored.time_ms, [gap for gap in gaps if gap.reason == "uncertain"], 0)
    found = np.zeros(len(taken.time_ms), int)
    at = following = 0
    while at < len(stored.time_ms):
        first, length = _best_match(taken, stored, uncertain, at, following)
        found[first : first + length] += 1
        tally.mismatched += not length
        following = max(following, first + length)
        at += length or 1

    lost_ms = taken.time_ms[found == 0]
    reported = _within(lost_ms, gaps, TOLERANCE_MS)
    tally.sampled += len(found)
    tally.stored += len(stored.time_ms)
    tally.duplicates += int(np.maximum(found - 1, 0).sum())
    tally.reported_lost += int(reported.sum())
    tally.unaccounted += int((~reported).sum())
    tally.uncertain += int(uncertain.sum())
    for stretch_ms in np.split(lost_ms, np.flatnonzero(np.diff(lost_ms) > SECOND_MS) + 1):
        tally.longest_loss_s = max(tally.longest_loss_s, len(stretch_ms) / 4)


def _within(time_ms: Times, gaps: list[Gap], margin_ms: int) -> NDArray[np.bool_]:
    inside = np.zeros(len(time_ms), bool)
    for gap in gaps:
        edges = np.searchsorted(time_ms, [gap.start_ms - margin_ms, gap.end_ms + margin_ms])
        inside[slice(*edges)] = True
    return inside


def _best_match(
    taken: Series, stored: Series, uncertain: NDArray[np.bool_], at: int, following: int
) -> tuple[int, int]:
    """The longest run of taken samples that the stored ones from `at` on repeat: its first index
    and length. Of equal runs, one not matched before wins."""
    if uncertain[at]:
        low, high = following, len(taken.time_ms)
    else:
        edges_ms = stored.time_ms[at] + np.array([-TOLERANCE_MS, TOLERANCE_MS + 1])
        low, high = np.searchsorted(taken.time_ms, edges_ms).tolist()
    candidates = low + np.flatnonzero(taken.value[low:high] == stored.value[at])[:MOST_CANDIDATES]

    def run(first: int) -> tuple[int, bool]:
        most = min(len(taken.time_ms) - first, len(stored.time_ms) - at)
        theirs, ours = slice(first, first + most), slice(at, at + most)
        on_time = abs(taken.time_ms[theirs] - stored.time_ms[ours]) <= TOLERANCE_MS
        agree = (taken.value[theirs] == stored.value[ours]) & (on_time | uncertain[ours])
        return most if agree.all() else int(agree.argmin()), first >= following

    runs = {first: run(first) for first in candidates.tolist()}
    first = max(runs, key=runs.__getitem__, default=0)
    return first, runs[first][0] if runs else 0
