"""A folder in the board's file system."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


class Folder:
    def __init__(self, path: str) -> None:
        self._path = path + "/"
        try:
            os.mkdir(path)
        except OSError:
            os.stat(path)

    def free_bytes(self) -> int:
        """Slow on littlefs, which walks every file for it."""
        status = os.statvfs(self._path)
        return int(status[1] * status[4])

    def names(self) -> "list[str]":
        return os.listdir(self._path)

    def size(self, name: str) -> int:
        return os.stat(self._path + name)[6]

    def append(self, name: str, pieces: "Sequence[bytes | bytearray]") -> None:
        with open(self._path + name, "ab") as file:
            for piece in pieces:
                file.write(piece)

    def read_into(self, name: str, offset: int, buffer: memoryview) -> int:
        with open(self._path + name, "rb") as file:
            file.seek(offset)
            return file.readinto(buffer) or 0

    def rename(self, name: str, new_name: str) -> None:
        os.rename(self._path + name, self._path + new_name)

    def remove(self, name: str) -> None:
        os.remove(self._path + name)
