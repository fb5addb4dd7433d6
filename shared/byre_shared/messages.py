"""The bodies of the signed messages. Reading one that is malformed raises ValueError."""

from byre_shared import varint
from byre_shared.health import Health

ID_BYTES = 4
BOOT_BYTES = 6


class Hello:
    """A node's answer to a challenge. `boot` and `session` together never repeat."""

    def __init__(self, body: bytes) -> None:
        reader = varint.Reader(body)
        self.node_id = reader.take(ID_BYTES)
        self.boot = reader.take(BOOT_BYTES)
        self.session = reader.number()
        self.uptime_ms = reader.number()
        self.model_check = reader.number()  # CRC-32 of the model it runs; 0 for none
        self.health = Health()
        self.health.read(reader)
        self.firmware = reader.rest().decode()


def pack_hello(
    node_id: bytes,
    boot: bytes,
    session: int,
    uptime_ms: int,
    model_check: int,
    health: Health,
    firmware: str,
) -> bytes:
    numbers = varint.pack(session, uptime_ms, model_check)
    return node_id + boot + numbers + health.pack() + firmware.encode()


class Data:
    """The open pattern, if any, and whole records from `position` in the log of `boot`."""

    def __init__(self, body: bytes) -> None:
        reader = varint.Reader(body)
        self.open_pattern = reader.take(reader.number())
        self.boot = reader.take(BOOT_BYTES)
        self.position = reader.number()
        self.records = reader.rest()
        if not self.records:
            raise ValueError("a message is cut off")
        self.more = bool(self.records[-1])  # whether other records wait
        self.records = self.records[:-1]


def pack_data_head(open_pattern: bytes, boot: bytes, position: int) -> bytes:
    """The records follow, then one byte that says whether more wait."""
    return varint.pack(len(open_pattern)) + open_pattern + boot + varint.pack(position)


class Reply:
    """The host's word that a message is stored."""

    def __init__(self, body: bytes) -> None:
        reader = varint.Reader(body)
        self.samples_refused = bool(reader.number())  # its disk took only the summaries
        self.next_visit_ms = reader.number() * 1000 or None
        # A window of the host's clock starts at this uptime and lasts this long on the node's.
        self.edge_ms = reader.number()
        self.window_ms = reader.number()


def pack_reply(
    samples_refused: bool, next_visit_ms: "int | None", edge_ms: int, window_ms: int
) -> bytes:
    next_visit_s = 0 if next_visit_ms is None else max(1, next_visit_ms // 1000)
    return varint.pack(int(samples_refused), next_visit_s, edge_ms, window_ms)
