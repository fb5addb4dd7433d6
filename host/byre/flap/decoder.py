"""From a pattern to its verdicts: one for each passage, or a single one where nobody passed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import groupby
from typing import Literal

from byre.flap.motion import CAUSES, infer_motion
from byre.flap.runs import BOTH, Contact, Runs, contacts_of, stuck_stretches
from byre.records import Verdict
from byre_shared.observer import IN_REED, OUT_REED

Direction = Literal["in", "out"]
Cause = Literal["opened", "fell", "held_open", "visit", "play", "wind", "stuck", "learned"]

DIRECTIONS: dict[int, Direction] = {OUT_REED: "out", IN_REED: "in"}
# Our choice: between these chances of an opening, the answer is "unsure".
UNSURE_FROM, SURE_FROM = 0.45, 0.6
# A cat that opens the flap wide and backs away looks like one that passes.
MOST_CONFIDENT = 0.99
# Our choice: a dash, or a cat that stood in the opening, more often than a prop taken away.
ONLY_FALL_SEEN = 0.8


@dataclass(frozen=True)
class Reading:
    """Times are ms from the pattern's start."""

    verdict: Verdict
    confidence: float
    side: Direction | None  # the way that the flap was pushed
    cause: Cause
    start_ms: int
    end_ms: int
    hesitation_ms: int | None = None  # from the first touch until the flap was open

    @property
    def is_passage(self) -> bool:
        return self.verdict in ("in", "out")


@dataclass(frozen=True)
class Decoded:
    readings: tuple[Reading, ...]
    opened: float = 0  # the chance of the likeliest opening
    likeliest: Reading | None = None  # that opening as a passage, however unlikely


@lru_cache(maxsize=512)
def decode(runs: Runs) -> Decoded:
    contacts = contacts_of(runs)
    decoded = _decode_contacts(contacts) if contacts else _no_single_reed(runs)
    stuck = stuck_stretches(runs)
    if not stuck:
        return decoded

    # A failing reed may open now and then, but only a real swing reaches the other one.
    has_swung = len({contact.reed for contact in contacts}) > 1
    # Cats may pass before a reed sticks and after it comes free. A jam is not their hesitation.
    readings = [_stuck_reading(stretch) for stretch in stuck] + [
        replace(reading, hesitation_ms=None)
        for reading in decoded.readings
        if reading.is_passage
        and has_swung
        and not any(s.start_ms < reading.end_ms and reading.start_ms < s.end_ms for s in stuck)
    ]
    return Decoded(tuple(sorted(readings, key=lambda reading: reading.start_ms)))


def _decode_contacts(contacts: Sequence[Contact]) -> Decoded:
    motion = infer_motion(contacts)
    held: list[float] = motion.held.tolist()

    def opening(gaps: list[int], touched_ms: int) -> Reading:
        """Gap n lies before contact n. A flap that sags to the reed and rises stays open."""
        start_ms = contacts[gaps[0] - 1].end_ms if gaps[0] else contacts[0].start_ms
        end_ms = contacts[gaps[-1]].start_ms if gaps[-1] < len(contacts) else contacts[-1].end_ms
        side = DIRECTIONS[motion.reeds[gaps[0]]]
        confidence = confidence_of(max(held[gap] for gap in gaps))
        if gaps[-1] == len(contacts):
            return Reading("unsure", confidence, side, "held_open", start_ms, end_ms)
        if gaps[0] == 0:
            return Reading(side, min(confidence, ONLY_FALL_SEEN), side, "fell", start_ms, end_ms)
        return Reading(side, confidence, side, "opened", start_ms, end_ms, start_ms - touched_ms)

    readings = []
    touched_ms = contacts[0].start_ms
    for is_open, group in groupby(range(len(held)), lambda gap: held[gap] >= UNSURE_FROM):
        gaps = list(group)
        if is_open:
            reading = opening(gaps, touched_ms)
            is_sure = reading.confidence >= SURE_FROM
            readings.append(reading if is_sure else replace(reading, verdict="unsure"))
        elif readings and gaps[-1] < len(contacts):
            # The swing of the cat in front is not this cat's hesitation.
            touched_ms = contacts[gaps[-1]].start_ms

    if not readings:
        cause: Cause = CAUSES[int(motion.causes.argmax())]
        side = DIRECTIONS[max(contacts, key=lambda c: c.end_ms - c.start_ms).reed]
        verdict: Verdict = "peek" if cause == "visit" else "fault"
        confidence = confidence_of(1 - max(held))
        span = contacts[0].start_ms, contacts[-1].end_ms
        readings.append(Reading(verdict, confidence, side, cause, *span))
    if len(contacts) == 1:
        return Decoded(tuple(readings))
    best = max(range(1, len(contacts)), key=held.__getitem__)
    return Decoded(tuple(readings), held[best], opening([best], contacts[0].start_ms))


def _no_single_reed(runs: Runs) -> Decoded:
    """Both reeds closed for a moment, as when a magnet is carried past."""
    is_touched = any(state == BOTH for state, _ in runs)
    return Decoded((Reading("fault", MOST_CONFIDENT, None, "play", 0, 0),) if is_touched else ())


def _stuck_reading(stretch: Contact) -> Reading:
    side = DIRECTIONS.get(stretch.reed)
    return Reading("fault", MOST_CONFIDENT, side, "stuck", stretch.start_ms, stretch.end_ms)


def confidence_of(chance: float) -> float:
    return round(min(chance, MOST_CONFIDENT), 2)
