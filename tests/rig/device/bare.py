"""Hardware that needs no heap, for the tests that count what the firmware allocates.

The sensor gives what `Part.sample` makes. The radio's host is whoever fills
`inbox` and empties `outbox`.
"""

import os
import sys


class Time:
    now = 0x3FFFFFFF - 10_000

    def ticks_ms():
        return Time.now

    def sleep_ms(ms):
        Time.now = (Time.now - 0x3FFFFFFF - 1 + ms) & 0x3FFFFFFF

    sleep_us = abs


class Part:
    """Any pin, bus, converter, watchdog, clock or poll."""

    IN = OPEN_DRAIN = PULL_UP = PULL_DOWN = ATTN_11DB = 0
    turn = readings = 0
    chance = 1

    def __init__(self, number=None, *arguments, **options):
        self.number = number

    def value(self, level=None):
        swinging = Part.turn % 3000 < 500
        return not (swinging and Part.turn // 2 % 3 == self.number)

    def readfrom_mem_into(self, address, register, buffer):
        if len(buffer) == 1:
            buffer[0] = 0x33 if register == 0x0F else 0x37
        else:
            Part.readings += 1
            Part.sample(buffer)

    def sample(buffer):
        """Noise that takes three bytes a sample to send, as a real collar does."""
        for index in range(0, 6, 2):
            Part.chance = Part.chance * 75 % 65537
            buffer[index] = Part.chance & 0xF0
            buffer[index + 1] = Part.chance >> 8 & 7

    def nothing(self, first=0, second=0, third=0):
        return ()

    writeto_mem = feed = register = ipoll = memory = nothing

    def read_uv(self):
        return 1_950_000


class Machine:
    Pin = SoftI2C = ADC = WDT = RTC = poll = Part
    PWRON_RESET = WDT_RESET = POLLIN = 1
    lightsleep, reset_cause, reset = Time.sleep_ms, int, sys.exit


class Radio:
    on = False
    inbox = outbox = b""

    def active(self, on):
        Radio.on = on

    def irq(self, handler):
        Radio.tell = handler

    def gatts_register_services(self, services):
        return ((1, 2),)

    def nothing(self, *arguments, **options):
        pass

    config = gatts_set_buffer = gap_advertise = gap_disconnect = nothing

    def gatts_read(self, handle):
        data, Radio.inbox = Radio.inbox, b""
        return data

    def gatts_notify(self, connection, handle, data):
        Radio.outbox += data


class Bluetooth:
    BLE, UUID = Radio, str


class Os:
    urandom = bytes

    def statvfs(self, path):
        return (4096, 4096, 212, 212, 212)

    def __getattr__(self, name):
        return getattr(os, name)


class Loader:
    folder, version, mpy, on_trial = "firmware", "bare", 0, False
    feed = Part.nothing


def settings(role):
    pins = {"out": 0, "in": 1, "sda": 3, "scl": 4, "battery": 5}
    return {"role": role, "id": "00" * 4, "key": "00" * 32, "pins": pins, "always_awake": False}


sys.modules.update(time=Time, machine=Machine, select=Machine, os=Os())
