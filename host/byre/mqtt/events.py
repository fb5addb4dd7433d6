"""Publishes alarms and passages as events, and again for a Home Assistant that was not there."""

import json
from collections.abc import Callable
from typing import Any

from byre.alarms.life import LoggedAlarm
from byre.alarms.wording import logged_json
from byre.flap.passages import passage_json
from byre.links.broker import BrokerClient, Receipt
from byre.mqtt.devices import CAT, HOST
from byre.mqtt.missed import Missed
from byre.settings.sections import Settings
from byre.store import alarms, passages
from byre.store.cursors import Cursor
from byre.store.database import Database
from byre.times import HOUR_MS, SECOND_MS

RECEIPT_WAIT_S = 0.5
# Home Assistant is given this long to subscribe for the devices that it has just been shown.
SUBSCRIBING_MS = 2 * SECOND_MS
# Our choice: an alarm that ended this long before it could be published is no event.
OVER_MS = 12 * HOUR_MS

# A position in the store, and the event to publish for it, if any.
Event = tuple[int, dict[str, Any] | None]


class Events:
    """Events are not retained, and the broker takes them whether or not anybody listens."""

    def __init__(self, client: BrokerClient, db: Database) -> None:
        self._client = client
        self._db = db
        self._alarms = Feed(client, f"{HOST.topic}/event", db, alarms.last_id(db))
        self._passages = Feed(client, f"{CAT.topic}/event", db, passages.last_change(db))
        self._missed = Missed(db)
        self._born_ms: int | None = None

    def note_listener(self, status: str, now_ms: int) -> None:
        self._missed.note_listener(status, now_ms)
        if status == "online":
            self._born_ms = now_ms

    def publish(self, settings: Settings, now_ms: int) -> None:
        if self._missed.listener == "online" and self._born_ms is not None:
            if 0 <= now_ms - self._born_ms < SUBSCRIBING_MS:
                return
            self._born_ms = None
            self._repeat(settings, now_ms)
        for feed, events in (
            (self._alarms, lambda after: self._alarm_events(after, settings, now_ms)),
            (self._passages, lambda after: self._passage_events(after, settings)),
        ):
            self._missed.add(feed.topic, feed.publish(events), now_ms)

    def _repeat(self, settings: Settings, now_ms: int) -> None:
        for topic, event in self._missed.take():
            if topic == self._alarms.topic:
                for logged in alarms.present_versions(self._db, [event["id"]]):
                    event = _alarm_event(logged, settings, now_ms)
                if event["state"] not in ("open", "snoozed"):
                    continue
            self._client.deliver(topic, json.dumps(event))

    def _alarm_events(self, after: int, settings: Settings, now_ms: int) -> list[Event]:
        events: list[Event] = []
        for logged in alarms.after(self._db, after):
            (present,) = alarms.present_versions(self._db, [logged.id]) or [logged]
            is_long_over = now_ms - (present.alarm.ended_ms or now_ms) > OVER_MS
            is_news = logged.is_news and present.withdrawn_ms is None and not is_long_over
            events.append((logged.id, _alarm_event(present, settings, now_ms) if is_news else None))
        return events

    def _passage_events(self, after: int, settings: Settings) -> list[Event]:
        events: list[Event] = []
        for change in passages.changes_after(self._db, after):
            passage = change.passage
            event = passage_json(passage, settings.zone)
            event |= {"event_type": passage.verdict, "id": passage.id, "was": change.was}
            events.append((change.number, event if change.kind in ("new", "corrected") else None))
        return events


def _alarm_event(logged: LoggedAlarm, settings: Settings, now_ms: int) -> dict[str, Any]:
    return {"event_type": logged.alarm.kind} | logged_json(logged, settings.zone, now_ms)


class Feed:
    """Publishes events in order. Its cursor moves only when the broker has taken one."""

    def __init__(self, client: BrokerClient, topic: str, db: Database, start: int) -> None:
        self.topic = topic
        self._client = client
        self._cursor = Cursor(db, topic, start)
        self._receipt: Receipt | None = None

    def publish(self, events_after: Callable[[int], list[Event]]) -> list[dict[str, Any]]:
        """Returns those that the broker took."""
        taken = []
        for position, event in events_after(self._cursor.position):
            if event and not self._receipt:
                self._receipt = self._client.deliver(self.topic, json.dumps(event))
            if self._receipt and not self._receipt.wait(RECEIPT_WAIT_S):
                break
            self._receipt = None
            self._cursor.move_to(position)
            taken += [event] if event else []
        return taken
