"""The log of records in flash, kept until the host has acknowledged them.

A file is named `order-boot-position`: it holds the log of that boot from that byte on. Files are
only appended to or removed, and never by a later boot, so a power cut can at worst tear the end
of one. Only the oldest file is read, so whatever is sent again lies before the host's cursor.
"""

from byre_shared import records, varint
from byre_shared.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from byre_node.folder import Folder

BLOCK_BYTES = const(4096)
# littlefs keeps a few pointers in each block.
_BLOCK_DATA_BYTES = const(BLOCK_BYTES - 8)
# A file takes whole blocks, so within these sizes it ends when its last block is nearly full.
_SMALLEST_FILE_BYTES = const(4 * BLOCK_BYTES)
_LARGEST_FILE_BYTES = const(16 * BLOCK_BYTES)
_NEARLY_FULL_BYTES = const(400)
_PEEK_BYTES = const(512)
# For littlefs to copy a block before it changes it.
KEEP_FREE_BYTES = 16 * 1024
# Samples are kept only while this much is left: two weeks of summaries.
SUMMARY_RESERVE_BYTES = 212 * 1024


class Spool:
    """Knows only its oldest and its newest file, so a full flash costs no memory."""

    def __init__(self, folder: "Folder", reserved_bytes: int = 0) -> None:
        """`reserved_bytes` of what is free now are left for others."""
        self.backlog_bytes = 0
        self.lost_bytes = 0
        self._folder = folder
        self._oldest = ""
        self._oldest_size = 0
        self._done = 0  # acknowledged bytes of the oldest file
        self._unacknowledged = 0  # bytes chosen from it since
        self._open = ""  # the file that is appended to
        self._open_size = 0
        self._order = 0  # of the next file
        self._used = 0
        self._position = 0  # of the end of this boot's log
        self._survey()
        self._capacity = folder.free_bytes() + self._used - KEEP_FREE_BYTES - reserved_bytes

    def has_room_for_samples(self) -> bool:
        # A small flash is shared evenly.
        return self._capacity - self._used > min(SUMMARY_RESERVE_BYTES, self._capacity // 2)

    def append(self, boot: bytes, sealed: "list[bytearray]") -> None:
        """Write whole records. When the flash is full the oldest file makes way."""
        length = sum(map(len, sealed))
        while self._oldest and self._used + _blocks(length) > self._capacity:
            self._give_up_oldest()
            self.tidy()
        if not self._open or _is_complete(self._open_size):
            self._open, self._open_size = f"{self._order:08x}-{boot.hex()}-{self._position:x}", 0
            self._order += 1
        # Should the write fail, the host sees a hole in the log.
        self._position += length
        try:
            self._folder.append(self._open, sealed)
        except OSError:
            self._survey()
            raise
        self._used += _blocks(self._open_size + length) - _blocks(self._open_size)
        self._open_size += length
        self.backlog_bytes += length
        if self._oldest in ("", self._open):
            self._oldest, self._oldest_size = self._open, self._open_size

    def readable(self) -> bool:
        return self._done < self._oldest_size

    def place(self) -> "tuple[bytes, int]":
        """The boot and position of the next record to be read."""
        _, boot, position = self._oldest.split("-")
        return bytes.fromhex(boot), int(position, 16) + self._done

    def choose(self, limit: int) -> int:
        """The length of the oldest whole records that fit. The largest must fit."""
        self._unacknowledged = 0
        try:
            while length := self._sound_bytes(limit - self._unacknowledged):
                self._unacknowledged += length
        except (OSError, ValueError):
            pass
        if not self._unacknowledged:
            # Torn by a power cut, or damaged: nothing after this point can be trusted.
            self._give_up_oldest()
        return self._unacknowledged

    def _sound_bytes(self, limit: int) -> int:
        """Of the next record if it is long, or else of the next few."""
        reader = self._peek(min(_PEEK_BYTES, limit))
        length = reader.number() + reader.at + records.CHECK_BYTES
        if _PEEK_BYTES < length <= limit:
            reader = self._peek(length)
        reader.at = length = 0
        try:
            while reader.more():
                records.next_body(reader)
                length = reader.at
        except ValueError:
            pass
        return length

    def _peek(self, length: int) -> varint.Reader:
        buffer = memoryview(bytearray(length))
        count = self._folder.read_into(self._oldest, self._done + self._unacknowledged, buffer)
        return varint.Reader(buffer[:count])

    def read(self, offset: int, length: int) -> bytearray:
        """Of the chosen records. Raises OSError if they have had to make way."""
        buffer = bytearray(length)
        if offset + length > self._unacknowledged:
            raise OSError
        self._folder.read_into(self._oldest, self._done + offset, memoryview(buffer))
        return buffer

    def acknowledge(self) -> int:
        """The host has taken what was last chosen. Returns its length."""
        length, self._unacknowledged = self._unacknowledged, 0
        self._done += length
        self.backlog_bytes -= length
        return length

    def untidy(self) -> bool:
        return bool(self._oldest) and not self.readable()

    def tidy(self) -> None:
        """Remove the oldest file if the host has all of it."""
        if self.untidy():
            self._folder.remove(self._oldest)
            self._used -= _blocks(self._oldest_size)
            if self._open == self._oldest:
                self._open = ""
            self._done = 0
            self._find_oldest(self._names())

    def _give_up_oldest(self) -> None:
        self._unacknowledged = self._oldest_size - self._done
        self.lost_bytes += self.acknowledge()

    def _names(self) -> "list[str]":
        return [name for name in self._folder.names() if name.count("-") == 2 and name[8:9] == "-"]

    def _find_oldest(self, names: "list[str]") -> None:
        self._oldest = min(names) if names else ""
        self._oldest_size = self._folder.size(self._oldest) if names else 0

    def _survey(self) -> None:
        """Take stock of the folder. No file that is there now will be appended to."""
        names = self._names()
        sizes = [self._folder.size(name) for name in names]
        self._open, self._open_size = "", 0
        self._order = int(max(names)[:8], 16) + 1 if names else 0
        self._used = sum(map(_blocks, sizes))
        self.backlog_bytes = sum(sizes) - self._done
        self._find_oldest(names)


def _is_complete(size: int) -> bool:
    nearly_full = -size % _BLOCK_DATA_BYTES < _NEARLY_FULL_BYTES
    return size > (_SMALLEST_FILE_BYTES if nearly_full else _LARGEST_FILE_BYTES)


def _blocks(size: int) -> int:
    """The flash that a file of this size takes."""
    return -(-size // _BLOCK_DATA_BYTES) * BLOCK_BYTES
