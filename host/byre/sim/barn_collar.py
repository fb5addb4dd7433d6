"""What a neck collar reads on a simulated sow.

No measured accelerations of sows were found, so every value here is invented. The x axis runs
along the neck, and z points up until the collar turns.
"""

from dataclasses import dataclass
from math import pi, sqrt

import numpy as np
from numpy.typing import NDArray

from byre.records import SUMMARY_DTYPE, Floats, Summaries
from byre.sim.barn_bouts import wander
from byre.sow.activity_types import HIGH, STERNAL
from byre_shared.summary import MOVING_MG, WINDOW_MS, WINDOW_SAMPLES

MINUTE_SAMPLES = WINDOW_SAMPLES // 2

# By activity type: high, medium, side 1, side 2, sternal.
SD_MG = np.array([(120, 350), (40, 120), (5, 20), (5, 20), (10, 40)])
PITCH_DEGREES = np.array([(20, 45), (-10, 15), (-10, 10), (-10, 10), (-10, 15)])
ROLL_DEGREES = np.array([(0, 8), (0, 8), (80, 15), (-80, 15), (0, 20)])  # mean and SD

GAIN_LOG_SD = 0.3
OFFSET_MG = 35
SLIPS_PER_MINUTE = 1 / 2000
SLIP_DEGREES = 35
# Shares of lying minutes in which she stirs: shakes her head, chews, or is nudged by piglets.
STIRS, STERNAL_STIRS, PIGLET_STIRS = 0.03, 0.25, 0.06
STIR_SD_MG = (25, 110)
BURST_LOG_SD = 0.4  # from second to second, which gives the heavy tails


@dataclass(frozen=True)
class Collar:
    """For each minute, the mean reading, shape (minutes, 3), and its spread on each axis."""

    mean_mg: Floats
    sd_mg: Floats


def draw_collar(
    types: NDArray[np.int8], suckling: NDArray[np.bool_], random: np.random.Generator
) -> Collar:
    count = len(types)
    changes = np.diff(types, prepend=-1) != 0
    bout, kinds = changes.cumsum() - 1, types[changes]

    slips = random.normal(0, SLIP_DEGREES, count) * (random.random(count) < SLIPS_PER_MINUTE)
    turn = random.uniform(-180, 180) + slips.cumsum() + 8 * wander(count, 600, random)
    roll = np.radians(random.normal(*ROLL_DEGREES[kinds].T)[bout] + turn)
    pitch = np.radians(random.uniform(*PITCH_DEGREES[kinds].T)[bout])
    gravity = [np.sin(pitch), np.cos(pitch) * np.sin(roll), np.cos(pitch) * np.cos(roll)]

    sd_mg = random.uniform(*SD_MG[kinds].T)[bout]
    stirs = np.where(types == STERNAL, STERNAL_STIRS, STIRS) + PIGLET_STIRS * suckling
    stirring = (random.random(count) < stirs) & (types != HIGH)
    sd_mg[stirring] = random.uniform(*STIR_SD_MG, stirring.sum())
    return Collar(
        1000 * np.transpose(gravity) + random.normal(0, OFFSET_MG, 3),
        sd_mg * random.lognormal(0, GAIN_LOG_SD),
    )


def read_minutes(collar: Collar, minutes: slice, random: np.random.Generator) -> NDArray[np.int16]:
    """The samples of those minutes, shape (samples, 3)."""
    sd_mg = collar.sd_mg[minutes].repeat(60)
    sd_mg = sd_mg * random.lognormal(-(BURST_LOG_SD**2), BURST_LOG_SD, len(sd_mg))
    noise = random.standard_normal((4 * len(sd_mg), 3), np.float32) * sd_mg.repeat(4)[:, None]
    mg = collar.mean_mg[minutes].repeat(MINUTE_SAMPLES, axis=0) + noise
    return np.asarray(mg.round().clip(-4000, 4000), np.int16)


def expected_summaries(collar: Collar, windows: range, start_ms: int) -> Summaries:
    """What the samples of these windows sum up to on average, without drawing them."""
    minutes = slice(2 * windows.start, 2 * windows.stop)
    mean_mg, sd_mg = collar.mean_mg[minutes], collar.sd_mg[minutes]
    movement_mg = 3 * 2 / sqrt(pi) * 0.94 * sd_mg
    moving = 1 / (1 + (1.18 * MOVING_MG / movement_mg) ** 3)  # close to the share above the limit
    length_mg = np.sqrt((mean_mg**2).sum(axis=1) + 2 * sd_mg**2)

    summaries = np.empty(len(windows), SUMMARY_DTYPE)
    summaries["start_ms"] = start_ms + np.arange(windows.start, windows.stop) * WINDOW_MS
    summaries["count"] = WINDOW_SAMPLES
    fields = (moving * WINDOW_SAMPLES, movement_mg, *mean_mg.T, 10 * length_mg)
    for name, values in zip((SUMMARY_DTYPE.names or ())[2:], fields, strict=True):
        summaries[name] = np.rint((values[::2] + values[1::2]) / 2)
    return summaries
