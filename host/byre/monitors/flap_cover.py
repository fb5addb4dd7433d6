"""When the flaps that lead outdoors were watching, and how far their reports have come in."""

from dataclasses import dataclass

from byre.flap.spans import Span, merged, within, without
from byre.settings.sections import Cat
from byre.store import flaps, gaps, nodes, passages
from byre.store.database import Database
from byre.times import MINUTE_MS

# Our choice: a restart or a replugging takes less, and seldom hides a passage.
BRIEF_MS = 10 * MINUTE_MS
BLINDING_GAPS = ("restart", "lost")


@dataclass(frozen=True)
class Cover:
    """Both are merged. Time in neither is that of imported passages, or of no flap at all."""

    watched: list[Span]
    blind: list[Span]  # a flap was off, stuck, or has yet to report


def outer_flaps(db: Database, cat: Cat) -> list[nodes.Node]:
    """The enrolled ones."""
    ids = (flap for flap in flaps.flap_node_ids(db) if flap not in cat.inner_flaps)
    return [nodes.get_node(db, flap) for flap in ids]


def reported_until_ms(db: Database, node: nodes.Node) -> int:
    """Every passage before this time is stored. A node sends its log oldest first."""
    if not node.backlog_bytes:
        return node.heard_ms or 0
    latest = flaps.pattern_before(db, node.id)
    return latest.start_ms if latest else node.enrolled_ms


def may_hold_news(db: Database, cat: Cat, until_ms: int) -> bool:
    """Whether a passage from before this time may still be on its way to a verdict."""
    heard = [node for node in outer_flaps(db, cat) if node.heard_ms]
    is_behind = any(node.backlog_bytes or reported_until_ms(db, node) < until_ms for node in heard)
    # In this order, since a backlog may arrive at any moment.
    return is_behind or any(flaps.has_unread_pattern(db, node.id) for node in heard)


def cover_of(db: Database, cat: Cat, since_ms: int, now_ms: int) -> Cover:
    """A flap serves from its first pattern, since it may lie in a drawer before, until removed."""
    served, blind = [], []
    for flap in set(flaps.list_flaps(db)) - set(cat.inner_flaps):
        own, node = flaps.retired_spans(db, flap), nodes.find_node(db, flap)
        stuck = passages.stuck_since(db, flap, since_ms)
        missed = [(each.time_ms, each.end_ms) for each in stuck]
        off = [gap for gap in gaps.read_gaps(db, flap, since_ms) if gap.reason in BLINDING_GAPS]
        missed += [(gap.start_ms, gap.end_ms) for gap in off]
        if node and node.heard_ms and node.role != "tag":
            own.append((node.enrolled_ms, now_ms))
            missed.append((reported_until_ms(db, node), now_ms))
        own = merged(within(merged(own), flaps.first_pattern_ms(db, flap), now_ms))
        served += own
        blind += [part for span in own for part in within(merged(missed), *span)]
    if not served:
        return Cover([], [])
    served = merged(served)
    blind += without([(served[0][0], now_ms)], served)
    blind = [
        (start_ms, end_ms) for start_ms, end_ms in merged(blind) if end_ms - start_ms > BRIEF_MS
    ]
    return Cover(without([(served[0][0], now_ms)], blind), blind)
