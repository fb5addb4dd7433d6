"""Flash memory under littlefs, kept in an image file. Erasing and programming stall the board."""

import clock
import world

BLOCK_BYTES = 4096
PAGE_BYTES = 256
PAGE_US = 700

erase_ms = 80  # a 4 KiB write froze an ESP32 this long: micropython/micropython#3782
writes = 0


class Flash:
    def __init__(self):
        self._image = world.open_file("flash", "r+b")
        self._blocks = self._image.seek(0, 2) // BLOCK_BYTES

    def readblocks(self, block, buffer, offset=0):
        self._image.seek(block * BLOCK_BYTES + offset)
        self._image.readinto(buffer)

    def writeblocks(self, block, buffer, offset=0):
        global writes
        writes += 1
        self._image.seek(block * BLOCK_BYTES + offset)
        self._image.write(buffer)
        clock.advance(len(buffer) * PAGE_US // PAGE_BYTES)

    def ioctl(self, operation, block):
        if operation == 6:
            self._image.seek(block * BLOCK_BYTES)
            for _ in range(BLOCK_BYTES // PAGE_BYTES):
                self._image.write(_ERASED)
            clock.advance(erase_ms * 1000)
        return {4: self._blocks, 5: BLOCK_BYTES}.get(operation, 0)


_ERASED = b"\xff" * PAGE_BYTES
