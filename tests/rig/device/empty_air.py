"""Stands in for `bluetooth` where no host is in range, so that simulated days pass quickly."""

import sys

import clock
from world import SPEC

START_MS = 300  # assumed: the stack takes this long to start, and blocks meanwhile

works = True
starts = 0
starts_ms = []  # of the latest 20
slept_with_radio_on = False  # it would be deaf afterwards: micropython/micropython#6396


class _Radio:
    def active(self, on):
        global starts
        if on and not (SPEC["radio_starts"] and works):
            raise OSError(116)  # as an ESP32 that is short of memory: micropython/micropython#14293
        clock.radio_on = on
        if on:
            starts += 1
            starts_ms[:] = starts_ms[-19:] + [clock.now_ms()]  # noqa: RUF005
            clock.advance(START_MS * 1000)

    def gatts_register_services(self, services):
        return ((1, 2),)

    def __getattr__(self, name):
        return lambda *arguments, **options: b""


class _Bluetooth:
    BLE = _Radio
    UUID = str


def _watch(ms, light):
    global slept_with_radio_on
    slept_with_radio_on |= light and clock.radio_on


clock.on_sleep.append(_watch)
sys.modules["bluetooth"] = _Bluetooth
