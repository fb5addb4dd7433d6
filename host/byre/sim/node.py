"""A node on virtual time: the firmware's own recorder, spool and uplink, without the hardware."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from random import Random

import numpy as np
from numpy.typing import NDArray

from byre.sim.flash_memory import PowerCut, SimFlash
from byre_node.patterns import Patterns
from byre_node.recorder import Recorder
from byre_node.spool import Spool
from byre_node.uplink import Uplink
from byre_shared.host_side import on_step
from byre_shared.messages import BOOT_BYTES
from byre_shared.observer import READING_MS
from byre_shared.summary import SAMPLE_MS
from byre_shared.ticks import TICKS_MASK

FIRMWARE = "simulated"
REBOOT_MS = 5000
TENDED_EVERY = 16

Milligs = NDArray[np.integer]


class SimNode:
    """Takes one of `samples`, (n, 3) or chunks of that, each 250 ms of its own clock.

    While it is off, or `sensor_works` is false, samples pass untaken. So without drift sample i
    belongs to `start_ms + 250 i`. `taken` lists the stretches taken, as [first i, count].
    """

    def __init__(
        self,
        node_id: str,
        key: bytes,
        start_ms: int,
        samples: Milligs | Iterable[Milligs] = (),
        drift_ppm: float = 0,
        flash: SimFlash | None = None,
    ) -> None:
        self.id = node_id
        self.now_ms = start_ms
        self.battery_mv = 3900
        self.sensor_works = True
        self.flash = flash or SimFlash()
        self.power_cuts = 0
        self.taken: list[list[int]] = []
        self.sample_ms = SAMPLE_MS / (1 + drift_ppm / 1e6)  # in true time
        self.key = key
        self._start_ms = start_ms
        self._pace = 1 + drift_ppm / 1e6
        self._random = Random(key)
        self._samples = _rows([samples] if isinstance(samples, np.ndarray) else samples)
        self._index = 0
        self._clock_ms = 0  # the node's own milliseconds since start_ms
        self._back_ms = 0
        self._changes: deque[tuple[int, int]] = deque()  # of the reeds: own time, new state
        self._reeds = 0
        self._watching = False
        self._boot()

    @property
    def on(self) -> bool:
        return self._clock_ms >= self._back_ms

    @property
    def ticks(self) -> int:
        return (self._clock_ms + self._tick_offset) & TICKS_MASK

    def play_reeds(self, at_ms: int, runs: Sequence[tuple[int, int]]) -> None:
        """Queue (state, duration_ms) runs, later than any queued before."""
        own_ms = self._own_ms(at_ms)
        for state, duration_ms in (*runs, (0, 0)):
            self._changes.append((own_ms, state))
            own_ms += duration_ms

    def run_until(self, now_ms: int) -> None:
        until_ms = self._own_ms(now_ms)
        self.now_ms = max(self.now_ms, now_ms)
        self.recorder.health.battery_mv = self.battery_mv
        while (next_ms := self._next_turn_ms()) <= until_ms:
            self._clock_ms = next_ms
            try:
                if self.on and self.sensor_works and not (self._changes or self._watching):
                    self._sample_until(until_ms)
                else:
                    self._turn()
            except PowerCut:
                self.cut_power()
        self._clock_ms = max(until_ms, self._clock_ms)
        try:
            self._tend()
        except PowerCut:
            self.cut_power()

    def cut_power(self, back_after_ms: int = REBOOT_MS) -> None:
        self.power_cuts += 1
        self._back_ms = self._clock_ms + back_after_ms
        self._boot()

    def finish(self) -> None:
        """Take no more samples, and save what is open."""
        self._samples = iter(())
        if self.on:
            with suppress(PowerCut):
                self.recorder.finish(self.ticks)

    def receive(self, chunk: bytes) -> None:
        if self.on and chunk:
            self.uplink.feed(chunk, self.ticks)

    def transmit(self, limit: int) -> list[bytes]:
        """All that the node has to say now, in packets of at most `limit` bytes."""
        packets = []
        self.run_until(self.now_ms)
        if self.on:
            self.uplink.poll(self.ticks)
            while packet := self.uplink.outgoing(limit):
                self.uplink.sent(len(packet))
                packets.append(packet)
        return packets

    def _boot(self) -> None:
        # Ticks start at most an hour before they wrap, so that every run meets the wrap.
        ticks = TICKS_MASK - self._random.randrange(3_600_000)
        self._tick_offset = ticks - self._back_ms
        self.recorder = Recorder(Spool(self.flash), self._random.randbytes(BOOT_BYTES), ticks)
        self.recorder.patterns = Patterns()
        self.uplink = Uplink(self.recorder, bytes.fromhex(self.id), self.key, FIRMWARE, None)

    def _own_ms(self, time_ms: int) -> int:
        return int((time_ms - self._start_ms) * self._pace)

    def _next_turn_ms(self) -> int:
        """The reeds are read only while something happens to them, which saves time."""
        due_ms = self._index * SAMPLE_MS
        if self._watching:
            return min(due_ms, self._clock_ms - self._clock_ms % READING_MS + READING_MS)
        return min(due_ms, max(self._changes[0][0], self._clock_ms)) if self._changes else due_ms

    def _turn(self) -> None:
        recorder, ticks, on = self.recorder, self.ticks, self.on
        if self._changes or self._watching:
            while self._changes and self._changes[0][0] <= self._clock_ms:
                self._reeds = self._changes.popleft()[1]
                self._watching = True
            if on and self._watching:
                missed_ms = recorder.health.missed_reed_ms
                recorder.see_reeds(self._reeds, ticks)
                recorder.health.missed_reed_ms = missed_ms
            self._watching = bool(self._reeds) or recorder.has_open_pattern()
        if self._clock_ms >= self._index * SAMPLE_MS:
            sample = next(self._samples, None)
            if sample and on and self.sensor_works:
                recorder.add_sample(ticks, sample)
                self._note_taken(1)
            self._index += 1
        self._tend()

    def _sample_until(self, until_ms: int) -> None:
        """Many turns with nothing but sampling. The recorder is tended only when it has work."""
        recorder, segments, ticks = self.recorder, self.recorder.segments, self.ticks
        most = min((until_ms - self._clock_ms) // SAMPLE_MS + 1, TENDED_EVERY)
        count = 0
        for mg in islice(self._samples, most):
            recorder.add_sample(ticks + count * SAMPLE_MS & TICKS_MASK, mg)
            count += 1
            if segments.closed:
                break
        if count:
            self._note_taken(count)
        self._index += count or most
        self._clock_ms = (self._index - 1) * SAMPLE_MS
        self._tend()

    def _note_taken(self, count: int) -> None:
        if not self.taken or sum(self.taken[-1]) != self._index:
            self.taken.append([self._index, 0])
        self.taken[-1][1] += count

    def _tend(self) -> None:
        if self.on:
            ticks = self.ticks
            self.recorder.tend(ticks)
            if self.recorder.save_due(ticks):
                self.recorder.save()


def _rows(chunks: Iterable[Milligs]) -> Iterator[list[int]]:
    """A few hundred at a time, so that a thousand nodes fit in memory."""
    pieces = (chunk[at : at + 256] for chunk in chunks for at in range(0, len(chunk), 256))
    return chain.from_iterable(on_step(piece.astype(np.int32)).tolist() for piece in pieces)
