"""The pins and the chip's own peripherals. What differs between ESP32 and RP2 is in here."""

import gc
import sys
import time

import machine
from machine import Pin
from micropython import const

from byre_shared.health import BROWNOUT_RESET, PANIC_RESET, WATCHDOG_RESET

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_RP2 = sys.platform == "rp2"
_CHIP = sys.implementation._machine.split(" with ")[-1].replace("-", "")

_RP2_WATCHDOG = 0x400D8000 if "RP2350" in _CHIP else 0x40058000
_RP2_SCRATCH_4 = const(0x1C)
_RP2_TIMED_OUT = 0x6AB73121
_RUNNING = b"byre runs"

# A board does not run on less, so a lower reading means that no divider is fitted.
_LOWEST_BATTERY_MV = const(2000)

_XIAO_C6_ANTENNA_PIN = const(3)
# Our choice: room for several more broken transfers before the next check.
_RP2_LEAST_HEAP_BYTES = const(40 * 1024)


class Bus:
    """I2C in software, which works on any two pins and keeps no state for light sleep to lose."""

    def __init__(self, sda: int, scl: int) -> None:
        self._sda = sda
        self._scl = scl
        self.recover()

    def recover(self) -> None:
        """A chip cut off in mid-byte holds the data line low. Clock it on, then send a stop."""
        sda = Pin(self._sda, Pin.OPEN_DRAIN, value=1)
        scl = Pin(self._scl, Pin.OPEN_DRAIN, value=1)
        for _ in range(9):
            _pulse_low(scl)
        _pulse_low(sda)
        self.i2c = machine.SoftI2C(scl, sda, freq=400_000, timeout=1000)


def _pulse_low(pin: Pin) -> None:
    for level in (0, 1):
        pin.value(level)
        time.sleep_us(5)


class Battery:
    """Measures through two equal resistors. Call `discharge`, wait 200 ms, then `read_mv`."""

    def __init__(self, pin: int) -> None:
        self._pin = pin

    def discharge(self) -> None:
        """A pin with no divider would float to some voltage that looks like a flat battery."""
        Pin(self._pin, Pin.IN, Pin.PULL_DOWN)
        time.sleep_us(100)
        pin = Pin(self._pin, Pin.IN, None)  # type: ignore[arg-type]
        self._adc = machine.ADC(pin) if _RP2 else machine.ADC(pin, atten=machine.ADC.ATTN_11DB)

    def read_mv(self) -> int:
        """0 if nothing is connected."""
        adc: Any = self._adc  # the stubs are an RP2's
        try:
            pin_mv = adc.read_u16() * 3300 >> 16 if _RP2 else adc.read_uv() // 1000
        except OSError:  # an ESP32 that its maker did not calibrate
            return 0
        return 2 * pin_mv if 2 * pin_mv >= _LOWEST_BATTERY_MV else 0


def reset_fault() -> int:
    """The bit of `health` for what ended the last run, or 0 if somebody meant it to end."""
    cause = machine.reset_cause()
    if _RP2:
        # An RP2 makes every reset through its watchdog; the Pico SDK marks the unwanted ones.
        timed_out = machine.mem32[_RP2_WATCHDOG + _RP2_SCRATCH_4] == _RP2_TIMED_OUT
        return WATCHDOG_RESET if cause == machine.WDT_RESET and timed_out else 0
    if cause == machine.WDT_RESET:
        return WATCHDOG_RESET
    # MicroPython gives a brown-out as a power-on, and a panic as any other reset. But the clock's
    # memory outlives both, and not a true loss of power.
    was_running = machine.RTC().memory() == _RUNNING
    if cause == getattr(machine, "BROWNOUT_RESET", None):
        return BROWNOUT_RESET
    if was_running:
        return BROWNOUT_RESET if cause == machine.PWRON_RESET else PANIC_RESET
    return 0


def note_running(running: bool) -> None:
    if not _RP2:
        machine.RTC().memory(_RUNNING if running else b"")


def power_antenna(pins: dict[str, int]) -> None:
    """A XIAO ESP32C6 has a switch in front of its antenna, and loses 18 dB while that is off."""
    if _CHIP == "ESP32C6" and _XIAO_C6_ANTENNA_PIN not in pins.values():
        Pin(_XIAO_C6_ANTENNA_PIN, Pin.OUT, value=0)


def check_heap() -> None:
    """A Pico W never frees the notifications that were queued when a connection broke.

    Only a restart does, so bring one about while there is still room to save the data.
    """
    if _RP2:
        gc.collect()
        if gc.mem_free() < _RP2_LEAST_HEAP_BYTES:
            raise MemoryError


# Called for every sample, so nothing stands between. Ticks wrap at 2^30 on every board.
ticks: "Callable[[], int]" = time.ticks_ms  # type: ignore[assignment]
rest = time.sleep_ms
# This stops the radio and an ESP32's USB, and may end early.
sleep = machine.lightsleep
restart = machine.reset
