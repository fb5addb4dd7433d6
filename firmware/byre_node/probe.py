"""Readings on demand, for the self-test of `byre flash` and for `byre doctor`."""

import time

from micropython import const

from byre_node.accelerometer import SETTLE_MS, Accelerometer
from byre_node.board import Battery, Bus
from byre_node.reeds import Reeds
from byre_shared.observer import READING_MS

_WATCH_MS = const(250)


class Probe:
    def __init__(self, pins: dict[str, int]) -> None:
        self._sensor = Accelerometer(Bus(pins["sda"], pins["scl"]))
        self._reeds = Reeds(pins["out"], pins["in"])
        self._battery = Battery(pins["battery"])

    def read(self) -> "tuple[str, tuple[int, ...], int, int]":
        """The chip's name or "", its milli-g, every reed seen closed meanwhile, battery mV."""
        sensor = self._sensor
        watch_ms = _WATCH_MS if sensor.read() or not sensor.find() else SETTLE_MS
        self._battery.discharge()
        closed = 0
        for _ in range(watch_ms // READING_MS):
            closed |= self._reeds.state()
            time.sleep_ms(READING_MS)
        name = sensor.chip.name if sensor.chip and sensor.read() else ""
        return name, tuple(sensor.mg), closed, self._battery.read_mv()
