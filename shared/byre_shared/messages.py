"""The bodies of the sealed messages, as a node writes and reads them. See also `host_side`."""

from byre_shared import varint
from byre_shared.health import Health

ID_BYTES = 4
BOOT_BYTES = 6
# A node keeps this much flash for each of two firmware images.
IMAGE_ROOM_BYTES = 56 * 1024

# Bits of a reply's first number.
SAMPLES_REFUSED = 1  # the host's disk took only the summaries
SPARE = 2  # the tag is on no sow
KEEP = 4  # the firmware that is on trial has proved itself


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


def read_reply(body: bytes) -> "tuple[list[int], bytes]":
    """The host's word that a message is stored, as four numbers, and its offer of an update.

    The bits above; seconds until the next visit, or 0; an uptime at which a window of its clock
    starts; and how long a window lasts on the node's clock.
    """
    reader = varint.Reader(body)
    return [reader.number() for _ in range(4)], body[reader.at :]
