"""When a tag switches its radio on: at the time that the host named, and ever rarer if unheard."""

from byre_shared.ticks import ticks_add, ticks_diff

# Our choice: long enough to wait behind a few other tags. An unheard tag then spends on its
# radio about as much as a served one.
ADVERTISE_MS = 8_000
FIRST_RETRY_MS = 15_000
LONGEST_RETRY_MS = 840_000
# Whatever the host says, a tag calls again within this.
_LONGEST_WAIT_MS = 75 * 60_000


class Visits:
    """The first visit is due at once. `seed` sets apart tags that were switched on together."""

    def __init__(self, seed: int) -> None:
        self._due_ticks: int | None = None
        self._retry_ms = FIRST_RETRY_MS
        self._chance = seed & 0xFFFF

    def is_due(self, now_ticks: int) -> bool:
        if self._due_ticks is None:
            return True
        # A wait longer than any we set is a time so far past that the ticks have wrapped.
        return not 0 < ticks_diff(self._due_ticks, now_ticks) <= _LONGEST_WAIT_MS

    def is_retrying(self) -> bool:
        """The last visit was missed, and the pauses are not yet at their longest."""
        return FIRST_RETRY_MS < self._retry_ms < LONGEST_RETRY_MS

    def served(self, now_ticks: int, next_visit_ms: int) -> None:
        self._due_ticks = ticks_add(now_ticks, min(next_visit_ms, _LONGEST_WAIT_MS))
        self._retry_ms = FIRST_RETRY_MS

    def missed(self, now_ticks: int, host_answered: bool) -> None:
        """Data still waits. A host that answered is worth trying again soon."""
        if host_answered:
            self._retry_ms = FIRST_RETRY_MS
        self._chance = (self._chance * 75 + 74) % 65537
        sooner_ms = (self._retry_ms >> 10) * (self._chance & 0xFF)  # by up to a quarter
        self._due_ticks = ticks_add(now_ticks, self._retry_ms - sooner_ms)
        self._retry_ms = min(2 * self._retry_ms, LONGEST_RETRY_MS)
