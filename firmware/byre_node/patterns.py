"""Gathers the observer's runs into patterns."""

from byre_shared import records, varint
from byre_shared.observer import CLOSED, OPENED, RUN_ENDED, WAITING, Observer


class Draft:
    """A pattern in the making."""

    def __init__(self) -> None:
        self.runs = bytearray(records.MAX_RUNS_BYTES)
        self.length = 0
        self.start_ticks = 0
        self.start_ms = -1  # the uptime; worked out later, since it may need the heap

    def body(self, length: int) -> bytes:
        return records.pack_pattern(self.start_ms, bytes(self.runs[:length]))


class Patterns:
    """Two drafts take turns, so that closing one allocates nothing."""

    def __init__(self) -> None:
        self.observer = Observer()
        self.open = Draft()
        self.closed = Draft()  # has a length until it is taken

    def see(self, state: int, ticks: int) -> None:
        observer = self.observer
        event = observer.see(state, ticks)
        draft = self.open
        if event == OPENED:
            self._begin(ticks)
        elif event == CLOSED:
            self._close()
        elif event == RUN_ENDED:
            ended_state, ended_ms = observer.ended_state, observer.ended_ms
            draft.length = records.put_run(draft.runs, draft.length, ended_state, ended_ms)
            # Wind can keep a flap going for hours: a full pattern ends as a reed next closes.
            if state and draft.length > records.MAX_RUNS_BYTES - 3 * varint.MAX_BYTES:
                self._close()
                self._begin(ticks)

    def is_open(self) -> bool:
        return self.observer.phase != WAITING

    def so_far(self) -> bytes:
        """The open pattern with its growing run."""
        draft, observer = self.open, self.observer
        return draft.body(
            records.put_run(draft.runs, draft.length, observer.state, observer.run_ms)
        )

    def finish(self) -> None:
        """Close the open pattern as it stands."""
        draft, observer = self.open, self.observer
        if observer.state and self.is_open():
            draft.length = records.put_run(
                draft.runs, draft.length, observer.state, observer.run_ms
            )
        self._close()
        self.observer = Observer()

    def _begin(self, ticks: int) -> None:
        self.open.start_ticks = ticks
        self.open.start_ms = -1

    def _close(self) -> None:
        self.open, self.closed = self.closed, self.open
        self.open.length = 0
