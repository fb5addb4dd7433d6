"""The pins and the chip's own peripherals. What differs between ESP32 and RP2 is in here."""

import gc
import sys
import time

import machine
from machine import Pin
from micropython import const

from byre_shared.observer import IN_REED, OUT_REED
from byre_shared.ticks import TICKS_MASK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_RP2 = sys.platform == "rp2"
_CHIP = sys.implementation._machine.split(" with ")[-1].replace("-", "")

# Just under the longest that an RP2040 accepts.
_WATCHDOG_MS = const(8000)
_RELEASED_WATCHDOG_MS = const(3_600_000)
_RP2_WATCHDOG = 0x400D8000 if "RP2350" in _CHIP else 0x40058000
_RP2_ENABLE_BIT = const(30)
_RP2_SCRATCH_4 = const(0x1C)
_RP2_TIMED_OUT = 0x6AB73121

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


class Reeds:
    """Each reed connects its pin to ground."""

    def __init__(self, out_pin: int, in_pin: int) -> None:
        self._out = Pin(out_pin, Pin.IN, Pin.PULL_UP)
        self._in = Pin(in_pin, Pin.IN, Pin.PULL_UP)

    def state(self) -> int:
        return (0 if self._out.value() else OUT_REED) | (0 if self._in.value() else IN_REED)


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


class Watchdog:
    def __init__(self) -> None:
        self.caused_this_boot = machine.reset_cause() == machine.WDT_RESET
        if _RP2 and self.caused_this_boot:
            # An RP2 makes every reset through its watchdog; the Pico SDK marks the unwanted ones.
            self.caused_this_boot = machine.mem32[_RP2_WATCHDOG + _RP2_SCRATCH_4] == _RP2_TIMED_OUT
        self._timer = machine.WDT(timeout=_WATCHDOG_MS)

    def feed(self) -> None:
        self._timer.feed()

    def release(self) -> None:
        """It outlives Ctrl-C and a soft reset, and would strike in the middle of a copy.

        MicroPython cannot stop it. An RP2's register can; an ESP32 takes a new timeout.
        """
        if _RP2:
            machine.mem32[_RP2_WATCHDOG] &= ~(1 << _RP2_ENABLE_BIT)
        else:
            machine.WDT(timeout=_RELEASED_WATCHDOG_MS).feed()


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


def ticks() -> int:
    return time.ticks_ms() & TICKS_MASK  # type: ignore[operator]


def rest(duration_ms: int, deeply: bool) -> None:
    """Light sleep stops the radio and an ESP32's USB. It may end early."""
    if deeply:
        machine.lightsleep(duration_ms)
    else:
        time.sleep_ms(duration_ms)
