"""The central host's side of the gateways. It reads no clock and opens no socket."""

import zlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Protocol

from byre.errors import ByreError
from byre.links import envelopes, names
from byre.links.conversation import Conversation
from byre.links.envelopes import Answer, Down, Roster, Up
from byre.links.station import Station

MAX_GATEWAYS = 100
MESSAGES_A_SECOND = 50
MESSAGES_A_BURST = 500
SILENT_MS = 4 * envelopes.HEARTBEAT_MS


class CentralStation(Station, Protocol):
    def open(self, link: str) -> Conversation: ...

    def enrolled(self, now_ms: int) -> frozenset[str]:
        """The same object for as long as nothing changes."""

    def keep_links(self, gateway: str | None, kept: Collection[str]) -> None:
        """Forget the other links of that gateway, or with None of this machine."""


@dataclass
class _Gateway:
    heard_ms: int | None = None  # None: its silence counts from the next poll
    allowance: float = MESSAGES_A_BURST
    problems: dict[str, str | None] | None = None
    streams: dict[int, Conversation] = field(default_factory=dict)


class Hub:
    """`expected` are the gateways of earlier runs, which are missed if they stay silent."""

    def __init__(
        self,
        station: CentralStation,
        publish: Callable[[str, bytes], object],
        expected: Iterable[str] = (),
    ) -> None:
        self._station = station
        self._publish = publish
        self._gateways = {name: _Gateway() for name in expected}
        self._enrolled: frozenset[str] = frozenset()
        self._roster = Roster(0, [])

    def receive(self, topic: str, payload: bytes, now_ms: int) -> None:
        name = topic.split("/")[1]
        if not names.GATEWAY_NAME.fullmatch(name):
            return
        try:
            gateway = self._gateways.get(name) or self._newcomer()
            self._count(gateway, now_ms)
            up = envelopes.unseal(payload, Up)
        except ByreError as error:
            return self._station.warn(f"gateway {name} is ignored: it sent {error}")
        self._gateways[name] = gateway
        self._note_state(name, gateway, up, now_ms)

        before, gateway.streams = gateway.streams, {}
        answers = []
        for stream in up.streams:
            talk = before.get(stream.number) or self._station.open(names.behind(name, stream.link))
            gateway.streams[stream.number] = talk
            talk.signal_dbm = stream.signal_dbm
            data = (talk.feed(stream.data, now_ms) if stream.data else b"") + talk.poll(now_ms)
            if data or talk.refused:
                answers.append(_answer(stream.number, talk, data))
        roster = self._current_roster(now_ms)
        self._send(name, Down(answers, None if roster.mark == up.roster_mark else roster))

    def poll(self, now_ms: int) -> None:
        """Repeat what went unanswered, and miss the dead. Due each second that the broker is up."""
        for name, gateway in list(self._gateways.items()):
            if gateway.heard_ms is None or gateway.heard_ms > now_ms:
                gateway.heard_ms = now_ms
            if now_ms - gateway.heard_ms > SILENT_MS:
                del self._gateways[name]
                problem = "nothing is heard from it; check its power and its network"
                self._station.report(names.GATEWAY + name, problem, now_ms)
                continue
            polled = [(number, talk, talk.poll(now_ms)) for number, talk in gateway.streams.items()]
            self._send(name, Down([_answer(*stream) for stream in polled if stream[2]]))

    def excuse(self) -> None:
        """The broker is away, so no gateway is to blame for its silence."""
        for gateway in self._gateways.values():
            gateway.heard_ms = None

    def _newcomer(self) -> _Gateway:
        if len(self._gateways) >= MAX_GATEWAYS:
            raise ByreError(f"its first message when there were {MAX_GATEWAYS} gateways already")
        return _Gateway()

    def _count(self, gateway: _Gateway, now_ms: int) -> None:
        elapsed_ms = max(0, now_ms - gateway.heard_ms) if gateway.heard_ms is not None else 0
        earned = elapsed_ms * MESSAGES_A_SECOND / 1000
        gateway.allowance = min(gateway.allowance + earned, MESSAGES_A_BURST)
        gateway.heard_ms = now_ms
        if gateway.allowance < 1:
            raise ByreError(f"more than {MESSAGES_A_SECOND} messages a second")
        gateway.allowance -= 1

    def _note_state(self, name: str, gateway: _Gateway, up: Up, now_ms: int) -> None:
        station = self._station
        if up.problems != gateway.problems:
            station.report(names.GATEWAY + name, None, now_ms)
            station.keep_links(name, [names.behind(name, link) for link in up.problems])
            for link, problem in up.problems.items():
                station.report(names.behind(name, link), problem, now_ms)
            gateway.problems = up.problems
        for node, signal_dbm in up.strangers.items():
            station.heard(names.behind(name, names.BLE), node, signal_dbm, now_ms)

    def _current_roster(self, now_ms: int) -> Roster:
        enrolled = self._station.enrolled(now_ms)
        if enrolled is not self._enrolled:
            nodes = sorted(enrolled)
            self._enrolled = enrolled
            self._roster = Roster(zlib.crc32("".join(nodes).encode()), nodes)
        return self._roster

    def _send(self, name: str, down: Down) -> None:
        if down.answers or down.roster:
            self._publish(envelopes.topic(name, "down"), envelopes.seal(down))


def _answer(number: int, talk: Conversation, data: bytes) -> Answer:
    return Answer(number, data, talk.node, talk.refused and envelopes.sentence(talk.refused))
