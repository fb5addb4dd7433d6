"""A board's flash in memory, for the spool. It can lose power in the middle of a write."""

from collections.abc import Sequence

from byre_node.folder import Folder
from byre_node.spool import BLOCK_BYTES

# A Pico W's file system, less the firmware.
USUAL_FREE_BYTES = 696 * 1024


class PowerCut(BaseException):
    """No firmware can catch it."""


class SimFlash(Folder):
    """Harsher than littlefs, which would keep an append whole or not at all."""

    def __init__(self, size_bytes: int = USUAL_FREE_BYTES) -> None:
        self.size_bytes = size_bytes
        self.files: dict[str, bytearray] = {}
        self.tear_at: float | None = None  # the next write stops after this share of its bytes

    def free_bytes(self) -> int:
        blocks = sum(-(-len(file) // BLOCK_BYTES) for file in self.files.values())
        return self.size_bytes - blocks * BLOCK_BYTES

    def names(self) -> list[str]:
        return list(self.files)

    def size(self, name: str) -> int:
        return len(self.files[name])

    def append(self, name: str, pieces: Sequence[bytes | bytearray]) -> None:
        file, data = self.files.setdefault(name, bytearray()), b"".join(pieces)
        if self.tear_at is not None:
            file += data[: int(self.tear_at * len(data))]
            self.tear_at = None
            raise PowerCut
        file += data

    def read_into(self, name: str, offset: int, buffer: memoryview) -> int:
        data = self.files[name][offset : offset + len(buffer)]
        buffer[: len(data)] = data
        return len(data)

    def remove(self, name: str) -> None:
        del self.files[name]
