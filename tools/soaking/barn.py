"""The tags, their visits to the adapters, and the faults, on simulated time."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from random import Random

import numpy as np

from byre.links.envelopes import HEARTBEAT_MS
from byre.links.schedule import ROUND_MS
from byre.sim.node import Milligs, SimNode
from byre.sim.radio import ROUND_TRIP_MS, Radio
from byre.times import HOUR_MS, MINUTE_MS, SECOND_MS
from soaking.meter import Meter
from soaking.network import Chunks, Network

CONNECTIONS = 5  # of one adapter
VISIT_LIMIT_MS = MINUTE_MS
RETRY_MS = 30 * SECOND_MS
ROAMING_SHARE = 0.05
# Draining is given up this long after the last sample, and the audit shows what is left.
DRAIN_LIMIT_MS = 12 * HOUR_MS


@dataclass(eq=False)
class Tag:
    node: SimNode
    start_ms: int
    end_ms: int
    first_row: int  # of the source
    adapter: int
    radio: Radio
    meter: Meter = field(default_factory=Meter)
    due_ms: int | None = None  # of its next visit
    finished: bool = False


@dataclass
class Visit:
    tag: Tag
    adapter: int
    until_ms: int
    from_host: bytes = b""


def looped(source: Milligs, first_row: int, rows: int) -> Iterator[Milligs]:
    while rows:
        chunk = source[first_row : first_row + rows]
        yield chunk
        first_row, rows = 0, rows - len(chunk)


class Barn:
    def __init__(self, tags: list[Tag], network: Network, random: Random) -> None:
        self.now_ms = min(tag.start_ms for tag in tags)
        self.end_ms = max(tag.end_ms for tag in tags)
        self._network = network
        self._random = random
        self._undrained = set(tags)
        self._events: list[tuple[int, int, Callable[[], object]]] = []
        self._serial = count()
        self._visits: dict[int, Visit] = {}
        self._waiting: list[list[Tag]] = [[] for _ in range(network.adapters)]
        self._kills_due = 0
        for tag in tags:
            self._call_at(tag, tag.start_ms + SECOND_MS)
            self._at(tag.end_ms, partial(self._finish, tag))

    def plan_power_cut(self, tag: Tag) -> None:
        """Every other one waits for a write to the flash. A loss is reported once samples follow
        it, so none comes at the very end."""
        random = self._random
        last_ms = tag.end_ms - 20 * SECOND_MS
        time_ms = int(random.uniform(tag.start_ms, max(tag.start_ms, last_ms)))
        if random.random() < 0.5 and time_ms < last_ms - 5 * MINUTE_MS:
            self._at(time_ms, partial(self._tear, tag, random.random()))
            self._at(last_ms, partial(self._tear, tag, None))
        else:
            self._at(time_ms, partial(self._cut, tag))

    def plan_kills(self, kills: int) -> None:
        for time_ms in np.linspace(self.now_ms, self.end_ms, kills + 2)[1:-1]:
            self._at(int(time_ms), self._want_kill)

    def run(self, progress: Callable[[float], object]) -> None:
        start_ms = self.now_ms
        while self._undrained and self.now_ms < self.end_ms + DRAIN_LIMIT_MS:
            while self._events and self._events[0][0] <= self.now_ms:
                heapq.heappop(self._events)[2]()
            self._connect()
            self._exchange()
            progress(min((self.now_ms - start_ms) / (self.end_ms - start_ms), 1))
            step_ms = ROUND_TRIP_MS if self._visits or any(self._waiting) else HEARTBEAT_MS
            to_event_ms = self._events[0][0] - self.now_ms if self._events else step_ms
            self.now_ms += max(min(step_ms, to_event_ms), ROUND_TRIP_MS)
        self._network.revive()

    def _at(self, time_ms: int, action: Callable[[], object]) -> None:
        heapq.heappush(self._events, (time_ms, next(self._serial), action))

    def _call_at(self, tag: Tag, time_ms: int) -> None:
        tag.due_ms = time_ms
        self._at(time_ms, partial(self._advertise, tag, time_ms))

    def _call_sooner(self, tag: Tag, time_ms: int) -> None:
        if tag.due_ms is not None and time_ms < tag.due_ms:
            self._call_at(tag, time_ms)

    def _advertise(self, tag: Tag, due_ms: int) -> None:
        if tag.due_ms == due_ms:
            tag.due_ms = None
            roams = self._random.random() < ROAMING_SHARE
            self._waiting[(tag.adapter + roams) % len(self._waiting)].append(tag)

    def _finish(self, tag: Tag) -> None:
        tag.node.run_until(self.now_ms)
        tag.node.finish()
        tag.finished = True

    def _cut(self, tag: Tag) -> None:
        back_after_ms = self._random.randrange(2 * SECOND_MS, 10 * SECOND_MS)
        tag.node.run_until(self.now_ms)
        tag.node.cut_power(back_after_ms)
        # Half of the time the host misses its first call, so some boots are never heard.
        if self._random.random() < 0.5:
            self._call_sooner(tag, self.now_ms + back_after_ms + SECOND_MS)

    def _tear(self, tag: Tag, share: float | None) -> None:
        """Arm the flash. A cut that is still waiting for its write comes now instead."""
        tag.node.run_until(self.now_ms)
        if tag.node.flash.tear_at is not None:
            self._cut(tag)
        tag.node.flash.tear_at = share

    def _want_kill(self) -> None:
        self._kills_due += 1

    def _connect(self) -> None:
        for adapter, waiting in enumerate(self._waiting):
            while (
                waiting and sum(v.adapter == adapter for v in self._visits.values()) < CONNECTIONS
            ):
                tag = waiting.pop(0)
                tag.node.uplink.reset()
                tag.meter.connect(tag.node.key)
                self._visits[next(self._serial)] = Visit(tag, adapter, self.now_ms + VISIT_LIMIT_MS)

    def _exchange(self) -> None:
        chunks: list[Chunks] = [{} for _ in self._waiting]
        for key, visit in list(self._visits.items()):
            tag, node = visit.tag, visit.tag.node
            node.run_until(self.now_ms)
            tag.meter.count(visit.from_host)
            tag.radio.wait()
            node.receive(tag.radio.carry(visit.from_host))
            if node.uplink.drained or not node.on or self.now_ms >= visit.until_ms:
                self._hang_up(self._visits.pop(key).tag)
                continue
            burst = b"".join(node.transmit(tag.radio.packet_bytes))
            tag.meter.count(burst)
            chunks[visit.adapter][key] = tag.radio.carry(burst)

        carries_data = any(len(chunk) > 200 for some in chunks for chunk in some.values())
        kill = bool(self._kills_due) and carries_data and self._network.whole
        if kill:
            self._kills_due -= 1
            self._at(self.now_ms + self._random.randrange(2 * MINUTE_MS), self._network.revive)
        answers = self._network.exchange(self.now_ms, chunks, kill)
        for key, visit in self._visits.items():
            visit.from_host = answers.get(key, b"")

    def _hang_up(self, tag: Tag) -> None:
        uplink = tag.node.uplink
        drained, delay_ms = uplink.drained, uplink.next_visit_ms or ROUND_MS
        uplink.reset()
        if drained and tag.finished and not tag.node.recorder.waiting():
            self._undrained.remove(tag)
        else:
            self._call_at(tag, self.now_ms + (delay_ms if drained else RETRY_MS))
