"""One round of everything that sends messages."""

import threading
from collections.abc import Callable

from byre.notify.digest import plan_daily
from byre.notify.health import check_destinations, follow_settings
from byre.notify.passages import plan_passages
from byre.notify.planner import plan_alarms
from byre.notify.sending import Sender
from byre.settings.sections import Settings
from byre.store import alarms, passages
from byre.store.cursors import Cursor
from byre.store.database import Database
from byre.store.settings_history import note_settings
from byre.times import SECOND_MS

# A new alarm goes at once; quiet hours, snoozes and escalation can wait this long.
REVIEW_MS = 10 * SECOND_MS


def review(db: Database, settings: Settings, now_ms: int) -> None:
    """Queue what the alarm log and the time of day call for."""
    follow_settings(db, settings)
    check_destinations(db, settings, now_ms)
    plan_alarms(db, settings, now_ms)
    plan_daily(db, settings, now_ms)


class Messenger:
    def __init__(
        self, db: Database, settings: Callable[[], Settings], stopping: threading.Event
    ) -> None:
        self._db = db
        self._passages = Cursor(db, "announced passages", passages.last_change(db))
        self._reviewed_ms = 0
        self._reviewed: tuple[int, Settings] | None = None
        self.sender = Sender(db, settings, stopping)

    def work(self, settings: Settings, now_ms: int) -> None:
        db = self._db
        state = alarms.last_id(db), settings
        try:
            if state != self._reviewed or not 0 <= now_ms - self._reviewed_ms < REVIEW_MS:
                review(db, settings, now_ms)
                note_settings(db, settings, now_ms)
                self._reviewed_ms, self._reviewed = now_ms, state
            plan_passages(db, settings, self._passages, now_ms)
        finally:
            follow_settings(db, settings)
            self.sender.dispatch(now_ms)
