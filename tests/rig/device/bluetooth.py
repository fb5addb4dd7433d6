"""Stands in for MicroPython's `bluetooth` module, in MicroPython and in CPython.

Its radio is a loopback socket to rig.bluez, carrying JSON lines. It keeps the real module's traps:
silent cuts, full buffers, handles that are not 0, and a radio that does not survive light sleep.
With full buffers an ESP32 says ENOMEM (espressif/esp-idf#9097), whereas a Pico queues on the heap.
An ESP32's stack may fail to start (micropython/micropython#14293). A Pico's advertises again after
a connection unless it was told to stop, and can then go on when it is switched off.
Events reach the IRQ handler when `pump` is called, which on the simulated board is at every sleep.
"""

import json
import os
import select
import socket
import sys
from binascii import hexlify, unhexlify

ENOMEM, ENODEV, ENOTCONN, ETIMEDOUT = 12, 19, 107, 116
NOTIFY_BUFFERS = 6


class UUID:
    def __init__(self, text):
        self.text = text


class BLE:
    last = None  # whoever pumps finds the radio here
    queues = False  # and is a Pico's in other ways too
    failing_starts = 0
    left_advertising = 0
    leaked = []  # noqa: RUF012

    def __init__(self):
        BLE.last = self
        self._socket = None
        self._handler = None
        self._forget()

    def active(self, on=None):
        if on and BLE.failing_starts:
            BLE.failing_starts -= 1
            raise OSError(ETIMEDOUT)
        if on and not self._socket:
            self._socket = socket.socket()
            port = int(os.getenv("BYRE_RIG_RADIO_PORT"))
            self._socket.connect(socket.getaddrinfo("127.0.0.1", port)[0][-1])
            self._poll = select.poll()
            self._poll.register(self._socket, select.POLLIN)
        elif on is False and self._socket:
            BLE.left_advertising += bool(self.queues and self._advert)
            self._socket.close()
            self._socket = None
            self._forget()
        return self._socket is not None

    def config(self, **options):
        self._need_power()
        if list(options) != ["mtu"]:
            raise ValueError("unknown config param")  # for `bond`: micropython/micropython#13599
        self._preferred_mtu = options["mtu"]

    def irq(self, handler):
        self._handler = handler

    def gatts_register_services(self, services):
        self._need_power()
        ((service, characteristics),) = services
        handles = tuple(16 + 3 * index for index in range(len(characteristics)))
        self._service = service.text
        for index, handle in enumerate(handles):
            uuid, flags = characteristics[index]
            self._characteristics.append([handle, uuid.text, flags])
            self._values[handle] = b""
            self.gatts_set_buffer(handle, 20)
        return (handles,)

    def gatts_set_buffer(self, handle, size, append=False):
        self._buffers[handle] = (size, append)

    def gatts_read(self, handle):
        self._need_power()
        value = self._values[handle]
        if self._buffers[handle][1]:
            self._values[handle] = b""
        return value

    def gatts_notify(self, connection, handle, data):
        self._need_power()
        if connection != self._connection:
            raise OSError(ENOTCONN)  # handle 0 is not a given: micropython/micropython#11318
        if self._unsent == NOTIFY_BUFFERS:
            self._say("full")
            if not self.queues:
                raise OSError(ENOMEM)
            self._queue.append((connection, handle, bytes(data)))
            return
        self._unsent += 1
        self._say("notify", handle, hexlify(bytes(data)[: self._mtu - 3]).decode())

    def gap_advertise(self, interval_us, adv_data=b""):
        self._need_power()
        if len(adv_data) > 31:
            raise OSError(-18)
        self._advert = hexlify(adv_data).decode() if interval_us else None
        self._advertise()

    def _advertise(self):
        table = self._service, self._characteristics
        self._say("advertise", self._advert, *table, self._preferred_mtu)

    def gap_disconnect(self, connection):
        self._need_power()
        if connection == self._connection:
            self._say("hang_up")
        return connection == self._connection

    def light_sleep(self):
        """The radio loses power, and the stack does not notice."""
        if self._socket:
            self._say("asleep")

    def pump(self):
        while self._socket and self._poll.poll(0):
            chunk = self._socket.recv(4096)
            if not chunk:
                raise SystemExit("the rig has gone")
            lines = (self._partial + chunk).split(b"\n")
            self._partial = lines.pop()
            for line in lines:
                event = json.loads(line)
                getattr(self, "_on_" + event[0])(*event[1:])

    def _on_connect(self, connection):
        self._connection, self._mtu, self._unsent = connection, 23, 0
        self._handler(1, (connection, 0, bytes(6)))

    def _on_mtu(self, mtu):
        self._mtu = mtu
        self._handler(21, (self._connection, mtu))

    def _on_write(self, handle, data):
        size, append = self._buffers[handle]
        self._values[handle] = ((self._values[handle] if append else b"") + unhexlify(data))[:size]
        self._handler(3, (self._connection, handle))

    def _on_sent(self):
        self._unsent = max(0, self._unsent - 1)
        if self._queue:
            self.gatts_notify(*self._queue.pop(0))

    def _on_disconnect(self):
        connection, self._connection = self._connection, None
        self.leaked.extend(self._queue)
        self._queue = []
        if self.queues and self._advert:
            self._advertise()
        self._handler(2, (connection, 0, bytes(6)))

    def _forget(self):
        self._connection = self._service = self._advert = None
        self._preferred_mtu = self._mtu = 23
        self._characteristics = []
        self._values = {}
        self._buffers = {}
        self._unsent = 0
        self._queue = []
        self._partial = b""

    def _need_power(self):
        if not self._socket:
            raise OSError(ENODEV)

    def _say(self, *event):
        self._socket.send(json.dumps(event).encode() + b"\n")


def _on_board_sleep(ms, light):
    if BLE.last:
        clock.radio_on = clock.hold_real_time = BLE.last.active()
        if light:
            BLE.last.light_sleep()
        BLE.last.pump()


if sys.implementation.name == "micropython":
    import clock
    import world

    BLE.queues = world.FAMILY == "rp2"
    clock.on_sleep.append(_on_board_sleep)
