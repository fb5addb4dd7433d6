"""The link over the USB console.

A write blocks for up to half a second when nobody is reading, which would blind the reeds. So
the node writes little at a time, and only while the host shows that it is there.
"""

import select
import sys

from micropython import const

from byre_node import board
from byre_node.uplink import Uplink
from byre_shared.frames import KEEPALIVE
from byre_shared.ticks import ticks_diff

# The host sends a keepalive twice a second.
_SILENT_AFTER_MS = const(2500)
# Short of a full USB packet, which from an ESP32-C3 or -C6 is held back until more follows.
_WRITE_BYTES = const(63)
# More than a UART at 115200 baud brings in a turn of the loop: it has no flow control.
_READ_BYTES = const(128)
_STALL_MS = const(20)
_END_OF_FRAME = KEEPALIVE[0]


class SerialLink:
    def __init__(self, uplink: Uplink) -> None:
        self.host_present = False
        self._uplink = uplink
        self._heard_ticks = 0
        self._stalled = False
        self._input = select.poll()
        self._input.register(sys.stdin, select.POLLIN)
        self._byte = bytearray(1)
        self._chunk = bytearray(_READ_BYTES)

    def listen(self, ticks: int) -> bytes:
        """Take what has arrived. Noise on an unplugged pin does not count as a host."""
        length = 0
        # A longer read would wait until it had been filled.
        while length < _READ_BYTES and self._readable() and sys.stdin.buffer.readinto(self._byte):
            self._chunk[length] = self._byte[0]
            length += 1
            if self._byte[0] == _END_OF_FRAME:
                self.host_present = True
                self._heard_ticks = ticks
                self._stalled = False
        if self.host_present and ticks_diff(ticks, self._heard_ticks) > _SILENT_AFTER_MS:
            self.host_present = False
        if length == 1 and self._chunk[0] == _END_OF_FRAME:
            return KEEPALIVE
        return bytes(self._chunk[:length]) if length else b""

    def talk(self, chunk: bytes, ticks: int) -> None:
        if chunk:
            self._uplink.feed(chunk, ticks)
        if not self.host_present or self._stalled:
            return
        self._uplink.poll(ticks)
        data = self._uplink.outgoing(_WRITE_BYTES)
        if data:
            before = board.ticks()
            self._uplink.sent(sys.stdout.buffer.write(data) or 0)
            self._stalled = ticks_diff(board.ticks(), before) > _STALL_MS

    def _readable(self) -> bool:
        for _ in self._input.ipoll(0):  # unlike poll, this builds no list
            return True
        return False
