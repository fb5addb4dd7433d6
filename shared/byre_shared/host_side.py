"""The host's half of `messages`, `records` and `codec`, apart so that a node need not hold it.

Reading something malformed raises ValueError.
"""

from byre_shared import frames, varint
from byre_shared.codec import LIMIT_MG, STEP_MG
from byre_shared.health import Health
from byre_shared.messages import BOOT_BYTES, ID_BYTES
from byre_shared.records import MAX_SLOTS, ONE_G_DMG, SLOT_BITS, presence_bytes
from byre_shared.viper import Word


class Hello:
    """A node's answer to a challenge. `boot` and `session` together never repeat."""

    def __init__(self, body: bytes) -> None:
        reader = varint.Reader(body)
        self.node_id = reader.take(ID_BYTES)
        self.boot = reader.take(BOOT_BYTES)
        self.session = reader.number()
        self.uptime_ms = reader.number()
        self.model_check = reader.number()  # CRC-32 of the model it runs; 0 for none
        self.health = health = Health()
        health.battery_mv = reader.number()
        health.faults = reader.number()
        health.backlog_bytes = reader.number()
        health.lost_bytes = reader.number()
        health.missed_reed_ms = reader.number()
        health.bus_recoveries = reader.number()
        health.shaken_at_ms = reader.number()
        self.firmware = body[reader.at :].decode()


class Data:
    """The open pattern, if any, and whole records from `position` in the log of `boot`."""

    def __init__(self, body: bytes) -> None:
        reader = varint.Reader(body)
        self.open_pattern = reader.take(reader.number())
        self.boot = reader.take(BOOT_BYTES)
        self.position = reader.number()
        self.records = reader.take(max(len(body) - reader.at - 1, 0))
        self.more = bool(reader.number())  # whether other records wait


def pack_reply(flags: int, next_visit_ms: "int | None", edge_ms: int, window_ms: int) -> bytes:
    next_visit_s = 0 if next_visit_ms is None else max(1, next_visit_ms // 1000)
    return varint.pack(flags, next_visit_s, edge_ms, window_ms)


def pack_parts(kind: int, number: int, message: bytes) -> bytes:
    """The frames of a long message. `kind` is MODEL or PIECE; the last part has the next kind."""
    size = frames.MAX_PAYLOAD
    return b"".join(
        frames.encode(
            kind + (at + size >= len(message)), number, message[at : at + size], at // size
        )
        for at in range(0, len(message), size)
    )


class Segment:
    """Up to one window of `slots`, 250 ms apart. The first and the last hold a sample."""

    def __init__(self, body: bytes) -> None:
        reader = varint.Reader(body)
        self.kind = reader.number()
        self.start_ms = reader.number()
        shape, moving, movement_mg = reader.number(), reader.number(), reader.number()
        self.slots = MAX_SLOTS - shape % (1 << SLOT_BITS)
        self.count = self.slots - (shape >> SLOT_BITS)
        x_mg, y_mg, z_mg = _signed(reader), _signed(reader), _signed(reader)
        length_dmg = _signed(reader) + ONE_G_DMG
        self.summary = (self.count, moving, movement_mg, x_mg, y_mg, z_mg, length_dmg)
        self.samples = body[reader.at :]  # empty if the node had room only for the summary
        if not (
            0 <= moving < self.count
            and max(abs(x_mg), abs(y_mg), abs(z_mg)) < 1 << 15
            and max(movement_mg, abs(length_dmg)) < 1 << 20
            and not 0 < len(self.samples) <= presence_bytes(self.slots, self.count)
        ):
            raise ValueError("a segment is impossible")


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


def on_step(value_mg: Word) -> Word:
    """The nearest value that the codec holds."""
    nearest_mg = (value_mg + STEP_MG // 2) // STEP_MG * STEP_MG
    return (abs(nearest_mg + LIMIT_MG) - abs(nearest_mg - LIMIT_MG)) // 2


def _signed(reader: varint.Reader) -> int:
    folded = reader.number()
    return folded >> 1 ^ -(folded & 1)
