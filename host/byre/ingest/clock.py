"""Maps the uptime of one boot of a node to UTC, and says how far the answer can be trusted."""

from bisect import bisect_right
from operator import attrgetter
from typing import NamedTuple

import msgspec

from byre.times import HOUR_MS, MINUTE_MS, SECOND_MS

# A time that may be further off than this is marked uncertain.
CERTAIN_MS = SECOND_MS
GUESS_ERROR_MS = HOUR_MS

# An ESP32 in light sleep has been reported 12 s an hour off (esp-idf issue 6030).
UNKNOWN_DRIFT = 12 / 3600
# Our choices. A crystal's rate changes this much with temperature, and a poorer clock's by a
# tenth of its drift; two clocks that part by more than JUMP_SHARE have not drifted.
WANDER = 50e-6
JUMP_SHARE = 0.01
JUMP_MS = 2 * SECOND_MS

MOST_ANCHORS = 12
CLOSEST_ANCHORS_MS = 3 * MINUTE_MS


class Anchor(msgspec.Struct, array_like=True):
    """The node said `uptime_ms` between a challenge and the arrival of its answer."""

    uptime_ms: int
    utc_ms: int
    error_ms: int  # half of that round trip
    surprise_ms: int = 0  # how far the anchors before it would have been off


class Rate(msgspec.Struct, array_like=True):
    """A millisecond of the node lasts `1 + drift` true ones. It carries over to the next boot."""

    drift: float = 0
    error: float = UNKNOWN_DRIFT


class Estimate(NamedTuple):
    time_ms: int
    error_ms: float

    def allows(self, time_ms: int) -> bool:
        """Whether that time can be called certain."""
        return abs(time_ms - self.time_ms) + self.error_ms <= CERTAIN_MS


def to_utc(anchors: list[Anchor], rate: Rate, uptime_ms: int) -> Estimate:
    after = bisect_right(anchors, uptime_ms, key=attrgetter("uptime_ms"))
    if 0 < after < len(anchors):
        early, late = anchors[after - 1], anchors[after]
        share = (uptime_ms - early.uptime_ms) / (late.uptime_ms - early.uptime_ms)
        error_ms = (1 - share) * early.error_ms + share * late.error_ms
        # A steady drift is taken out exactly; what surprised us may not have been steady.
        error_ms += late.surprise_ms * share * (1 - share)
        return Estimate(early.utc_ms + round(share * (late.utc_ms - early.utc_ms)), error_ms)
    nearest = anchors[-1] if after else anchors[0]
    elapsed_ms = uptime_ms - nearest.uptime_ms
    error_ms = nearest.error_ms + abs(elapsed_ms) * (rate.error + WANDER + abs(rate.drift) / 10)
    return Estimate(nearest.utc_ms + round(elapsed_ms * (1 + rate.drift)), error_ms)


def jump_ms(anchors: list[Anchor], rate: Rate, new: Anchor) -> int:
    """How far the host's clock has been set since the last anchor: 0 if drift explains it."""
    last = anchors[-1]
    surprise_ms = new.utc_ms - to_utc(anchors, rate, new.uptime_ms).time_ms
    allowed_ms = JUMP_MS + new.error_ms + JUMP_SHARE * (new.uptime_ms - last.uptime_ms)
    if last.error_ms < GUESS_ERROR_MS:
        allowed_ms += last.error_ms
    return surprise_ms if abs(surprise_ms) > allowed_ms else 0


def add_anchor(anchors: list[Anchor], rate: Rate, new: Anchor) -> Rate:
    """Add one that agrees with the others, and return the rate as now known."""
    if anchors:
        expected_ms, error_ms = to_utc(anchors, rate, new.uptime_ms)
        if new.uptime_ms <= anchors[-1].uptime_ms or new.error_ms > error_ms + CERTAIN_MS // 4:
            return rate
        new.surprise_ms = abs(new.utc_ms - expected_ms)
    if len(anchors) > 1 and anchors[-1].uptime_ms - anchors[-2].uptime_ms < CLOSEST_ANCHORS_MS:
        anchors.pop()
    anchors.append(new)
    del anchors[:-MOST_ANCHORS]

    first = anchors[0]
    baseline_ms = new.uptime_ms - first.uptime_ms
    if baseline_ms < CLOSEST_ANCHORS_MS:
        return rate
    drift = (new.utc_ms - first.utc_ms) / baseline_ms - 1
    measured = Rate(drift, (first.error_ms + new.error_ms + 1) / baseline_ms)
    # A less exact measurement counts only if it contradicts the old one.
    better = measured.error <= rate.error or abs(drift - rate.drift) > measured.error + rate.error
    return measured if better and abs(drift) < 2 * JUMP_SHARE else rate
