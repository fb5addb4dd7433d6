"""Data that says nothing of a sow: a tag lay off her, stuck or dropped out, or a camera froze.

All limits are our choices. Those for tags have never been tried on a real sow.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from byre.records import Cause, Flags, Indices, SowHistory, Summaries
from byre.sow.hours import Hours
from byre.times import HOUR_MS, MINUTE_MS
from byre_shared.summary import WINDOW_MS, WINDOW_SAMPLES

CAUSES: dict[Cause, str] = {
    "tag_off": "Her tag lies still. It may have come off, or she may be dead.",
    "sensor_stuck": "Her tag's sensor is stuck.",
    "thin": "Her tag keeps dropping out, and too little of its data arrives.",
    "frozen": "Her activity shares never change. The camera may be frozen, or she may stay down.",
}

# A working sensor's noise changes a summary's last digits even on a shelf.
STUCK_MS = 30 * MINUTE_MS
# A sow can lie for hours, but she stirs, or settles and so turns the tag by a degree or so.
OFF_MS, TURN_MG = 2 * HOUR_MS, 12
# Moving samples in a window: up to the first is noise, and up to the second a knock from a hoof.
NOISE_SAMPLES, KNOCK_SAMPLES = 2, 20
KNOCKS_AN_HOUR = 2
# Short of that, her breathing changes, piglets nudge her, and the tag creeps. A sensor's own noise
# keeps its size: within this share, and so many milli-g for the rounding.
STEADY_SHARE, STEADY_MG = 0.25, 2
# A fallen tag is also kicked over now and then, which takes longer to tell from her own stirring.
KICKED_MS, KICKS = 6 * HOUR_MS, 3
# One hole, as from a change of battery, is only a gap. Many leave too little to judge her by.
THIN_MS, THIN_HOLES, THIN_COVERAGE = 2 * HOUR_MS, 6, 2 / 3
# A verdict rests on no older data than this.
JUDGED_MS = 2 * KICKED_MS
# A frozen picture shows one posture. Before farrowing, no real sow kept one for over 9.25 hours.
FROZEN_H = 12

POSTURE = ("x_mg", "y_mg", "z_mg")


class Runs(NamedTuple):
    """Runs of consecutive summaries, all of one size."""

    firsts: Indices
    size: int


def believed(history: SowHistory) -> tuple[SowHistory, Cause | None]:
    """Her history without those summaries, and what is wrong with the last one, if anything."""
    rows = history.summaries
    if not len(rows):
        return history, None
    found = troubles(rows)
    cause = next((cause for cause, flags in found.items() if flags[-1]), None)
    useless = np.any([*found.values()], axis=0)
    return replace(history, summaries=rows[~useless]) if useless.any() else history, cause


def is_frozen(hours: Hours) -> bool:
    """Whether her last shares are all 0 or all 1. They stay evidence, since she may be ill."""
    active, untagged = hours.active[-FROZEN_H:], ~hours.from_tag[-FROZEN_H:]
    return any(np.sum(untagged & (active == share)) == FROZEN_H for share in (0, 1))


def troubles(rows: Summaries) -> dict[Cause, Flags]:
    """For each of at least one summary. Stillness counts from its start, once it has lasted."""
    posture = np.array([rows[axis] for axis in POSTURE], np.int32)
    changed = np.diff(posture, prepend=posture[:, :1]).any(axis=0) | (rows["movement_mg"] > 0)
    changed |= np.diff(rows["length_dmg"], prepend=rows["length_dmg"][0]) != 0

    stirred = rows["moving"] > KNOCK_SAMPLES
    life, knocked = stirred | _turned(posture), rows["moving"] > NOISE_SAMPLES
    still, kicked = (
        _calm(rows, ms, (life, kicks), (knocked, kicks + KNOCKS_AN_HOUR * ms // HOUR_MS))
        for ms, kicks in ((OFF_MS, 0), (KICKED_MS, KICKS))
    )
    off = _inside(rows, _lifeless(rows, knocked, still)) | _inside(rows, kicked)
    stuck = _inside(rows, _calm(rows, STUCK_MS, (changed, 0)))
    return {"sensor_stuck": stuck, "tag_off": off, "thin": _thin(rows)}


def _without_jolts(values: NDArray[np.int32]) -> NDArray[np.int32]:
    """Along each row, the median of each value and the two before, which takes out a knock."""
    padded = np.concatenate([values[:, :1], values[:, :1], values], axis=1)
    first, second = padded[:, :-2], padded[:, 1:-1]
    return np.asarray(values.clip(np.minimum(first, second), np.maximum(first, second)))


def _turned(posture: NDArray[np.int32]) -> Flags:
    """Where a turn that lasts begins."""
    steady = _without_jolts(posture)
    turning = (abs(np.diff(steady, prepend=steady[:, :1])) > TURN_MG).any(axis=0)
    return np.asarray(np.diff(turning.astype(np.int8), prepend=0) > 0)


def _calm(rows: Summaries, span_ms: int, *limits: tuple[Flags, int]) -> Runs:
    """Each span's worth of data that has at most so many of each flag.

    A gap is never read as rest: it makes the run longer, and may not be more than half of it.
    """
    size, start_ms = span_ms // WINDOW_MS, rows["start_ms"]
    calm = start_ms[size - 1 :] - start_ms[: max(len(rows) - size + 1, 0)] < 2 * span_ms
    for flags, most in limits:
        if calm.any():
            calm &= _sums(flags, size) <= most
    if calm.any():
        calm &= _sums(rows["count"], size) >= size * WINDOW_SAMPLES // 2
    return Runs(np.flatnonzero(calm), size)


def _lifeless(rows: Summaries, knocked: Flags, runs: Runs) -> Runs:
    """Those in which neither the tag's angle nor the size of its noise changed between knocks."""
    if not len(runs.firsts):
        return runs
    last_quiet = np.maximum.accumulate(np.arange(len(rows)) * ~knocked)
    columns = [rows[name][last_quiet] for name in ("movement_mg", *POSTURE)]
    values = _without_jolts(np.array(columns, np.int32))
    windows = sliding_window_view(values, runs.size, axis=1)
    low, high = windows.min(axis=2)[:, runs.firsts], windows.max(axis=2)[:, runs.firsts]
    even = high[0] <= (1 + STEADY_SHARE) * low[0] + STEADY_MG
    return Runs(runs.firsts[even & (high[1:] - low[1:] <= TURN_MG).all(axis=0)], runs.size)


def _inside(rows: Summaries, runs: Runs) -> Flags:
    steps = np.zeros(len(rows) + 1, np.int32)
    steps[runs.firsts] += 1
    steps[runs.firsts + runs.size] -= 1
    return steps[:-1].cumsum() > 0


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


def _sums(values: NDArray[Any], size: int) -> NDArray[np.int64]:
    """The sum of each `size` consecutive values."""
    totals = np.append(0, values.cumsum())
    return np.asarray(totals[size:] - totals[:-size])


def _since(values: NDArray[Any], first: Indices) -> NDArray[np.int64]:
    """For each value, the sum from its `first` up to itself."""
    totals = np.append(0, values.cumsum())
    return np.asarray(totals[1:] - totals[first])
