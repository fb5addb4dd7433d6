"""Finding the serial ports that boards are plugged into."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from glob import glob
from pathlib import Path

from serial.tools import list_ports

from byre.errors import ByreError
from byre.flash.boards import INSTALL_STEPS

NO_PORT = (
    "no board is plugged in. Some USB cables only charge; try another. "
    f"A Pico without MicroPython has no port either.\n{INSTALL_STEPS}"
)

# Where desktops mount a Pico's boot drive, and where a Pi without a desktop lists it.
DRIVES = ("/media/*/RP*", "/run/media/*/RP*", "/media/RP*", "/Volumes/RP*")
UNMOUNTED = ("/dev/disk/by-label/RPI-RP2", "/dev/disk/by-label/RP2350")
DRIVE_INFO = "INFO_UF2.TXT"

# A board leaves the bus for a second or two when it restarts.
UNPLUGGED_AFTER_S = 5


@dataclass(frozen=True)
class Port:
    device: str
    description: str = ""
    serial_number: str = ""


def usb_ports() -> list[Port]:
    return [
        Port(port.device, port.description, port.serial_number or "")
        for port in sorted(list_ports.comports())
        if port.vid is not None
    ]


def only_board() -> str:
    """Its port, or the drive of a Pico in its boot loader."""
    drives = [path for where in DRIVES for path in glob(where) if Path(path, DRIVE_INFO).exists()]
    if not drives and (unmounted := [*filter(os.path.exists, UNMOUNTED)]):
        raise ByreError(f"a Pico's drive is not mounted; run `udisksctl mount -b {unmounted[0]}`")
    devices = drives + [port.device for port in usb_ports()]
    if not devices:
        raise ByreError(NO_PORT)
    if len(devices) > 1:
        raise ByreError(f"several ports are in use; choose one with --port: {', '.join(devices)}")
    return devices[0]


def present(device: str) -> list[Port]:
    """The port of that name, if something is plugged into it."""
    for port in usb_ports():
        if port.device in (device, os.path.realpath(device)):
            return [port]
    return [Port(device)] if os.path.exists(device) else []


class Arrivals:
    """Tells a board that was just plugged in from one that has only restarted."""

    def __init__(self) -> None:
        self._absent_since_s: dict[Port, float | None] = {}

    def among(self, ports: Iterable[Port], now_s: float) -> list[Port]:
        ports = list(ports)
        arrived = [port for port in ports if port not in self._absent_since_s]
        for port, since_s in list(self._absent_since_s.items()):
            if since_s is None:
                self._absent_since_s[port] = now_s
            elif now_s - since_s > UNPLUGGED_AFTER_S:
                del self._absent_since_s[port]
        self._absent_since_s |= dict.fromkeys(ports)
        return arrived
