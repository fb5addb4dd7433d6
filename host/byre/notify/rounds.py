"""One round of everything that sends messages."""

import threading
from collections.abc import Callable

from byre.notify.digest import plan_digest
from byre.notify.passages import plan_passages
from byre.notify.planner import plan_alarms
from byre.notify.sending import Sender
from byre.settings.sections import Settings
from byre.store import alarms, passages
from byre.store.cursors import Cursor
from byre.store.database import Database
from byre.times import SECOND_MS

# A new alarm goes at once; quiet hours, snoozes and escalation can wait this long.
REVIEW_MS = 10 * SECOND_MS


class Messenger:
    def __init__(
        self, db: Database, settings: Callable[[], Settings], stopping: threading.Event
    ) -> None:
        self._db = db
        self._passages = Cursor(db, "announced passages", passages.last_change(db))
        self._reviewed_ms = 0
        self._reviewed_id = 0
        self.sender = Sender(db, settings, stopping)

    def work(self, settings: Settings, now_ms: int) -> None:
        last_id = alarms.last_id(self._db)
        if last_id != self._reviewed_id or not 0 <= now_ms - self._reviewed_ms < REVIEW_MS:
            plan_alarms(self._db, settings, now_ms)
            plan_digest(self._db, settings, now_ms)
            self._reviewed_ms, self._reviewed_id = now_ms, last_id
        plan_passages(self._db, settings, self._passages, now_ms)
        self.sender.dispatch()
