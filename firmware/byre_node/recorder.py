"""Takes samples and reed readings and gets them into the spool. It touches no hardware.

`add_sample` and `see_reeds` are the sampling path. Whatever allocates is left to `tend`, which
the main loop calls after each, and whatever writes flash to `save`.
"""

from byre_node.segments import Segments
from byre_node.spool import BLOCK_BYTES, Spool
from byre_shared.health import FLASH_FAILED, Health
from byre_shared.summary import WINDOW_MS
from byre_shared.ticks import ticks_diff
from byre_shared.viper import const, viper, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from byre_node.patterns import Patterns

# Each write costs a block's erase, so a segment waits for the next and they go in together.
_SAVE_AFTER_MS = WINDOW_MS - 10_000
# By now the oldest unsaved sample is nearly five minutes old, the most that a power cut may cost.
_OVERDUE_MS = WINDOW_MS + 40_000

# Our choice: a hand gives this many jolts in close succession; a cow's leg does a few times a day.
_JOLT_MG = const(3000)
_SHAKE_JOLTS = const(8)

# Our choices: no live animal is still for three hours, and once a day shows the battery.
_DOZE_AFTER_WINDOWS = const(90)
_CALL_EVERY_WINDOWS = const(720)

# Well inside the 6.2 days over which ticks can be compared.
_REBASE_MS = const(3_600_000)


class Recorder:
    def __init__(self, spool: Spool, boot: bytes, ticks: int) -> None:
        """`boot` is six random bytes that name this run of the firmware."""
        self.spool = spool
        self.boot = boot
        self.health = Health()
        self.segments = Segments(ticks)
        self.patterns: Patterns | None = None  # given from outside, if there are reeds
        self.host_listens = False  # then nothing is held back for a fuller block
        self.urgent = True  # there is news for the host: a start, a shake or a change of faults
        self.spare = False  # the host says that the tag is on no sow
        self.radio_failures = 0  # to start, in a row
        self._base_ticks = ticks
        self._base_ms = 0
        self._unsaved: list[bytearray] = []
        self._unsaved_bytes = 0
        self._unsaved_ticks = 0
        self.save_now = False
        self._faults = 0
        self._jolts = 0
        self._still_windows = 0

    @viper
    def add_sample(self, ticks: "int", mg: "list[int]") -> None:
        """`ticks` lie on a 250 ms grid. A sample that was missed is simply not given."""
        jolts = word(self._jolts)
        if word(self.segments.add(ticks, mg)) > _JOLT_MG:
            self._jolts = jolts + 1
        elif jolts > 0 and jolts < _SHAKE_JOLTS:
            self._jolts = jolts - 1

    def dozing(self) -> bool:
        """A spare tag that lies still records nothing and calls nobody, until it is moved."""
        return self.spare and self._still_windows > _DOZE_AFTER_WINDOWS

    def see_reeds(self, state: int, ticks: int) -> None:
        assert self.patterns
        self.patterns.see(state, ticks)
        missed_ms = self.patterns.observer.missed_ms
        if missed_ms:
            self.health.missed_reed_ms = min(self.health.missed_reed_ms + missed_ms, 1 << 29)

    def moving(self) -> bool:
        return self.patterns is not None and self.patterns.observer.moving()

    def has_open_pattern(self) -> bool:
        return self.patterns is not None and self.patterns.is_open()

    def uptime_ms(self, ticks: int) -> int:
        return self._base_ms + int(ticks_diff(ticks, self._base_ticks))

    def waiting(self) -> bool:
        """Whether there are records that the host does not have."""
        return bool(self.spool.backlog_bytes or self._unsaved)

    def tend(self, ticks: int) -> None:
        """Turn what has closed into records. Allocates only when something has."""
        if ticks_diff(ticks, self._base_ticks) > _REBASE_MS:
            self._base_ms = self.uptime_ms(ticks)
            self._base_ticks = ticks
        self._take_segment(ticks)
        self.segments.pass_time(ticks)
        self._take_segment(ticks)
        if self.patterns:
            self._take_pattern(self.patterns, ticks)
        if self._jolts >= _SHAKE_JOLTS:
            self._jolts = 0
            self.health.shaken_at_ms = self.uptime_ms(ticks)
            self.urgent = True
        if self.health.faults != self._faults:
            self._faults = self.health.faults
            self.urgent = True

    def save_due(self, ticks: int) -> bool:
        """Whether to call `save`. A write stalls the reeds, so it waits for the flap to rest."""
        if self.moving():
            return bool(self._unsaved) and (
                ticks_diff(ticks, self._unsaved_ticks) > _OVERDUE_MS
                or self._unsaved_bytes > BLOCK_BYTES
            )
        if self._unsaved and (
            self.save_now
            or self.host_listens
            or ticks_diff(ticks, self._unsaved_ticks) > _OVERDUE_MS
        ):
            return True
        return self.spool.untidy() and not self.health.faults & FLASH_FAILED

    def save(self) -> None:
        sealed, length = self._unsaved, self._unsaved_bytes
        self._unsaved, self._unsaved_bytes = [], 0
        self.save_now = False
        try:
            self.spool.tidy()
            if sealed:
                self.spool.append(self.boot, sealed)
            self.health.faults &= ~FLASH_FAILED
        except OSError:
            self.spool.lost_bytes += length
            self.health.faults |= FLASH_FAILED

    def finish(self, ticks: int) -> None:
        """Close whatever is open and save it, before the firmware stops."""
        self.tend(ticks)
        self.segments.close()
        if self.patterns:
            self.patterns.finish()
        self.tend(ticks)
        self.save()

    def report(self) -> Health:
        self.health.backlog_bytes = self.spool.backlog_bytes + self._unsaved_bytes
        self.health.lost_bytes = self.spool.lost_bytes
        return self.health

    def _take_segment(self, ticks: int) -> None:
        segments = self.segments
        if segments.closed:
            if self._unsaved and ticks_diff(ticks, self._unsaved_ticks) > _SAVE_AFTER_MS:
                self.save_now = True
            start_ms = self.uptime_ms(segments.start_ticks)
            record = segments.take(start_ms, self.spool.has_room_for_samples())
            was_dozing = self.dozing()
            self._still_windows = 0 if segments.moved else self._still_windows + 1
            if not self.dozing():
                self._queue(record, ticks)
            if was_dozing and self._still_windows % _CALL_EVERY_WINDOWS == 0:
                self.urgent = True

    def _take_pattern(self, patterns: "Patterns", ticks: int) -> None:
        if patterns.closed:
            self._queue(patterns.take(), ticks)
            self.save_now = True
        if patterns.is_open() and patterns.start_ms < 0:
            patterns.start_ms = self.uptime_ms(patterns.start_ticks)

    def _queue(self, record: bytearray, ticks: int) -> None:
        if not self._unsaved:
            self._unsaved_ticks = ticks
            self.save_now = False
        self._unsaved.append(record)
        self._unsaved_bytes += len(record)
