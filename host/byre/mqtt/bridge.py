"""Keeps the broker in step with the store, and takes corrections back from it."""

import json
import logging
import sqlite3
import threading
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from byre.alarms.wording import logged_json
from byre.errors import ByreError
from byre.flap.passages import passage_json
from byre.flap.presence import Place
from byre.links.broker import BrokerClient, Receipt
from byre.mqtt.devices import CAT, HOST, STATUS_TOPIC
from byre.mqtt.states import cat_messages, site_messages
from byre.settings.sections import Broker, Cat, Settings
from byre.store import alarms, documents, passages
from byre.store.cursors import Cursor
from byre.store.database import Database
from byre.times import SECOND_MS, wall_clock_ms

log = logging.getLogger(__name__)

# Sows and nodes are described again this often, and at once after a new alarm.
REFRESH_MS = 30 * SECOND_MS
RECEIPT_WAIT_S = 0.5
RETAINED_TOPICS = "retained MQTT topics"
SET_TOPIC = f"{CAT.topic}/set"
PLACES: dict[bytes, Place] = {b"in": "in", b"out": "out", b"unknown": "unknown"}

# A position in the store, and the event to publish for it, if any.
Event = tuple[int, dict[str, Any] | None]


class Bridge:
    """Connects when the settings name a broker, and again whenever they change."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._stack = ExitStack()
        self._broker: Broker | None = None
        self._session: Session | None = None

    def work(self, settings: Settings, now_ms: int) -> None:
        if settings.mqtt != self._broker:
            self.close()
            if settings.mqtt.host and settings.mqtt.home_assistant:
                self._session = Session(self._db, settings.mqtt)
                self._stack.enter_context(self._session.client)
            self._broker = settings.mqtt
        if self._session:
            self._session.work(settings, now_ms)

    def close(self) -> None:
        self._session = self._broker = None
        self._stack.close()


class Session:
    def __init__(self, db: Database, broker: Broker) -> None:
        self._db = db
        self._has_hub = broker.gateways
        self._birth_topic = f"{broker.discovery_prefix}/status"
        self.client = BrokerClient(
            broker,
            on_state=self._on_state,
            topics=[self._birth_topic, SET_TOPIC],
            on_message=self._on_message,
            will=(STATUS_TOPIC, b"offline"),
            ignore_retained=True,
        )
        self._send_all = threading.Event()
        self._cat = Cat()
        self._published: dict[str, str] = {}
        self._site: dict[str, str] = {}
        self._described = 0, 0  # the time, and the last alarm then
        self._alarms = Feed(self.client, f"{HOST.topic}/event", db, alarms.last_id(db))
        self._passages = Feed(self.client, f"{CAT.topic}/event", db, passages.last_change(db))

    def work(self, settings: Settings, now_ms: int) -> None:
        self._cat = settings.cat
        if self.client.connected:
            self._publish_states(settings, now_ms)
            self._alarms.publish(lambda after: self._alarm_events(after, settings, now_ms))
            self._passages.publish(lambda after: self._passage_events(after, settings))

    def _publish_states(self, settings: Settings, now_ms: int) -> None:
        described_ms, described_id = self._described
        last_id = alarms.last_id(self._db)
        send_all = self._send_all.is_set()
        if send_all:
            self._send_all.clear()
            earlier = documents.load(self._db, RETAINED_TOPICS, list[str]) or []
            self._published = dict.fromkeys(earlier, "")
        cat = cat_messages(self._db, settings)
        if send_all or last_id != described_id or not 0 <= now_ms - described_ms < REFRESH_MS:
            self._site = site_messages(self._db, settings, now_ms)
            self._described = now_ms, last_id
        elif cat.items() <= self._published.items():
            return

        wanted = self._site | cat | {STATUS_TOPIC: "online"}
        # An empty retained message removes a device from the broker and from Home Assistant.
        gone = dict.fromkeys(self._published.keys() - wanted.keys(), "")
        for topic, payload in (gone | wanted).items():
            if topic in gone or payload != self._published.get(topic):
                self.client.publish(topic, payload, retain=True)
        if wanted.keys() != self._published.keys():
            documents.save(self._db, RETAINED_TOPICS, list(wanted))
        self._published = wanted

    def _alarm_events(self, after: int, settings: Settings, now_ms: int) -> list[Event]:
        events: list[Event] = []
        for logged in alarms.after(self._db, after):
            event = {"event_type": logged.alarm.kind} | logged_json(logged, settings.zone, now_ms)
            events.append((logged.id, event if logged.is_news else None))
        return events

    def _passage_events(self, after: int, settings: Settings) -> list[Event]:
        events: list[Event] = []
        for change in passages.changes_after(self._db, after):
            passage = change.passage
            event = passage_json(passage, settings.zone)
            event |= {"event_type": passage.verdict, "id": passage.id, "was": change.was}
            events.append((change.number, event if change.kind in ("new", "corrected") else None))
        return events

    def _on_state(self, problem: str | None) -> None:
        # With gateways the hub has a connection too, and has told how that fares.
        if not self._has_hub or (problem and self.client.logged_in):
            log.info("MQTT: %s", problem or "connected")
        self._send_all.set()

    def _on_message(self, topic: str, payload: bytes) -> None:
        if topic == self._birth_topic and payload == b"online":
            self._send_all.set()
        elif topic == SET_TOPIC and payload in PLACES:
            try:
                passages.set_presence(self._db, self._cat, PLACES[payload], wall_clock_ms())
            except (ByreError, sqlite3.Error) as error:
                log.warning("MQTT: %s", error)


class Feed:
    """Publishes events in order. Its cursor moves only when the broker has taken one."""

    def __init__(self, client: BrokerClient, topic: str, db: Database, start: int) -> None:
        self._client = client
        self._topic = topic
        self._cursor = Cursor(db, topic, start)
        self._receipt: Receipt | None = None

    def publish(self, events_after: Callable[[int], list[Event]]) -> None:
        for position, event in events_after(self._cursor.position):
            if event and not self._receipt:
                self._receipt = self._client.deliver(self._topic, json.dumps(event))
            if self._receipt and not self._receipt.wait(RECEIPT_WAIT_S):
                return
            self._receipt = None
            self._cursor.move_to(position)
