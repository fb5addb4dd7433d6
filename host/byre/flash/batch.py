"""Flashing one board after another, as each is plugged in."""

import time
from collections.abc import Iterator

from byre.errors import ByreError
from byre.flash.blank import Installer
from byre.flash.install import Choices, Flashed
from byre.flash.ports import Arrivals, present, usb_ports

LOOK_EVERY_S = 0.25
# A new port exists a moment before its permissions are set and the board has booted.
SETTLE_S = 0.5


def flash_arrivals(
    installer: Installer, device: str | None, choices: Choices
) -> Iterator[Flashed | ByreError]:
    """Watch this port, or all on USB, without end. One bad board does not stop the rest."""
    arrivals = Arrivals()
    while True:
        ports = present(device) if device else usb_ports()
        for port in arrivals.among(ports, time.monotonic()):
            time.sleep(SETTLE_S)
            try:
                yield installer.flash(port.device, choices)[0]
            except ByreError as error:
                yield error
        time.sleep(LOOK_EVERY_S)
