"""What a simulated sow does, minute by minute.

The daily rhythm and the spread of nest building are those of 119 sows in the posture records of
github.com/rhodges11/Farrowing-Behavior-Github. Heat and illness are invented.
"""

from dataclasses import dataclass
from datetime import tzinfo
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from byre.records import Floats, Times
from byre.sow.activity_types import HIGH, MEDIUM, SIDE_1, SIDE_2, STERNAL
from byre.sow.hours import clock_hours
from byre.times import HOUR_MS

# Per cent of each clock hour spent up, on a farm that feeds once, at ONE_FEED.
RHYTHM = (2, 3, 4, 8, 16, 36, 54, 44, 26, 22, 16, 14, 12, 13, 9, 10, 10, 8, 5, 3, 2, 1, 2, 2)
ONE_FEED = (6.5,)
THREE_FEEDS = (7.25, 12.0, 15.5)  # as on the farm of Cornou's lecture

# How sows differ, at these points of a normal distribution (percentiles 1, 5, 10, 25 ... 99).
# The outermost values are extrapolated.
SCORES = (-2.33, -1.64, -1.28, -0.67, 0, 0.67, 1.28, 1.64, 2.33)
LEVEL = (0.35, 0.54, 0.60, 0.75, 0.95, 1.15, 1.41, 1.61, 2.2)
NEST_HEIGHT = (0.08, 0.20, 0.24, 0.33, 0.43, 0.54, 0.65, 0.71, 0.85)
NEST_PEAK_H = (-26, -22.0, -16.3, -11.4, -7.8, -5.3, -3.6, -2.7, -2)
NEST_WIDTH_H = (1.5, 1.5, 2.0, 2.9, 4.1, 5.4, 8.0, 10.8, 13)
HEIGHT_CORRELATION = 0.37  # with her level, and negatively with the width

TRUE_SPREAD = 0.95  # the rest of those differences is noise in the fits, which bouts bring back
# The herd's mean rise in per cent, by hours from the onset. A sow's one bump leaves out her lesser
# ones, so a part of this is added. The two parts are set to match the last day's bouts.
HERD_RISE_H = (-32, -28, -20, -16, -12, -10, -8, -4, -2, 0, 1)
HERD_RISE = (0, 7, 7, 13, 24, 29, 29, 22, 13, 2, 0)
OWN_NEST, HERD_NEST = 0.8, 0.15

DAY_TO_DAY_SD = 0.12
# Her urge to get up varies over these many minutes, with these shares of its variance. The rest of
# the daily urge is habit, the same every day. Set to match the bouts of the real sows.
DAILY_URGES = {4: 0.3, 25: 0.4, 150: 0.05}
HABIT_MINUTES, HABIT_SHARE = 90, 0.25
NEST_URGES = {3: 0.7, 12: 0.2, 90: 0.1}
DAY_MINUTES = 1440

# Each type's share of the bouts, and its shortest and longest bout in minutes. Invented.
LYING = {SIDE_1: (0.22, 20, 90), SIDE_2: (0.22, 20, 90), STERNAL: (0.56, 5, 30)}
MOVING = {HIGH: (0.4, 5, 30), MEDIUM: (0.6, 1, 10)}
NESTING = {HIGH: (0.6, 5, 30), MEDIUM: (0.4, 1, 10)}

# The usual level times these, at so many hours after the first piglet.
AFTER_FARROWING = ((0, 1), (1.5, 0.3), (6, 0.35), (12, 0.6), (30, 0.8), (120, 0.85), (300, 1.2))

Span = tuple[int, int]
_QUANTILES = np.array([-9, *(NormalDist().inv_cdf(step / 1000) for step in range(1, 1000)), 9])


@dataclass(frozen=True)
class Truth:
    """What really happens to her, which no monitor may see."""

    onset_ms: int | None = None
    heat_ms: Span | None = None
    unwell_ms: Span | None = None


def draw_types(
    time_ms: Times,
    truth: Truth,
    feeds: tuple[float, ...],
    zone: tzinfo,
    random: np.random.Generator,
) -> NDArray[np.int8]:
    """Her activity type in each of these consecutive minutes."""
    count = len(time_ms)
    daily, nest = _chances_up(time_ms, truth, feeds, zone, random)
    habit = np.resize(wander(DAY_MINUTES, HABIT_MINUTES, random), count)
    daily_urge = HABIT_SHARE**0.5 * habit + _urge(count, DAILY_URGES, random)
    return np.select(
        [_rises(_urge(count, NEST_URGES, random), nest), _rises(daily_urge, daily)],
        [_bouts(count, NESTING, random), _bouts(count, MOVING, random)],
        _bouts(count, LYING, random),
    )


