"""The farrowing alarm, its later stages, and overdue. `ended_ms` is when each would run out."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from byre.kinds import AlarmKind
from byre.records import Alarm, Flags, Floats
from byre.sow.episodes import Episode, Signal, during, episodes, judged
from byre.sow.hours import Hours
from byre.sow.onset import Onsets
from byre.times import DAY_MS, HOUR_MS

# Each says more than the last.
SIGNS: tuple[AlarmKind, ...] = ("farrowing", "farrowing_close", "farrowing_started")

# Chosen on the real sows: lower gives alarms a day early, higher leaves too little time.
ALARM_CHANCE = 0.85
CLOSE_CHANCE, CLOSE_H = 0.65, 6
# Likewise: lower takes a pause in her nest building for the start.
STARTED_CHANCE = 0.6
STARTED_LAG_MS = 2 * HOUR_MS  # the median, from the first piglet to that alarm
LESS_SURE = " This is less sure than usual: it is her first day, so she is compared with the herd."

# Cornou's cusum with slack 0 and this limit, in hours of activity.
CUSUM_LIMIT_H = 3.0
CUSUM_MEMORY_H = 7 * 24
# The median, 10% and 90% points of the time from its alarm to the onset in the real sows.
CUSUM_LEADS_H = (7.5, 3, 18)

OVERDUE_AFTER_MS = 2 * DAY_MS + 18 * HOUR_MS  # from noon on the due date: the third morning
OVERDUE_FOR_MS = 7 * DAY_MS
# This long after signs of farrowing she may well have a litter that nobody has recorded.
SIGNS_LAST_H = 4 * 24
LATE_DATA_H = 3


def onset_signal(hours: Hours, onsets: Onsets, armed: Flags) -> Signal:
    chance = _chance(hours, onsets, 24, armed)
    return Signal("chance of farrowing within 24 h", chance, ALARM_CHANCE)


def cusum_signal(hours: Hours, armed: Flags) -> Signal:
    """The cusum of each hour's activity less that of 24 h before.

    Without slack it is the running total less its lowest value so far. That form lets it forget
    what lies more than a week back.
    """
    day_before = np.eye(25)[24]
    seen_before = hours.trailing(hours.coverage, day_before) > 0
    change = hours.active - hours.trailing(np.nan_to_num(hours.active), day_before)
    totals = np.append(np.zeros(CUSUM_MEMORY_H), np.nan_to_num(change * seen_before).cumsum())
    lowest = np.lib.stride_tricks.sliding_window_view(totals, CUSUM_MEMORY_H + 1).min(axis=1)
    sums = judged(hours, (totals[CUSUM_MEMORY_H:] - lowest).round(6), armed)
    return Signal("hours more active than the day before, summed", sums, CUSUM_LIMIT_H)


def onset_alarms(sow: str, hours: Hours, onsets: Onsets, signal: Signal) -> list[Alarm]:
    offset = onsets.first - hours.first
    close = _chance(hours, onsets, CLOSE_H, signal.beyond) > CLOSE_CHANCE
    alarms = []
    for episode in _rearmed(hours, onsets, signal.beyond, close):
        window = onsets.window_ms(episode.index - offset)
        chance = min(signal.values[episode.index], 0.99)
        reason = (
            "She is far more restless than is usual for her, as sows are when they build a nest. "
            f"The chance that she farrows within a day is {chance:.0%}."
        ) + _doubt(hours, episode.index)
        alarms.append(Alarm("farrowing", sow, episode.time_ms, reason, *window, episode.until_ms))

        inside = (episode.time_ms < hours.end_ms) & (hours.end_ms < episode.until_ms)
        for index in np.flatnonzero(close & inside)[:1].tolist():
            reason = "Her nest building is coming to an end, so the first piglet is probably near."
            time_ms, window = int(hours.end_ms[index]), onsets.window_ms(index - offset)
            alarms.append(Alarm("farrowing_close", sow, time_ms, reason, *window, episode.until_ms))
    return alarms


def started_alarms(sow: str, hours: Hours, onsets: Onsets, armed: Flags) -> list[Alarm]:
    """From the posterior's mass behind now."""
    reason = (
        "She has lain down after building her nest, so the first piglets have probably come. "
        "Look in on her, and enter the piglets so far."
    )
    return [
        Alarm(
            "farrowing_started",
            sow,
            episode.time_ms,
            reason + _doubt(hours, episode.index),
            ended_ms=episode.until_ms,
        )
        for episode in episodes(hours, _chance(hours, onsets, 0, armed) > STARTED_CHANCE)
    ]


def cusum_alarms(sow: str, hours: Hours, signal: Signal) -> list[Alarm]:
    reason = f"She has been active for over {CUSUM_LIMIT_H:g} hours more than on the day before."
    alarms = []
    for episode in episodes(hours, signal.beyond):
        expected, earliest, latest = (episode.time_ms + round(h * HOUR_MS) for h in CUSUM_LEADS_H)
        window = expected, earliest, latest
        alarms.append(Alarm("farrowing", sow, episode.time_ms, reason, *window, episode.until_ms))
    return alarms


def overdue_alarms(sow: str, due_ms: int, signs_ms: list[int]) -> list[Alarm]:
    """One alarm, put off while signs of farrowing are fresh. `signs_ms` are in order."""
    time_ms = due_ms + OVERDUE_AFTER_MS
    until_ms = time_ms + OVERDUE_FOR_MS
    for sign_ms in signs_ms:
        if sign_ms + LATE_DATA_H * HOUR_MS <= time_ms:
            time_ms = max(time_ms, sign_ms + SIGNS_LAST_H * HOUR_MS)
    reason = (
        f"She is {round((time_ms - due_ms) / DAY_MS)} days past her due date, "
        "and no farrowing is recorded."
    )
    if time_ms > due_ms + OVERDUE_AFTER_MS:
        reason += " There were signs of it some days ago: record her litter, or check her."
    return [Alarm("overdue", sow, time_ms, reason, ended_ms=until_ms)] if time_ms < until_ms else []


def _rearmed(hours: Hours, onsets: Onsets, likely: Flags, close: Flags) -> Iterator[Episode]:
    """A new alarm takes over when a window has passed, and she is likely but still not close."""
    still_ahead = likely & ~close
    for episode in episodes(hours, likely):
        while True:
            *_, latest_ms = onsets.window_ms(episode.index + hours.first - onsets.first)
            again = np.flatnonzero(still_ahead & during(hours, latest_ms + 1, episode.until_ms))
            if not len(again):
                break
            time_ms = int(hours.end_ms[again[0]])
            yield replace(episode, until_ms=time_ms)
            episode = Episode(int(again[0]), time_ms, episode.until_ms)
        yield episode


def _chance(hours: Hours, onsets: Onsets, hours_ahead: int, armed: Flags) -> Floats:
    chance = np.full(len(armed), np.nan)
    chance[onsets.first - hours.first :][: len(onsets.near)] = onsets.chance_within(hours_ahead)
    return judged(hours, chance, armed, first_day=True)


def _doubt(hours: Hours, index: int) -> str:
    return "" if hours.learnt[index] else LESS_SURE
