"""What the host remembers of one node: how far its log is stored, and where in time it lies."""

from typing import NamedTuple

import msgspec

from byre.clock import SETTLES_MS, Trust
from byre.ingest import clock
from byre.ingest.clock import GUESS_ERROR_MS, Anchor, Estimate, Rate
from byre.times import DAY_MS
from byre_shared.summary import SAMPLE_MS, WINDOW_MS

# A segment's end this near to a window's is moved onto it.
SNAP_MS = 500
# A segment that would start this near to the end of the last is stretched to meet it.
JOIN_MS = 5000

# A node contradicts the host only by this many times the error that its count is expected to have.
DRIFT_MARGIN = 3

MOST_BOOTS = 32
MOST_OPEN_PATTERNS = 8


class Boot(msgspec.Struct, array_like=True):
    name: bytes
    anchors: list[Anchor]
    trusted_from_ms: int  # the uptime since which the host's clock has agreed with the node's
    doubtful_before_ms: int = 0  # uptimes before this lie behind an unexplained jump
    behind_since_ms: int | None = None  # since when the host's clock is behind, and not believed
    first_ms: int | None = None  # the earliest time placed by these anchors
    first_row: tuple[int, int] | None = None  # position and time of the first raw segment so placed
    trust: Trust = Trust.UNPROVEN  # of the host's clock, when it gave the anchors
    last_ms: int = 0  # the latest time placed by them

    @property
    def can_move(self) -> bool:
        """Whether all that it placed rests on one clock, which may yet turn out to be wrong."""
        trusted_ms = self.anchors[-1].uptime_ms - self.trusted_from_ms
        return self.trust != Trust.SURE and not self.doubtful_before_ms and trusted_ms <= SETTLES_MS

    def note_placed(self, start_ms: int, end_ms: int) -> None:
        self.first_ms = min(self.first_ms or start_ms, start_ms)
        self.last_ms = max(self.last_ms, end_ms)


class Move(NamedTuple):
    """What one boot placed, which lies from `since_ms` to `until_ms`, belongs `by_ms` later."""

    since_ms: int
    until_ms: int
    by_ms: int
    first_row: tuple[int, int] | None


class Testimony(NamedTuple):
    """By a node's count it is `ahead_ms` later than the host says: exactly, or at least."""

    ahead_ms: int
    error_ms: int
    exact: bool


class Place(NamedTuple):
    start_ms: int
    end_ms: int
    certain: bool