def wander(count: int, steps: int, random: np.random.Generator) -> Floats:
    """Standard normal noise that forgets itself over `steps` steps."""
    total = random.standard_normal(count + steps).cumsum()
    return np.asarray((total[steps:] - total[:-steps]) / steps**0.5)


def _urge(count: int, urges: dict[int, float], random: np.random.Generator) -> Floats:
    return np.asarray(
        sum(share**0.5 * wander(count, span, random) for span, share in urges.items())
    )


def _rises(urge: Floats, chance: Floats) -> NDArray[np.bool_]:
    """With a standard normal urge, she is up with just that chance."""
    steps = np.rint(chance.clip(0, 1) * (len(_QUANTILES) - 1)).astype(int)
    return np.asarray(urge < _QUANTILES[steps])


def _chances_up(
    time_ms: Times,
    truth: Truth,
    feeds: tuple[float, ...],
    zone: tzinfo,
    random: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The chance that she is up for her daily business, and that else she is building a nest."""
    level_score, width_score, peak_score, rest = TRUE_SPREAD * random.standard_normal(4)
    height_score = HEIGHT_CORRELATION * (level_score - width_score) + 0.85 * rest
    usual = _rhythm(time_ms, feeds, zone) * np.interp(level_score, SCORES, LEVEL)
    usual *= np.exp(
        DAY_TO_DAY_SD * wander(len(time_ms), DAY_MINUTES, random) - DAY_TO_DAY_SD**2 / 2
    )
    if truth.heat_ms:
        usual[_during(time_ms, truth.heat_ms)] *= random.triangular(1, 1.1, 2)
    if truth.unwell_ms:
        usual[_during(time_ms, truth.unwell_ms)] *= random.uniform(0.03, 0.25)
    nest = np.zeros(len(time_ms))
    if truth.onset_ms is not None:
        hours = (time_ms - truth.onset_ms) / HOUR_MS
        peak_h = np.interp(peak_score, SCORES, NEST_PEAK_H)
        width_h = np.interp(width_score, SCORES, NEST_WIDTH_H)
        nest = np.exp(-0.5 * ((hours - peak_h) / width_h) ** 2) * np.clip((1 - hours) / 2, 0, 1)
        usual *= np.interp(hours, *np.transpose(AFTER_FARROWING))
        nest *= OWN_NEST * np.interp(height_score, SCORES, NEST_HEIGHT)
        nest += HERD_NEST * np.interp(hours, HERD_RISE_H, HERD_RISE) / 100
    return usual, nest / (1 - usual).clip(0.3)


def _rhythm(time_ms: Times, feeds: tuple[float, ...], zone: tzinfo) -> Floats:
    hours = time_ms // HOUR_MS
    clock = clock_hours(hours[0], hours[-1] + 1, zone)[hours - hours[0]] + time_ms / HOUR_MS % 1
    day = np.arange(24) + 0.5 - ONE_FEED[0]
    steps = np.arange(0, 24, 0.25)
    shape = np.max([np.interp(steps, day + feed, RHYTHM, period=24) for feed in feeds], axis=0)
    # More feeds spread her time up over the day, and do not add to it.
    shape *= np.mean(RHYTHM) / 100 / shape.mean()
    return np.asarray(np.interp(clock, steps, shape, period=24))


def _during(time_ms: Times, span: Span) -> NDArray[np.bool_]:
    return (span[0] <= time_ms) & (time_ms < span[1])


def _bouts(
    count: int, kinds: dict[int, tuple[float, int, int]], random: np.random.Generator
) -> NDArray[np.int8]:
    shares, shortest, longest = map(np.array, zip(*kinds.values(), strict=True))
    picks = random.choice(len(kinds), count // shortest.min() + 1, p=shares)
    lengths = random.integers(shortest[picks], longest[picks] + 1)
    needed = np.searchsorted(lengths.cumsum(), count) + 1
    types = np.array(list(kinds))[picks[:needed]].repeat(lengths[:needed])
    return np.asarray(types[:count], np.int8)
