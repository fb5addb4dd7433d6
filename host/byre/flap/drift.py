"""Passages a day against this cat's own normal: a local-level DLM with a cusum on its errors."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np

from byre.flap.diary import Diary
from byre.records import Alarm, Floats
from byre.statespace.charts import cusum
from byre.statespace.model import compose, level
from byre.statespace.unknown_variance import ScaledBelief, filter_unknown_variance
from byre.times import DAY_MS, day_start_ms

# Anscombe's root gives a count nearly the same spread at any level.
ROOT_OFFSET = 3 / 8
# The rest are our choices. The normal follows the seasons with a memory of about two weeks.
LEVEL_VARIANCE = 0.005
# A Poisson count's variance, with the weight of a week, so that a very regular cat has some.
FIRST_BELIEF = ScaledBelief(np.array([3.0]), np.array([[1e3]]), np.array(7.0), np.array(7 / 4))
LEARNING_DAYS = 14
# No one day can raise the alarm, however odd: it may be a visitor's, or only partly recorded.
MOST_SCORE, SLACK, LIMIT = 3.0, 0.6, 4.5
LASTS_MS = 7 * DAY_MS
AGAIN_AFTER_MS = 14 * DAY_MS


@dataclass(frozen=True)
class Drift:
    expected: Floats  # for each of the diary's days; NaN while learning
    alarms: list[Alarm]


def find_drift(diary: Diary, now_ms: int) -> Drift:
    """A day is judged when it has ended."""
    counts = diary.counts.sum(axis=1)
    if len(counts) <= LEARNING_DAYS:
        return Drift(np.full(len(counts), np.nan), [])
    ticks = diary.ordinals - diary.ordinals[0]
    roots = np.full(ticks[-1] + 1, np.nan)
    roots[ticks] = np.sqrt(counts + ROOT_OFFSET)
    learned = filter_unknown_variance(compose(level(LEVEL_VARIANCE)), roots, FIRST_BELIEF)
    expected = np.maximum(learned.forecast[ticks] ** 2 - ROOT_OFFSET, 0)
    scores = learned.scores[ticks].clip(-MOST_SCORE, MOST_SCORE)
    expected[:LEARNING_DAYS] = scores[:LEARNING_DAYS] = np.nan
    chart = cusum(scores, SLACK, LIMIT)

    alarms: list[Alarm] = []
    for row in np.flatnonzero(chart.signal):
        time_ms = day_start_ms(diary.days[row] + timedelta(days=1), diary.zone)
        if time_ms > now_ms or (alarms and time_ms < alarms[-1].time_ms + AGAIN_AFTER_MS):
            continue
        first = row + 1 - chart.run[row]
        reason = (
            f"{counts[first : row + 1].mean():.1f} passages a day over the last {chart.run[row]} "
            f"days, where {expected[first]:.1f} were usual."
        )
        ended_ms = time_ms + LASTS_MS if time_ms + LASTS_MS <= now_ms else None
        alarms.append(Alarm("flap_drift", "", time_ms, reason, ended_ms=ended_ms))
    return Drift(expected, alarms)
