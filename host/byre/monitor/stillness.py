"""Tells from a tag's latest summaries whether its sensor is stuck or it lies off its animal."""

from typing import Literal

import numpy as np

from byre.records import Summaries
from byre.times import HOUR_MS, MINUTE_MS
from byre_shared.summary import WINDOW_MS

Stillness = Literal["sensor_stuck", "tag_off"]

# Our choices. A working sensor's noise changes a summary's last digits even on a shelf.
STUCK_MS = 30 * MINUTE_MS
# A sow can lie for hours, but she twitches and settles, which turns the tag by more than a degree.
OFF_MS = 6 * HOUR_MS
TURN_MG = 20
# A fallen tag may be trodden on now and then.
KICKS = 2
# Once found off, it must stir in this many windows before it counts as worn again.
STIRS_WHEN_WORN = 8
# A gap is never read as rest.
COVERAGE = 0.9

POSTURE = ("x_mg", "y_mg", "z_mg")


def stillness(summaries: Summaries, was_off: bool) -> Stillness | None:
    """Judge by the hours up to the last summary, of which OFF_MS are enough."""
    if not len(summaries):
        return None
    recent = _last(summaries, STUCK_MS)
    if (
        _covers(recent, STUCK_MS)
        and not recent["movement_mg"].any()
        and not any(np.ptp(recent[field]) for field in (*POSTURE, "length_dmg"))
    ):
        return "sensor_stuck"
    recent = _last(summaries, OFF_MS)
    stirred = recent["moving"] > 0
    for axis in POSTURE:
        stirred[1:] |= np.abs(np.diff(recent[axis].astype(int))) > TURN_MG
    if was_off:
        return "tag_off" if stirred.sum() < STIRS_WHEN_WORN else None
    return "tag_off" if _covers(recent, OFF_MS) and stirred.sum() <= KICKS else None


def _last(summaries: Summaries, span_ms: int) -> Summaries:
    starts_ms = summaries["start_ms"]
    return summaries[starts_ms > starts_ms[-1] - span_ms]


def _covers(summaries: Summaries, span_ms: int) -> bool:
    return len(summaries) * WINDOW_MS >= COVERAGE * span_ms
