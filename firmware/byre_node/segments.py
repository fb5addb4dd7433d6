"""Gathers samples into segments, one for each two-minute window."""

from binascii import crc32

from byre_shared import codec, records
from byre_shared.summary import SAMPLE_MS, WINDOW_MS, Summary
from byre_shared.ticks import ticks_add, ticks_diff

TYPE_CHECKING = False
if TYPE_CHECKING:
    from byre_shared.bank import IntegerBank

# A small correction of the phase must not cut a sliver off the window that has just begun.
_SHORTEST_MS = 2000
_MOST_SKIPS = 4


class Segments:
    """Making a record allocates, so a closed segment waits for `take`, and with it one sample."""

    def __init__(self, ticks: int) -> None:
        self.closed = False
        self.start_ticks = 0
        self.model_check = 0
        self._slots = 0
        self._encoder = codec.Encoder(records.MAX_SLOTS)
        self._summary = Summary()
        self._present = bytearray((records.MAX_SLOTS + 7) // 8)
        self._waiting = [-1, 0, 0, 0]  # a sample's ticks and values
        self._bank: IntegerBank | None = None
        self._classing: IntegerBank | None = None  # the bank, if it saw this segment begin
        self._window_ms = WINDOW_MS
        self._edge_ticks = ticks_add(ticks, WINDOW_MS)

    def add(self, ticks: int, x_mg: int, y_mg: int, z_mg: int) -> None:
        self.pass_time(ticks)
        if not self._slots:
            self.start_ticks = ticks
            self._classing = self._bank
        slot = (ticks_diff(ticks, self.start_ticks) + SAMPLE_MS // 2) // SAMPLE_MS
        if self.closed or slot >= records.MAX_SLOTS:
            self.closed = True
            waiting = self._waiting
            waiting[0] = ticks
            waiting[1], waiting[2], waiting[3] = x_mg, y_mg, z_mg
        elif slot >= self._slots:
            x_mg, y_mg, z_mg = codec.on_step(x_mg), codec.on_step(y_mg), codec.on_step(z_mg)
            self._encoder.add(x_mg, y_mg, z_mg)
            self._summary.add(x_mg, y_mg, z_mg)
            self._present[slot >> 3] |= 1 << (slot & 7)
            if self._classing:
                # A long hole counts as a short one, since each skip takes as long as a sample.
                for _ in range(min(slot - self._slots, _MOST_SKIPS)):
                    self._classing.skip()
                self._classing.add(x_mg, y_mg, z_mg)
            self._slots = slot + 1

    def pass_time(self, ticks: int) -> None:
        while ticks_diff(ticks, self._edge_ticks) >= 0:
            self._edge_ticks = ticks_add(self._edge_ticks, self._window_ms)
            self.close()

    def close(self) -> None:
        self.closed = self._slots > 0

    def take(self, start_ms: int, with_samples: bool) -> bytearray:
        """The record of the closed segment."""
        kind = records.SEGMENT
        if self._classing:
            kind = records.classed(self.model_check, self._classing.best())
            self._classing.reset()
        head = records.pack_segment(kind, start_ms, self._slots, self._summary.fields())
        if with_samples:
            head += self._present[: records.presence_bytes(self._slots, self._summary.count)]
        record = records.seal(head, self._encoder.coded() if with_samples else b"")

        self._encoder.reset()
        self._summary.reset()
        self._present[:] = bytes(len(self._present))
        self._slots = 0
        self.closed = False
        if self._waiting[0] >= 0:
            self.add(*self._waiting)
            self._waiting[0] = -1
        return record

    def use_model(self, tables: bytes) -> None:
        """From the next segment on. Empty tables end it; bad ones raise ValueError."""
        self._bank = self._classing = None
        self.model_check = crc32(tables)
        if tables:
            # Imported here, so that a tag without a model does not pay for it in memory.
            from byre_shared.bank import IntegerBank

            self._bank = IntegerBank(tables)

    def align(self, ticks: int, to_edge_ms: int, window_ms: int) -> None:
        """From now on windows last `window_ms`, and one of them ends `to_edge_ms` from now."""
        open_ms = ticks_diff(ticks, self.start_ticks) if self._slots else 0
        earliest_ms = _SHORTEST_MS - open_ms
        self._window_ms = window_ms
        self._edge_ticks = ticks_add(ticks, earliest_ms + (to_edge_ms - earliest_ms) % window_ms)
