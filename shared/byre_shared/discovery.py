"""How a node on Wi-Fi finds its host: it calls on the whole network, and only its host can answer.

The answer is shorter than the call, so a forged sender gains nothing by it.
"""

from byre_shared.auth import NONCE_BYTES, TAG_BYTES, derive
from byre_shared.messages import ID_BYTES

MAGIC = b"byr2"
_ID_END = len(MAGIC) + ID_BYTES
CALL_BYTES = _ID_END + NONCE_BYTES + TAG_BYTES


def pack_call(node_id: bytes, key: bytes, nonce: bytes) -> bytes:
    head = MAGIC + node_id + nonce
    return head + derive(key, b"call", head)[:TAG_BYTES]


def read_call(call: bytes) -> "tuple[bytes, bytes] | None":
    """The id and nonce that it claims. It is genuine if `pack_call` gives it again."""
    if len(call) != CALL_BYTES or not call.startswith(MAGIC):
        return None
    return call[len(MAGIC) : _ID_END], call[_ID_END:-TAG_BYTES]


def pack_answer(key: bytes, call: bytes) -> bytes:
    return derive(key, b"answer", call)[:TAG_BYTES]
