"""The host's side of the conversation with a node: challenge, verify, store, then acknowledge."""

import secrets
from contextlib import suppress
from typing import NamedTuple

from byre.errors import NotStored
from byre.ingest.intake import Intake
from byre.ingest.reception import Reception
from byre.ingest.updating import TRIAL_VISIT_MS, Updating
from byre.links.conversation import NextVisit
from byre.links.schedule import ROUND_MS
from byre.monitors.visits import spacing_ms
from byre.store import node_model, nodes, tags
from byre.times import MINUTE_MS, SECOND_MS
from byre_shared import auth, frames, host_side, messages, varint

# No more than one challenge in this time, which limits what a stranger can make the host do.
CHALLENGE_EVERY_MS = SECOND_MS
# On a slow link the answer to an earlier challenge is still good.
OPEN_CHALLENGES = 8
# A hello brings the node's health and a reading of its clock. A tag speaks every two minutes.
HELLO_AFTER_MS = 130 * SECOND_MS
SESSION_MS = 4 * MINUTE_MS
# What is sent in the clear before a sealed hello: the node's id and nonce.
HEAD_BYTES = messages.ID_BYTES + auth.NONCE_BYTES
# The frames after which a node waits for an answer.
ASKING = (frames.ASK, frames.LAST_PART, frames.FETCH)


class _Session(NamedTuple):
    keys: auth.Session
    intake: Intake
    updating: Updating
    spare: bool


