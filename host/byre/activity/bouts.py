"""From classified windows to bouts: unbroken stretches of one activity.

The labels are the likeliest path of a hidden Markov model in which every change costs the same,
so a doubtful window takes the label of those around it.
"""

import math
from dataclasses import dataclass

import numpy as np

from byre.records import Classified, Flags, Floats, Indices, Labels, Times
from byre_shared.summary import SAMPLE_MS

# Our choice: a few dropped samples do not end a bout. Anything longer is a gap.
LONGEST_HOLE_MS = 2000
# Our choice: no window is surer than this that a label is wrong.
LEAST_CHANCE = 0.01
# Labels that change at every window would otherwise switch the smoothing off.
FEWEST_BOUT_WINDOWS = 4
# A window that cannot be judged leans to unknown, so that only a long run of them becomes that.
UNJUDGED_CHANCE = 0.85


@dataclass(frozen=True)
class Bouts:
    """In time order. Where one does not start as the last ends, there is no data."""

    start_ms: Times
    end_ms: Times
    label: Labels


def find_bouts(time_ms: Times, found: Classified, bout_windows: float | None) -> Bouts:
    """`time_ms` is of the samples. `bout_windows` is a usual bout's length; None: no smoothing."""
    if not len(time_ms):
        return Bouts(time_ms, time_ms, found.label)
    # A piece is the part of a window between gaps.
    after_gap = np.r_[True, np.diff(time_ms) > LONGEST_HOLE_MS + SAMPLE_MS]
    firsts = np.union1d(np.searchsorted(time_ms, found.start_ms), np.flatnonzero(after_gap))
    window = np.searchsorted(found.start_ms, time_ms[firsts], "right") - 1
    opens = after_gap[firsts]
    start_ms = np.where(opens, time_ms[firsts], found.start_ms[window])
    last_sample_ms = time_ms[np.r_[firsts[1:], len(time_ms)] - 1]
    end_ms = np.where(np.roll(opens, -1), last_sample_ms + SAMPLE_MS, np.roll(start_ms, -1))

    if bout_windows is None:
        label = found.label[window]
    else:
        change_cost = math.log(max(bout_windows, FEWEST_BOUT_WINDOWS))
        label = found.names[cheapest_path(_costs(found)[window], opens, change_cost)]
    begins = opens | (label != np.roll(label, 1))
    return Bouts(start_ms[begins], end_ms[np.roll(begins, -1)], label[begins])


def cheapest_path(costs: Floats, opens: Flags, change_cost: float) -> Indices:
    """Viterbi's algorithm on (steps, states). Where a step `opens` a stretch, a change is free."""
    totals, choices = [0.0] * costs.shape[1], []
    for row, is_free in zip(costs.tolist(), opens.tolist(), strict=True):
        least = min(totals)
        changed = least if is_free else least + change_cost
        choices.append((totals.index(least), bytes([total < changed for total in totals])))
        totals = [min(total, changed) + cost for total, cost in zip(totals, row, strict=True)]
    path, state = [], totals.index(min(totals))
    for best, stays in reversed(choices):
        path.append(state)
        state = state if stays[state] else best
    return np.array(path[::-1], np.intp)


def _costs(found: Classified) -> Floats:
    chances = found.chances.clip(LEAST_CHANCE)
    chances[~found.judged] *= UNJUDGED_CHANCE
    chances[~found.judged, -1] = 1
    return np.asarray(-np.log(chances))
