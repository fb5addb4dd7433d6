"""The node's main loop.

It polls and uses no timer: timer callbacks are dropped during a flash write and stop in light
sleep, whereas a late turn of this loop knows from the ticks how late it is.
"""

import gc
import json
import os

from micropython import const

from byre_node import board
from byre_node.accelerometer import Accelerometer
from byre_node.folder import Folder
from byre_node.recorder import Recorder
from byre_node.sampler import Sampler
from byre_node.serial import SerialLink
from byre_node.spool import Spool
from byre_node.uplink import Uplink
from byre_shared.health import RADIO_RESET
from byre_shared.messages import BOOT_BYTES, IMAGE_ROOM_BYTES
from byre_shared.ticks import ticks_add, ticks_diff
from byre_shared.viper import viper, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from byre_node.ble import BleLink
    from byre_node.loader import Loader
    from byre_node.wifi import WifiLink

# While there are reeds to read, as the observer expects, or a link to serve.
_TURN_MS = const(10)
# A sleeping ESP32 is deaf on USB, so a tag waits this long for `byre flash` or a restarted host.
_STAY_AWAKE_MS = const(120_000)
# Between two turns a sleeping tag only samples, this many times: half the watchdog's patience.
_QUIET_WAKES = const(16)
# Collecting early keeps the free heap in one piece, and lets it wait while the flap moves.
_COLLECT_AFTER_BYTES = const(8192)
_BATTERY_EVERY_MS = const(60_000)
_BATTERY_SETTLE_MS = const(200)

# A Bluetooth stack that is short of memory recovers only by a restart, which costs a few samples.
_RADIO_FAILURES = const(3)
_RADIO_RESET_EVERY_MS = const(3_600_000)
_RADIO_RESET_NOTE = "radio-reset"


def run(loader: "Loader", settings_path: str) -> None:
    """The loader calls this, and cannot be updated. It ends with all data saved."""
    with open(settings_path) as file:
        node = Node(json.load(file), loader)
    board.note_running(True)
    try:
        node.run()
    finally:
        board.note_running(False)
    board.restart()


