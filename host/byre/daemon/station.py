"""What links meet on the central host: ingest, the timetables and the store."""

from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache, partial

from byre.links import names
from byre.links.conversation import Conversation, Opener
from byre.links.schedule import Timetable
from byre.store import links, nodes
from byre.store.database import Database
from byre.times import MINUTE_MS, SECOND_MS

# An enrolment made while the daemon runs takes effect within this.
ROSTER_MS = 5 * SECOND_MS
# Strangers advertise many times a second, and each note is a write to the disk.
STRANGERS_A_MINUTE = 100


class HostStation:
    def __init__(self, db: Database, opener: Opener, tell: Callable[[str], object]) -> None:
        self._db = db
        self._opener = opener
        self._tell = tell
        self._tell_once = lru_cache(256)(tell)
        self._timetables: defaultdict[str, Timetable] = defaultdict(Timetable)
        self._problems: dict[str, str | None] = {}
        self._enrolled: frozenset[str] = frozenset()
        self._enrolled_ms = 0
        self._strangers: set[str] = set()
        self._strangers_minute = 0

    def open(self, link: str) -> Conversation:
        by_radio = link.rpartition("/")[2] == names.BLE
        return self._opener(link, partial(self._next_visit_in_ms, link) if by_radio else None)

    def _next_visit_in_ms(self, link: str, node: str, now_ms: int) -> int:
        round_ms = nodes.visit_spacing_ms(self._db, node)
        return self._timetables[link].next_visit_in_ms(node, now_ms, round_ms)

    def talk(self, link: str) -> AbstractContextManager[Conversation]:
        return nullcontext(self.open(link))

    def enrolled(self, now_ms: int) -> frozenset[str]:
        if not 0 <= now_ms - self._enrolled_ms < ROSTER_MS:
            self._enrolled_ms = now_ms
            if (enrolled := nodes.enrolled_ids(self._db)) != self._enrolled:
                self._enrolled = enrolled
        return self._enrolled

    def heard(self, link: str, node: str, signal_dbm: int, now_ms: int) -> bool:
        if node in self.enrolled(now_ms):
            return True
        if now_ms // MINUTE_MS != self._strangers_minute:
            self._strangers_minute, self._strangers = now_ms // MINUTE_MS, set()
        if node not in self._strangers and len(self._strangers) < STRANGERS_A_MINUTE:
            self._strangers.add(node)
            nodes.note_stranger(self._db, node, link, signal_dbm, now_ms)
        return False

    def report(self, link: str, problem: str | None, now_ms: int) -> None:
        if self._problems.get(link, "") != problem:
            self._tell(names.state_in_words(link, problem))
            links.set_state(self._db, link, problem, now_ms)
            self._problems[link] = problem

    def warn(self, message: str) -> None:
        self._tell_once(message)

    def keep_links(self, gateway: str | None, kept: Collection[str]) -> None:
        def is_gone(link: str) -> bool:
            if gateway is None:
                # Gateways outlive a run, so that one which died meanwhile is missed.
                return (names.BROKER if names.gateway_of(link) else link) not in kept
            return link.startswith(names.behind(gateway, "")) and link not in kept

        links.forget(self._db, is_gone)
        self._problems = {link: p for link, p in self._problems.items() if not is_gone(link)}
