"""Nodes that run the firmware's recorder, spool and uplink, but are handed whole windows.

Taking 4 samples a second is the rest of the soak's business, and would be all of this one's cost.
"""

from collections import deque
from dataclasses import dataclass
from functools import cache
from random import Random

from byre.sim.node import SimNode
from byre_shared import codec, records
from byre_shared.observer import QUIET_MS, READING_MS
from byre_shared.summary import SAMPLE_MS, WINDOW_MS, WINDOW_SAMPLES
from byre_shared.ticks import ticks_add, ticks_diff

# One window in so many carries samples. The others are as from a node whose flash is full.
SAMPLED_EVERY = 15


@dataclass(frozen=True)
class Recorded:
    """A window as it truly was."""

    time_ms: int  # of its middle
    fields: tuple[int, ...]
    boot: bytes
    has_samples: bool


class Windows:
    """Stands in for the firmware's `Segments`."""

    model_check = 0
    moved = True  # so no tag dozes

    def __init__(self, ticks, make_record):
        self.closed = False
        self.start_ticks = self._next_start = ticks
        self.edge_ticks = ticks_add(ticks, WINDOW_MS)
        self._window_ms = WINDOW_MS
        self._make_record = make_record

    def pass_time(self, ticks):
        if self._make_record and ticks_diff(ticks, self.edge_ticks) >= 0:
            self.start_ticks = self._next_start
            self._slots = -(-ticks_diff(self.edge_ticks, self.start_ticks) // SAMPLE_MS)
            self._slots = min(self._slots, records.MAX_SLOTS)
            self._next_start = ticks_add(self.start_ticks, self._slots * SAMPLE_MS)
            self.edge_ticks = ticks_add(self.edge_ticks, self._window_ms)
            self.closed = self._slots > 0

    def take(self, start_ms, with_samples):
        self.closed = False
        return self._make_record(start_ms, self._slots, with_samples)

    def align(self, ticks, to_edge_ms, window_ms):
        earliest_ms = 2000 - ticks_diff(ticks, self._next_start)
        self._window_ms = window_ms
        self.edge_ticks = ticks_add(ticks, earliest_ms + (to_edge_ms - earliest_ms) % window_ms)

    def use_model(self, tables):
        assert not tables


class QuickNode(SimNode):
    """A tag on `sow`, or a flap with `patterns`. `state` is worn, fallen or stuck."""

    def __init__(self, node_id, start_ms, drift_ppm, sow=None, patterns=()):
        self.state = "worn"
        self.recorded: list[Recorded] = []
        self.played: list[tuple[int, bytes]] = []  # each pattern's start, and its boot
        self.drained_ms = start_ms
        self.overflowed: list[tuple[int, int]] = []  # its flash gave up some of these times
        self._lost = {}
        self._sow = sow
        self._rows = sow.summaries().tolist() if sow else []
        self._patterns = deque(pattern for pattern in patterns if pattern.start_ms > start_ms)
        self._knocks = Random(node_id)
        super().__init__(node_id, bytes.fromhex(node_id) * 8, start_ms, (), drift_ppm)

    def run_until(self, now_ms):
        self.now_ms = max(self.now_ms, now_ms)
        until_ms = self._own_ms(now_ms)
        # A pattern is played whole, so the cat waits if it would not be over by then.
        while self._patterns and self._end_ms(self._patterns[0]) < until_ms:
            self._play(self._patterns.popleft())
        self._clock_ms = max(self._clock_ms, min(self._back_ms, until_ms))
        while self._sow and self.on:
            edge_ms = self._clock_ms + ticks_diff(self.recorder.segments.edge_ticks, self.ticks)
            if edge_ms > until_ms:
                break
            self._clock_ms = max(edge_ms, self._clock_ms)
            self._tend()
        self._clock_ms = max(self._clock_ms, until_ms)
        self.recorder.health.battery_mv = self.battery_mv
        self._tend()
        spool = self.recorder.spool
        if spool.lost_bytes > self._lost.get(spool, 0):
            self._lost[spool] = spool.lost_bytes
            self.overflowed.append((self.drained_ms, now_ms))

    def _boot(self):
        super()._boot()
        ticks = self.ticks if self.on else ticks_add(self.ticks, self._back_ms - self._clock_ms)
        self.recorder.segments = Windows(ticks, self._sow and self._record)

    def _end_ms(self, pattern):
        start_ms = max(self._clock_ms, self._own_ms(pattern.start_ms))
        return start_ms + sum(duration_ms for _, duration_ms in pattern.runs) + 2 * QUIET_MS

    def _true_ms(self):
        return self._start_ms + round(self._clock_ms / self._pace)

    def _play(self, pattern):
        self._clock_ms = max(self._clock_ms, self._own_ms(pattern.start_ms))
        if not self.on:
            return
        self.played.append((self._true_ms(), self.recorder.boot))
        for state, duration_ms in (*pattern.runs, (0, QUIET_MS + 100)):
            for _ in range(max(duration_ms // READING_MS, 1)):
                self.recorder.see_reeds(state, self.ticks)
                self.recorder.tend(self.ticks)
                self._clock_ms += READING_MS
        self.recorder.health.missed_reed_ms = 0
        self._tend()

    def _record(self, start_ms, slots, room_for_samples):
        time_ms = self._true_ms() - slots * SAMPLE_MS // 2
        index = (time_ms - self._sow.start_ms) // WINDOW_MS
        _, _, moving, *rest = self._rows[index]
        if self.state == "stuck":
            moving, rest = 0, (0, 12, 980, 170, 9950)
        elif self.state == "fallen":
            moving = 8 * (self._knocks.random() < 1 / 60)
            rest = 14 + moving, 12 + index % 2, 980, 170 + index % 3, 9900 + index % 199
        fields = slots, min(moving * slots // WINDOW_SAMPLES, slots - 1), *rest
        has_samples = room_for_samples and slots == WINDOW_SAMPLES and index % SAMPLED_EVERY == 0
        self.recorded.append(Recorded(time_ms, fields, self.recorder.boot, has_samples))
        head = records.pack_segment(records.SEGMENT, start_ms, slots, fields)
        return records.seal(head, _samples() if has_samples else b"")


@cache
def _samples():
    encoder = codec.Encoder(records.MAX_SLOTS)
    for _ in range(WINDOW_SAMPLES):
        encoder.add((0, 0, 1000))
    return bytes(encoder.coded())
