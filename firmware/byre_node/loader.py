"""Starts the firmware, and goes back to the version before if a new one does not prove itself.

Only `byre flash` replaces this file. It lies beside the firmware as `byre_loader` and uses none
of it, so no update can break the way back. Each step is one rename, which a power cut cannot tear:

    new -> trying      at the next start, once
    trying -> good     when the host has said so; any start before that removes it
"""

import io
import os
import sys
import time

import machine
import vfs
from micropython import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FOLDER = "/firmware"
_NEW = "/firmware/new"
_TRYING = "/firmware/trying"
_GOOD = "/firmware/good"
_MOUNT = "/byre"

_TRIAL_MS = const(30 * 60_000)
# Just under the longest that an RP2040 accepts.
_WATCHDOG_MS = const(8000)
_RELEASED_WATCHDOG_MS = const(3_600_000)
_RP2_ENABLE_BIT = const(30)
_RP2_WATCHDOG = 0x400D8000 if "RP2350" in sys.implementation._machine else 0x40058000


class Loader:
    """Shows an image as a folder to import from. The image is a line `byre MPY VERSION`, a line
    of ` /PATH START LENGTH` for each file, and then the files."""

    def __init__(self, on_trial: bool = False) -> None:
        self.folder = _FOLDER
        self.mpy: int = sys.implementation._mpy  # which compiled code this board runs
        self.on_trial = on_trial
        self._watchdog: Any = None
        self._started: Any = time.ticks_ms()

    def attach(self) -> None:
        with self._image() as image:
            self.version = image.readline().split()[2].decode()
        vfs.mount(self, _MOUNT)
        sys.path.insert(0, _MOUNT)

    def run(self, settings_path: str) -> None:
        """Return only after Ctrl-C, with the watchdog out of the way."""
        try:
            self._watchdog = machine.WDT(timeout=_WATCHDOG_MS)
            try:
                self.attach()
                from byre_node.app import run

                run(self, settings_path)
            except Exception as error:
                sys.print_exception(error)
            # The watchdog restarts the board, and the host hears of that.
            while True:
                time.sleep_ms(100)
        except KeyboardInterrupt:
            _release_watchdog()

    def feed(self) -> None:
        if self.on_trial and time.ticks_diff(time.ticks_ms(), self._started) > _TRIAL_MS:
            raise RuntimeError("the host has not accepted this version")
        if self._watchdog:
            self._watchdog.feed()

    def keep(self) -> None:
        """End the trial: this version is good."""
        if self.on_trial:
            os.rename(_TRYING, _GOOD)
            self.on_trial = False

    def _image(self) -> "Any":
        return open(_TRYING if self.on_trial else _GOOD, "rb")

    # What `import` asks of a file system.

    def mount(self, *options: bool) -> None:
        pass

    def stat(self, path: str) -> "tuple[int, ...]":
        with self._image() as image:
            image.readline()
            index = image.readline().decode()
        if f" {path} " not in index and f" {path}/" not in index:
            raise OSError(2)
        return (0x8000 if "." in path else 0x4000,) + (0,) * 9

    def open(self, path: str, mode: str) -> io.BytesIO:
        self.feed()
        with self._image() as image:
            image.readline()
            start, length = image.readline().decode().split(f" {path} ")[1].split(None, 2)[:2]
            image.seek(int(start), 1)
            return io.BytesIO(image.read(int(length)))


def start(settings_path: str) -> None:
    Loader(_begin_trial()).run(settings_path)


def _begin_trial() -> bool:
    try:
        names = os.listdir(_FOLDER)
        if "trying" in names:
            os.remove(_TRYING)
        if "new" in names:
            os.rename(_NEW, _TRYING)
    except OSError:  # flash that cannot be written may still be read, and the node can report it
        return False
    return "new" in names


def _release_watchdog() -> None:
    """It outlives Ctrl-C and a soft reset, and would strike in the middle of a copy.

    MicroPython cannot stop it. An RP2's register can; an ESP32 takes a new timeout.
    """
    if sys.platform == "rp2":
        machine.mem32[_RP2_WATCHDOG] &= ~(1 << _RP2_ENABLE_BIT)
    else:
        machine.WDT(timeout=_RELEASED_WATCHDOG_MS).feed()
