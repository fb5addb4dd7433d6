"""The node's side of the conversation with the host: bytes in, bytes out, over any link.

One message is in flight at a time, and is repeated until the host's sealed reply frees it.
"""

from byre_node.recorder import Recorder
from byre_shared import auth, frames, messages, varint
from byre_shared.health import MODEL_REFUSED, UPDATE_REFUSED
from byre_shared.summary import WINDOW_MS
from byre_shared.ticks import ticks_diff
from byre_shared.viper import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from byre_node.loader import Loader
    from byre_node.update import Download

_FIRST_RETRY_MS = const(1000)
_LAST_RETRY_MS = const(8000)
_WAKE_EVERY_MS = const(2000)
# An open pattern is sent this often, so the host sees the flap come to rest; a stuck reed seldom.
_MOVING_EVERY_MS = const(250)
_STUCK_EVERY_MS = const(20_000)


class Uplink:
    def __init__(
        self, recorder: Recorder, node_id: bytes, key: bytes, firmware: str, loader: "Loader | None"
    ) -> None:
        """Without a loader, the node takes no updates."""
        self.installed = False  # a new image waits for a restart
        self._loader = loader
        self._recorder = recorder
        self._node_id = node_id
        self._key = key
        self._firmware = firmware
        self._sessions = 0
        self.reset()

    def reset(self) -> None:
        """The link has changed. Nothing is sent until the host speaks."""
        self.drained = False
        self.replies = 0  # genuine ones
        self.next_visit_ms: int | None = None
        self._decoder = frames.Decoder()
        self._host_parts = frames.Assembler()
        self._download: Download | None = None
        self._fetch = b""  # the frame, until its piece has come
        self._heard = False
        self._session: auth.Session | None = None
        self._hello = b""  # the frame, until the host has answered it
        self._number = 0  # of the message in flight, or else of the last
        self._head = b""  # of the data message in flight; its records stay in the spool
        self._records_bytes = 0
        self._more = False
        self._parts: Iterator[bytes] | None = None  # the frames of it that are still to go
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
            elif kind == frames.REPLY and (self._hello or self._head):
                self._take_reply(payload, ticks)
            elif kind in (frames.MODEL, frames.LAST_MODEL) and self._hello:
                self._take_model(self._host_parts.add(index, payload, kind == frames.LAST_MODEL))
            elif kind in (frames.PIECE, frames.LAST_PIECE) and self._fetch:
                self._take_piece(self._host_parts.add(index, payload, kind == frames.LAST_PIECE))
            elif kind == frames.RECEIVED and self._head and not self._parts:
                self._send_data(int.from_bytes(payload, "little"), ticks)

    def poll(self, ticks: int) -> None:
        """Decide what to send next. Allocates nothing while there is nothing to say."""
        if self._out or self._parts:
            self._spoke_ticks = ticks
            return
        if not self._heard:
            return
        recorder = self._recorder
        quiet_ms = ticks_diff(ticks, self._spoke_ticks) if self._spoke_ticks >= 0 else 1 << 29
        if self._hello or self._fetch or self._head:
            if quiet_ms >= self._retry_ms:
                self._retry_ms = min(2 * self._retry_ms, _LAST_RETRY_MS)
                again = self._hello or self._fetch or frames.encode(frames.ASK, self._number)
                self._say(again, ticks)
        elif self._session is not None and self._has_news(quiet_ms):
            self._compose(ticks)
        elif self._session is not None and self._download and not recorder.moving():
            self._ask_for_piece(self._session, self._download, ticks)
        elif (self._session is None or recorder.urgent) and quiet_ms >= _WAKE_EVERY_MS:
            self._say(frames.encode(frames.WAKE, 0), ticks)

    def outgoing(self, limit: int) -> bytes:
        """Up to `limit` bytes to send. They are offered again until `sent` is called."""
        try:
            while self._parts and len(self._out) < limit:
                self._out += next(self._parts)
        except StopIteration:
            self._parts = None
        except OSError:  # the records cannot be read again, so a new session must start afresh
            self.reset()
        return self._out[:limit] if self._out else b""

    def sent(self, count: int) -> None:
        self._out = self._out[count:]

    def _say(self, frame: bytes, ticks: int) -> None:
        """Start a burst. What is left of the last one is out of date."""
        self._out = frames.DELIMITER + frame
        self._spoke_ticks = ticks

    def _greet(self, number: int, nonce: bytes, ticks: int) -> None:
        recorder = self._recorder
        self._sessions += 1
        loader = self._loader
        body = varint.pack(loader.mpy, int(loader.on_trial)) if loader else bytes(2)
        body += messages.pack_hello(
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
        self._host_parts.clear()
        self._download, self._fetch = None, b""
        self._more = recorder.waiting()
        self.drained = False
        self._head, self._parts = b"", None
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
        (flags, next_visit_s, edge_ms, window_ms), offer = messages.read_reply(body)
        recorder = self._recorder
        if self._hello:
            recorder.host_listens = True
            recorder.urgent = False
            self._spoke_ticks = -1  # so that an open pattern goes out at once
        if self._head and self._records_bytes:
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
        self._hello = self._head = b""
        self._parts = None
        self._download = None
        if self._loader and (offer or flags & messages.KEEP) and not self.installed:
            self._update(self._loader, offer, b"")
        self.drained = not (self._more or self._download)

    def _ask_for_piece(self, session: auth.Session, download: "Download", ticks: int) -> None:
        self._number += 1
        body = varint.pack(download.offset) + download.signature
        sealed = session.seal(auth.FOR_FETCH, self._number, body)
        self._fetch = frames.encode(frames.FETCH, self._number, sealed)
        self._host_parts.clear()
        self._retry_ms = _FIRST_RETRY_MS
        self._say(self._fetch, ticks)

    def _take_piece(self, sealed: "bytes | None") -> None:
        if not (sealed and self._session and self._loader):
            return
        piece = self._session.open(auth.FOR_PIECE, self._number, sealed)
        if piece is None:
            return
        self._fetch = b""
        self.replies += 1
        if piece:
            self._update(self._loader, b"", piece)
        else:  # the host has withdrawn its offer
            self._download = None
        self.drained = not self._download

    def _update(self, loader: "Loader", offer: bytes, piece: bytes) -> None:
        """Take up an offer or add a piece, or with neither keep the version that is on trial."""
        try:
            if offer:
                self._recorder.health.faults &= ~UPDATE_REFUSED
                from byre_node.update import Download

                self._download = Download(loader, self._key, offer)
            elif self._download:
                self._download.add(piece)
            else:
                loader.keep()
            if self._download and self._download.install():
                self.installed, self._download = True, None
        except (OSError, ValueError, MemoryError):
            self._download = None
            self._recorder.health.faults |= UPDATE_REFUSED

    def _has_news(self, quiet_ms: int) -> bool:
        recorder = self._recorder
        if recorder.moving():
            return quiet_ms >= _MOVING_EVERY_MS
        if recorder.has_open_pattern() and quiet_ms >= _STUCK_EVERY_MS:
            return True
        # Having promised more, the node must say so even if the rest turned out to be torn.
        return recorder.spool.readable() or (self._more and not recorder.waiting())

    def _compose(self, ticks: int) -> None:
        recorder, spool, patterns = self._recorder, self._recorder.spool, self._recorder.patterns
        reads = spool.readable() and not recorder.moving()
        boot, position = spool.place() if reads else (recorder.boot, 0)
        so_far = patterns.so_far() if patterns and patterns.is_open() else b""
        self._head = messages.pack_data_head(so_far, boot, position)
        room = frames.MAX_MESSAGE - auth.SEAL_BYTES - len(self._head) - 1
        self._records_bytes = spool.choose(room) if reads else 0
        self._more = recorder.report().backlog_bytes > self._records_bytes
        self._number += 1
        self.drained = False
        self._send_data(0, ticks)

    def _send_data(self, received: int, ticks: int) -> None:
        self._parts = self._frames(received)
        self._retry_ms = _FIRST_RETRY_MS
        self._say(b"", ticks)

    def _frames(self, received: int) -> "Iterator[bytes]":
        """The parts whose bit is not set. They are read and sealed anew each time, as they go."""
        assert self._session
        sealer, size = self._session.sealer(auth.FOR_DATA, self._number), frames.MAX_PAYLOAD
        index, last, rest = 0, False, b""
        while not last:
            sealed = rest
            if not rest:
                body = self._body(index * size, size)
                sealed = sealer.add(body) if len(body) == size else sealer.finish(body)
            rest = sealed[size:]
            last = len(sealed) < size
            if not received >> index & 1:
                yield frames.encode(frames.PART + last, self._number, sealed[:size], index)
            elif last:  # which would have made the host say what it lacks
                yield frames.encode(frames.ASK, self._number)
            index += 1

    def _body(self, start: int, length: int) -> bytes:
        """A stretch of the head, the records and the byte that says whether more wait."""
        body = self._head[start : start + length]
        offset = max(start - len(self._head), 0)
        count = min(length - len(body), self._records_bytes - offset)
        if count > 0:
            body += self._recorder.spool.read(offset, count)
        if len(body) < length and offset <= self._records_bytes:
            body += bytes((self._more,))
        return body
