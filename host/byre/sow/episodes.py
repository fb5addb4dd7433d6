"""From a signal for each hour to one alarm for each event."""

from dataclasses import dataclass

import numpy as np

from byre.records import Flags, Floats
from byre.sow.hours import Hours
from byre.times import DAY_MS, HOUR_MS

# Our choice: once a signal has stayed inside its limit this long, its alarm ends and it re-arms.
REARM_H = 12
# With this limit, and with no signal that remembers for ever, a bounded history is enough.
LONGEST_ALARM_MS = 3 * DAY_MS


@dataclass(frozen=True)
class Signal:
    """What an alarm rests on, for each hour. NaN where she is not judged."""

    name: str
    values: Floats
    limit: float
    below: bool = False  # whether it is low values that alarm

    @property
    def beyond(self) -> Flags:
        return self.values < self.limit if self.below else self.values > self.limit


@dataclass(frozen=True)
class Episode:
    index: int  # of its first hour
    time_ms: int
    until_ms: int  # as far as is known; more hours beyond the limit put it off


def judged(hours: Hours, values: Floats, armed: Flags, *, first_day: bool = False) -> Floats:
    """Keep the values of the armed hours that have data, once enough is known of her."""
    ready = hours.scaled if first_day else hours.learnt
    return np.where(armed & ready & (hours.coverage > 0), values, np.nan)


def during(hours: Hours, start_ms: int, end_ms: int) -> Flags:
    return (start_ms <= hours.end_ms) & (hours.end_ms < end_ms)


def episodes(hours: Hours, beyond: Flags) -> list[Episode]:
    indices = np.flatnonzero(beyond)
    found = []
    for run in np.split(indices, np.flatnonzero(np.diff(indices) > REARM_H) + 1):
        if len(run):
            first_ms, last_ms = hours.end_ms[run[[0, -1]]].tolist()
            until_ms = min(last_ms + REARM_H * HOUR_MS, first_ms + LONGEST_ALARM_MS)
            found.append(Episode(int(run[0]), first_ms, until_ms))
    return found
