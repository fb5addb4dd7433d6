"""A simulated cat: out at dawn and dusk, later at weekends, more at night in summer."""

import math
from collections.abc import Iterator
from datetime import date, timedelta, tzinfo
from functools import cache
from random import Random

from byre.flap.decoder import Direction
from byre.flap.runs import Runs
from byre.records import Pattern
from byre.sim.flap import Flap, simulate
from byre.times import HOUR_MS, day_start_ms, to_local

# Swings like the flap in the one real trace.
FLAP = Flap(0.71, 0.17, 5, (2, 11), (2.5, 9), 0.003)
# Simulating a pattern takes longer than all else, so each is drawn from a stock of this many.
STOCK = 12
SHORTEST_STAY_H = 0.1


def cat_patterns(start_ms: int, end_ms: int, zone: tzinfo, seed: int = 0) -> list[Pattern]:
    """Closed patterns in time order. Any two periods with the same seed belong to one life."""
    first, last = (to_local(time_ms, zone).date() for time_ms in (start_ms, end_ms))
    patterns = []
    for offset in range((last - first).days + 1):
        day = first + timedelta(days=offset)
        rng = Random(f"{seed} {day}")
        for hour, kind, direction in _day(day, rng):
            time_ms = day_start_ms(day, zone) + round(hour * HOUR_MS / 1000) * 1000
            patterns.append(Pattern(time_ms, _runs(kind, direction, rng.randrange(STOCK))))
    return [pattern for pattern in patterns if start_ms <= pattern.start_ms < end_ms]


def _day(day: date, rng: Random) -> Iterator[tuple[float, str, Direction]]:
    """The cat is home by 23:00, so that days stand alone, short ones too."""
    summer = (1 - math.cos(math.tau * (day.timetuple().tm_yday - 15) / 365)) / 2
    lie_in_h = 1.8 * (day.weekday() >= 5)
    # (chance, hour of leaving, hours away)
    trips = [
        (0.1 + 0.75 * summer, 2.2, 1.5),
        (0.95, 6.3 + lie_in_h, 1.0),
        (0.6, 10.5, 0.7 + summer),
        (0.3 + 0.4 * summer, 13.8, 0.6 + summer),
        (0.9, 16.8 + 1.5 * summer, 1.2),
        (0.7, 21, 0.6),
    ]
    free_h = 0.0
    for chance, usual_h, away_h in trips:
        leaves_h = max(rng.gauss(usual_h, 0.6), free_h + 3 * SHORTEST_STAY_H)
        if leaves_h > 22.5:
            break
        if rng.random() < chance:
            free_h = min(leaves_h + SHORTEST_STAY_H + away_h * rng.lognormvariate(-0.2, 0.5), 22.9)
            yield leaves_h, _manner(leaves_h, summer, rng), "out"
            yield free_h, _manner(free_h, 1, rng), "in"
        elif rng.random() < 0.45:
            free_h = leaves_h
            kind = rng.choices(("peek", "repeated-peek", "pawing", "wind"), (6, 2, 1, 1))[0]
            yield leaves_h, kind, "out"


def _manner(hour: float, warmth: float, rng: Random) -> str:
    """The cat is warier in the dark and the cold."""
    wary = 1 + 4 * (hour < 6 or hour > 20) + 2 * (1 - warmth)
    kinds = {"plain": 2, "dash": 3 / wary, "slow-tail": 0.5, "sniff-first": 2 * wary}
    return rng.choices([*kinds, "long-hesitation"], [*kinds.values(), wary / 3])[0]


@cache
def _runs(kind: str, direction: Direction, number: int) -> Runs:
    return simulate(kind, Random(number), FLAP, direction).runs
