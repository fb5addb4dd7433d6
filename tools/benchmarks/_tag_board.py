"""Runs in MicroPython, under valgrind: an installed tag, on hardware that does next to nothing.

`run MS` boots the flash image in the working folder and prints how often each stand-in was called.
`rig COUNTS` makes those calls alone, and `null COUNTS` as many to built-in functions, so the
difference between the two is the stand-ins' own work. The radio's and the flash's is left in.
"""

import gc
import os
import sys

import vfs

INTERVAL_MS = 50  # of the connection, which carries one notification
CONNECT_MS = 1500

now_ms = tick_calls = sleep_calls = read_calls = 0
end_ms = 1 << 29
radio = None
samples = open("samples", "rb")  # noqa: SIM115


def ticks_ms():
    global tick_calls
    tick_calls += 1
    return now_ms


def sleep_ms(ms):
    global now_ms, sleep_calls
    sleep_calls += 1
    now_ms += ms
    if radio and now_ms >= radio.due_ms:
        radio.exchange()
    if now_ms >= end_ms:
        print(tick_calls, sleep_calls, read_calls, samples.tell() // 6)
        ffi.open(None).func("v", "exit", "i")(0)  # at once: nothing may be saved on the way


def read_into(address, register, buffer):
    global read_calls
    if len(buffer) == 1:
        buffer[0] = 0x33 if register == 0x0F else 0x37
    else:
        read_calls += 1
        samples.readinto(buffer)


class Part:
    """Any pin, bus, converter, watchdog or clock."""

    IN = OPEN_DRAIN = PULL_UP = PULL_DOWN = ATTN_11DB = 0

    def __init__(self, *arguments, **options):
        self.readfrom_mem_into = read_into
        self.feed = gc.isenabled

    def value(self, *arguments):
        pass

    writeto_mem = memory = value

    def read_uv(self):
        return 1_950_000


class Machine:
    Pin = SoftI2C = ADC = WDT = RTC = Part
    PWRON_RESET, WDT_RESET = 1, 3
    lightsleep, reset_cause, reset = sleep_ms, int, sys.exit


class Time:
    ticks_ms, sleep_ms, sleep_us = ticks_ms, sleep_ms, abs


class Radio:
    def active(self, on):
        global radio
        radio = self if on else None
        self.due_ms, self.connected, self.queue, self.inbox = now_ms + CONNECT_MS, False, [], b""

    def config(self, mtu):
        self.mtu = mtu

    def irq(self, handler):
        self.tell = handler

    def gatts_register_services(self, services):
        return ((1, 2),)

    def gap_advertise(self, *arguments, **options):
        pass

    gatts_set_buffer = gap_advertise

    def gatts_read(self, handle):
        data, self.inbox = self.inbox, b""
        return data

    def gatts_notify(self, connection, handle, data):
        if len(self.queue) == 6:
            raise OSError(12)
        self.queue.append(data)

    def gap_disconnect(self, connection):
        self.tell(2, ())

    def exchange(self):
        self.due_ms = now_ms + INTERVAL_MS
        said = self.queue.pop(0) if self.queue else b""
        to_host.write(f"{now_ms} {int(self.connected)} {len(said)}\n".encode() + said)
        if not self.connected:
            self.connected = True
            self.tell(1, (0,))
            self.tell(21, (0, self.mtu))
        if length := int(from_host.readline()):
            self.inbox += from_host.read(length)
            self.tell(3, ())


class Bluetooth:
    BLE, UUID = Radio, str


class Flash:
    def __init__(self):
        self.image = open("flash", "r+b")  # noqa: SIM115
        self.erased = b"\xff" * 4096

    def readblocks(self, block, buffer, offset=0):
        self.image.seek(block * 4096 + offset)
        self.image.readinto(buffer)

    def writeblocks(self, block, buffer, offset=0):
        self.image.seek(block * 4096 + offset)
        self.image.write(buffer)

    def ioctl(self, operation, block):
        if operation == 6:
            self.writeblocks(block, self.erased)
        return self.image.seek(0, 2) // 4096 if operation == 4 else 4096 * (operation == 5)


def call(ticks, sleep, read, counts):
    buffer = bytearray(6)
    for _ in range(counts[0]):
        ticks()
    for _ in range(counts[1]):
        sleep(0)
    for _ in range(counts[2]):
        read(buffer, "extend", buffer)


mode, numbers = sys.argv[1], [int(number) for number in sys.argv[2:]]
if mode == "rig":
    call(ticks_ms, sleep_ms, read_into, numbers)
elif mode == "null":
    call(gc.isenabled, abs, getattr, numbers)
else:
    import ffi

    end_ms = numbers[0]
    descriptors = os.getenv("HOST_PIPES").split()
    from_host, to_host = open(int(descriptors[0]), "rb"), open(int(descriptors[1]), "wb")  # noqa: SIM115
    volume = vfs.VfsLfs2(Flash(), progsize=256)
    vfs.umount("/")
    vfs.mount(volume, "/")
    sys.path[:] = [""]
    sys.modules.update(time=Time, machine=Machine, bluetooth=Bluetooth)
    with open("main.py") as main:
        source = main.read()
    exec(source, {})
