"""Invented visits to the boar: a few short ones a day, a rare long one, and many more in heat."""

import numpy as np

from byre.times import DAY_MS, HOUR_MS

START_MS = 1_799_971_200_000  # a midnight, UTC
HEAT_MS = 2 * DAY_MS


def boar_visits(sows, days, seed):
    """Animals, starts and seconds, and when heat begins for every second sow."""
    random = np.random.default_rng(seed)
    hours_ms = START_MS + np.arange(24 * days) * HOUR_MS
    daytime = np.where(np.abs(np.arange(24 * days) % 24 - 12) < 7, 1.5, 0.4)
    parts, heats_ms = [], {}
    for number in range(sows):
        name, keen = f"sow{number}", np.ones(len(hours_ms))
        if number % 2 == 0:
            heats_ms[name] = heat_ms = START_MS + round(random.uniform(5, days - 3) * DAY_MS)
            keen[(heat_ms <= hours_ms) & (hours_ms < heat_ms + HEAT_MS)] = random.uniform(2.5, 7)
        hour = np.arange(len(hours_ms)).repeat(
            random.poisson(random.lognormal(np.log(4 / 24), 0.4) * daytime * keen)
        )
        seconds = random.lognormal(np.log(20), 0.9, len(hour)) * keen[hour]
        seconds[random.random(len(hour)) < 0.01] += 1200  # she fell asleep there
        start_ms = hours_ms[hour] + random.integers(HOUR_MS, size=len(hour))
        parts.append((np.full(len(hour), name), start_ms, seconds.round()))
    return *map(np.concatenate, zip(*parts, strict=True)), heats_ms
