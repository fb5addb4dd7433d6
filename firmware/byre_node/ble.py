"""Carries the uplink over Bluetooth. A tag's radio is on only for a visit; a flap's stays on."""

import bluetooth
from micropython import const

from byre_node.recorder import Recorder
from byre_node.uplink import Uplink
from byre_node.visits import ADVERTISE_MS, Visits
from byre_shared import advert
from byre_shared.ticks import ticks_diff

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_IRQ_CONNECT = const(1)
_IRQ_DISCONNECT = const(2)
_IRQ_WRITE = const(3)
_IRQ_MTU = const(21)
_FLAG_WRITE_NO_RESPONSE = const(0x04)
_FLAG_NOTIFY = const(0x10)

_SMALLEST_MTU = const(23)
# A tag's visit is mostly sending, and the longest notification that Bluetooth allows halves that.
_WANTED_MTU = const(512)
_NOTIFY_HEADER_BYTES = const(3)
_INBOX_BYTES = const(1024)
# A Pico W never refuses a notification but queues it on the heap, and the reeds must not wait.
_NOTIFICATIONS_A_POLL = const(4)

# A tag's radio costs the same whatever it sends, so it advertises fast to be found soon.
_TAG_ADVERT_US = const(40_000)
_FLAP_ADVERT_US = const(150_000)

# How long a connection may go without a signed reply. BlueZ keeps a dead program's connections
# open, and anyone may connect, so only the node can end these.
_GREETING_MS = const(10_000)
_MESSAGE_MS = const(30_000)
_IDLE_MS = const(300_000)
_HANG_UP_MS = const(500)

_OFF = const(0)
_ADVERTISING = const(1)
_TALKING = const(2)
_HANGING_UP = const(3)


class Radio:
    """A byte stream to one central. The IRQ handler interrupts the loop, so it only takes notes."""

    def __init__(self) -> None:
        self._ble: Any = bluetooth.BLE()  # the stubs get several of its methods wrong
        self.connection: int | None = None
        self.dropped = False  # a connection has ended since `advertise`
        self.room = _SMALLEST_MTU - _NOTIFY_HEADER_BYTES  # a longer notification is cut silently
        self._written = False

    def switch_on(self) -> None:
        ble = self._ble
        ble.active(True)
        ble.config(mtu=_WANTED_MTU)
        ble.irq(self._on_event)
        characteristics = (
            (bluetooth.UUID(advert.TO_NODE_UUID), _FLAG_WRITE_NO_RESPONSE),
            (bluetooth.UUID(advert.FROM_NODE_UUID), _FLAG_NOTIFY),
        )
        services = ((bluetooth.UUID(advert.SERVICE_UUID), characteristics),)
        ((self._inbox, self._outbox),) = ble.gatts_register_services(services)
        # By default a write is cut to 20 bytes, and replaces one that is still unread.
        ble.gatts_set_buffer(self._inbox, _INBOX_BYTES, True)

    def switch_off(self) -> None:
        self._ble.active(False)
        self.connection = None

    def advertise(self, interval_us: int, payload: bytes) -> None:
        self.dropped = False
        self.room = _SMALLEST_MTU - _NOTIFY_HEADER_BYTES
        self._ble.gatts_read(self._inbox)  # what the last host left
        self._ble.gap_advertise(interval_us, adv_data=payload)

    def stop_advertising(self) -> None:
        """Or BTstack starts again after the visit, and may go on once it is switched off."""
        self._ble.gap_advertise(None)

    def read(self) -> bytes:
        if not self._written:
            return b""
        self._written = False
        data: bytes = self._ble.gatts_read(self._inbox)
        return data

    def write(self, data: bytes) -> bool:
        """False if the buffers are full or the host has gone. True does not mean delivered."""
        connection = self.connection
        if connection is None:
            return False
        try:
            self._ble.gatts_notify(connection, self._outbox, data)
        except OSError:
            return False
        return True

    def hang_up(self) -> None:
        connection = self.connection
        if connection is not None:
            self._ble.gap_disconnect(connection)

    def _on_event(self, event: int, details: "Any") -> None:
        if event == _IRQ_CONNECT:
            self.connection = details[0]
        elif event == _IRQ_DISCONNECT:
            self.connection = None
            self.dropped = True
        elif event == _IRQ_WRITE:
            self._written = True
        elif event == _IRQ_MTU:
            self.room = min(details[1], _WANTED_MTU) - _NOTIFY_HEADER_BYTES


