"""A gateway's core: gathers nodes' bytes into few messages, and hands out the host's answers.

It holds no key, stores nothing and acknowledges nothing. It reads no clock and opens no socket.
"""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import count

from byre.errors import ByreError, LinkUnavailable
from byre.links import envelopes, names
from byre.links.envelopes import Down, Stream, Up

# A node sends a burst and waits. A pause longer than a Bluetooth connection interval ends it.
BURST_OVER_MS = 60
LONGEST_HOLD_MS = 500
SHORTEST_GAP_MS = 40
# The rest of a message is left for names and states.
DATA_BYTES = envelopes.MAX_MESSAGE_BYTES // 2


class RelayedConversation:
    """Stands in for the real conversation, which is on the central host."""

    def __init__(self, link: str) -> None:
        self.link = link
        self.node: str | None = None
        self.refused: str | None = None
        self.signal_dbm: int | None = None
        self.announced = False
        self.unsent = b""
        self.answer = b""
        self._first_ms = self._last_ms = 0

    def feed(self, chunk: bytes, now_ms: int) -> bytes:
        if not self.unsent:
            self._first_ms = now_ms
        self._last_ms = now_ms
        self.unsent = (self.unsent + chunk)[-envelopes.MAX_STREAM_BYTES :]
        return b""

    def poll(self, now_ms: int) -> bytes:
        answer, self.answer = self.answer, b""
        return answer

    def is_due(self, now_ms: int) -> bool:
        if not self.unsent:
            return not self.announced
        return now_ms - self._last_ms >= BURST_OVER_MS or now_ms - self._first_ms >= LONGEST_HOLD_MS


class Relay:
    """The Station of a gateway."""

    def __init__(self, tell: Callable[[str], object] = lambda message: None) -> None:
        self._tell = tell
        self._tell_once = lru_cache(256)(tell)
        # A restarted gateway must not seem to continue its old streams.
        self._numbers = count(secrets.randbits(40))
        self._streams: dict[int, RelayedConversation] = {}
        self._problems: dict[str, str | None] = {}
        self._strangers: dict[str, int] = {}
        self._roster: frozenset[str] = frozenset()
        self._roster_mark: int | None = None
        self._sent_ms: int | None = None

    @contextmanager
    def talk(self, link: str) -> Iterator[RelayedConversation]:
        if len(self._streams) >= envelopes.MAX_STREAMS:
            raise LinkUnavailable(f"a gateway holds at most {envelopes.MAX_STREAMS} connections")
        number = next(self._numbers)
        self._streams[number] = RelayedConversation(link)
        try:
            yield self._streams[number]
        finally:
            del self._streams[number]

    def heard(self, link: str, node: str, signal_dbm: int, now_ms: int) -> bool:
        if node not in self._roster and len(self._strangers) < envelopes.MAX_STRANGERS:
            self._strangers[node] = signal_dbm
        return node in self._roster

    def report(self, link: str, problem: str | None, now_ms: int) -> None:
        problem = problem and envelopes.sentence(problem)
        if self._problems.get(link, "") != problem:
            self._problems[link] = problem
            self._tell(names.state_in_words(link, problem))
            self.greet()

    def warn(self, message: str) -> None:
        self._tell_once(message)

    def greet(self) -> None:
        """Make a message due now, as when the broker is back."""
        self._sent_ms = None

    def is_due(self, now_ms: int) -> bool:
        if self._sent_ms is None or not 0 <= now_ms - self._sent_ms < envelopes.HEARTBEAT_MS:
            return True
        return now_ms - self._sent_ms >= SHORTEST_GAP_MS and any(
            stream.is_due(now_ms) for stream in self._streams.values()
        )

    def take(self, now_ms: int) -> bytes:
        """The next message for the central host. If it is lost, the nodes repeat themselves."""
        room = DATA_BYTES
        streams = []
        for number, stream in self._streams.items():
            data, stream.unsent = stream.unsent[:room], stream.unsent[room:]
            room -= len(data)
            stream.announced = True
            streams.append(Stream(number, stream.link, stream.signal_dbm, data))
        strangers, self._strangers = self._strangers, {}
        self._sent_ms = now_ms
        return envelopes.seal(Up(streams, self._problems, strangers, self._roster_mark))

    def receive(self, payload: bytes) -> None:
        try:
            down = envelopes.unseal(payload, Down)
        except ByreError as error:
            return self.warn(f"the central host sent {error}")
        if down.roster:
            self._roster, self._roster_mark = frozenset(down.roster.nodes), down.roster.mark
            self._tell(f"the central host answers; enrolled nodes: {len(self._roster)}")
        for answer in down.answers:
            if stream := self._streams.get(answer.number):
                stream.answer = (stream.answer + answer.data)[-envelopes.MAX_STREAM_BYTES :]
                stream.node, stream.refused = answer.node, answer.refused
