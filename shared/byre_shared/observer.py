"""The flap observer: turns readings of the reeds into patterns of (state, duration) runs.

It waits, collects while a reed is closed, and cools down while none is. There is no debouncing:
in the one real trace a reed closes for only 20 ms, and the flap crosses the centre in 10.
"""

from byre_shared.ticks import ticks_diff

READING_MS = 10
# From the cat-flap talk: more silence than this ends a pattern.
QUIET_MS = 10_000
# A reed can stick for weeks; its duration stops here, where integers still need no heap.
LONGEST_RUN_MS = 1 << 28

# A state has one bit for each reed.
OUT_REED = 1
IN_REED = 2

WAITING = 0
COLLECTING = 1
COOLDOWN = 2

# What a reading brought about.
NOTHING = 0
OPENED = 1
RUN_ENDED = 2
CLOSED = 3


class Observer:
    """Holds only the current and the previous run, so it allocates nothing."""

    def __init__(self) -> None:
        self.phase = WAITING
        self.start_ticks = 0  # of the open pattern, or of the one just closed
        self.state = 0
        self.run_ms = 0  # how long `state` has lasted so far
        self.ended_state = 0  # the run that RUN_ENDED refers to
        self.ended_ms = 0
        self.missed_ms = 0  # how long the reeds went unwatched just before this reading
        self._ticks = -1

    def see(self, state: int, ticks: int) -> int:
        """Take one reading; return NOTHING, OPENED, RUN_ENDED or CLOSED.

        The silence that closes a pattern is not one of its runs.
        """
        elapsed_ms = ticks_diff(ticks, self._ticks) if self._ticks >= 0 else 0
        self._ticks = ticks
        # Readings up to 20 ms apart cannot miss a 20 ms pulse.
        self.missed_ms = elapsed_ms - READING_MS if elapsed_ms > 2 * READING_MS else 0
        self.run_ms = min(self.run_ms + elapsed_ms, LONGEST_RUN_MS)

        if state == self.state:
            if self.phase == COOLDOWN and self.run_ms >= QUIET_MS:
                self.phase = WAITING
                return CLOSED
            return NOTHING

        event = OPENED if self.phase == WAITING else RUN_ENDED
        if event == OPENED:
            self.start_ticks = ticks
        self.ended_state = self.state
        self.ended_ms = self.run_ms
        self.state = state
        self.run_ms = 0
        self.phase = COLLECTING if state else COOLDOWN
        return event

    def moving(self) -> bool:
        """Whether a short pulse may come at any moment. A reed that is stuck is not movement."""
        return self.phase != WAITING and self.run_ms < QUIET_MS
