"""What all conversations of one host share: the store, the capture, and who spoke last."""

import logging
from pathlib import Path
from typing import Self

from byre.ingest.intake import Intake
from byre.links.capture import AnyEntry, CaptureWriter, DataEntry, HelloEntry, NodeEntry
from byre.settings.live import LiveSettings
from byre.settings.sections import Settings
from byre.store import nodes, raw
from byre.store.database import Database
from byre_shared.host_side import Data

log = logging.getLogger(__name__)


class Reception:
    """Use it from one thread."""

    def __init__(self, db: Database, capture: Path | None = None) -> None:
        self.db = db
        self._latest: dict[str, Intake] = {}
        self._settings: LiveSettings | None = None
        raw.raw_database(db)
        self._capture = CaptureWriter(capture) if capture else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._capture:
            self._capture.close()

    def settings(self) -> Settings:
        self._settings = self._settings or LiveSettings(self.db.home)
        return self._settings()

    def is_latest(self, intake: Intake) -> bool:
        return self._latest.get(intake.node.id) is intake

    def take_hello(
        self,
        intake: Intake,
        body: bytes,
        challenged_ms: int,
        now_ms: int,
        link: str,
        signal_dbm: int | None,
    ) -> None:
        node = intake.node
        if self._capture and node.id not in self._latest:
            timeline = nodes.read_timeline(self.db, node.id)
            self._record(NodeEntry(node.id, node.role, node.name, node.enrolled_ms, timeline))
        intake.take_hello(challenged_ms, now_ms, link, signal_dbm)
        self._latest[node.id] = intake
        self._record(HelloEntry(node.id, challenged_ms, now_ms, body))

    def take_data(
        self, intake: Intake, data: Data, body: bytes, now_ms: int, signal_dbm: int | None
    ) -> None:
        # Captured first: replay skips a repeat, but could not make up for a message left out.
        self._record(DataEntry(intake.node.id, now_ms, body))
        intake.take_data(data, now_ms, signal_dbm)

    def _record(self, entry: AnyEntry) -> None:
        """A capture that cannot be written must not hold up the data."""
        if self._capture:
            try:
                self._capture.write(entry)
            except OSError as error:
                log.warning("the capture %s stops here: %s", self._capture.path, error.strerror)
                self._capture.close()
                self._capture = None
