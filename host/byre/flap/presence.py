"""Where the cat is, from its passages and from what the owner said."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Literal

from byre.flap.passages import Passage, headline
from byre.times import iso

Place = Literal["in", "out", "unknown"]


@dataclass(frozen=True)
class Presence:
    state: Place
    since_ms: int | None
    reason: str
    flap: str | None = None
    doubt: str | None = None  # what has since spoken against `state`


NOT_YET = Presence("unknown", None, "No passage has been seen yet.")
SEVERAL_CATS = Presence("unknown", None, "Two reeds cannot tell one cat from another.")


def set_by_hand(state: Place, time_ms: int) -> Presence:
    return Presence(state, time_ms, "Set by hand.")


def presence_json(presence: Presence, zone: tzinfo) -> dict[str, str | None]:
    return {
        "state": presence.state,
        "since": None if presence.since_ms is None else iso(presence.since_ms, zone),
        "reason": presence.reason,
        "flap": presence.flap,
        "doubt": presence.doubt,
    }


def timeline(passages: Iterable[Passage], by_hand: Iterable[Presence]) -> list[Presence]:
    """Each spell in turn. A second exit starts a new spell: the cat came home unseen between."""
    events: list[tuple[int, Passage | Presence]] = [(p.time_ms, p) for p in passages]
    events += [(said.since_ms or 0, said) for said in by_hand]
    spells = [NOT_YET]
    for _, event in sorted(events, key=lambda timed: timed[0]):
        now = spells[-1]
        if isinstance(event, Presence):
            spells.append(event)
        elif event.verdict == "in" or event.verdict == "out":
            spells.append(Presence(event.verdict, event.time_ms, f"{headline(event)}.", event.flap))
        elif event.verdict == "unsure" and now.state == "in" and event.side == "out":
            reason = "The flap opened, but it is not clear that the cat went out."
            spells.append(Presence("unknown", event.time_ms, reason, event.flap))
        elif doubt := _doubt(now, event):
            spells[-1] = replace(now, doubt=doubt)
    return spells


def _doubt(now: Presence, event: Passage) -> str | None:
    """Neither wind nor a neighbour's cat may silence an alarm, so a hint changes no state."""
    if event.verdict not in ("peek", "unsure"):
        return None
    if now.state == "out" and event.side == "out":
        return "The flap has since been pushed from inside, so the cat may be home."
    if now.state == "out" and event.verdict == "unsure":
        return "The flap has since opened inwards, so the cat may be home."
    if now.state == "in" and event.side == "in":
        return "The flap has since been pushed from outside, so the cat may be out."
    return None
