"""Stands in for `machine`: pins, I2C, ADC, watchdog, light sleep and reset."""

import errno

import clock
import control
import sensors
import usb
import world
from world import FAMILY, PINS, SPEC

PWRON_RESET = 1
HARD_RESET = 2
WDT_RESET = 3

sensor = SPEC["sensor"] and sensors.make(SPEC["sensor"], SPEC["address"])
jammed_clocks = 0  # the sensor holds the data line low until it has seen this many clock pulses
hang_ms = 0  # the next I2C transfer takes this long
held_low = set()  # the pins that are outputs at 0
_floating_mv = 1400


class Pin:
    IN, OUT, OPEN_DRAIN = range(3)
    PULL_UP, PULL_DOWN = range(1, 3)

    def __init__(self, number, mode=IN, pull=None, value=None):
        global _floating_mv
        if not 0 <= number <= SPEC["last_pin"]:
            raise ValueError("invalid pin")
        if SPEC["chip"] == "esp32" and number >= 34 and mode != Pin.IN:
            raise ValueError("pin can only be input")
        self.number, self._pull, self._level = number, pull, 1
        if number == PINS["battery"] and pull == Pin.PULL_DOWN:
            _floating_mv = 0
        if mode == Pin.OUT and value == 0:
            held_low.add(number)

    def value(self, level=None):
        global jammed_clocks
        if level is not None:
            if self.number == PINS["scl"] and level > self._level and jammed_clocks:
                jammed_clocks -= 1
            self._level = level
            return None
        reed = (self.number == PINS["out"]) | (self.number == PINS["in"]) << 1
        if reed and world.flap.state() & reed:
            return 0
        return int(self._pull == Pin.PULL_UP)


class _JammedLine:
    """SoftI2C times out only on the clock line. A low data line acknowledges all, and reads 0."""

    def read_into(self, register, buffer):
        buffer[:] = bytes(len(buffer))

    def write(self, register, data):
        pass


class SoftI2C:
    def __init__(self, scl, sda, *, freq=400_000, timeout=50_000):
        self._wired = (scl.number, sda.number) == (PINS["scl"], PINS["sda"])
        self._byte_us = 9_000_000 // freq

    def _reach(self, address, length):
        global hang_ms
        took_us, hang_ms = hang_ms * 1000 + (length + 3) * self._byte_us, 0
        clock.advance(took_us)
        if jammed_clocks:
            return _JammedLine()
        if not (self._wired and sensor and sensor.address == address):
            raise OSError(errno.ENODEV)
        return sensor

    def readfrom_mem_into(self, address, register, buffer):
        self._reach(address, len(buffer)).read_into(register, buffer)

    def writeto_mem(self, address, register, data):
        self._reach(address, len(data)).write(register, data)


class ADC:
    ATTN_11DB = 3
    PINS = {
        "esp32": range(32, 40),
        "esp32c3": range(5),
        "esp32c6": range(7),
        "esp32s3": range(1, 21),
    }.get(SPEC["chip"], range(26, 30))

    def __init__(self, pin, atten=0):
        if pin.number not in ADC.PINS:
            raise ValueError("invalid pin")
        self._wired = pin.number == PINS["battery"]
        self._limit_mv = 3300 if FAMILY == "rp2" else 2500 if atten == ADC.ATTN_11DB else 750

    def _mv(self):
        fitted = self._wired and world.battery_mv is not None
        return min(world.battery_mv // 2 if fitted else _floating_mv, self._limit_mv)

    def read_u16(self):
        return self._mv() * 65535 // self._limit_mv

    if FAMILY == "esp32":

        def read_uv(self):
            if not SPEC["adc_calibrated"]:
                raise OSError(-262, "ESP_ERR_NOT_SUPPORTED")
            return self._mv() * 1000


class WDT:
    """As on a board, it outlives the program that started it."""

    timeout_ms = None
    fed_ms = 0

    def __init__(self, id=0, timeout=5000):
        if FAMILY == "rp2" and timeout > 8388:
            raise ValueError("timeout exceeds 8388")
        WDT.timeout_ms = timeout
        self.feed()

    def feed(self):
        WDT.fed_ms = clock.now_ms()


def _watch():
    if WDT.timeout_ms and clock.now_ms() - WDT.fed_ms > WDT.timeout_ms:
        reset(WDT_RESET)


class _Registers:
    """The RP2's watchdog: bit 30 of its first register enables it, and another marks a timeout."""

    ADDRESS = {"pico-w": 0x40058000, "pico-2-w": 0x400D8000}.get(SPEC["chip"])

    def __getitem__(self, address):
        if address == self.ADDRESS + 0x1C:
            return 0x6AB73121 * (SPEC["reset_cause"] == WDT_RESET)
        assert address == self.ADDRESS
        return bool(WDT.timeout_ms) << 30

    def __setitem__(self, address, value):
        assert address == self.ADDRESS
        if not value >> 30 & 1:
            WDT.timeout_ms = None


mem32 = _Registers()


def lightsleep(ms):
    if FAMILY == "rp2" and clock.light_sleeps % 3 == 0:
        ms = (ms + 2) // 3  # it may wake early: micropython/micropython#16519
    clock.ticks_offset_us += ms * SPEC["sleep_drift_ppm"] // 1000  # espressif/esp-idf#6030
    clock.sleep_ms(ms, light=True)
    if FAMILY == "esp32":
        usb.lose_input()


class RTC:
    """An ESP32's few bytes that outlive any reset but a loss of power."""

    _file = world.open_file("rtc", "r+b")

    def memory(self, content=None):
        assert FAMILY == "esp32"
        self._file.seek(0)
        if content is None:
            return self._file.read().rstrip()
        return self._file.write(content + b" " * 16)


def reset_cause():
    if FAMILY == "rp2" and SPEC["reset_cause"] == HARD_RESET:
        return WDT_RESET
    return SPEC["reset_cause"]


def reset(cause=HARD_RESET):
    control.tell_console(f"reset {cause}")
    while True:
        clock.wall.sleep(1)


clock.on_advance.append(_watch)
