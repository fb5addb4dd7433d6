"""What a link needs of the host: someone to talk to the node at its other end."""

from collections.abc import Callable
from typing import Protocol


class Conversation(Protocol):
    """One byte stream with one node. Chunks may be of any size, and any may be lost."""

    node: str | None  # its id, once it has proved it
    refused: str | None  # why the host will not listen to it, as a sentence
    signal_dbm: int | None  # set by the link

    def poll(self, now_ms: int) -> bytes:
        """Bytes to send unasked. Call it at the start, and then at least once a second."""

    def feed(self, chunk: bytes, now_ms: int) -> bytes:
        """Take bytes from the node and return the answer. What it acknowledges is stored."""


# Given a node's id and the time: in how many milliseconds it should next call. None: it stays.
NextVisit = Callable[[str, int], int | None]
# Starts a conversation on the link of that name.
Opener = Callable[[str, NextVisit | None], Conversation]
