"""Which of a tag's summaries say nothing of a sow: it lay off her, stuck, or kept dropping out.

All limits are our choices. None has been tried on a real sow.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from byre.records import Cause, Flags, Indices, SowHistory, Summaries
from byre.times import HOUR_MS, MINUTE_MS
from byre_shared.summary import WINDOW_MS, WINDOW_SAMPLES

CAUSES: dict[Cause, str] = {
    "tag_off": "Her tag lies still. It may have come off, or she may be dead.",
    "sensor_stuck": "Her tag's sensor is stuck.",
    "thin": "Her tag keeps dropping out, and too little of its data arrives.",
}

# A working sensor's noise changes a summary's last digits even on a shelf.
STUCK_MS = 30 * MINUTE_MS
# A sow can lie for hours, but she stirs, or settles and so turns the tag by a degree or so.
OFF_MS, TURN_MG = 2 * HOUR_MS, 12
# Moving samples in a window: up to the first is noise, and up to the second a knock from a hoof.
NOISE_SAMPLES, KNOCK_SAMPLES = 2, 20
KNOCKS_AN_HOUR = 2
# A fallen tag is also kicked over now and then, which takes longer to tell from her own stirring.
KICKED_MS, KICKS = 6 * HOUR_MS, 3
# One hole, as from a change of battery, is only a gap. Many leave too little to judge her by.
THIN_MS, THIN_HOLES, THIN_COVERAGE = 2 * HOUR_MS, 6, 2 / 3
# A verdict rests on no older data than this.
JUDGED_MS = 2 * KICKED_MS

POSTURE = ("x_mg", "y_mg", "z_mg")


def believed(history: SowHistory) -> tuple[SowHistory, Cause | None]:
    """Her history without those summaries, and what is wrong with the last one, if anything."""
    rows = history.summaries
    if not len(rows):
        return history, None
    found = troubles(rows)
    cause = next((cause for cause, flags in found.items() if flags[-1]), None)
    useless = np.any([*found.values()], axis=0)
    return replace(history, summaries=rows[~useless]) if useless.any() else history, cause


def troubles(rows: Summaries) -> dict[Cause, Flags]:
    """For each of at least one summary. Stillness counts from its start, once it has lasted."""
    posture = np.array([rows[axis] for axis in POSTURE], np.int32)
    changed = np.diff(posture, prepend=posture[:, :1]).any(axis=0) | (rows["movement_mg"] > 0)
    changed |= np.diff(rows["length_dmg"], prepend=rows["length_dmg"][0]) != 0

    stirred = rows["moving"] > KNOCK_SAMPLES
    life, knocked = stirred | _turned(posture), rows["moving"] > NOISE_SAMPLES
    off = np.zeros(len(rows), np.bool_)
    for span_ms, kicks in (OFF_MS, 0), (KICKED_MS, KICKS):
        knocks = kicks + KNOCKS_AN_HOUR * span_ms // HOUR_MS
        off |= _calm(rows, span_ms, (life, kicks), (knocked, knocks))
    stuck = _calm(rows, STUCK_MS, (changed, 0))
    return {"sensor_stuck": stuck, "tag_off": off, "thin": _thin(rows)}


def _turned(posture: NDArray[np.int32]) -> Flags:
    """Where a turn that lasts begins. A median of three takes out the jolt of a knock."""
    padded = np.concatenate([posture[:, :1], posture[:, :1], posture], axis=1)
    first, second = padded[:, :-2], padded[:, 1:-1]
    steady = posture.clip(np.minimum(first, second), np.maximum(first, second))
    turning = (abs(np.diff(steady, prepend=steady[:, :1])) > TURN_MG).any(axis=0)
    return np.asarray(np.diff(turning.astype(np.int8), prepend=0) > 0)


def _calm(rows: Summaries, span_ms: int, *limits: tuple[Flags, int]) -> Flags:
    """The windows in any span's worth of data that has at most so many of each flag.

    A gap is never read as rest: it makes the run longer, and may not be more than half of it.
    """
    size, start_ms = span_ms // WINDOW_MS, rows["start_ms"]
    if len(rows) < size:
        return np.zeros(len(rows), np.bool_)
    calm = start_ms[size - 1 :] - start_ms[: len(rows) - size + 1] < 2 * span_ms
    for flags, most in limits:
        calm &= _runs(flags, size) <= most
        if not calm.any():
            return np.zeros(len(rows), np.bool_)
    calm &= _runs(rows["count"], size) >= size * WINDOW_SAMPLES // 2
    return np.asarray(_runs(np.pad(calm, size - 1), size) > 0)


def _thin(rows: Summaries) -> Flags:
    start_ms = np.ascontiguousarray(rows["start_ms"])
    holes = np.diff(start_ms, prepend=start_ms[0]) > 1.5 * WINDOW_MS
    holes |= rows["count"] < 0.9 * WINDOW_SAMPLES
    if holes.sum() < THIN_HOLES:
        return np.zeros(len(rows), np.bool_)
    first = start_ms.searchsorted(start_ms - THIN_MS, "right")
    whole = (start_ms - start_ms[first] + WINDOW_MS) / WINDOW_MS * WINDOW_SAMPLES
    many = _since(holes, first) >= THIN_HOLES
    return np.asarray(many & (_since(rows["count"], first) < THIN_COVERAGE * whole))


def _runs(values: NDArray[Any], size: int) -> NDArray[np.int64]:
    """The sum of each `size` consecutive values."""
    totals = np.append(0, values.cumsum())
    return np.asarray(totals[size:] - totals[:-size])


def _since(values: NDArray[Any], first: Indices) -> NDArray[np.int64]:
    """For each value, the sum from its `first` up to itself."""
    totals = np.append(0, values.cumsum())
    return np.asarray(totals[1:] - totals[first])
