"""The node's side of the conversation with the host: bytes in, bytes out, over any link.

One message is in flight at a time, and is repeated until the host's sealed reply frees it.
"""

from byre_node.recorder import Recorder
from byre_shared import auth, frames, messages
from byre_shared.health import MODEL_REFUSED
from byre_shared.summary import WINDOW_MS
from byre_shared.ticks import ticks_diff

_FIRST_RETRY_MS = 1000
_LAST_RETRY_MS = 8000
_WAKE_EVERY_MS = 2000
# An open pattern is sent this often, so the host sees the flap come to rest; a stuck reed seldom.
_MOVING_EVERY_MS = 250
_STUCK_EVERY_MS = 20_000


class Uplink:
    def __init__(self, recorder: Recorder, node_id: bytes, key: bytes, firmware: str) -> None:
        self._recorder = recorder
        self._node_id = node_id
        self._key = key
        self._firmware = firmware
        self._sessions = 0
        self._message = memoryview(bytearray(frames.MAX_MESSAGE))
        self.reset()

    def reset(self) -> None:
        """The link has changed. Nothing is sent until the host speaks."""
        self.drained = False
        self.replies = 0  # genuine ones
        self.next_visit_ms: int | None = None
        self._decoder = frames.Decoder()
        self._model_parts = frames.Assembler()
        self._heard = False
        self._session: auth.Session | None = None
        self._hello = b""  # the frame, until the host has answered it
        self._number = 0  # of the message in flight, or else of the last
        self._length = 0  # of the message in flight
        self._more = False
        self._has_records = False
        self._parts: list[int] = []  # of that message, still to be framed
        self._out = b""
        self._spoke_ticks = -1
        self._retry_ms = _FIRST_RETRY_MS
        self._recorder.host_listens = False

    def feed(self, chunk: bytes, ticks: int) -> None:
        self._heard = True
        if chunk == frames.KEEPALIVE and self._decoder.idle():
            return
        for kind, number, index, payload in self._decoder.feed(chunk):
            if kind == frames.CHALLENGE and len(payload) == auth.NONCE_BYTES:
                self._greet(number, payload, ticks)
            elif number != self._number & 0xFF:
                continue
            elif kind == frames.REPLY and (self._hello or self._length):
                self._take_reply(payload, ticks)
            elif kind in (frames.MODEL, frames.LAST_MODEL) and self._hello:
                self._take_model(self._model_parts.add(index, payload, kind == frames.LAST_MODEL))
            elif kind == frames.RECEIVED and self._length and not self._parts:
                received = int.from_bytes(payload, "little")
                self._parts = [i for i in range(self._part_count()) if not received >> i & 1]
                self._retry_ms = _FIRST_RETRY_MS
                self._say(b"", ticks)

    def poll(self, ticks: int) -> None:
        """Decide what to send next. Allocates nothing while there is nothing to say."""
        if self._out or self._parts:
            self._spoke_ticks = ticks
            return
        if not self._heard:
            return
        recorder = self._recorder
        quiet_ms = ticks_diff(ticks, self._spoke_ticks) if self._spoke_ticks >= 0 else 1 << 29
        if self._hello or self._length:
            if quiet_ms >= self._retry_ms:
                self._retry_ms = min(2 * self._retry_ms, _LAST_RETRY_MS)
                self._say(self._hello or frames.encode(frames.ASK, self._number), ticks)
        elif self._session is not None and self._has_news(quiet_ms):
            self._compose(self._session, ticks)
        elif (self._session is None or recorder.urgent) and quiet_ms >= _WAKE_EVERY_MS:
            self._say(frames.encode(frames.WAKE, 0), ticks)

    def outgoing(self, limit: int) -> bytes:
        """Up to `limit` bytes to send. They are offered again until `sent` is called."""
        while self._parts and len(self._out) < limit:
            index = self._parts.pop(0)
            message = self._message[: self._length]
            self._out += frames.encode_part(frames.PART, self._number, message, index)
            # The last part makes the host say what it lacks, so after a repeat ASK is not needed.
            if not self._parts and index < self._part_count() - 1:
                self._out += frames.encode(frames.ASK, self._number)
        return self._out[:limit] if self._out else b""

    def sent(self, count: int) -> None:
        self._out = self._out[count:]

    def _say(self, frame: bytes, ticks: int) -> None:
        """Start a burst. What is left of the last one is out of date."""
        self._out = frames.DELIMITER + frame
        self._spoke_ticks = ticks

    def _part_count(self) -> int:
        return frames.part_count(self._length)

    def _greet(self, number: int, nonce: bytes, ticks: int) -> None:
        recorder = self._recorder
        self._sessions += 1
        body = messages.pack_hello(
            self._node_id,
            recorder.boot,
            self._sessions,
            recorder.uptime_ms(ticks),
            recorder.segments.model_check,
            recorder.report(),
            self._firmware,
        )
        # No two hellos are alike, so this never repeats, and it shows nothing.
        head = self._node_id + auth.derive(self._key, b"nonce", body)[: auth.NONCE_BYTES]
        self._session = auth.Session(self._key, nonce + head)
        self._number = number
        sealed = self._session.seal(auth.FOR_HELLO, number, body)
        self._hello = frames.encode(frames.HELLO, number, head + sealed)
        self._model_parts.clear()
        self._more = recorder.waiting()
        self._has_records = self.drained = False
        self._length = 0
        self._parts = []
        self._retry_ms = _FIRST_RETRY_MS
        self._say(self._hello, ticks)

    def _take_model(self, sealed: "bytes | None") -> None:
        if sealed and self._session:
            tables = self._session.open(auth.FOR_MODEL, self._number, sealed)
            try:
                if tables is not None:
                    self._recorder.segments.use_model(tables)
                    self._recorder.health.faults &= ~MODEL_REFUSED
            except (ValueError, MemoryError):
                self._recorder.health.faults |= MODEL_REFUSED

    def _take_reply(self, sealed: bytes, ticks: int) -> None:
        body = self._session and self._session.open(auth.FOR_REPLY, self._number, sealed)
        if not body:
            return
        flags, next_visit_s, edge_ms, window_ms = messages.read_reply(body)
        recorder = self._recorder
        if self._hello:
            recorder.host_listens = True
            recorder.urgent = False
            self._spoke_ticks = -1  # so that an open pattern goes out at once
        if self._has_records:
            freed_bytes = recorder.spool.acknowledge()
            recorder.spool.lost_bytes += freed_bytes if flags & messages.SAMPLES_REFUSED else 0
        if abs(window_ms - WINDOW_MS) < WINDOW_MS // 20:
            to_edge_ms = (edge_ms - recorder.uptime_ms(ticks)) % window_ms
            recorder.segments.align(ticks, to_edge_ms, window_ms)
        else:
            window_ms = WINDOW_MS
        recorder.spare = bool(flags & messages.SPARE)
        self.replies += 1
        # A sleeping clock is out by seconds in an hour, and a visit has a moment of its own.
        self.next_visit_ms = next_visit_s * window_ms // (WINDOW_MS // 1000) or None
        self.drained = not self._more
        self._hello = b""
        self._length = 0
        self._parts = []

    def _has_news(self, quiet_ms: int) -> bool:
        recorder = self._recorder
        if recorder.moving():
            return quiet_ms >= _MOVING_EVERY_MS
        if recorder.patterns.is_open() and quiet_ms >= _STUCK_EVERY_MS:
            return True
        # Having promised more, the node must say so even if the rest turned out to be torn.
        return recorder.spool.readable() or (self._more and not recorder.waiting())

    def _compose(self, session: auth.Session, ticks: int) -> None:
        recorder, spool, message = self._recorder, self._recorder.spool, self._message
        reads = spool.readable() and not recorder.moving()
        boot, position = spool.place() if reads else (recorder.boot, 0)
        so_far = recorder.patterns.so_far() if recorder.patterns.is_open() else b""
        head = messages.pack_data_head(so_far, boot, position)
        message[: len(head)] = head
        length = spool.read_into(message[len(head) : -1 - auth.SEAL_BYTES]) if reads else 0
        self._has_records = length > 0
        self._more = recorder.report().backlog_bytes > length
        end = len(head) + length + 1
        message[end - 1] = self._more

        self._number += 1
        self._length = session.seal_in_place(auth.FOR_DATA, self._number, message, end)
        self._parts = list(range(self._part_count()))
        self.drained = False
        self._retry_ms = _FIRST_RETRY_MS
        self._say(b"", ticks)
