"""The host's side of an update, within one session of one node."""

from collections.abc import Callable
from dataclasses import replace
from hashlib import sha256

from byre.monitors.updates import hold
from byre.settings.sections import Settings
from byre.store import nodes, updates
from byre.store.database import Database
from byre.store.updates import Update
from byre.times import MINUTE_MS
from byre_shared import auth, varint
from byre_shared.health import SENSOR_ABSENT, UPDATE_REFUSED
from byre_shared.host_side import Data, Hello

# With its framing, this fits what a node's radio can hold unread.
PIECE_BYTES = 768
# Long enough for a tag to have slept, saved and started its radio again.
PROOF_MS = 5 * MINUTE_MS
TRIAL_VISIT_MS = PROOF_MS + MINUTE_MS
# A power cut can spoil one try.
MOST_SETBACKS = 2


class Updating:
    def __init__(
        self,
        db: Database,
        settings: Callable[[], Settings],
        node: nodes.Enrolment,
        hello: Hello,
        on_trial: bool,
    ) -> None:
        self.on_trial = on_trial
        self._db = db
        self._settings = settings
        self._node = node
        self._hello = hello
        self._delivered = False
        self._version = ""  # that was offered
        self._image = self._signature = b""

    def take_hello(self, now_ms: int) -> None:
        """A node reports only what it runs. What became of the update follows from that."""
        update, hello = updates.of_node(self._db, self._node.id), self._hello
        if update is None or update.state == "done":
            return
        if hello.firmware == update.version:
            state: updates.State = "trial" if self.on_trial else "done"
            return updates.save(self._db, replace(update, state=state, changed_ms=now_ms))
        restarted = update.percent == 100 and hello.uptime_ms < now_ms - update.changed_ms
        refused = hello.health.faults & UPDATE_REFUSED
        if update.state == "trial" or (update.state == "sending" and (restarted or refused)):
            setbacks = update.setbacks + 1
            state = "failed" if setbacks >= MOST_SETBACKS else "waiting"
            again = replace(update, state=state, percent=0, setbacks=setbacks, changed_ms=now_ms)
            updates.save(self._db, again)

    def take_data(self, data: Data) -> None:
        self._delivered |= bool(data.records) and data.boot == self._hello.boot

    def has_proved_itself(self) -> bool:
        """A trial that was cancelled is never ended, so the node goes back."""
        hello = self._hello
        update = updates.of_node(self._db, self._node.id) if self.on_trial else None
        if update is None or update.version != hello.firmware or hello.uptime_ms < PROOF_MS:
            return False
        samples = self._delivered and not hello.health.faults & SENSOR_ABSENT
        return samples or not update.needs_data

    def offer(self, now_ms: int) -> bytes:
        """The image's length and signature, if the node is to fetch it now."""
        update = updates.of_node(self._db, self._node.id)
        if update is None or self.on_trial or update.state not in ("waiting", "sending"):
            return b""
        if hold(self._db, self._settings(), update, now_ms):
            return b""
        if update.state == "waiting":
            updates.save(self._db, replace(update, state="sending", changed_ms=now_ms))
        self._version, self._image = update.version, updates.image_of(self._db, update)
        self._signature = auth.sign_image(self._node.key, sha256(self._image).digest())
        return varint.pack(len(self._image)) + self._signature

    def piece(self, request: bytes, now_ms: int) -> bytes:
        """Empty if the offer no longer stands."""
        reader = varint.Reader(request)
        offset, update = reader.number(), updates.of_node(self._db, self._node.id)
        if not self._stands(update) or request[reader.at :] != self._signature:
            return b""
        assert update
        piece = self._image[offset : offset + PIECE_BYTES]
        percent = 100 * (offset + len(piece)) // len(self._image)
        updates.save(self._db, replace(update, percent=percent, changed_ms=now_ms))
        return piece

    def _stands(self, update: Update | None) -> bool:
        return update is not None and (update.state, update.version) == ("sending", self._version)
