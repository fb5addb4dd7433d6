"""The events that Home Assistant may not have heard, kept across restarts."""

from typing import Any

from byre.store import documents
from byre.store.database import Database
from byre.times import HOUR_MS, MINUTE_MS

DOCUMENT = "events that Home Assistant missed"
# How far back events are repeated when it appears. If it did not say that it was leaving, it may
# have heard them, and only the length of a start after a power cut is covered.
MISSED_FOR_MS = {"offline": 12 * HOUR_MS, "unknown": 15 * MINUTE_MS}
MOST_MISSED = 1000

# When it was published, its topic, and the event.
Published = tuple[int, str, dict[str, Any]]


class Missed:
    def __init__(self, db: Database) -> None:
        self._db = db
        listener, events = documents.load(db, DOCUMENT, tuple[str, list[Published]]) or ("", [])
        self.listener = "offline" if listener == "offline" else "unknown"
        self._events = events

    def note_listener(self, status: str, now_ms: int) -> None:
        """Home Assistant's `online` or `offline`, or `unknown` after a break in the connection."""
        if status == "unknown" and self.listener != "online":
            return
        events = self._events
        if self.listener != "online":
            # Since it says goodbye, it was there and has heard them.
            events = [] if status == "offline" else self._recent(now_ms)
        self.listener = status
        self._keep(events)

    def add(self, topic: str, events: list[dict[str, Any]], now_ms: int) -> None:
        if events and self.listener != "online":
            self._keep(self._recent(now_ms) + [(now_ms, topic, event) for event in events])

    def take(self) -> list[tuple[str, dict[str, Any]]]:
        """Each with its topic, oldest first."""
        taken = [(topic, event) for _, topic, event in self._events]
        self._keep([])
        return taken

    def _recent(self, now_ms: int) -> list[Published]:
        return [each for each in self._events if now_ms - each[0] <= MISSED_FOR_MS[self.listener]]

    def _keep(self, events: list[Published]) -> None:
        self._events = events[-MOST_MISSED:]
        documents.save(self._db, DOCUMENT, (self.listener, self._events))
