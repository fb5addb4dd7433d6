"""Capture files: the messages that the host accepted, with the times at which they came.

Messages are written after they are authenticated and without their signatures, so a capture can
be replayed anywhere and holds nothing from which a key could be found.
"""

import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from byre.errors import ByreError, refuse_newer

MAGIC = b"\x89byre capture\n"
VERSION = 1
MAX_ENTRY_BYTES = 1 << 16

_HEAD = struct.Struct("<II")  # an entry's length and CRC-32


class Entry(msgspec.Struct, frozen=True, array_like=True):
    node: str


class NodeEntry(Entry, frozen=True, tag=0):
    """What the host knew of a node when the capture first met it."""

    role: str
    name: str
    enrolled_ms: int
    timeline: bytes | None


class HelloEntry(Entry, frozen=True, tag=1):
    challenged_ms: int
    now_ms: int
    body: bytes


class DataEntry(Entry, frozen=True, tag=2):
    now_ms: int
    body: bytes


AnyEntry = NodeEntry | HelloEntry | DataEntry
_DECODER: msgspec.msgpack.Decoder[AnyEntry] = msgspec.msgpack.Decoder(AnyEntry)


class DamagedCapture(ByreError):
    """The entries before `offset` are sound."""

    def __init__(self, path: Path, offset: int, problem: str) -> None:
        super().__init__(f"{path}: the capture is {problem} at byte {offset}")
        self.offset = offset
        self.cut_off = problem == "cut off"


def is_capture(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def read_capture(path: Path) -> Iterator[AnyEntry]:
    with path.open("rb") as file:
        if file.read(len(MAGIC)) != MAGIC:
            raise ByreError(f"{path} is not a byre capture")
        version = file.read(1)
        if not version:
            raise DamagedCapture(path, len(MAGIC), "cut off")
        if not version[0]:
            raise DamagedCapture(path, len(MAGIC), "damaged")
        refuse_newer(path, version[0], VERSION)
        while head := file.read(_HEAD.size):
            yield _read_entry(path, file, head)


def _read_entry(path: Path, file: BinaryIO, head: bytes) -> AnyEntry:
    offset = file.tell() - len(head)
    if len(head) < _HEAD.size:
        raise DamagedCapture(path, offset, "cut off")
    length, check = _HEAD.unpack(head)
    if length > MAX_ENTRY_BYTES:
        raise DamagedCapture(path, offset, "damaged")
    packed = file.read(length)
    if len(packed) < length:
        raise DamagedCapture(path, offset, "cut off")
    if zlib.crc32(packed) != check:
        raise DamagedCapture(path, offset, "damaged")
    try:
        return _DECODER.decode(packed)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise DamagedCapture(path, offset, "damaged") from None


class CaptureWriter:
    """Starts a capture, or carries on with one. Any other file is left as it is."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            sound_bytes = self._sound_bytes()
            self._file = path.open("ab", buffering=0)
            self._file.truncate(sound_bytes)
            if sound_bytes <= len(MAGIC):
                self._file.write((MAGIC + bytes([VERSION]))[sound_bytes:])
        except OSError as error:
            raise ByreError(f"cannot write the capture {path}: {error.strerror}") from None

    def write(self, entry: AnyEntry) -> None:
        packed = msgspec.msgpack.encode(entry)
        self._file.write(_HEAD.pack(len(packed), zlib.crc32(packed)) + packed)

    def close(self) -> None:
        self._file.close()

    def _sound_bytes(self) -> int:
        size = self.path.stat().st_size if self.path.exists() else 0
        try:
            for _ in read_capture(self.path) if size else ():
                pass
        except DamagedCapture as damage:
            if not damage.cut_off:
                raise
            return damage.offset
        return size
