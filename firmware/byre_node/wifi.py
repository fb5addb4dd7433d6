"""Carries the uplink over Wi-Fi, by TCP. No step waits for the network, so the reeds stay read.

Addresses are only ever numbers: looking a name up blocks.
"""

import os
import select
import socket

import network
from micropython import const

from byre_node.recorder import Recorder
from byre_node.uplink import Uplink
from byre_shared import discovery
from byre_shared.auth import NONCE_BYTES
from byre_shared.frames import KEEPALIVE
from byre_shared.ticks import ticks_diff

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_CALL_EVERY_MS = const(1000)
# A Pico W gives up after one failed try. Joining and getting an address take up to about 15 s.
_JOIN_MS = const(30_000)
# After a router's restart a board can believe that it has joined when it has not.
_SEEK_MS = const(120_000)
# The host sends a keepalive twice a second. TCP alone would take minutes to miss it.
_SILENT_MS = const(5000)
# Keepalives are not signed, so a connection must also bring genuine replies.
_GREETING_MS = const(10_000)
_IDLE_MS = const(300_000)
# Little enough for one turn of the loop, and for lwIP to take without waiting for memory.
_CHUNK_BYTES = const(256)

_JOINING = const(0)
_SEEKING = const(1)
_TALKING = const(2)


def switch_on() -> "Any":
    """This blocks while the radio starts, so it is done once, before the reeds are first read."""
    wlan: Any = network.WLAN(network.STA_IF)
    wlan.active(True)
    wlan.config(pm=wlan.PM_NONE)  # a dozing radio misses packets, and the mains can spare it
    return wlan


def join(wlan: "Any", wifi: "dict[str, Any]") -> None:
    """Start to join. An ESP32 refuses while its last try goes on."""
    wlan.disconnect()
    wlan.connect(wifi["name"], wifi["password"])


def broadcast_address(address: str, mask: str) -> str:
    own, fixed = address.split("."), mask.split(".")
    return ".".join([str(int(own[i]) | 255 - int(fixed[i])) for i in range(4)])


class WifiLink:
    awake = True

    def __init__(
        self, uplink: Uplink, recorder: Recorder, node_id: bytes, key: bytes, wifi: "dict[str, Any]"
    ) -> None:
        self._uplink = uplink
        self._recorder = recorder
        self._node_id = node_id
        self._key = key
        self._wifi = wifi
        self._socket: Any = None
        self._events = select.poll()
        self._chunk = bytearray(_CHUNK_BYTES)
        self._call = self._answer = b""
        self._replies = 0
        self._state = _JOINING
        self._replied_ticks = 0
        self._last_ticks = 0  # of the last call, or while talking of the last byte heard
        self._good_ticks = -1  # when the host was last there, or the radio was last told to join
        self._wlan: Any = None
        try:
            self._join()
        except OSError:
            return  # the reeds and USB work without it, and it is tried again

    def poll(self, ticks: int) -> None:
        if self._good_ticks < 0 or self._state == _TALKING:
            self._good_ticks = ticks
        try:
            if self._state == _TALKING:
                self._talk(ticks)
            elif self._state == _SEEKING and self._readable():
                self._take_answer(ticks)
            elif not 0 <= ticks_diff(ticks, self._last_ticks) < _CALL_EVERY_MS:
                self._last_ticks = ticks
                self._seek(ticks)
        except OSError:
            self.stop()

    def stop(self) -> None:
        """Drop the host. The radio stays joined, since starting it again would stall the reeds."""
        if self._state == _TALKING:
            self._uplink.reset()
        self._close()
        self._state = _JOINING

    def _seek(self, ticks: int) -> None:
        has_joined = self._wlan and self._wlan.isconnected()
        patient = 0 <= ticks_diff(ticks, self._good_ticks) < (_SEEK_MS if has_joined else _JOIN_MS)
        # Only the radio's own calls can take long, and they wait for the flap to rest.
        if not patient and not self._recorder.moving():
            self._good_ticks = ticks
            self.stop()
            self._join()
        elif has_joined:
            self._send_call()
        else:
            self.stop()

    def _join(self) -> None:
        self._wlan = self._wlan or switch_on()
        join(self._wlan, self._wifi)

    def _send_call(self) -> None:
        if self._state == _JOINING:
            self._open(socket.SOCK_DGRAM, _SEEKING)
            self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            self._call = discovery.pack_call(self._node_id, self._key, os.urandom(NONCE_BYTES))
            self._answer = b""
        address = self._wifi["host"] or broadcast_address(*self._wlan.ifconfig()[:2])
        self._socket.sendto(self._call, (address, self._wifi["port"]))

    def _take_answer(self, ticks: int) -> None:
        answer, host = self._socket.recvfrom(discovery.CALL_BYTES)
        # Worked out once, or a flood of false answers would keep the node from its reeds.
        self._answer = self._answer or discovery.pack_answer(self._key, self._call)
        if answer != self._answer:
            return
        self._open(socket.SOCK_STREAM, _TALKING)
        self._last_ticks = self._replied_ticks = ticks
        self._uplink.reset()
        self._replies = 0
        try:
            self._socket.connect((host[0], self._wifi["port"]))
        except OSError:
            return  # it is under way. The host speaks first, or the silence ends it.

    def _talk(self, ticks: int) -> None:
        uplink, chunk = self._uplink, self._chunk
        if self._readable():
            length = self._socket.readinto(chunk)
            if length == 0:
                return self.stop()
            if length:
                self._last_ticks = ticks
                is_keepalive = length == 1 and chunk[0] == KEEPALIVE[0]
                uplink.feed(KEEPALIVE if is_keepalive else bytes(chunk[:length]), ticks)
        unanswered_ms = ticks_diff(ticks, self._replied_ticks)
        is_silent = ticks_diff(ticks, self._last_ticks) > _SILENT_MS
        if is_silent or unanswered_ms > (_IDLE_MS if self._replies else _GREETING_MS):
            return self.stop()
        uplink.poll(ticks)
        if uplink.replies != self._replies:
            self._replies, self._replied_ticks = uplink.replies, ticks
        data = uplink.outgoing(_CHUNK_BYTES)
        if data:
            uplink.sent(self._socket.write(data) or 0)
        return None

    def _open(self, kind: int, state: int) -> None:
        self._close()
        self._socket = socket.socket(socket.AF_INET, kind)
        self._socket.setblocking(False)
        self._events.register(self._socket, select.POLLIN)
        self._state = state

    def _close(self) -> None:
        opened, self._socket = self._socket, None
        if opened:
            self._events = select.poll()
            opened.close()

    def _readable(self) -> bool:
        for _ in self._events.ipoll(0):  # unlike poll, this builds no list
            return True
        return False
