"""What surrounds the simulated board: its wiring, the flap and the animal."""

import json
import os
import struct

import clock

SPEC = json.loads(os.getenv("RIG_SPEC"))
FAMILY = "rp2" if SPEC["chip"].startswith("pico") else "esp32"
PINS = SPEC["pins"]

battery_mv = SPEC["battery_mv"]  # None: no divider is fitted, so the pin floats


class Flap:
    """Plays reed digits, one every 10 ms, from a file on the real disk."""

    def __init__(self, file):
        self._file = file
        self._digit = bytearray(1)
        self._start_us = self._count = 0

    def play(self, count):
        # The firmware's next reading falls in the middle of the first digit, not on its edge.
        self._start_us, self._count = clock.now_us - 5000, count

    def state(self):
        index = (clock.now_us - self._start_us) // 10_000
        if index >= self._count:
            return 0
        self._file.seek(index)
        self._file.readinto(self._digit)
        return self._digit[0] - ord("0")


class Animal:
    """Plays rows of (offset_ms, x_mg, y_mg, z_mg), each held until the next, in a loop."""

    ROW = "<Ihhh"

    def __init__(self, file):
        self._file = file
        self._mg = (0, 0, 1000)
        self._next = None

    def play(self, length_ms):
        self._length_ms = length_ms
        self._start_ms = clock.now_ms()
        self._file.seek(0)
        self._next = self._row()

    def _row(self):
        row = self._file.read(struct.calcsize(self.ROW))
        if row:
            return struct.unpack(self.ROW, row)
        self._start_ms += self._length_ms
        self._file.seek(0)
        return self._row()

    def mg(self):
        while self._next and self._start_ms + self._next[0] <= clock.now_ms():
            self._mg = self._next[1:]
            self._next = self._row()
        return self._mg


def open_file(name, mode):
    return open(SPEC["folder"] + "/" + name, mode)


flap = Flap(open_file("reeds", "rb"))
flap.play(SPEC["reed_digits_at_boot"])
animal = Animal(open_file("samples", "rb"))
