"""Gathers the observer's runs into patterns."""

from byre_shared import records, varint
from byre_shared.observer import CLOSED, OPENED, RUN_ENDED, WAITING, Observer


class Patterns:
    """Making a record allocates, so a closed pattern waits for `take`, before the next reading."""

    def __init__(self) -> None:
        self.observer = Observer()
        self.closed = False
        self.start_ticks = 0
        self.start_ms = -1  # the uptime; set from outside, since it may need the heap
        self._runs = bytearray(records.MAX_RUNS_BYTES)
        self._length = 0

    def see(self, state: int, ticks: int) -> None:
        observer = self.observer
        event = observer.see(state, ticks)
        if event == OPENED:
            self.start_ticks, self.start_ms, self._length = ticks, -1, 0
        elif event == CLOSED:
            self.closed = True
        elif event == RUN_ENDED and not self.closed:
            self._length = self._put(observer.ended_state, observer.ended_ms)
            # Wind can keep a flap going for hours: a full pattern ends as a reed next closes.
            if state and self._length > records.MAX_RUNS_BYTES - 3 * varint.MAX_BYTES:
                self.closed = True
                self.start_ticks = ticks

    def is_open(self) -> bool:
        return self.observer.phase != WAITING

    def so_far(self) -> bytes:
        """The open pattern with its growing run."""
        return self._body(self._put(self.observer.state, self.observer.run_ms))

    def finish(self) -> None:
        """Close the open pattern as it stands."""
        observer = self.observer
        if observer.state:
            self._length = self._put(observer.state, observer.run_ms)
        self.closed = self._length > 0
        self.observer = Observer()

    def take(self) -> bytearray:
        """The record of the closed pattern."""
        record = records.seal(self._body(self._length))
        self.closed, self.start_ms, self._length = False, -1, 0
        return record

    def _put(self, state: int, duration_ms: int) -> int:
        return records.put_run(self._runs, self._length, state, duration_ms)

    def _body(self, length: int) -> bytes:
        return records.pack_pattern(self.start_ms, bytes(memoryview(self._runs)[:length]))
