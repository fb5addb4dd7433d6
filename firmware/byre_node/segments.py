"""Gathers samples into segments, one for each two-minute window."""

from binascii import crc32

from byre_shared import codec, records
from byre_shared.summary import SAMPLE_MS, WINDOW_MS, Summary
from byre_shared.ticks import ticks_add, ticks_diff
from byre_shared.viper import Word, const, viper, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from byre_shared.bank import IntegerBank

# A small correction of the phase must not cut a sliver off the window that has just begun.
_SHORTEST_MS = const(2000)
_MOST_SKIPS = const(4)
_ALL_PRESENT = b"\xff" * ((records.MAX_SLOTS + 7) // 8)


class Segments:
    """Making a record allocates, so a closed segment waits for `take`, and with it one sample."""

    def __init__(self, ticks: int) -> None:
        self.closed = False
        self.start_ticks = 0
        self.model_check = 0
        self.moved = False  # in the segment that was last taken
        self._next_ms = 0  # from the start to the first empty slot
        self._end_ms = 0  # until which that slot can be filled with no more ado
        self._encoder = codec.Encoder(records.MAX_SLOTS)
        self._summary = Summary()
        self._present = bytearray(_ALL_PRESENT)
        self._waiting_ticks = -1
        self._waiting_mg = [0, 0, 0]
        self._bank: IntegerBank | None = None
        self._classing: IntegerBank | None = None  # the bank, if it saw this segment begin
        self._window_ms = WINDOW_MS
        self._edge_ticks = ticks_add(ticks, WINDOW_MS)

    @viper
    def add(self, ticks: "int", mg: "list[int]") -> Word:
        """x, y and z must be values that the codec holds. Returns how far they changed."""
        next_ms = word(self._next_ms)
        if next_ms >= word(self._end_ms) or next_ms != word(ticks_diff(ticks, self.start_ticks)):
            if not self._find_slot(ticks, mg):
                return 0
            next_ms = word(self._next_ms)
        self._next_ms = next_ms + word(SAMPLE_MS)
        self._encoder.add(mg)
        if bank := self._classing:
            bank.add(mg[0], mg[1], mg[2])
        return word(self._summary.add_row(mg, 1))

    def _find_slot(self, ticks: int, mg: "list[int]") -> bool:
        """For a sample that starts or ends a segment, or follows a hole. False if it has none."""
        self.pass_time(ticks)
        if not self._next_ms:
            self.start_ticks = ticks
            self._classing = self._bank
        slot = (ticks_diff(ticks, self.start_ticks) + SAMPLE_MS // 2) // SAMPLE_MS
        if self.closed or slot >= records.MAX_SLOTS:
            self.close()
            self._waiting_ticks = ticks
            for axis in range(3):
                self._waiting_mg[axis] = mg[axis]
            return False
        if slot * SAMPLE_MS < self._next_ms:
            return False
        self._skip_to(slot)
        to_edge_ms = ticks_diff(self._edge_ticks, self.start_ticks)
        self._end_ms = min(to_edge_ms, records.MAX_SLOTS * SAMPLE_MS)
        return True

    def _skip_to(self, slot: int) -> None:
        first = self._next_ms // SAMPLE_MS
        for empty in range(first, slot):
            self._present[empty >> 3] &= ~(1 << (empty & 7))
            # A long hole counts as a short one, since each skip takes as long as a sample.
            if self._classing and empty < first + _MOST_SKIPS:
                self._classing.skip()
        self._next_ms = slot * SAMPLE_MS

    def pass_time(self, ticks: int) -> None:
        while ticks_diff(ticks, self._edge_ticks) >= 0:
            self._edge_ticks = ticks_add(self._edge_ticks, self._window_ms)
            self.close()

    def close(self) -> None:
        self.closed = self._next_ms > 0
        self._end_ms = 0

    def take(self, start_ms: int, with_samples: bool) -> bytearray:
        """The record of the closed segment."""
        kind = records.SEGMENT
        if self._classing:
            kind = records.classed(self.model_check, self._classing.best())
            self._classing.reset()
        slots, summary = self._next_ms // SAMPLE_MS, self._summary.fields()
        self.moved = summary[1] > 0
        head = records.pack_segment(kind, start_ms, slots, summary)
        if with_samples:
            self._present[slots - 1 >> 3] &= 0xFF >> (-slots & 7)
            head += self._present[: records.presence_bytes(slots, summary[0])]
        record = records.seal(head, self._encoder.coded() if with_samples else b"")

        self._encoder.reset()
        self._summary = Summary()
        self._present[:] = _ALL_PRESENT
        self._next_ms = 0
        self.closed = False
        if self._waiting_ticks >= 0:
            self.add(self._waiting_ticks, self._waiting_mg)
            self._waiting_ticks = -1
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
        open_ms = ticks_diff(ticks, self.start_ticks) if self._next_ms else 0
        earliest_ms = _SHORTEST_MS - open_ms
        self._window_ms = window_ms
        self._end_ms = 0
        self._edge_ticks = ticks_add(ticks, earliest_ms + (to_edge_ms - earliest_ms) % window_ms)
