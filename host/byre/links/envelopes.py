"""The MQTT messages between a gateway and the central host. Nodes' bytes pass through unopened.

A gateway's message holds its whole state, so any message may be lost and either end may restart.
"""

from typing import Annotated, TypeVar

import msgspec

from byre.errors import ByreError

VERSION = 1
MAX_MESSAGE_BYTES = 256 * 1024
MAX_STREAMS = 256
MAX_STREAM_BYTES = 32 * 1024
MAX_LINKS = 32
MAX_STRANGERS = 64
HEARTBEAT_MS = 10_000

_PRINTABLE = r"\A[^\x00-\x1f\x7f-\x9f]*\Z"
LinkName = Annotated[str, msgspec.Meta(min_length=1, max_length=200, pattern=_PRINTABLE)]
Sentence = Annotated[str, msgspec.Meta(max_length=400, pattern=_PRINTABLE)]
NodeId = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{8}\Z")]
Signal = Annotated[int, msgspec.Meta(ge=-128, le=127)]


class Stream(msgspec.Struct, array_like=True):
    """One open connection to a node, with what the node has sent since the last message."""

    number: int
    link: LinkName
    signal_dbm: Signal | None
    data: Annotated[bytes, msgspec.Meta(max_length=MAX_STREAM_BYTES)]


class Up(msgspec.Struct, array_like=True):
    streams: Annotated[list[Stream], msgspec.Meta(max_length=MAX_STREAMS)]
    problems: Annotated[dict[LinkName, Sentence | None], msgspec.Meta(max_length=MAX_LINKS)]
    strangers: Annotated[dict[NodeId, Signal], msgspec.Meta(max_length=MAX_STRANGERS)]
    roster_mark: int | None  # of the roster that the gateway has


class Answer(msgspec.Struct, array_like=True):
    number: int
    data: bytes
    node: NodeId | None
    refused: Sentence | None


class Roster(msgspec.Struct, array_like=True):
    """The ids of the enrolled nodes, so that a gateway leaves the neighbour's tags alone."""

    mark: int
    nodes: list[str]


class Down(msgspec.Struct, array_like=True):
    answers: list[Answer]
    roster: Roster | None = None


Envelope = TypeVar("Envelope", Up, Down)


def topic(gateway: str, direction: str) -> str:
    """`direction` is `up`, towards the central host, or `down`."""
    return f"byre-relay/{gateway}/{direction}"


def seal(envelope: Up | Down) -> bytes:
    return bytes([VERSION]) + msgspec.msgpack.encode(envelope)


def unseal(payload: bytes, shape: type[Envelope]) -> Envelope:
    """Raises ByreError with words that follow "sent"."""
    if len(payload) > MAX_MESSAGE_BYTES:
        raise ByreError(f"a message over the limit of {MAX_MESSAGE_BYTES} bytes")
    if payload and payload[0] != VERSION:
        raise ByreError(
            f"a message that is not in relay format {VERSION}; run the same byre on both machines"
        )
    try:
        return msgspec.msgpack.decode(payload[1:], type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise ByreError("a message that cannot be read") from None


def sentence(text: str) -> str:
    """The text as a `Sentence` allows it."""
    return "".join(letter if letter.isprintable() else " " for letter in text[:400])
