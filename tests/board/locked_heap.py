"""Runs in 32-bit MicroPython: the main loop with the heap locked, on hardware that needs none.

The sensor swings between the ends of its range, the flap moves, and the ticks wrap.
"""

import os
import sys

import micropython


class Time:
    now = 0x3FFFFFFF - 10_000

    def ticks_ms(self):
        return self.now

    def sleep_ms(self, ms):
        self.now = (self.now - 0x3FFFFFFF - 1 + ms) & 0x3FFFFFFF

    def sleep_us(self, us):
        pass


class Part:
    """Any pin, bus, converter, watchdog or poll."""

    IN = OPEN_DRAIN = PULL_UP = PULL_DOWN = ATTN_11DB = 0
    turn = readings = 0

    def __init__(self, number=None, *arguments, **options):
        self.number = number

    def value(self, level=None):
        swinging = Part.turn % 3000 < 500
        return not (swinging and Part.turn // 2 % 3 == self.number)

    def readfrom_mem_into(self, address, register, buffer):
        if len(buffer) == 1:
            buffer[0] = 0x33 if register == 0x0F else 0x37
            return
        Part.readings += 1
        for index in range(6):
            extreme = 0x7F + Part.readings % 2 if index % 2 else 0xF0 * (1 - Part.readings % 2)
            buffer[index] = extreme if Part.readings % 200 < 100 else Part.readings * index % 7

    def writeto_mem(self, address, register, data):
        pass

    def read_uv(self):
        return 1_950_000

    def feed(self):
        pass

    def register(self, stream, events):
        pass

    def ipoll(self, timeout):
        return ()


class Machine:
    Pin = SoftI2C = ADC = WDT = poll = Part
    WDT_RESET = POLLIN = 1

    def reset_cause(self):
        return 0


class Os:
    def urandom(self, count):
        return bytes(count)

    def statvfs(self, path):
        return (4096, 4096, 212, 212, 212)

    def __getattr__(self, name):
        return getattr(os, name)


def unlocked(method):
    def call(ticks):
        micropython.heap_unlock()
        method(ticks)
        micropython.heap_lock()

    return call


def turn_with_heap_locked(node, turns):
    micropython.heap_lock()
    try:
        for _ in range(turns):
            Part.turn += 1
            node.turn()
    finally:
        micropython.heap_unlock()


def lock_catches_big_integers(large=1 << 29):
    micropython.heap_lock()
    try:
        return large * 2 < 0
    except MemoryError:
        return True
    finally:
        micropython.heap_unlock()


def main():
    sys.modules.update(time=Time(), machine=Machine(), select=Machine(), os=Os())
    from byre_node.app import Node
    from byre_node.board import Watchdog

    settings = {"role": "both", "id": "00" * 4, "key": "00" * 32, "firmware": ""}
    settings["pins"] = {"out": 0, "in": 1, "sda": 3, "scl": 4, "battery": 5}
    node = Node(settings, Watchdog())
    recorder = node._recorder
    assert lock_catches_big_integers()

    # While the flap moves and until it has rested, the whole loop needs no heap.
    node.turn()
    turn_with_heap_locked(node, 1400)

    # Nor does sampling when patterns and windows close; packing and saving them may.
    recorder.tend = unlocked(recorder.tend)
    recorder.save_due = lambda ticks: False
    node._measure_battery = unlocked(node._measure_battery)
    turn_with_heap_locked(node, 25_000)
    print(Part.readings, recorder.report().backlog_bytes)


main()
