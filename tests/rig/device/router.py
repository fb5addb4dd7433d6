"""Stands in for `network`, and for a router that joins real sockets on the loopback interface.

A broadcast reaches each address in `SPEC["lan"]` as an ordinary datagram. A connection outlives no
restart of the router, and nothing tells either end.
"""

import errno
import io
import socket as real
import sys

import clock
from world import FAMILY, SPEC

# Assumed, not measured: how long each call holds the board up, and how long joining takes.
START_MS = 800
CONNECT_MS = 4
CALL_MS = 1
JOINED_AFTER_MS = 1200

NAME, PASSWORD = SPEC["network"]
BROADCAST = "127.0.255.255"

address = "127.0.9.2"
is_up = True
restarts = 0
joins = 0
_joined_ms = None
_trying = False


def switch(on):
    """An ESP32 joins again by itself. A Pico W must be told to."""
    global is_up, restarts, _joined_ms, _trying
    is_up, restarts = on, restarts + 1
    _trying = _trying and FAMILY == "esp32"
    _joined_ms = clock.now_ms() + JOINED_AFTER_MS if on and _trying else None


def is_joined():
    return _joined_ms is not None and clock.now_ms() >= _joined_ms


class WLAN:
    PM_NONE = 0

    def __init__(self, interface):
        pass

    def active(self, on):
        clock.advance(START_MS * 1000)

    def config(self, pm):
        pass

    def connect(self, name, password):
        global _joined_ms, _trying, joins
        if _trying and FAMILY == "esp32":
            raise OSError("Wifi Internal State Error")
        clock.advance(CONNECT_MS * 1000)
        joins += 1
        _trying = (name, password) == (NAME, PASSWORD)
        # At the REPL this clock stands still.
        delay_ms = JOINED_AFTER_MS * SPEC["run_main"]
        _joined_ms = clock.now_ms() + delay_ms if _trying and is_up else None

    def disconnect(self):
        global _joined_ms, _trying
        _joined_ms, _trying = None, False

    def isconnected(self):
        return is_joined()

    def ifconfig(self):
        return address, "255.255.0.0", "127.0.0.1", "127.0.0.1"

    def scan(self):
        return [(NAME.encode(), b"", 6, -60, 3, False)] * is_up


def _loopback(host, port):
    assert host.startswith("127."), host
    return real.getaddrinfo(host, port)[0][-1]


class _Socket(io.IOBase):
    """The unix port takes addresses in C's form, where a board takes (host, port)."""

    def __init__(self, family, kind):
        self._real = real.socket(family, kind)
        self._real.bind(_loopback(address, 0))
        self._restarts = restarts
        self._blocks, self._broadcasts = True, False

    def _is_cut(self):
        assert not self._blocks, "a blocking socket would stall the reeds"
        return self._restarts != restarts or not is_joined()

    def setblocking(self, blocks):
        self._blocks = blocks
        self._real.setblocking(blocks)

    def setsockopt(self, level, option, value):
        self._broadcasts = (level, option, value) == (real.SOL_SOCKET, real.SO_BROADCAST, 1)

    def sendto(self, data, to):
        clock.advance(CALL_MS * 1000)
        if self._is_cut():
            raise OSError(errno.EHOSTUNREACH)
        for host in SPEC["lan"] if to[0] == BROADCAST and self._broadcasts else [to[0]]:
            assert host != BROADCAST
            self._real.sendto(data, _loopback(host, to[1]))

    def recvfrom(self, length):
        data, sender = self._real.recvfrom(length)
        _, host, port = real.sockaddr(sender)
        return data, (real.inet_ntop(real.AF_INET, host), port)

    def connect(self, to):
        clock.advance(CALL_MS * 1000)
        self._real.connect(_loopback(*to))

    def readinto(self, buffer):
        return None if self._is_cut() else self._real.readinto(buffer)

    def write(self, data):
        return len(data) if self._is_cut() else self._real.write(data)

    def close(self):
        if self._restarts != restarts:
            _unclosed.append(self._real)  # the host never hears of it
        else:
            self._real.close()

    def ioctl(self, request, argument):
        """For polling: request 10 asks for the file descriptor."""
        return self._real.fileno() if request == 10 else 0


class _Sockets:
    socket = _Socket

    def __getattr__(self, name):
        return getattr(real, name)


class _Network:
    STA_IF = 0
    WLAN = WLAN


_unclosed = []
sys.modules.update(network=_Network, socket=_Sockets())