class Timeline(msgspec.Struct):
    sampled_until_ms: int  # the end of the last segment
    logged_until_ms: int  # the latest time of any stored record
    certain: bool = False  # whether that time was
    sampled_boot: bytes = b""
    sampled_uptime_ms: int = 0
    # The cursor: records of this boot before this position are stored.
    boot: bytes = b""
    position: int = 0
    hole: bool = False  # records are missing since the last segment
    rate: Rate = msgspec.field(default_factory=Rate)
    boots: list[Boot] = []
    # (boot, uptime, time): a pattern keeps the start at which it was first reported.
    open_patterns: list[tuple[bytes, int, int]] = []

    def testimony(self, name: bytes, anchor: Anchor) -> Testimony | None:
        """What this reading says of the host's clock, if the boot has been heard before."""
        boot = self._find(name)
        # An anchor in the future was given by a clock that has since been found wrong.
        if boot is None or boot.anchors[-1].utc_ms > anchor.utc_ms + DAY_MS:
            return None
        exact = boot.trust != Trust.DOUBTED and boot.anchors[-1].error_ms < GUESS_ERROR_MS
        counted = clock.to_utc(boot.anchors, self.rate, anchor.uptime_ms)
        # A guess is the earliest that it can be, so its own error does not count.
        drift_ms = counted.error_ms - boot.anchors[-1].error_ms
        error_ms = clock.JUMP_MS + anchor.error_ms + round(DRIFT_MARGIN * max(drift_ms, 0))
        return Testimony(counted.time_ms - anchor.utc_ms, error_ms, exact)

    def hear(self, name: bytes, anchor: Anchor, trust: Trust) -> Move | None:
        """Take in a reading of the node's clock. Returns what must be moved, if anything."""
        boot = self._find(name)
        if boot is None:
            self.boots.append(Boot(name, [anchor], anchor.uptime_ms, trust=trust))
            if len(self.boots) > MOST_BOOTS:
                del self.boots[1]  # the first may be the cursor's
            return None
        jump_ms = clock.jump_ms(boot.anchors, self.rate, anchor)
        if jump_ms < 0 and trust != Trust.SURE:
            boot.behind_since_ms = boot.behind_since_ms or anchor.utc_ms
            return None
        move = None
        if jump_ms and boot.can_move:
            move = self._move(boot, jump_ms)
            boot.anchors = []
        elif jump_ms:
            boot.anchors = []
            boot.trusted_from_ms = boot.doubtful_before_ms = anchor.uptime_ms
            self.certain = False
            self.logged_until_ms = min(self.logged_until_ms, anchor.utc_ms)
        boot.behind_since_ms, boot.trust = None, max(boot.trust, trust)
        self.rate = clock.add_anchor(boot.anchors, self.rate, anchor)
        return move

    def knows(self, name: bytes) -> bool:
        return self._find(name) is not None

    def has_heard(self, name: bytes) -> bool:
        """False if the time at which that boot began is only a guess."""
        boot = self._find(name)
        return boot is not None and boot.anchors[-1].error_ms < GUESS_ERROR_MS

    def phase(self, name: bytes) -> tuple[int, int]:
        """An uptime at which a window starts, and a window's length on the node's clock."""
        boot = self._find(name)
        if boot is None:
            return 0, 0
        anchor, pace = boot.anchors[-1], 1 + self.rate.drift
        to_edge_ms = -anchor.utc_ms % WINDOW_MS
        return anchor.uptime_ms + round(to_edge_ms / pace), round(WINDOW_MS / pace)

    def advance(self, name: bytes, position: int, end: int) -> bool:
        """Move the cursor over a record. False if it is stored already."""
        if name != self.boot:
            self._leave_boot(name)
        if position < self.position:
            return False
        self.hole |= position > self.position
        self.position = end
        return True

    def follows(self, uptime_ms: int) -> bool:
        """Whether a segment of the cursor's boot starts where the last one ended."""
        return (self.boot, uptime_ms) == (self.sampled_boot, self.sampled_uptime_ms)

    def place_segment(self, uptime_ms: int, slots: int, now_ms: int) -> Place:
        """Place the segment that the cursor has just passed."""
        end_uptime_ms = uptime_ms + slots * SAMPLE_MS
        boot = self._boot_at(self.boot, uptime_ms, now_ms)
        start, end = self._time(boot, uptime_ms), self._time(boot, end_uptime_ms)
        start_ms, last_end_ms = _snap(start.time_ms), self.sampled_until_ms
        touches = self.follows(uptime_ms) or start_ms < last_end_ms
        if self.sampled_boot and touches and abs(start.time_ms - last_end_ms) <= JOIN_MS:
            start_ms = last_end_ms
        end_ms = max(_snap(end.time_ms), start_ms + slots * SAMPLE_MS // 2)
        certain = start.allows(start_ms) and end.allows(end_ms)

        boot.note_placed(start_ms, end_ms)
        self.sampled_boot, self.sampled_uptime_ms = self.boot, end_uptime_ms
        self.sampled_until_ms = end_ms
        self.hole = False
        self._note_logged(end_ms, certain)
        return Place(start_ms, end_ms, certain)

    def place_pattern(
        self, name: bytes, uptime_ms: int, length_ms: int, closed: bool, now_ms: int
    ) -> Place:
        boot = self._boot_at(name, uptime_ms, now_ms)
        start = self._time(boot, uptime_ms)
        known = [entry for entry in self.open_patterns if entry[:2] == (name, uptime_ms)]
        start_ms = known[0][2] if known else start.time_ms
        certain = start.allows(start_ms)
        if not known and not closed:
            self.open_patterns = [
                *self.open_patterns[1 - MOST_OPEN_PATTERNS :],
                (name, uptime_ms, start_ms),
            ]
        boot.note_placed(start_ms, start_ms + length_ms)
        if closed:
            self._note_logged(start_ms + length_ms, certain)
        return Place(start_ms, start_ms + length_ms, certain)

    def note_row(self, position: int, start_ms: int) -> None:
        """A segment of the cursor's boot has been stored with its samples."""
        boot = self._find(self.boot)
        if boot and not boot.first_row:
            boot.first_row = position, start_ms

    def _find(self, name: bytes) -> Boot | None:
        return next((boot for boot in reversed(self.boots) if boot.name == name), None)

    def _time(self, boot: Boot, uptime_ms: int) -> Estimate:
        estimate = clock.to_utc(boot.anchors, self.rate, uptime_ms)
        trusted = uptime_ms >= boot.doubtful_before_ms and boot.behind_since_ms is None
        trusted &= boot.trust != Trust.DOUBTED
        return estimate if trusted else Estimate(estimate.time_ms, GUESS_ERROR_MS)

    def _note_logged(self, time_ms: int, certain: bool) -> None:
        if time_ms >= self.logged_until_ms or certain:
            self.logged_until_ms, self.certain = time_ms, certain

    def _leave_boot(self, name: bytes) -> None:
        """A node's log is in order, so the boots before this one will not be heard of again."""
        if old := self._find(self.boot):
            heard_ms = old.anchors[-1].utc_ms
            if not self.sampled_boot and heard_ms > self.logged_until_ms:
                self.logged_until_ms = heard_ms
        if new := self._find(name):
            del self.boots[: self.boots.index(new)]
        elif old:
            self.boots.remove(old)
        self.boot, self.position = name, 0

    def _boot_at(self, name: bytes, uptime_ms: int, now_ms: int) -> Boot:
        """A boot that ended unheard, or that the host's clock puts before the previous one, is
        guessed to have begun as soon as it can have."""
        boot = self._find(name)
        earliest = Anchor(0, self.logged_until_ms, GUESS_ERROR_MS)
        if boot is None:
            earliest.utc_ms = min(earliest.utc_ms, now_ms - uptime_ms)
            boot = Boot(name, [earliest], 0)
            self.boots.insert(0, boot)
        elif boot.first_ms is None and boot.can_move:
            too_early = self._time(boot, uptime_ms).time_ms < self.logged_until_ms - clock.JUMP_MS
            if too_early and (self.certain or boot.trust == Trust.DOUBTED):
                heard_ms = boot.anchors[-1].uptime_ms
                boot.anchors = [Anchor(heard_ms, earliest.utc_ms + heard_ms, GUESS_ERROR_MS)]
        return boot

    def _move(self, boot: Boot, jump_ms: int) -> Move | None:
        if boot.first_ms is None:
            return None
        until_ms = boot.last_ms or self.logged_until_ms
        move = Move(boot.first_ms, until_ms, jump_ms - jump_ms % SAMPLE_MS, boot.first_row)
        boot.first_ms, boot.last_ms = move.since_ms + move.by_ms, until_ms + move.by_ms
        if boot.first_row:
            boot.first_row = boot.first_row[0], boot.first_row[1] + move.by_ms
        if self.boot == boot.name:
            self.logged_until_ms += move.by_ms
        if self.sampled_boot == boot.name:
            self.sampled_until_ms += move.by_ms
        self.open_patterns = [
            (name, uptime_ms, start_ms + move.by_ms * (name == boot.name))
            for name, uptime_ms, start_ms in self.open_patterns
        ]
        return move


def _snap(time_ms: int) -> int:
    """The nearby edge of a window, or else the sample slot that holds this time."""
    past_edge_ms = (time_ms + SNAP_MS) % WINDOW_MS - SNAP_MS
    return time_ms - (past_edge_ms if past_edge_ms <= SNAP_MS else time_ms % SAMPLE_MS)
