"""The console as firmware sees it, with the stalls of a host that has stopped reading."""

import select
import sys

import clock
from world import FAMILY, SPEC

FIFO_BYTES, STALL_MS = (256, 500) if FAMILY == "rp2" else (64, 200)
UART_FIFO_BYTES = 128
UART_BYTE_US = 87
# The host sees a full packet of these chips only once a shorter one follows:
# micropython/micropython#19656.
HOLDS_FULL_PACKETS = SPEC["chip"] in ("esp32c3", "esp32c6")
PACKET_BYTES = 64

host_reading = True
stalls = 0
written = 0
_unread = 0
_held = b""

_input = select.poll()
_input.register(sys.stdin, select.POLLIN)


def lose_input():
    """Returns how many bytes were still unread."""
    count = 0
    while _input.poll(0):
        count += len(sys.stdin.buffer.read(1))
    return count


class _Output:
    def write(self, data):
        global _held, _unread, stalls, written
        if FAMILY == "esp32":  # these builds copy the console to a UART
            clock.advance(max(len(data) - UART_FIFO_BYTES, 0) * UART_BYTE_US)
        if host_reading:
            _unread = 0
            _held += data
            if not HOLDS_FULL_PACKETS or len(data) % PACKET_BYTES:
                written += sys.stdout.buffer.write(_held)
                _held = b""
            return len(data)
        _unread += len(data)
        if _unread > FIFO_BYTES:
            stalls += 1
            clock.advance(STALL_MS * 1000)
        return len(data)


class _Stdout:
    buffer = _Output()


class _Implementation:
    name = "micropython"
    version = tuple(SPEC["version"])
    _machine = SPEC["description"]
    _mpy = SPEC["mpy_version"] or sys.implementation._mpy


class FakeSys:
    stdout = _Stdout()
    platform = FAMILY
    implementation = _Implementation()

    def __getattr__(self, name):
        return getattr(sys, name)
