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
TURN_MG = 25
# Noise, or one knock, gives this many moving samples in a window.
KNOCK_SAMPLES = 2
# A fallen tag is trodden on now and then, so it must stir in this many windows to count as worn.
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
    stirs = np.count_nonzero(recent["moving"] > KNOCK_SAMPLES)
    if was_off:
        return "tag_off" if stirs < STIRS_WHEN_WORN else None
    if stirs or not _covers(recent, OFF_MS):
        return None
    return "tag_off" if all(np.ptp(recent[axis]) <= TURN_MG for axis in POSTURE) else None


def _last(summaries: Summaries, span_ms: int) -> Summaries:
    starts_ms = summaries["start_ms"]
    return summaries[int(starts_ms.searchsorted(starts_ms[-1] - span_ms, "right")) :]


def _covers(summaries: Summaries, span_ms: int) -> bool:
    return len(summaries) * WINDOW_MS >= COVERAGE * span_ms
