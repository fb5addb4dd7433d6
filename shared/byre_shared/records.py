"""The records of a node's log, which are the same bytes in its flash and on the link.

A record is `length, body, check`. Times are uptimes: milliseconds since the node started.
"""

import struct
from binascii import crc32

from byre_shared import varint
from byre_shared.summary import WINDOW_SAMPLES

# A window is a little longer on a fast clock, and while it is being moved into line.
MAX_SLOTS = WINDOW_SAMPLES + 24
MAX_RUNS_BYTES = 1024

# Each class costs a tag three filters a sample.
MAX_CLASSES = 8

# The first number of a body. Above SEGMENT it is a segment with a class: see `classed`.
PATTERN = 0
SEGMENT = 1

_ONE_G_DMG = 10_000


def seal(body: bytes) -> bytes:
    return varint.pack(len(body)) + body + _check(body)


def next_body(reader: varint.Reader) -> bytes:
    """Raises ValueError for a record that is cut off or damaged."""
    body = reader.take(reader.number())
    if not body or reader.take(2) != _check(body):
        raise ValueError("a record is damaged")
    return body


def _check(body: bytes) -> bytes:
    return struct.pack("<H", crc32(body) & 0xFFFF)


def classed(model_check: int, index: int) -> int:
    """The kind of a segment in which that model found that class, or with -1 none that fits.

    A segment may outlast its model in the spool, so it carries part of the model's CRC-32.
    """
    return (model_check & 0xFFFF) << 4 | index + SEGMENT + 2


def pack_segment(kind: int, start_ms: int, slots: int, summary: "tuple[int, ...]") -> bytes:
    """A segment's body without its samples, which may be appended."""
    count, moving, movement_mg, x_mg, y_mg, z_mg, length_dmg = summary
    signed = (slots - WINDOW_SAMPLES, x_mg, y_mg, z_mg, length_dmg - _ONE_G_DMG)
    return varint.pack(kind, start_ms, slots - count, moving, movement_mg) + (
        varint.pack(*[varint.fold(value) for value in signed])
    )


def presence_bytes(slots: int, count: int) -> int:
    """Samples start with one bit a slot, lowest first, but only if some slot is empty."""
    return 0 if count == slots else (slots + 7) // 8


class Segment:
    """Up to one window of `slots`, 250 ms apart. The first and the last hold a sample."""

    def __init__(self, body: bytes) -> None:
        reader = varint.Reader(body)
        self.kind = reader.number()
        self.start_ms = reader.number()
        missed, moving, movement_mg = reader.number(), reader.number(), reader.number()
        self.slots = reader.signed() + WINDOW_SAMPLES
        self.count = self.slots - missed
        x_mg, y_mg, z_mg = reader.signed(), reader.signed(), reader.signed()
        length_dmg = reader.signed() + _ONE_G_DMG
        self.summary = (self.count, moving, movement_mg, x_mg, y_mg, z_mg, length_dmg)
        self.samples = reader.rest()  # empty if the node had room only for the summary
        if not (
            0 <= moving < self.count <= self.slots <= MAX_SLOTS
            and max(abs(x_mg), abs(y_mg), abs(z_mg)) < 1 << 15
            and max(movement_mg, abs(length_dmg)) < 1 << 20
            and not 0 < len(self.samples) <= presence_bytes(self.slots, self.count)
        ):
            raise ValueError("a segment is impossible")


def put_run(buffer: bytearray, at: int, state: int, duration_ms: int) -> int:
    """Allocates nothing: the duration stops at three days, where integers need no heap."""
    return varint.put(buffer, at, min(duration_ms, (1 << 28) - 1) << 2 | state)


def pack_pattern(start_ms: int, runs: bytes) -> bytes:
    return varint.pack(PATTERN, start_ms) + runs


def read_pattern(body: bytes) -> "tuple[int, list[tuple[int, int]]]":
    """Its start, and its (state, duration_ms) runs."""
    reader = varint.Reader(body[1:])
    start_ms = reader.number()
    runs = []
    while reader.more():
        run = reader.number()
        runs.append((run & 3, run >> 2))
    if not runs:
        raise ValueError("a pattern is empty")
    return start_ms, runs