class NodeConversation:
    """A links.conversation.Conversation."""

    def __init__(self, reception: Reception, link: str, next_visit: NextVisit | None) -> None:
        self.node: str | None = None
        self.drained = False  # the last reply acknowledged all that the node had
        self.refused: str | None = None
        self.signal_dbm: int | None = None
        self._reception = reception
        self._link = link
        self._next_visit = next_visit
        self._decoder = frames.Decoder()
        self._assembler = frames.Assembler()
        self._wants_hello = True
        # At random, so that a hello left over from another conversation is not taken for a forgery.
        self._challenge_number = secrets.randbelow(256)
        self._challenged_ms: int | None = None
        self._challenges: dict[int, tuple[bytes, int]] = {}  # by number: nonce and time
        self._session: _Session | None = None
        self._hello = b""
        self._number = 0  # of the last message accepted
        self._reply = b""  # to that message
        self._accepted_ms = 0

    def poll(self, now_ms: int) -> bytes:
        # Differences are taken without sign, since the host's clock may be set back.
        if self._challenged_ms is not None:
            since_ms = abs(now_ms - self._challenged_ms)
            stale = abs(now_ms - self._accepted_ms) > HELLO_AFTER_MS or since_ms > SESSION_MS
            self._wants_hello |= stale
            if not self._wants_hello or since_ms < CHALLENGE_EVERY_MS:
                return b""
        self._challenged_ms = now_ms
        self._challenge_number = number = (self._challenge_number + 1) % 256
        nonce = secrets.token_bytes(auth.NONCE_BYTES)
        self._challenges[number] = nonce, now_ms
        self._challenges.pop((number - OPEN_CHALLENGES) % 256, None)
        return frames.DELIMITER + frames.encode(frames.CHALLENGE, number, nonce)

    def feed(self, chunk: bytes, now_ms: int) -> bytes:
        answer = b""
        for kind, number, index, payload in self._decoder.feed(chunk):
            try:
                # Only the last answer still matters, however many frames asked for one.
                answer = self._answer(kind, number, index, payload, now_ms) or answer
            except NotStored:
                self._assembler.clear()
            except ValueError as error:
                self._assembler.clear()
                self.refused = f"node {self.node} sent a malformed message ({error})"
        if self._decoder.other_version and self._session is None:
            self._refuse_version(self._decoder.other_version)
        if answer:
            return frames.DELIMITER + answer
        return self.poll(now_ms) if self._wants_hello else b""

    def _refuse_version(self, version: int) -> None:
        is_old = version < frames.VERSION
        if is_old and not self.refused:
            with suppress(NotStored):
                nodes.note_old_frames(self._reception.db, version)
        self.refused = (
            f"a node speaks version {version} of the protocol and this byre version"
            f" {frames.VERSION}; {'run `byre flash` on it' if is_old else 'upgrade byre'}"
        )

    def _answer(self, kind: int, number: int, index: int, payload: bytes, now_ms: int) -> bytes:
        if kind == frames.HELLO:
            repeated = self._session and payload == self._hello and number == self._number
            return self._reply if repeated else self._take_hello(number, payload, now_ms)
        if kind == frames.WAKE or not self._is_current():
            self._wants_hello |= kind == frames.WAKE or kind in ASKING
            return b""
        asks = kind in ASKING
        if number != (self._number + 1) % 256:
            return self._reply if asks and number == self._number % 256 else b""
        if kind == frames.FETCH:
            return self._take_fetch(payload, now_ms)
        if kind in (frames.PART, frames.LAST_PART):
            message = self._assembler.add(index, payload, kind == frames.LAST_PART)
            if message is not None and self._take_data(message, now_ms):
                return self._reply
        return frames.encode(frames.RECEIVED, number, self._assembler.received()) if asks else b""

    def _is_current(self) -> bool:
        """Only a node's latest session counts, or a delayed message could be stored out of turn."""
        return self._session is not None and self._reception.is_latest(self._session.intake)

    def _take_hello(self, number: int, payload: bytes, now_ms: int) -> bytes:
        if number not in self._challenges or len(payload) <= HEAD_BYTES:
            return b""
        nonce, challenged_ms = self._challenges.pop(number)
        db, node_id = self._reception.db, payload[: messages.ID_BYTES].hex()
        node = nodes.enrolment(db, node_id)
        if node is None:
            nodes.note_stranger(db, node_id, self._link, self.signal_dbm, now_ms)
            self.refused = f"node {node_id} is not enrolled here; see `byre nodes import`"
            return b""
        keys = auth.Session(node.key, nonce + payload[:HEAD_BYTES])
        body = keys.open(auth.FOR_HELLO, number, payload[HEAD_BYTES:])
        if body is None:
            self.refused = f"node {node_id} does not hold the key that is enrolled for it"
            return b""

        self.node, self.refused = node_id, None
        reader = varint.Reader(body)
        mpy, on_trial = reader.number(), bool(reader.number())
        body = body[reader.at :]
        hello = host_side.Hello(body)
        if hello.node_id.hex() != node_id:
            raise ValueError("its hello names another node")
        intake = Intake(db, node, hello)
        self._reception.take_hello(intake, body, challenged_ms, now_ms, self._link, self.signal_dbm)
        session = self._begin(keys, intake, hello, mpy, on_trial, now_ms)
        self._challenges = {
            later: challenge
            for later, challenge in self._challenges.items()
            if (later - number) % 256 < OPEN_CHALLENGES
        }
        self._wants_hello = False
        self._session, self._hello = session, payload
        self._assembler.clear()
        self._accept(number, bool(hello.health.backlog_bytes), now_ms)
        return (b"" if node.role == "flap" else self._model_frames(hello, keys)) + self._reply

    def _begin(
        self,
        keys: auth.Session,
        intake: Intake,
        hello: host_side.Hello,
        mpy: int,
        on_trial: bool,
        now_ms: int,
    ) -> _Session:
        db, settings, node = self._reception.db, self._reception.settings, intake.node
        visits = self._next_visit is not None and node.role == "tag"
        sow = tags.wearer(db, node.id, now_ms)
        visit_ms = spacing_ms(db, settings(), sow, now_ms) if visits else ROUND_MS
        nodes.note_session(db, node.id, mpy, visit_ms)
        updating = Updating(db, settings, node, hello, on_trial)
        updating.take_hello(now_ms)
        return _Session(keys, intake, updating, visits and sow is None)

    def _model_frames(self, hello: host_side.Hello, keys: auth.Session) -> bytes:
        """Not acknowledged: the next hello shows whether they came."""
        model = node_model.current(self._reception.db)
        if model.check == hello.model_check:
            return b""
        sealed = keys.seal(auth.FOR_MODEL, self._number, model.tables)
        return host_side.pack_parts(frames.MODEL, self._number, sealed)

    def _take_data(self, sealed: bytes, now_ms: int) -> bool:
        assert self._session
        keys, intake, updating, _ = self._session
        body = keys.open(auth.FOR_DATA, self._number + 1, sealed)
        enrolled = nodes.enrolment(self._reception.db, intake.node.id)
        if body is None or enrolled is None or enrolled.key != intake.node.key:
            return False
        data = host_side.Data(body)
        self._reception.take_data(intake, data, body, now_ms, self.signal_dbm)
        updating.take_data(data)
        self._accept(self._number + 1, data.more, now_ms)
        return True

    def _take_fetch(self, sealed: bytes, now_ms: int) -> bytes:
        assert self._session
        keys, number = self._session.keys, self._number + 1
        request = keys.open(auth.FOR_FETCH, number, sealed)
        if request is None:
            return b""
        piece = keys.seal(auth.FOR_PIECE, number, self._session.updating.piece(request, now_ms))
        self._number, self._accepted_ms = number, now_ms
        self._reply = host_side.pack_parts(frames.PIECE, number, piece)
        return self._reply

    def _accept(self, number: int, more: bool, now_ms: int) -> None:
        assert self._session and self.node
        keys, intake, updating, spare = self._session
        next_visit_ms = self._next_visit(self.node, now_ms) if self._next_visit else None
        if next_visit_ms and updating.on_trial:
            next_visit_ms = min(next_visit_ms, TRIAL_VISIT_MS)
        flags = (
            messages.SAMPLES_REFUSED * intake.samples_refused
            | messages.SPARE * spare
            | messages.KEEP * updating.has_proved_itself()
        )
        body = host_side.pack_reply(flags, next_visit_ms, *intake.phase)
        body += b"" if more else updating.offer(now_ms)  # its data comes first
        self._number, self._accepted_ms, self.drained = number, now_ms, not more
        self._reply = frames.encode(frames.REPLY, number, keys.seal(auth.FOR_REPLY, number, body))
