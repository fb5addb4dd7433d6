"""The spool's folder in the board's file system."""

import os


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

    def sizes(self) -> "dict[str, int]":
        return {name: os.stat(self._path + name)[6] for name in os.listdir(self._path)}

    def append(self, name: str, data: bytes) -> None:
        with open(self._path + name, "ab") as file:
            file.write(data)

    def read_into(self, name: str, offset: int, buffer: memoryview) -> int:
        with open(self._path + name, "rb") as file:
            file.seek(offset)
            return file.readinto(buffer) or 0

    def remove(self, name: str) -> None:
        os.remove(self._path + name)
