"""Runs in 32-bit MicroPython: the main loop with the heap locked, on hardware that needs none.

The sensor swings between the ends of its range, the flap moves, and the ticks wrap.
"""

import bare
import micropython
from bare import Part


def extremes(buffer):
    for index in range(6):
        extreme = 0x7F + Part.readings % 2 if index % 2 else 0xF0 * (1 - Part.readings % 2)
        buffer[index] = extreme if Part.readings % 200 < 100 else Part.readings * index % 7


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
    from byre_node.app import Node

    Part.sample = extremes
    node = Node(bare.settings("both"), bare.Loader())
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
