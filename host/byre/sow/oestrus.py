"""Heat from activity, by two methods. Experimental: neither has been checked on real sows."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from byre.records import Flags
from byre.sow.episodes import Signal, judged
from byre.sow.hours import Hours
from byre.sow.usual import Usual
from byre.statespace import compose, cusum, filter_unknown_variance, level, v_mask
from byre.times import DAY_MS, HOUR_MS

# Our choice, from simulation.
HEAT_RISE_H = 3.0
HEAT_SPAN_H = 36

# The lecture gives no chart settings. These are the textbook's, in standard errors.
LECTURE_SLACK, LECTURE_LIMIT = 0.5, 5.0
MASK_LEAD, MASK_SLOPE = 8.0, 0.75  # a wider mask, which sees only the sharper changes
# With W = 0 the model never forgets, so it is started afresh after a little more than a cycle.
LECTURE_SPAN_MS = 28 * DAY_MS


def rhythm_signal(hours: Hours, usual: Usual, armed: Flags) -> Signal:
    excess = (
        hours.coverage * usual.days.clip(max=1) * np.nan_to_num(hours.restless - usual.restless)
    )
    rise = judged(hours, hours.trailing(excess, np.ones(HEAT_SPAN_H)), armed)
    return Signal("restless hours above her usual in the last 36 h", rise, HEAT_RISE_H)


def lecture_start_ms(stage_start_ms: int, time_ms: int) -> int:
    """When the lecture's model that judges `time_ms` was started."""
    return time_ms - (time_ms - stage_start_ms) % LECTURE_SPAN_MS


def lecture_signal(
    hours: Hours, stage_start_ms: int, tagged_ms: Sequence[int], armed: Flags
) -> Signal:
    """Cornou's model: the hourly vector length as a constant with unknown V and a reference start.

    Hours weigh by their samples, and a missing hour has error 0. A tabular cusum and a V-mask both
    watch the errors; a signal from the mask is shown as a sum at the cusum's limit at least.
    """
    spans = (hours.end_ms - HOUR_MS - stage_start_ms) // LECTURE_SPAN_MS
    # Each sensor has its own offsets, so another tag starts the model afresh too.
    spells = spans + np.searchsorted(sorted(tagged_ms), hours.end_ms)
    edges = sorted({0, *hours.restarts, *np.flatnonzero(np.diff(spells)) + 1, len(spans)})
    sums = np.zeros(len(spans))
    for part in (slice(*edge) for edge in pairwise(edges)):
        if armed[part].any():
            weights = hours.coverage[part].clip(1e-6)
            fit = filter_unknown_variance(compose(level()), hours.length_mg[part], weights=weights)
            errors = np.nan_to_num(fit.scores)
            chart = cusum(errors, LECTURE_SLACK, LECTURE_LIMIT)
            masked = v_mask(errors, MASK_LEAD, MASK_SLOPE).signal != 0
            sums[part] = np.max(
                [abs(chart.high), abs(chart.low), masked * (LECTURE_LIMIT + 1)], axis=0
            )
    sums = np.where(armed & (hours.coverage > 0), sums, np.nan)
    return Signal("cusum of the errors in vector length", sums, LECTURE_LIMIT)
