"""Outings and time outside, from where the cat was and when nobody was watching."""

from collections.abc import Sequence
from dataclasses import dataclass

from byre.flap.presence import Presence
from byre.flap.spans import Span, within, without
from byre.times import HOUR_MS

# A whole day, even that of a clock change. An exit and an entry so far apart are not one outing.
LONGEST_BLIND_MS = 23 * HOUR_MS


@dataclass(frozen=True)
class Outside:
    outings: Sequence[Span]  # those with both ends known
    stretches: Sequence[Span]  # all the watched time that was spent outside
    unknown: Sequence[Span] = ()  # merged: when there were several cats


def time_outside(spells: Sequence[Presence], blind: Sequence[Span], until_ms: int) -> Outside:
    """`blind` is merged. Two passages the same way mean that one between them was missed: in a
    blind stretch if there is one, and otherwise nobody knows when."""
    outings, stretches = [], []
    left_ms = None
    for spell, following in zip(spells, [*spells[1:], None], strict=True):
        if spell.since_ms is None:
            continue
        start_ms, end_ms = spell.since_ms, (following and following.since_ms) or until_ms
        gaps = within(blind, start_ms, end_ms)
        is_repeated = following and following.state == spell.state and not following.by_hand
        is_unsaid = following and following.state == "unknown" and following.by_hand
        if spell.state != "out":
            if is_repeated and gaps:
                stretches.append((gaps[-1][1], end_ms))
        elif is_repeated or is_unsaid:
            left_ms = None
            if gaps:
                stretches.append((start_ms, gaps[0][0] if is_unsaid else gaps[-1][0]))
        else:
            stretches.append((start_ms, end_ms))
            # Setting "out" by hand while she is out carries the outing on.
            left_ms = left_ms or start_ms
            if following and following.state != "out":
                unseen = within(blind, left_ms, end_ms)
                if all(end - start < LONGEST_BLIND_MS for start, end in unseen):
                    outings.append((left_ms, end_ms))
                left_ms = None
    return Outside(outings, without(stretches, blind))
