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


class Draft:
    """A segment in the making."""

    def __init__(self) -> None:
        self._encoder = codec.Encoder(records.MAX_SLOTS)
        self._summary = Summary()
        self._present = bytearray((records.MAX_SLOTS + 7) // 8)
        self.start_ticks = 0
        self.slots = 0
        self.kind = records.SEGMENT

    def add(self, slot: int, x_mg: int, y_mg: int, z_mg: int) -> None:
        self._encoder.add(x_mg, y_mg, z_mg)
        self._summary.add(x_mg, y_mg, z_mg)
        self._present[slot >> 3] |= 1 << (slot & 7)
        self.slots = slot + 1

    def body(self, start_ms: int, with_samples: bool) -> bytes:
        body = records.pack_segment(self.kind, start_ms, self.slots, self._summary.fields())
        if not with_samples:
            return body
        presence = self._present[: records.presence_bytes(self.slots, self._summary.count)]
        return body + bytes(presence) + self._encoder.coded()

    def clear(self) -> None:
        self._encoder.reset()
        self._summary.reset()
        for i in range(len(self._present)):
            self._present[i] = 0
        self.kind = records.SEGMENT
        self.slots = 0


class Segments:
    """Two drafts take turns, so that closing one allocates nothing."""

    def __init__(self, ticks: int) -> None:
        self._open = Draft()
        self.closed = Draft()  # has slots until it is taken and cleared
        self.model_check = 0
        self._short_check = 0  # needs no heap
        self._bank: IntegerBank | None = None
        self._bank_follows = False  # whether it has seen the open draft from its start
        self._window_ms = WINDOW_MS
        self._edge_ticks = ticks_add(ticks, WINDOW_MS)

    def add(self, ticks: int, x_mg: int, y_mg: int, z_mg: int) -> None:
        self.pass_time(ticks)
        slot = (ticks_diff(ticks, self._open.start_ticks) + SAMPLE_MS // 2) // SAMPLE_MS
        if slot >= records.MAX_SLOTS:
            self.close()
        draft = self._open
        if not draft.slots:
            draft.start_ticks = ticks
            slot = 0
            self._bank_follows = True
        if slot < draft.slots:
            return
        x_mg, y_mg, z_mg = codec.on_step(x_mg), codec.on_step(y_mg), codec.on_step(z_mg)
        if self._bank and self._bank_follows:
            # A long hole counts as a short one, since each skip takes as long as a sample.
            for _ in range(min(slot - draft.slots, _MOST_SKIPS)):
                self._bank.skip()
            self._bank.add(x_mg, y_mg, z_mg)
        draft.add(slot, x_mg, y_mg, z_mg)

    def pass_time(self, ticks: int) -> None:
        while ticks_diff(ticks, self._edge_ticks) >= 0:
            self._edge_ticks = ticks_add(self._edge_ticks, self._window_ms)
            self.close()

    def close(self) -> None:
        if self._open.slots:
            if self._bank and self._bank_follows:
                self._open.kind = records.classed(self._short_check, self._bank.best())
                self._bank.reset()
            self._open, self.closed = self.closed, self._open
            self._open.clear()

    def use_model(self, tables: bytes) -> None:
        """From the next segment on. Empty tables end it; bad ones raise ValueError."""
        self._bank = None
        self.model_check = crc32(tables)
        self._short_check = self.model_check & 0xFFFF
        self._bank_follows = False
        if tables:
            # Imported here, so that a tag without a model does not pay for it in memory.
            from byre_shared.bank import IntegerBank

            self._bank = IntegerBank(tables)

    def align(self, ticks: int, to_edge_ms: int, window_ms: int) -> None:
        """From now on windows last `window_ms`, and one of them ends `to_edge_ms` from now."""
        open_ms = ticks_diff(ticks, self._open.start_ticks) if self._open.slots else 0
        earliest_ms = _SHORTEST_MS - open_ms
        self._window_ms = window_ms
        self._edge_ticks = ticks_add(ticks, earliest_ms + (to_edge_ms - earliest_ms) % window_ms)
