"""The node's main loop.

It polls and uses no timer: timer callbacks are dropped during a flash write and stop in light
sleep, whereas a late turn of this loop knows from the ticks how late it is.
"""

import gc
import json
import os
import sys
import time

from micropython import const

from byre_node import board
from byre_node.accelerometer import Accelerometer
from byre_node.folder import Folder
from byre_node.recorder import Recorder
from byre_node.sampler import Sampler
from byre_node.serial import SerialLink
from byre_node.spool import Spool
from byre_node.uplink import Uplink
from byre_shared.health import WATCHDOG_RESET
from byre_shared.messages import BOOT_BYTES
from byre_shared.observer import READING_MS
from byre_shared.ticks import ticks_add, ticks_diff

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from byre_node.ble import BleLink
    from byre_node.wifi import WifiLink

# A sleeping ESP32 is deaf on USB, so a tag waits this long for `byre flash` or a restarted host.
_STAY_AWAKE_MS = const(120_000)
# Collecting early keeps the free heap in one piece, and lets it wait while the flap moves.
_COLLECT_AFTER_BYTES = const(2048)
_BATTERY_EVERY_MS = const(60_000)
_BATTERY_SETTLE_MS = const(200)


def run(settings_path: str) -> None:
    """Return only after Ctrl-C, with all data saved and the watchdog out of the way."""
    watchdog = board.Watchdog()
    try:
        try:
            with open(settings_path) as file:
                settings = json.load(file)
            Node(settings, watchdog).run()
        except Exception as error:
            sys.print_exception(error)
        # The watchdog restarts the board, and the host hears of that.
        while True:
            time.sleep_ms(100)
    except KeyboardInterrupt:
        watchdog.release()


class Node:
    def __init__(self, settings: "dict[str, Any]", watchdog: board.Watchdog) -> None:
        role, pins = settings["role"], settings["pins"]
        node_id = bytes.fromhex(settings["id"])
        spool = Spool(Folder("spool"))
        ticks = board.ticks()
        self._watchdog = watchdog
        self._recorder = Recorder(spool, os.urandom(BOOT_BYTES), ticks)
        if watchdog.caused_this_boot:
            self._recorder.health.faults |= WATCHDOG_RESET

        self._reeds = board.Reeds(pins["out"], pins["in"]) if role != "tag" else None
        self._sampler = None
        if role != "flap":
            sensor = Accelerometer(board.Bus(pins["sda"], pins["scl"]))
            self._sampler = Sampler(sensor, self._recorder, ticks)
        self._battery = board.Battery(pins["battery"])
        self._battery_ticks = ticks
        self._battery_settling = False

        key = bytes.fromhex(settings["key"])
        self._uplink = Uplink(self._recorder, node_id, key, settings["firmware"])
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
        """Until Ctrl-C or a crash; then save what there is."""
        try:
            while True:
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
        self._watchdog.feed()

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
        if self._on_serial:
            self._awake_until = ticks_add(ticks, _STAY_AWAKE_MS)
            serial.talk(chunk, ticks)
        elif radio and (may_stall or radio.awake):
            radio.poll(ticks)

    def _rest(self, ticks: int) -> None:
        if self._awake_until is not None and ticks_diff(ticks, self._awake_until) >= 0:
            self._awake_until = None
        busy = self._reeds or self._on_serial or (self._radio and self._radio.awake)
        due_ticks = ticks_add(ticks, READING_MS)
        if self._sampler and not busy:
            due_ticks = self._sampler.due_ticks
        wait_ms = ticks_diff(due_ticks, board.ticks())
        if wait_ms > 0:
            board.rest(wait_ms, self._may_sleep and not busy and self._awake_until is None)


def _radio(uplink: Uplink, recorder: Recorder, node_id: bytes, stays: bool) -> "BleLink | None":
    """None on a board without Bluetooth."""
    try:
        import bluetooth  # noqa: F401
    except ImportError:
        return None
    from byre_node.ble import BleLink

    return BleLink(uplink, recorder, node_id, stays)
