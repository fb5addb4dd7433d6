"""The log of records in flash, kept until the host has acknowledged them.

A file is named `order-boot-position`: it holds the log of that boot from that byte on. Files are
only appended to or removed, and never by a later boot, so a power cut can at worst tear the end
of one. Only the oldest file is read, so whatever is sent again lies before the host's cursor.
"""

from byre_shared import records, varint

TYPE_CHECKING = False
if TYPE_CHECKING:
    from byre_node.folder import Folder

BLOCK_BYTES = 4096
# littlefs keeps a few pointers in each block.
_BLOCK_DATA_BYTES = BLOCK_BYTES - 8
# A file takes whole blocks, so it is filled to just under eight.
FILE_BYTES = 8 * _BLOCK_DATA_BYTES
# For a firmware update, and for littlefs to copy a block before it changes it.
KEEP_FREE_BYTES = 40 * 1024
# Samples are kept only while this much is left: two weeks of summaries.
SUMMARY_RESERVE_BYTES = 216 * 1024


class _File:
    def __init__(self, name: str, size: int) -> None:
        order, boot, position = name.split("-")
        self.name = name
        self.order = int(order, 16)
        self.boot = bytes.fromhex(boot)
        self.position = int(position, 16)
        self.size = size


class Spool:
    def __init__(self, folder: "Folder") -> None:
        self._folder = folder
        self._files: list[_File] = []
        for name, size in folder.sizes().items():
            try:
                self._files.append(_File(name, size))
            except ValueError:
                pass  # not ours
        self._files.sort(key=lambda file: file.order)
        self._capacity = folder.free_bytes() + self._used() - KEEP_FREE_BYTES
        self._open: _File | None = None  # the file that is appended to
        self._position = 0  # of the end of this boot's log
        self._done = 0  # acknowledged bytes of the oldest file
        self._unacknowledged = 0  # bytes read from it since
        self.backlog_bytes = sum(file.size for file in self._files)
        self.lost_bytes = 0

    def has_room_for_samples(self) -> bool:
        # A small flash is shared evenly.
        return self._capacity - self._used() > min(SUMMARY_RESERVE_BYTES, self._capacity // 2)

    def append(self, boot: bytes, data: bytes) -> None:
        """Write whole records. When the flash is full the oldest file makes way."""
        while self._files and self._used() + _blocks(len(data)) > self._capacity:
            self._give_up_oldest()
            self._remove_oldest()
        file = self._open
        if file is None or file.size + len(data) > FILE_BYTES:
            order = self._files[-1].order + 1 if self._files else 0
            file = _File(f"{order:x}-{boot.hex()}-{self._position:x}", 0)
        # Should the write fail, its file is left alone and the host sees a hole in the log.
        self._open = None
        self._position += len(data)
        self._folder.append(file.name, data)
        if not file.size:
            self._files.append(file)
        file.size += len(data)
        self.backlog_bytes += len(data)
        self._open = file

    def readable(self) -> bool:
        return bool(self._files) and self._done < self._files[0].size

    def place(self) -> "tuple[bytes, int]":
        """The boot and position of the next record to be read."""
        return self._files[0].boot, self._files[0].position + self._done

    def read_into(self, buffer: memoryview) -> int:
        """Read the oldest whole records that fit; return their length. The largest must fit."""
        file = self._files[0]
        self._unacknowledged = 0
        try:
            length = self._folder.read_into(file.name, self._done, buffer)
            reader = varint.Reader(buffer[: min(length, file.size - self._done)])
            while reader.more():
                records.next_body(reader)
                self._unacknowledged = reader.at
        except (OSError, ValueError):
            pass
        if not self._unacknowledged:
            # Torn by a power cut, or damaged: nothing after this point can be trusted.
            self._give_up_oldest()
        return self._unacknowledged

    def acknowledge(self) -> int:
        """The host has taken what was last read. Returns its length."""
        length = self._unacknowledged
        self._advance(length)
        return length

    def untidy(self) -> bool:
        return bool(self._files) and not self.readable()

    def tidy(self) -> None:
        """Remove the oldest file if the host has all of it."""
        if self.untidy():
            self._remove_oldest()

    def _advance(self, length: int) -> None:
        self._done += length
        self.backlog_bytes -= length
        self._unacknowledged = 0

    def _give_up_oldest(self) -> None:
        unread = self._files[0].size - self._done
        self.lost_bytes += unread
        self._advance(unread)

    def _remove_oldest(self) -> None:
        self._folder.remove(self._files[0].name)
        if self._files.pop(0) is self._open:
            self._open = None
        self._done = 0

    def _used(self) -> int:
        return sum(_blocks(file.size) for file in self._files)


def _blocks(size: int) -> int:
    """The flash that a file of this size takes."""
    return -(-size // _BLOCK_DATA_BYTES) * BLOCK_BYTES
