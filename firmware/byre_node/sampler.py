"""Reads the accelerometer on a grid of 250 ms, and brings it back when it fails."""

from micropython import const

from byre_node.accelerometer import Accelerometer
from byre_node.recorder import Recorder
from byre_shared.health import SENSOR_ABSENT
from byre_shared.summary import SAMPLE_MS
from byre_shared.ticks import ticks_add, ticks_diff
from byre_shared.viper import Word, viper, word

_SETTLE_SLOTS = const(2)
_SEARCH_EVERY_SLOTS = const(20)


class Sampler:
    def __init__(self, sensor: Accelerometer, recorder: Recorder, ticks: int) -> None:
        self.due_ticks = ticks
        self._sensor = sensor
        self._recorder = recorder
        self._skip_slots = 0
        self._search()

    @viper
    def poll(self, ticks: Word) -> Word:
        """Sample if it is time, and return 1 if it was.

        A late turn fills the latest slot only; the slots before it stay empty, as a gap.
        """
        slot_ticks = self.due_ticks
        late_ms = word(ticks_diff(ticks, slot_ticks))
        if late_ms < 0:
            return 0
        sample_ms = word(SAMPLE_MS)
        if late_ms >= sample_ms:
            slot_ticks = ticks_add(slot_ticks, late_ms - late_ms % sample_ms)
        self.due_ticks = ticks_add(slot_ticks, sample_ms)
        sensor = self._sensor
        if not self._skip_slots and sensor.read():
            self._recorder.add_sample(slot_ticks, sensor.mg)
        else:
            self._miss()
        return 1

    def _miss(self) -> None:
        if self._skip_slots:
            self._skip_slots -= 1
        else:
            self._search()
            self._recorder.health.bus_recoveries += self._sensor.chip is not None

    def _search(self) -> None:
        health = self._recorder.health
        if self._sensor.find():
            health.faults &= ~SENSOR_ABSENT
            self._skip_slots = _SETTLE_SLOTS
        else:
            health.faults |= SENSOR_ABSENT
            self._skip_slots = _SEARCH_EVERY_SLOTS
