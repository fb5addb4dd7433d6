"""How many cats are home, from their passages and from what the owner said.

Reeds count heads and never know whose: "out" means that somebody is out, and "in" that nobody is.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from typing import Literal, cast, get_args

from byre.errors import ByreError
from byre.flap.passages import Passage, headline
from byre.times import iso

Place = Literal["in", "out", "unknown"]

BY_HAND = "Set by hand."


@dataclass(frozen=True)
class HandSetting:
    time_ms: int
    home: int | None  # None: not known
    cats: int  # that there were at the time

    @property
    def state(self) -> Place:
        return "unknown" if self.home is None else "in" if self.home == self.cats else "out"

    @property
    def headline(self) -> str:
        if self.home is not None and self.cats > 1:
            return f"Set to {self.home} of {self.cats} home"
        return f"Set to {'home' if self.state == 'in' else self.state}"


@dataclass(frozen=True)
class Presence:
    """A spell in one state. From `fewest` to `most` of the cats are home at its end."""

    cats: int
    fewest: int
    most: int
    since_ms: int | None
    reason: str
    flap: str | None = None
    by_hand: bool = False  # how the spell began
    doubt: str | None = None  # what has since spoken against `state`
    warning: str | None = None  # why passages may have been missed

    @property
    def state(self) -> Place:
        return "out" if self.most < self.cats else "in" if self.fewest == self.cats else "unknown"

    @property
    def home(self) -> int | None:
        return self.most if self.fewest == self.most else None

    def in_words(self, name: str) -> str:
        if self.cats == 1:
            words = {"in": "is home", "out": "is out", "unknown": "may be in or out"}
            return f"{name} {words[self.state]}"
        if self.home is not None:
            return f"{self.home} of {self.cats} home"
        if self.state == "out":
            return f"At most {self.most} of {self.cats} home"
        return f"At least {self.fewest} of {self.cats} home" if self.fewest else "Not counted yet"


def parse_place(text: str) -> Place | int:
    """As typed: a place, or how many cats are home."""
    word = text.strip().lower()
    if word in get_args(Place):
        return cast("Place", word)
    if word.isdecimal() and len(word) < 10:
        return int(word)
    raise ByreError(f"{text[:40]!r} must be one of in, out, unknown, or how many cats are home")


def presence_json(presence: Presence, zone: tzinfo) -> dict[str, str | int | None]:
    return {
        "state": presence.state,
        "home": presence.home,
        "since": None if presence.since_ms is None else iso(presence.since_ms, zone),
        "reason": presence.reason,
        "flap": presence.flap,
        "doubt": presence.doubt,
        "warning": presence.warning,
    }


def timeline(
    earlier: Sequence[Presence],
    passages: Iterable[Passage],
    by_hand: Iterable[HandSetting],
    cats: int,
) -> list[Presence]:
    """Each spell in turn, going on from the earlier ones, if any."""
    spells = [*earlier] or [Presence(cats, 0, cats, None, "No passage has been seen yet.")]
    events: list[Passage | HandSetting] = [*passages, *by_hand]
    for event in sorted(events, key=lambda event: event.time_ms):
        now = spells[-1]
        if isinstance(event, HandSetting):
            after = _as_set(event, cats)
            # If more are home than were counted, all may have been home in between.
            _follow(spells, after, goes_on=after.state == "out" and after.most <= now.most)
        elif counted := _after(now, event):
            _follow(spells, counted, goes_on=counted.state != "in")
        elif doubt := _doubt(now, event):
            spells[-1] = replace(now, doubt=doubt)
    return spells


def _follow(spells: list[Presence], after: Presence, goes_on: bool) -> None:
    """With one cat a second exit starts a new spell: she came home unseen between."""
    now = spells[-1]
    if goes_on and after.state == now.state and now.cats > 1:
        spells[-1] = replace(after, since_ms=now.since_ms or after.since_ms, by_hand=now.by_hand)
    else:
        spells.append(after)


def _as_set(said: HandSetting, cats: int) -> Presence:
    """Of a cat that has since been added or taken away, it says nothing."""
    fewest, most = 0, cats
    if said.home is not None:
        fewest = max(said.home - max(said.cats - cats, 0), 0)
        most = min(said.home + max(cats - said.cats, 0), cats)
    return Presence(cats, fewest, most, said.time_ms, BY_HAND, by_hand=True)


def _after(now: Presence, passage: Passage) -> Presence | None:
    """None if it leaves the count alone. A count that is wrong puts itself right at its bounds."""
    reason = f"{headline(passage)}."
    if passage.verdict == "in":
        fewest, most = min(now.fewest + 1, now.cats), min(now.most + 1, now.cats)
    elif passage.verdict == "out":
        fewest, most = max(now.fewest - 1, 0), max(now.most - 1, 0)
    elif passage.verdict == "unsure" and passage.side == "out" and now.fewest:
        fewest, most = now.fewest - 1, now.most
        reason = f"The flap opened, but it is not clear that {_who(now)} went out."
    else:
        return None
    return Presence(now.cats, fewest, most, passage.time_ms, reason, passage.flap)


def _doubt(now: Presence, event: Passage) -> str | None:
    """Neither wind nor a neighbour's cat may silence an alarm, so a hint changes no state."""
    if event.verdict not in ("peek", "unsure"):
        return None
    if now.most == 0 and event.side == "out":
        return f"The flap has since been pushed from inside, so {_who(now)} may be home."
    if now.state == "out" and event.verdict == "unsure" and event.side != "out":
        return f"The flap has since opened inwards, so {_who(now)} may be home."
    if now.state == "in" and event.side == "in":
        return f"The flap has since been pushed from outside, so {_who(now)} may be out."
    return None


def _who(now: Presence) -> str:
    return "the cat" if now.cats == 1 else "a cat"
