"""What is wrong with a tag now, by its summaries of the last JUDGED_MS, and how to say it."""

from typing import Literal

import numpy as np

from byre.records import Cause, Summaries
from byre.sow.stillness import JUDGED_MS, KNOCK_SAMPLES, OFF_MS, STUCK_MS, troubles
from byre.times import spoken_duration

__all__ = ["JUDGED_MS", "OFF_MS", "REASONS", "STUCK_MS", "is_thin", "stillness"]

Stillness = Literal["sensor_stuck", "tag_off"]

# Our choice. A fallen tag is trodden on now and then, so it must stir this often to count as worn.
STIRS_WHEN_WORN = 8

REASONS: dict[Cause, str] = {
    "sensor_stuck": f"Its readings have not changed at all for {spoken_duration(STUCK_MS)}, "
    "so she is not watched; restart it, or replace it.",
    "tag_off": f"It has hardly moved for {spoken_duration(OFF_MS)} or more, so she is not watched. "
    "It may lie in the pen, or she may be dead; look at her now.",
    "thin": "It keeps dropping out, and too little data arrives to watch her; "
    "check that its battery sits firmly.",
}


def stillness(summaries: Summaries, was_off: bool) -> Stillness | None:
    if not len(summaries):
        return None
    found = troubles(summaries)
    if found["sensor_stuck"][-1]:
        return "sensor_stuck"
    recent = summaries[summaries["start_ms"] > summaries["start_ms"][-1] - OFF_MS]
    unproven = was_off and np.count_nonzero(recent["moving"] > KNOCK_SAMPLES) < STIRS_WHEN_WORN
    return "tag_off" if unproven or (found["tag_off"][-1] and not was_off) else None


def is_thin(summaries: Summaries) -> bool:
    return len(summaries) > 0 and bool(troubles(summaries)["thin"][-1])
