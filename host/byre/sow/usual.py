"""What is usual for a sow at each hour, judged from her own last few days.

It starts from the herd's rhythm and learns her level, how far she follows that rhythm, and her own
habits at each hour. Today is left out, so that a slow rise is not taken for her normal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from byre.records import Floats
from byre.sow.hours import USUAL_DAYS, Hours, clock_hours

# How much of her own data weighs as much as the starting value. They lean to her own data, so that
# a farm with other feeding times than the default rhythm's is served from the second day.
LEVEL_PRIOR_HOURS = 8
FOLLOWING_PRIOR = 0.15
HABIT_PRIOR_DAYS = 1.2

_EARLIER_DAYS = np.append(np.zeros(24), np.ones(24 * USUAL_DAYS))
# The same hour on earlier days, and its neighbours, since no sow keeps to the minute.
_SAME_HOUR = (
    np.convolve(_EARLIER_DAYS * (np.arange(len(_EARLIER_DAYS)) % 24 == 0), [1, 2, 1])[1:] / 4
)


@dataclass(frozen=True)
class Usual:
    restless: Floats
    days: Floats  # how many earlier days had data at about this hour


def usual(hours: Hours, herd_rhythm: Sequence[float], zone: tzinfo) -> Usual:
    """Forecast each hour's restlessness from earlier days."""
    rhythm = np.array(herd_rhythm)[clock_hours(hours.first, hours.first + len(hours.up), zone)]
    swing = rhythm - np.mean(herd_rhythm)
    weight = hours.coverage
    excess = weight * np.nan_to_num(hours.restless - rhythm)

    level = hours.trailing(excess, _EARLIER_DAYS) / (
        hours.trailing(weight, _EARLIER_DAYS) + LEVEL_PRIOR_HOURS
    )
    following = hours.trailing(excess * swing, _EARLIER_DAYS) / (
        hours.trailing(weight * swing**2, _EARLIER_DAYS) + FOLLOWING_PRIOR
    )
    days = hours.trailing(weight, _SAME_HOUR)
    explained = level * days + following * hours.trailing(weight * swing, _SAME_HOUR)
    habit = (hours.trailing(excess, _SAME_HOUR) - explained) / (days + HABIT_PRIOR_DAYS)
    return Usual((rhythm + level + following * swing + habit).clip(0.01, 0.9), days)
