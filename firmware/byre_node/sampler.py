"""Reads the accelerometer on a grid of 250 ms, and brings it back when it fails."""

from micropython import const

from byre_node.accelerometer import Accelerometer
from byre_node.recorder import Recorder
from byre_shared.health import SENSOR_ABSENT
from byre_shared.summary import SAMPLE_MS
from byre_shared.ticks import ticks_add, ticks_diff

_SETTLE_SLOTS = const(2)
_SEARCH_EVERY_SLOTS = const(20)


class Sampler:
    def __init__(self, sensor: Accelerometer, recorder: Recorder, ticks: int) -> None:
        self.due_ticks = ticks
        self._sensor = sensor
        self._recorder = recorder
        self._skip_slots = 0
        self._search()

    def poll(self, ticks: int) -> bool:
        """Sample if it is time, and say whether it was.

        A late turn fills the latest slot only; the slots before it stay empty, as a gap.
        """
        late_ms = ticks_diff(ticks, self.due_ticks)
        if late_ms < 0:
            return False
        slot_ticks = ticks_add(ticks, -(late_ms % SAMPLE_MS))
        self.due_ticks = ticks_add(slot_ticks, SAMPLE_MS)
        sensor = self._sensor
        if self._skip_slots:
            self._skip_slots -= 1
        elif sensor.read():
            self._recorder.add_sample(slot_ticks, sensor.x_mg, sensor.y_mg, sensor.z_mg)
        else:
            self._search()
            self._recorder.health.bus_recoveries += sensor.chip is not None
        return True

    def _search(self) -> None:
        health = self._recorder.health
        if self._sensor.find():
            health.faults &= ~SENSOR_ABSENT
            self._skip_slots = _SETTLE_SLOTS
        else:
            health.faults |= SENSOR_ABSENT
            self._skip_slots = _SEARCH_EVERY_SLOTS
