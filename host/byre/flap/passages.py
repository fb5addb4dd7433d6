"""A stored verdict, the changes that it goes through, and how both are put into words."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal

from byre.flap.decoder import Cause, Direction
from byre.records import Verdict
from byre.times import iso

REASONS: dict[Cause, str] = {
    "opened": "The flap was held open beyond the reed, then fell back.",
    "fell": "The flap fell shut from wide open; the push before it was not seen.",
    "held_open": "The flap seems to have stayed wide open, which the reeds cannot tell from rest.",
    "visit": "The flap was pushed ajar and let go.",
    "play": "The flap was knocked but never held open, as in play.",
    "wind": "The flap drifted to and fro, as in wind.",
    "stuck": "A reed stayed closed.",
    "learned": "It is like the patterns that you corrected at this flap.",
}


@dataclass(frozen=True)
class Passage:
    """What happened at a flap: a passage proper, a peek, a fault, or something unclear."""

    id: int
    flap: str
    pattern_ms: int
    time_ms: int  # when the flap opened, or was first touched if it never did
    end_ms: int
    decoded: Verdict
    confidence: float  # in `decoded`
    side: Direction | None  # the way that the flap was pushed: "out" is from indoors
    cause: Cause
    hesitation_ms: int | None
    final: bool
    corrected: Verdict | None = None  # by the owner

    @property
    def verdict(self) -> Verdict:
        return self.corrected or self.decoded

    @property
    def open_ms(self) -> int | None:
        """How long the flap stayed open, where both its rise and its fall were seen."""
        return None if self.hesitation_ms is None else self.end_ms - self.time_ms

    @property
    def reason(self) -> str:
        return "Corrected by hand." if self.corrected else REASONS[self.cause]


# `new` is a passage's first appearance, provisional or final. A provisional one then has exactly
# one of `confirmed`, `corrected` and `withdrawn`. `relabelled` is the owner's doing.
ChangeKind = Literal["new", "confirmed", "corrected", "withdrawn", "relabelled"]


@dataclass(frozen=True)
class Change:
    number: int
    kind: ChangeKind
    passage: Passage  # as it was just after the change
    was: Verdict | None


def passage_json(passage: Passage, zone: tzinfo) -> dict[str, object]:
    return {
        "type": "flap",
        "verdict": passage.verdict,
        "time": iso(passage.time_ms, zone),
        "confidence": 1.0 if passage.corrected else passage.confidence,
        "flap": passage.flap,
        "side": passage.side,
        "reason": passage.reason,
    }


def headline(passage: Passage) -> str:
    """A few words for a line, a message or a button."""
    place = {"out": " from inside", "in": " from outside", None: ""}[passage.side]
    return {
        "in": "Came in",
        "out": "Went out",
        "peek": f"Peeked{place}",
        "fault": "Reed stuck" if passage.cause == "stuck" else "Flap moved, nobody passed",
        "unsure": f"Unsure: pushed{place}",
    }[passage.verdict]
