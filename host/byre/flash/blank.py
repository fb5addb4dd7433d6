"""Flashes any board: one without MicroPython gets that first, if its owner agrees."""

import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from byre.errors import ByreError, LinkUnavailable
from byre.flash import images, ports
from byre.flash.boards import NoMicroPython
from byre.flash.boot_loaders import Esp, Pico, find_esp, find_pico
from byre.flash.install import Choices, Flashed, flash_board

# A first start formats the flash, and the port may come back under another name.
START_S = 40
LOOK_EVERY_S = 0.25


@dataclass(frozen=True)
class Installer:
    home: Path
    image: Path | None  # None: the pinned release
    agrees: Callable[[str], bool]
    tell: Callable[[str], None]

    def flash(self, port: str, choices: Choices) -> tuple[Flashed, str]:
        """`port` may be a Pico's drive. Returns the port that the board is on afterwards."""
        if os.path.isdir(port):
            return self._from_blank(find_pico(Path(port)), port, choices)
        try:
            return self._as_it_is(port, choices), port
        except NoMicroPython:
            if (esp := find_esp(self.home, port)) is None:
                raise
        # It may have been a sleeping tag, with data on it, which the restart has now woken.
        with suppress(NoMicroPython):
            return self._as_it_is(port, choices), port
        return self._from_blank(esp, port, choices)

    def _as_it_is(self, port: str, choices: Choices) -> Flashed:
        flashed = flash_board(self.home, port, choices, self.tell)
        if self.image:
            self.tell(f"The board has MicroPython already, so {self.image} was not used.")
        return flashed

    def _from_blank(self, loader: Esp | Pico, port: str, choices: Choices) -> tuple[Flashed, str]:
        found = f"{port}: this {loader.chip} has no MicroPython that byre can use"
        if not choices.role:
            raise ByreError(f"{found}; to install it, give --role tag, flap or both")
        image = images.own_image(self.image) if self.image else None
        if image is not None and not loader.runs(image):
            raise ByreError(f"{self.image} is not a whole firmware image for the {loader.chip}")
        what = self.image or f"MicroPython {images.VERSION} from micropython.org"
        if not self.agrees(f"{found}. Erase it and install {what}?"):
            raise ByreError(f"{found}, and was left as it is")
        image = image or images.release_image(self.home, loader.chip, self.tell)
        others = {each.device for each in ports.usb_ports()} - {os.path.realpath(port)}
        self.tell("Writing MicroPython, which takes up to a minute ...")
        loader.write(image)
        return self._once_started(port, others, choices)

    def _once_started(self, port: str, others: set[str], choices: Choices) -> tuple[Flashed, str]:
        deadline = time.monotonic() + START_S
        while time.monotonic() < deadline:
            time.sleep(LOOK_EVERY_S)
            is_back = os.path.exists(port) and not os.path.isdir(port)
            arrived = [each.device for each in ports.usb_ports() if each.device not in others]
            for device in [port] if is_back else arrived:
                with suppress(NoMicroPython, LinkUnavailable):
                    return flash_board(self.home, device, choices, self.tell), device
        raise ByreError(
            "MicroPython is written, but the board has not started it. Press its reset button, "
            "or plug it in again, and repeat the command without --port."
        )
