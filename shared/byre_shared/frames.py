"""Frames: the checksummed pieces of the byte stream between a node and the host.

A frame is `version and kind, number, index, payload, CRC-32`, escaped, then a delimiter.
"""

import struct
from binascii import crc32

from byre_shared.viper import const

VERSION = 2
MAX_PAYLOAD = const(240)
MAX_PARTS = 32
MAX_MESSAGE = MAX_PARTS * MAX_PAYLOAD

# From the host.
CHALLENGE = 0
REPLY = 1
RECEIVED = 2
MODEL = 3
LAST_MODEL = 4
PIECE = 5
LAST_PIECE = 6
# From a node.
HELLO = 8
PART = 9
LAST_PART = 10
ASK = 11
WAKE = 12
FETCH = 13

DELIMITER = b"\xc0"
# Between frames a delimiter means nothing.
KEEPALIVE = DELIMITER

_ESCAPE = b"\xdb"
# A board takes 0x03 for Ctrl-C, so it is escaped too. The escape byte must come first.
_ESCAPES = ((_ESCAPE, b"\xdb\xdd"), (DELIMITER, b"\xdb\xdc"), (b"\x03", b"\xdb\xde"))
_OVERHEAD = const(7)
_MAX_ESCAPED = const(2 * (MAX_PAYLOAD + _OVERHEAD))


def encode(kind: int, number: int, payload: bytes = b"", index: int = 0) -> bytes:
    """One frame. Send a delimiter before the first of a burst, to cut off any noise."""
    if len(payload) > MAX_PAYLOAD:
        raise ValueError("payload too long")
    frame = bytes((VERSION << 4 | kind, number & 0xFF, index)) + payload
    frame += struct.pack("<I", crc32(frame))
    for plain, escaped in _ESCAPES:
        frame = frame.replace(plain, escaped)
    return frame + DELIMITER


class Decoder:
    """Finds frames in a stream that may also hold boot text, tracebacks and damage."""

    def __init__(self) -> None:
        self.other_version = 0  # of the last sound frame that this code cannot read
        self._tail = b""

    def idle(self) -> bool:
        """Whether the stream is between frames."""
        return not self._tail

    def feed(self, chunk: bytes) -> "list[tuple[int, int, int, bytes]]":
        """Return (kind, number, index, payload) for each frame that this chunk completes."""
        pieces = (self._tail + chunk).split(DELIMITER)
        # One byte over the limit is kept, so that an overlong piece stays overlong.
        self._tail = pieces.pop()[: _MAX_ESCAPED + 1]
        frames = []
        for piece in pieces:
            if not _OVERHEAD <= len(piece) <= _MAX_ESCAPED:
                continue
            for plain, escaped in reversed(_ESCAPES):
                piece = piece.replace(escaped, plain)
            if not _OVERHEAD <= len(piece) <= MAX_PAYLOAD + _OVERHEAD:
                continue
            if struct.pack("<I", crc32(piece[:-4])) != piece[-4:]:
                continue
            if piece[0] >> 4 == VERSION:
                frames.append((piece[0] & 0x0F, piece[1], piece[2], piece[3:-4]))
            else:
                self.other_version = piece[0] >> 4
        return frames


class Assembler:
    """Collects the parts of one message, in any order."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._parts: dict[int, bytes] = {}
        self._count = 0

    def add(self, index: int, payload: bytes, last: bool) -> "bytes | None":
        """Return the message once it is whole."""
        if index >= MAX_PARTS:
            return None
        self._parts[index] = payload
        if last:
            self._count = index + 1
        if not self._count or any(i not in self._parts for i in range(self._count)):
            return None
        message = b"".join([self._parts[i] for i in range(self._count)])
        self.clear()
        return message

    def received(self) -> bytes:
        """The payload of a RECEIVED frame: one bit for each part that has arrived."""
        return struct.pack("<I", sum(1 << index for index in self._parts))
