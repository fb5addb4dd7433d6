"""Cornou's five activity types from two-minute summaries, with no training.

Movement tells active from lying. Gravity tells the lying postures apart, measured against where it
pointed when she was last on her feet, so it does not matter how the collar sits or turns.
The limits are our choice, and have not been checked on real sows.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from byre.records import UNKNOWN_LABEL, Classified, Flags, Floats, Samples, Summaries, Times
from byre.sow.summarise import summarise
from byre.times import DAY_MS, HOUR_MS
from byre_shared.summary import WINDOW_MS, WINDOW_SAMPLES

TYPES = (
    "high_active",
    "medium_active",
    "lying_side_1",
    "lying_side_2",
    "lying_sternal",
    UNKNOWN_LABEL,
)
HIGH, MEDIUM, SIDE_1, SIDE_2, STERNAL, UNKNOWN = range(len(TYPES))

ACTIVE_MG, HIGH_ACTIVE_MG = 170, 420
SURELY_UP_MG = 330  # more than a lying sow's stirring gives
SIDE_DEGREES = 48  # between sternal lying, near 0, and lateral lying, near 80
UPRIGHT_WINDOWS = 7  # few, so that the reference soon follows a collar that has slipped
UPRIGHT_MEMORY_MS = DAY_MS
FEWEST_SAMPLES = WINDOW_SAMPLES // 4
GRAVITY_MG = (500, 1500)  # a still tag that reads outside this is not measuring gravity


def type_chances(summaries: Summaries, tagged_ms: Sequence[int] = ()) -> Floats:
    """The chance of each of TYPES, shape (windows, 6), from how far the window is from each limit.

    A window depends on the UPRIGHT_MEMORY_MS before it, back to when her tag was fitted.
    """
    movement_mg = summaries["movement_mg"].astype(float)
    gravity = np.stack([summaries[axis] for axis in ("x_mg", "y_mg", "z_mg")], axis=1).astype(float)
    length_mg = np.linalg.norm(gravity, axis=1)
    enough = summaries["count"] >= FEWEST_SAMPLES
    upright = _upright(
        summaries["start_ms"], gravity, enough & (movement_mg > SURELY_UP_MG), tagged_ms
    )
    # She rolls about her neck, which is whichever of the tag's axes the turn is mostly about.
    turn = np.cross(upright, gravity)
    about_neck = turn[np.arange(len(turn)), np.abs(turn).argmax(axis=1)]
    roll = np.degrees(np.arctan2(about_neck, (upright * gravity).sum(axis=1)))

    active, high = _above(movement_mg, ACTIVE_MG), _above(movement_mg, HIGH_ACTIVE_MG)
    side = _above(np.abs(roll), SIDE_DEGREES)
    placed = upright.any(axis=1) & (GRAVITY_MG[0] < length_mg) & (length_mg < GRAVITY_MG[1])
    # A sow that stirs on her side is still lying.
    lying = 1 - high - (active - high) * (1 - side * placed)
    on_side = (1 - high) * side * placed

    chances = np.empty((len(summaries), len(TYPES)))
    chances[:, HIGH] = high
    chances[:, MEDIUM] = 1 - high - lying
    chances[:, SIDE_1] = on_side * (roll < 0)
    chances[:, SIDE_2] = on_side * (roll >= 0)
    chances[:, STERNAL] = (lying - on_side) * placed
    chances[:, UNKNOWN] = lying * ~placed
    chances[~enough] = np.eye(len(TYPES))[UNKNOWN]
    return chances


def minutes_per_hour(
    summaries: Summaries, tagged_ms: Sequence[int] = ()
) -> tuple[Times, NDArray[np.int64]]:
    """The start of each hour with data, and its minutes of each of TYPES, shape (hours, 6)."""
    hours, rows = np.unique(summaries["start_ms"] // HOUR_MS, return_inverse=True)
    cells = rows * len(TYPES) + type_chances(summaries, tagged_ms).argmax(axis=1)
    windows = np.bincount(cells, minlength=len(hours) * len(TYPES)).reshape(-1, len(TYPES))
    return hours * HOUR_MS, windows * (WINDOW_MS // 60_000)


def _above(values: Floats, limit: float) -> Floats:
    return np.asarray(1 - 1 / (1 + (values / limit) ** 6))


def _upright(start_ms: Times, gravity: Floats, up: Flags, tagged_ms: Sequence[int]) -> Floats:
    """The sum of gravity over her last few windows on her feet; zero where there are none."""
    fitted_ms = np.array([0, *sorted(tagged_ms)])
    since_ms = fitted_ms[np.searchsorted(fitted_ms, start_ms, "right") - 1]
    oldest = np.searchsorted(start_ms[up], np.maximum(since_ms, start_ms - UPRIGHT_MEMORY_MS))
    newest = up.cumsum()
    totals = np.vstack([np.zeros(3), gravity[up].cumsum(axis=0)])
    return np.asarray(totals[newest] - totals[np.maximum(oldest, newest - UPRIGHT_WINDOWS)])


def classify_types(samples: Samples) -> Classified:
    """The chances of the five types in each two minutes that hold a sample."""
    summaries = summarise(samples)
    judged = summaries["count"] >= FEWEST_SAMPLES
    chances = np.where(judged[:, None], type_chances(summaries), 1)
    return Classified(summaries["start_ms"], WINDOW_MS, np.array(TYPES), chances, judged)
