"""The bodies of the signed messages, as a node writes and reads them. See also `host_side`."""

from byre_shared import varint
from byre_shared.health import Health

ID_BYTES = 4
BOOT_BYTES = 6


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
