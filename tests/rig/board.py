"""A simulated board: the unchanged firmware in real MicroPython, behind a serial port.

The hardware is played by the modules in `device/`. Nothing here has been compared with a board.
"""

import json
import os
import select
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from rig.console import Console, own_terminal
from rig.waiting import wait_until

DEVICE = Path(__file__).parent / "device"
FLASH_BYTES = 848 * 1024  # a Pico W's file system
SAMPLE_ROW = np.dtype([("offset_ms", "<u4"), ("mg", "<i2", 3)])

# How each chip describes itself, its highest pin, and the wiring of docs/hardware.md.
WIRES = ("sda", "scl", "out", "in", "battery")
CHIPS = {
    "esp32": ("Generic ESP32 module with ESP32", 39, (21, 22, 25, 26, 32)),
    "esp32c3": ("ESP32C3 module with ESP32C3", 21, (6, 7, 4, 5, 3)),
    "esp32c6": ("ESP32C6 module with ESP32C6", 30, (22, 23, 2, 21, 1)),
    "esp32s3": ("Generic ESP32S3 module with ESP32-S3", 48, (5, 6, 3, 4, 2)),
    "pico-w": ("Raspberry Pi Pico W with RP2040", 29, (4, 5, 14, 15, 26)),
    "pico-2-w": ("Raspberry Pi Pico 2 W with RP2350", 29, (4, 5, 14, 15, 26)),
}


class Restarted(Exception):
    """The board was reset before it answered."""


class RigBoard:
    """Time follows the wall clock, or stands still if not `real_time`, except during `run`.

    `plugins` are further modules of `device/`, such as a stand-in for `bluetooth`. `spec`
    overrides the defaults below; changes to `self.spec` take effect at the next reset.
    """

    def __init__(self, folder, chip="esp32c3", *, env=None, heap="400K", wiring=None, **spec):
        description, last_pin, pins = CHIPS[chip]
        self.folder = Path(folder)
        self.spec = {
            "folder": str(folder),
            "chip": chip,
            "description": description,
            "version": (1, 29, 0, ""),
            "mpy_version": None,
            "last_pin": last_pin,
            "pins": dict(zip(WIRES, pins, strict=True)) | (wiring or {}),
            "sensor": "lis3dh",
            "address": None,
            "battery_mv": 3900,
            "adc_calibrated": True,
            "radio_starts": True,
            "reed_digits_at_boot": 0,  # how many of the file `reeds` play by themselves
            "start_ticks": 0,
            "sleep_drift_ppm": 0,
            "real_time": True,
            "plugins": [],
        } | spec
        self.heap = heap
        self._env = env or {}
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "reeds").touch()
        (self.folder / "samples").touch()
        (self.folder / "rtc").write_bytes(b"")
        if not (self.folder / "flash").exists():
            (self.folder / "flash").write_bytes(b"\xff" * FLASH_BYTES)
        self._requests, self._answers = os.pipe(), os.pipe()
        self.console = Console(self._launch)
        self.port = self.console.port

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.console.close()
        for descriptor in (*self._requests, *self._answers):
            os.close(descriptor)

    def _launch(self, terminal, notices, run_main, cause):
        pipes = (self._requests[0], self._answers[1], notices)
        spec = self.spec | {"run_main": run_main, "reset_cause": cause}
        env = {"RIG_SPEC": json.dumps(spec), "RIG_PIPES": " ".join(map(str, pipes)), **self._env}
        micropython = shutil.which("micropython")
        assert micropython, "micropython is not on PATH; run the tests with tools/test"
        command = [micropython, "-X", f"heapsize={self.heap}", "-i", DEVICE / "boot.py"]
        return own_terminal(command, terminal, pass_fds=pipes, env=env)

    def install(self, home, role="tag", **choices):
        """Do what `byre flash` does, and return the node's id."""
        from byre.flash.install import Choices, flash_board

        boots = self.console.boots
        flashed = flash_board(Path(home), self.port, Choices(role=role, **choices))
        self.wait_for_boot(boots)
        return flashed.node_id

    def wait_for_boot(self, boots_before):
        """Return once the board has restarted and its firmware has reached the first sleep."""
        wait_until(lambda: self.console.boots > boots_before)
        self.ask("None")

    def mpremote(self, *arguments):
        command = [sys.executable, "-m", "mpremote", "connect", self.port, *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def send(self, request):
        os.write(self._requests[1], request.encode() + b"\n")

    def ask(self, request, timeout_s=60):
        """Run a line of Python between two of the firmware's sleeps, and return its value.

        It can name clock, machine, world, sensors, usb, flash, gc, sys and the plugins.
        """
        boots, end_s, line = self.console.boots, time.monotonic() + timeout_s, b""
        self.send(request)
        while not line.endswith(b"\n"):
            if select.select([self._answers[0]], [], [], 0.05)[0]:
                line += os.read(self._answers[0], 1 << 16)
            elif self.console.boots > boots and request.startswith("clock.run"):
                raise Restarted
            elif time.monotonic() > end_s:
                raise TimeoutError(f"no answer to {request}: {bytes(self.console.transcript)}")
        value, error = json.loads(line)
        assert error is None, error
        return value

    def run(self, ms, timeout_s=150):
        """Let that much simulated time pass, flat out."""
        self.ask(f"clock.run({ms})", timeout_s)

    def play_reeds(self, digits):
        """From now, one digit every 10 ms: 0 none, 1 the out reed, 2 the in reed, 3 both."""
        digits = "".join(digits.split())
        (self.folder / "reeds").write_text(digits)
        self.ask(f"world.flap.play({len(digits)})")

    def play_samples(self, mg, interval_ms=250, offsets_ms=None):
        """From now, move the sensor through these rows of x, y, z, again and again."""
        rows = np.zeros(len(mg), SAMPLE_ROW)
        rows["mg"] = mg
        rows["offset_ms"] = np.arange(len(mg)) * interval_ms if offsets_ms is None else offsets_ms
        (self.folder / "samples").write_bytes(rows.tobytes())
        self.ask(f"world.animal.play({int(rows['offset_ms'][-1]) + interval_ms})")

    def cut_power(self):
        """Lose everything but the flash memory, and boot again. Recordings stop playing."""
        (self.folder / "rtc").write_bytes(b"")
        self.console.power_cycle()


def checksum(mg):
    """What `machine.sensor.checksum` is once the sensor has given these samples."""
    total = 0
    for value in mg.ravel().tolist():
        total = (total * 31 + value) % 1_000_000_007
    return total