class BleLink:
    """Call `poll` every 10 ms while `awake`, and do not light-sleep: that deafens the radio."""

    def __init__(
        self, uplink: Uplink, recorder: Recorder, node_id: bytes, stays_connected: bool
    ) -> None:
        self._uplink = uplink
        self._recorder = recorder
        self._stays = stays_connected
        self._advert = advert.pack(node_id, stays_connected)
        self._visits = Visits(node_id[0] << 8 | node_id[1])
        self._radio = Radio()
        self._state = _OFF
        self._since_ticks = 0  # of the state, or while talking of the last progress
        self._replies = 0
        self._drained = False

    @property
    def awake(self) -> bool:
        return self._state != _OFF

    def poll(self, ticks: int) -> None:
        if self._state != _OFF or self._wants_visit(ticks):
            self._try_step(ticks)

    def _wants_visit(self, ticks: int) -> bool:
        recorder, visits = self._recorder, self._visits
        if recorder.urgent:
            return True
        # The tags in one drawer make their daily call together, so most must try again.
        return visits.is_due(ticks) and (visits.is_retrying() or not recorder.dozing())

    def _try_step(self, ticks: int) -> None:
        try:
            self._step(ticks)
        except OSError:
            # The stack is in trouble. Sampling goes on, and the radio starts afresh later.
            self._visits.missed(ticks, False)
            self.stop()

    def stop(self) -> None:
        """Switch the radio off until the next visit is due."""
        if self._state == _TALKING:
            self._uplink.reset()
        was_advertising, self._state = self._state == _ADVERTISING, _OFF
        try:
            if was_advertising:
                self._radio.stop_advertising()
        except OSError:
            pass
        self._radio.switch_off()

    def _step(self, ticks: int) -> None:
        radio, state = self._radio, self._state
        waited_ms = ticks_diff(ticks, self._since_ticks)
        if state == _OFF:
            self._start(ticks)
        elif state == _ADVERTISING:
            if radio.connection is not None or radio.dropped:
                radio.stop_advertising()
                self._uplink.reset()
                self._replies = 0
                self._drained = False
                self._enter(_TALKING, ticks)
            elif waited_ms > ADVERTISE_MS and not self._stays:
                self._visits.missed(ticks, False)
                self.stop()
        elif state == _TALKING:
            if radio.dropped or waited_ms > self._patience_ms() or self._talk(ticks):
                self._end_visit(ticks)
        elif radio.dropped and self._stays:
            self._advertise(ticks)
        elif radio.dropped or waited_ms > _HANG_UP_MS:
            self.stop()

    def _start(self, ticks: int) -> None:
        recorder = self._recorder
        recorder.urgent = False
        recorder.save_now = True  # while it waits for the host, not while the host waits
        recorder.radio_failures += 1  # unless the next two lines get through
        self._radio.switch_on()
        self._advertise(ticks)
        recorder.radio_failures = 0

    def _enter(self, state: int, ticks: int) -> None:
        self._state = state
        self._since_ticks = ticks

    def _advertise(self, ticks: int) -> None:
        self._radio.advertise(_FLAP_ADVERT_US if self._stays else _TAG_ADVERT_US, self._advert)
        self._enter(_ADVERTISING, ticks)

    def _patience_ms(self) -> int:
        if not self._replies:
            return _GREETING_MS
        return _IDLE_MS if self._drained else _MESSAGE_MS

    def _talk(self, ticks: int) -> bool:
        """Move bytes both ways, and return whether the visit has done its job."""
        radio, uplink = self._radio, self._uplink
        chunk = radio.read()
        if chunk:
            uplink.feed(chunk, ticks)
        if uplink.drained and not self._stays:
            return True
        uplink.poll(ticks)
        if uplink.replies != self._replies or uplink.drained != self._drained:
            self._replies = uplink.replies
            self._drained = uplink.drained
            self._since_ticks = ticks
        for _ in range(_NOTIFICATIONS_A_POLL):
            data = uplink.outgoing(radio.room)
            if not data or not radio.write(data):
                break
            uplink.sent(len(data))
        return False

    def _end_visit(self, ticks: int) -> None:
        uplink = self._uplink
        if self._stays:
            self._visits.served(ticks, 0)
        elif uplink.drained and uplink.next_visit_ms:
            self._visits.served(ticks, uplink.next_visit_ms)
        else:
            self._visits.missed(ticks, self._replies > 0)
        uplink.reset()
        self._enter(_HANGING_UP, ticks)
        self._radio.hang_up()
