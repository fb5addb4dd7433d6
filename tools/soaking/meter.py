"""Counts the bytes of one tag's link, both ways, leaving out what is sent a second time."""

from byre.ingest.conversation import HEAD_BYTES
from byre_shared import auth, frames
from byre_shared.host_side import Data


class Meter:
    def __init__(self) -> None:
        self.bytes = 0.0
        self._sent_until: dict[bytes, int] = {}  # by boot, the position in its log

    def connect(self, key: bytes) -> None:
        """With the tag's key, it can see which records a message holds."""
        self._key = key
        self._nonces: dict[int, bytes] = {}
        self._seen: set[tuple[int, int]] = set()

    def count(self, burst: bytes) -> None:
        """Take a burst as it was sent. The first burst of a message holds all its parts."""
        assembler = frames.Assembler()
        for kind, number, index, payload in frames.Decoder().feed(burst):
            if kind in (frames.PART, frames.LAST_PART):
                if message := assembler.add(index, payload, kind == frames.LAST_PART):
                    self.bytes += len(burst) * self._new_share(self._open(number, message))
            elif kind in (frames.CHALLENGE, frames.HELLO, frames.REPLY):
                if kind == frames.CHALLENGE:
                    self._nonces[number] = payload
                elif kind == frames.HELLO and number in self._nonces:
                    salt = self._nonces[number] + payload[:HEAD_BYTES]
                    self._session, self._number = auth.Session(self._key, salt), number
                # A connection needs one challenge and one hello, and a reply to each message.
                once = kind, number if kind == frames.REPLY else 0
                if once not in self._seen:
                    self._seen.add(once)
                    self.bytes += len(frames.DELIMITER + frames.encode(kind, number, payload))

    def _open(self, number: int, sealed: bytes) -> Data:
        self._number += (number - self._number) % 256
        return Data(self._session.open(auth.FOR_DATA, self._number, sealed))

    def _new_share(self, data: Data) -> float:
        end, before = data.position + len(data.records), self._sent_until.get(data.boot, 0)
        self._sent_until[data.boot] = max(end, before)
        return min(max(end - before, 0) / len(data.records), 1) if data.records else 1
