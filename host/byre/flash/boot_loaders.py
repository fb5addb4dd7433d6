"""Writing MicroPython through a chip's own boot loader: an ESP32's port, or a Pico's drive."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from byre.errors import ByreError
from byre.flash.ports import DRIVE_INFO
from byre.links.port import borrowed

ESP_MAGIC = b"\xe9"
ESP_CHIP_ID_AT = 12
ESP_PARTITIONS_AT = 0x8000
ESP_PARTITIONS_MAGIC = b"\xaa\x50"
# What MicroPython's own instructions use; most USB bridges fail at more.
ESP_BAUD = 460_800
ESP_TRIES = 2

UF2_MAGIC = b"UF2\nWQ]\x9e"
UF2_BLOCK_BYTES = 512
UF2_FAMILY_AT = 28
# By the Board-ID on the drive: the chip, and the families of UF2 blocks that it runs.
PICOS = {"RPI-RP2": ("RP2040", {0xE48BFF56}), "RP2350": ("RP2350", {0xE48BFF59, 0xE48BFF5A})}


@dataclass(frozen=True)
class Esp:
    home: Path
    port: str
    chip: str
    chip_id: int
    offset: int  # of the image in its flash

    def runs(self, image: bytes) -> bool:
        """Whether it is a whole image for this chip, with the boot loader and partitions."""
        return (
            image.startswith(ESP_MAGIC)
            and image.startswith(struct.pack("<H", self.chip_id), ESP_CHIP_ID_AT)
            and image.startswith(ESP_PARTITIONS_MAGIC, ESP_PARTITIONS_AT - self.offset)
        )

    def write(self, image: bytes) -> None:
        """esptool reads back a checksum of what it wrote."""
        from esptool import cmds

        with _connected(self.home, self.port) as rom:
            loader = cmds.run_stub(rom)
            loader.change_baud(ESP_BAUD)
            cmds.attach_flash(loader)
            cmds.write_flash(loader, [(self.offset, image)], erase_all=True, no_progress=True)
            cmds.reset_chip(loader)


@dataclass(frozen=True)
class Pico:
    drive: Path
    chip: str
    families: set[int]

    def runs(self, image: bytes) -> bool:
        last = image[-UF2_BLOCK_BYTES:]
        return (
            len(image) % UF2_BLOCK_BYTES == 0
            and last.startswith(UF2_MAGIC)
            and struct.unpack_from("<I", last, UF2_FAMILY_AT)[0] in self.families
        )

    def write(self, image: bytes) -> None:
        try:
            file = (self.drive / "micropython.uf2").open("wb", buffering=0)
            file.write(image)
        except OSError as error:
            raise ByreError(f"cannot write to {self.drive}: {error.strerror}") from None
        # The Pico restarts on the last block, and takes its drive away under us.
        with suppress(OSError), file:
            os.fsync(file.fileno())


def find_esp(home: Path, port: str) -> Esp | None:
    """Asking restarts the chip, and leaves it running whatever it holds."""
    from esptool import cmds

    with suppress(ByreError), _connected(home, port) as rom:
        found = Esp(
            home, port, rom.CHIP_NAME, getattr(rom, "IMAGE_CHIP_ID", 0), rom.BOOTLOADER_FLASH_OFFSET
        )
        cmds.reset_chip(rom)
        return found
    return None


def find_pico(drive: Path) -> Pico:
    info = drive / DRIVE_INFO
    words = info.read_text(errors="replace").split() if info.is_file() else []
    for board_id, (chip, families) in PICOS.items():
        if board_id in words:
            return Pico(drive, chip, families)
    raise ByreError(f"{drive} is neither a serial port nor the drive of a Pico")


@contextmanager
def _connected(home: Path, port: str) -> Iterator[Any]:
    from esptool import FatalError, cmds

    chatter = io.StringIO()
    with borrowed(home, port), redirect_stdout(chatter), redirect_stderr(chatter):
        try:
            with cmds.detect_chip(port, connect_attempts=ESP_TRIES) as rom:
                yield rom
            return
        except (FatalError, OSError, StopIteration) as error:
            cause = str(error).partition("\n")[0] or "it stopped answering"
    raise ByreError(
        f"{port}: MicroPython was not written ({cause}). Hold BOOT while you plug the board in "
        "again, and repeat the command."
    )