class Node:
    def __init__(self, settings: "dict[str, Any]", loader: "Loader") -> None:
        role, pins = settings["role"], settings["pins"]
        node_id = bytes.fromhex(settings["id"])
        self._images = images = Folder(loader.folder)
        # There is always room for a second image, so an update displaces no data.
        room_bytes = 2 * IMAGE_ROOM_BYTES - sum(map(images.size, images.names()))
        spool = Spool(Folder("spool"), max(room_bytes, 0))
        ticks = board.ticks()
        self._loader = loader
        self._recorder = Recorder(spool, os.urandom(BOOT_BYTES), ticks)
        self._recorder.health.faults |= board.reset_fault()
        if _RADIO_RESET_NOTE in images.names():
            images.remove(_RADIO_RESET_NOTE)
            self._recorder.health.faults |= RADIO_RESET

        self._reeds = None
        if role != "tag":
            from byre_node.patterns import Patterns
            from byre_node.reeds import Reeds

            self._reeds = Reeds(pins["out"], pins["in"])
            self._recorder.patterns = Patterns()
        self._sampler = None
        if role != "flap":
            sensor = Accelerometer(board.Bus(pins["sda"], pins["scl"]))
            self._sampler = Sampler(sensor, self._recorder, ticks)
        self._battery = board.Battery(pins["battery"])
        self._battery_ticks = ticks
        self._battery_settling = False

        key = bytes.fromhex(settings["key"])
        self._uplink = Uplink(self._recorder, node_id, key, loader.version, loader)
        self._serial = SerialLink(self._uplink)
        board.power_antenna(pins)
        self._radio: BleLink | WifiLink | None
        if settings.get("wifi"):
            from byre_node import wifi

            self._radio = wifi.WifiLink(
                self._uplink, self._recorder, node_id, key, settings["wifi"]
            )
        else:
            self._radio = _radio(self._uplink, self._recorder, node_id, stays=role != "tag")
        self._on_serial = False
        self._may_sleep = role == "tag" and self._radio is not None and not settings["always_awake"]
        self._awake_until: int | None = ticks_add(ticks, _STAY_AWAKE_MS)
        self._recording = False

    def run(self) -> None:
        """Until Ctrl-C, a crash or the need to restart; then save what there is."""
        try:
            while not self._must_restart():
                self.turn()
        finally:
            if self._recording:
                self._recorder.save()  # stopped in mid-sample: only closed records are sound
            else:
                self._recorder.finish(board.ticks())
            if self._radio:
                self._radio.stop()

    def turn(self) -> None:
        """Allocates only when a record closes, the host speaks or the battery is measured."""
        recorder = self._recorder
        ticks = board.ticks()
        self._loader.feed()

        self._recording = True
        if self._reeds:
            recorder.see_reeds(self._reeds.state(), ticks)
        slot_began = self._sampler.poll(ticks) if self._sampler else True
        recorder.tend(ticks)
        self._recording = False

        gc.threshold(-1 if recorder.moving() else _COLLECT_AFTER_BYTES)
        self._measure_battery(ticks)
        self._communicate(ticks)
        # Begun just after a sample, a save can take twice the interval before one is missed.
        if slot_began and recorder.save_due(ticks):
            recorder.save()
            board.check_heap()
        self._rest(ticks)

    def _must_restart(self) -> bool:
        radio_is_stuck = self._recorder.radio_failures >= _RADIO_FAILURES
        if not (radio_is_stuck or self._uplink.installed) or self._recorder.moving():
            return False
        return self._uplink.installed or self._note_radio_reset()

    def _note_radio_reset(self) -> bool:
        """False if the last was too lately, or the next run could not be told of this one."""
        recorder = self._recorder
        was_reset = recorder.health.faults & RADIO_RESET
        if was_reset and recorder.uptime_ms(board.ticks()) < _RADIO_RESET_EVERY_MS:
            return False
        try:
            self._images.append(_RADIO_RESET_NOTE, [])
        except OSError:
            recorder.radio_failures = 0
            return False
        return True

    def _measure_battery(self, ticks: int) -> None:
        if ticks_diff(ticks, self._battery_ticks) < 0:
            return
        if self._battery_settling:
            self._recorder.health.battery_mv = self._battery.read_mv()
        else:
            self._battery.discharge()
        self._battery_settling = not self._battery_settling
        wait_ms = _BATTERY_SETTLE_MS if self._battery_settling else _BATTERY_EVERY_MS
        self._battery_ticks = ticks_add(ticks, wait_ms)

    def _communicate(self, ticks: int) -> None:
        """A host on USB takes over from the radio. Switching a radio on or off stalls the reeds."""
        serial, radio = self._serial, self._radio
        chunk = serial.listen(ticks)
        may_stall = not self._recorder.moving()
        if serial.host_present != self._on_serial and (may_stall or not (radio and radio.awake)):
            self._on_serial = serial.host_present
            if radio:
                radio.stop()
            self._uplink.reset()
            self._recorder.radio_failures = 0
        if self._on_serial:
            self._awake_until = ticks_add(ticks, _STAY_AWAKE_MS)
            serial.talk(chunk, ticks)
        elif radio and (may_stall or radio.awake):
            radio.poll(ticks)

    def _rest(self, ticks: int) -> None:
        if self._awake_until is not None and ticks_diff(ticks, self._awake_until) >= 0:
            self._awake_until = None
        busy = self._reeds or self._on_serial or (self._radio and self._radio.awake)
        due_ticks = ticks_add(ticks, _TURN_MS)
        if self._sampler and not busy:
            due_ticks = self._sampler.due_ticks
        rest = board.rest
        if self._sampler and self._may_sleep and not busy and self._awake_until is None:
            rest = board.sleep
            if not self._battery_settling:
                self._loader.feed()
                self._sleep_and_sample(self._sampler)
                due_ticks = self._sampler.due_ticks
        wait_ms = ticks_diff(due_ticks, board.ticks())
        if wait_ms > 0:
            rest(wait_ms)

    @viper
    def _sleep_and_sample(self, sampler: "Sampler") -> None:
        """Nearly all of a tag's life, and so of its battery. A whole turn costs many times this."""
        segments = self._recorder.segments
        now = board.ticks
        for _ in range(_QUIET_WAKES):
            wait_ms = word(ticks_diff(sampler.due_ticks, now()))
            if wait_ms > 0:
                board.sleep(wait_ms)
            self._recording = True
            sampler.poll(now())
            if segments.closed:
                self._recorder.tend(now())
            self._recording = False


def _radio(uplink: Uplink, recorder: Recorder, node_id: bytes, stays: bool) -> "BleLink | None":
    """None on a board without Bluetooth."""
    try:
        import bluetooth  # noqa: F401
    except ImportError:
        return None
    from byre_node.ble import BleLink

    return BleLink(uplink, recorder, node_id, stays)
