"""Sharing one adapter among many tags: when each should come back, and who is served next."""

from collections.abc import Collection
from itertools import count

from byre.times import HOUR_MS, MINUTE_MS, SECOND_MS

# Rounds start with the clock's hours. Sows are judged by whole hours, so a tag that calls early in
# the hour brings an alarm as soon as one that calls all the time.
ROUND_MS = 15 * MINUTE_MS
QUIET_ROUND_MS = HOUR_MS
# Each tag has a moment of its own, the first late enough for a clock that has run fast.
FIRST_MOMENT_MS = 30 * SECOND_MS
MOMENTS_APART_MS = 7 * SECOND_MS
MOMENTS_SPAN_MS = 13 * MINUTE_MS
# A tag that calls sooner than this may not have closed the last window of the round before.
CLOSED_AFTER_MS = 15 * SECOND_MS
# A tag that stays away this long has roamed, and gives up its place.
ROAMED_MS = 2 * HOUR_MS

# A node last heard longer ago than this may have gone back to sleep, and connecting would hang.
FRESH_MS = 3 * SECOND_MS
# A tag that backs off comes back sooner than this, so it keeps its place in the line.
PLACE_KEPT_MS = 2 * MINUTE_MS


class Timetable:
    """Gives each tag its own moment in the round.

    Tags therefore seldom wait for one another, and waiting is what drains their batteries.
    """

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._seen_ms: dict[str, int] = {}

    def next_visit_in_ms(self, node: str, now_ms: int, round_ms: int = ROUND_MS) -> int:
        self._seen_ms[node] = now_ms
        if node not in self._places:
            self._seen_ms = _since(self._seen_ms, now_ms, ROAMED_MS)
            self._places = {n: place for n, place in self._places.items() if n in self._seen_ms}
            taken = set(self._places.values())
            self._places[node] = next(place for place in count() if place not in taken)
        # Beyond the span, moments fall between the earlier ones.
        moment_ms = FIRST_MOMENT_MS + self._places[node] * MOMENTS_APART_MS % MOMENTS_SPAN_MS
        next_round_ms = ((now_ms - CLOSED_AFTER_MS) // round_ms + 1) * round_ms
        return next_round_ms + moment_ms - now_ms


class WaitingLine:
    """The nodes that advertise, served in the order in which they were first heard."""

    def __init__(self) -> None:
        self._heard_ms: dict[str, int] = {}  # in the order of the line

    def hear(self, node: str, now_ms: int) -> None:
        self._heard_ms[node] = now_ms

    def leave(self, node: str) -> None:
        """The node had its turn, whatever came of it."""
        self._heard_ms.pop(node, None)

    def first(self, now_ms: int, busy: Collection[str] = ()) -> str | None:
        self._heard_ms = _since(self._heard_ms, now_ms, PLACE_KEPT_MS)
        awake = _since(self._heard_ms, now_ms, FRESH_MS)
        return next((node for node in awake if node not in busy), None)


def _since(times_ms: dict[str, int], now_ms: int, age_ms: int) -> dict[str, int]:
    return {node: time_ms for node, time_ms in times_ms.items() if now_ms - time_ms <= age_ms}
