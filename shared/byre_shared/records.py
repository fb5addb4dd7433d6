"""The records of a node's log, which are the same bytes in its flash and on the link.

A record is `length, body, check`. Times are uptimes: milliseconds since the node started.
"""

import struct
from binascii import crc32

from byre_shared import varint
from byre_shared.summary import WINDOW_SAMPLES

# A window is a little longer on a fast clock, and while it is being moved into line.
MAX_SLOTS = WINDOW_SAMPLES + 24
SLOT_BITS = 9
MAX_RUNS_BYTES = 1024
CHECK_BYTES = 2

# Each class costs a tag three filters a sample.
MAX_CLASSES = 8

# The first number of a body. Above SEGMENT it is a segment with a class: see `classed`.
PATTERN = 0
SEGMENT = 1

ONE_G_DMG = 10_000


def seal(head: bytes, tail: "bytes | memoryview" = b"") -> bytearray:
    """The record of the body `head + tail`, made with one copy, since a node's heap is small."""
    length = varint.pack(len(head) + len(tail))
    start, end = len(length), len(length) + len(head) + len(tail)
    record = bytearray(end + CHECK_BYTES)
    record[: start + len(head)] = length + head
    record[start + len(head) : end] = tail
    record[end:] = _check(memoryview(record)[start:end])
    return record


def next_body(reader: varint.Reader) -> bytes:
    """Raises ValueError for a record that is cut off or damaged."""
    body = reader.take(reader.number())
    if not body or reader.take(CHECK_BYTES) != _check(body):
        raise ValueError("a record is damaged")
    return body


def _check(body: "bytes | memoryview") -> bytes:
    return struct.pack("<H", crc32(body) & 0xFFFF)


def classed(model_check: int, index: int) -> int:
    """The kind of a segment in which that model found that class, or with -1 none that fits.

    A segment may outlast its model in the spool, so it carries part of the model's CRC-32.
    """
    return (model_check & 0xFFFF) << 4 | index + SEGMENT + 2


def pack_segment(kind: int, start_ms: int, slots: int, summary: "tuple[int, ...]") -> bytes:
    """A segment's body without its samples, which may be appended."""
    count, moving, movement_mg, x_mg, y_mg, z_mg, length_dmg = summary
    # One number, which for a whole window takes one byte.
    shape = (slots - count) << SLOT_BITS | MAX_SLOTS - slots
    signed = [varint.fold(value) for value in (x_mg, y_mg, z_mg, length_dmg - ONE_G_DMG)]
    return varint.pack(kind, start_ms, shape, moving, movement_mg, *signed)


def presence_bytes(slots: int, count: int) -> int:
    """Samples start with one bit a slot, lowest first, but only if some slot is empty."""
    return 0 if count == slots else (slots + 7) // 8


def put_run(buffer: bytearray, at: int, state: int, duration_ms: int) -> int:
    """Allocates nothing: the duration stops at three days, where integers need no heap."""
    return varint.put(buffer, at, min(duration_ms, (1 << 28) - 1) << 2 | state)


def pack_pattern(start_ms: int, runs: bytes) -> bytes:
    return varint.pack(PATTERN, start_ms) + runs
