"""Keeps the broker in step with the store, and takes corrections and shares from it."""

import json
import logging
import queue
import secrets
import socket
import threading
from contextlib import ExitStack

from byre.errors import ByreError
from byre.links.broker import BrokerClient
from byre.mqtt.commands import ACTIVITY_TOPIC, RESULT_TOPIC, SET_TOPIC, set_cat, take_activity
from byre.mqtt.devices import STATUS_TOPIC, digest
from byre.mqtt.events import Events
from byre.mqtt.states import cat_messages, site_messages
from byre.settings.sections import Broker, Settings
from byre.store import alarms, documents, home_assistant
from byre.store.database import Database
from byre.times import SECOND_MS, wall_clock_ms

log = logging.getLogger(__name__)

# Sows and nodes are described again this often, and at once after a new alarm.
REFRESH_MS = 30 * SECOND_MS
RETAINED_TOPICS = "retained MQTT topics"
SITE_ID = "MQTT site id"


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
                self._connect(settings, now_ms)
            self._broker = settings.mqtt
        if self._session:
            self._session.work(settings, now_ms)

    def close(self) -> None:
        self._session = self._broker = None
        self._stack.close()

    def _connect(self, settings: Settings, now_ms: int) -> None:
        try:
            self._session = Session(self._db, settings)
        except ByreError as error:
            home_assistant.note(self._db, settings.mqtt, str(error), now_ms)
            raise
        home_assistant.forget(self._db)
        self._stack.enter_context(self._session.client)


class Session:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db = db
        self._settings = settings
        self._birth_topic = f"{settings.mqtt.discovery_prefix}/status"
        self.client = BrokerClient(
            settings.mqtt,
            on_state=self._on_state,
            topics=[self._birth_topic, SET_TOPIC],
            kept_topics=[ACTIVITY_TOPIC],
            on_message=self._on_message,
            will=(STATUS_TOPIC, b"offline"),
            ignore_retained=True,
            client_id=_client_id(db),
        )
        self._send_all = threading.Event()
        self._listener_news: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._published: dict[str, str] = {}
        self._site: dict[str, str] = {}
        self._described = 0, 0  # the time, and the last alarm then
        self._events = Events(self.client, db)

    def work(self, settings: Settings, now_ms: int) -> None:
        self._settings = settings
        if (problem := self.client.problem) != "":
            home_assistant.note(self._db, settings.mqtt, problem, now_ms)
        while not self._listener_news.empty():
            self._events.note_listener(self._listener_news.get(), now_ms)
        if self.client.connected:
            self._publish_states(settings, now_ms)
            self._events.publish(settings, now_ms)

    def _publish_states(self, settings: Settings, now_ms: int) -> None:
        described_ms, described_id = self._described
        last_id = alarms.last_id(self._db)
        send_all = self._send_all.is_set()
        if send_all:
            self._send_all.clear()
            earlier = documents.load(self._db, RETAINED_TOPICS, list[str]) or []
            self._published = dict.fromkeys(earlier, "")
        cat = cat_messages(self._db, settings, now_ms)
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

    def _on_state(self, problem: str | None) -> None:
        # With gateways the hub has a connection too, and has told how that fares.
        if not self._settings.mqtt.gateways or (problem and self.client.logged_in):
            log.info("MQTT: %s", problem or "connected")
        if problem:
            self._listener_news.put("unknown")
        self._send_all.set()

    def _on_message(self, topic: str, payload: bytes) -> None:
        """On the client's thread, which an error would end."""
        try:
            if topic == SET_TOPIC:
                set_cat(self._db, self._settings, payload, wall_clock_ms())
            elif topic == ACTIVITY_TOPIC:
                words = take_activity(self._db, self._settings, payload, wall_clock_ms())
                self.client.publish(RESULT_TOPIC, json.dumps({"message": words}))
            elif topic == self._birth_topic and payload in (b"online", b"offline"):
                self._listener_news.put(payload.decode())
                if payload == b"online":
                    self._send_all.set()
        except Exception as error:
            log.warning("MQTT, %s: %s", topic, error, exc_info=not isinstance(error, ByreError))
            if topic == ACTIVITY_TOPIC:
                self.client.publish(RESULT_TOPIC, json.dumps({"error": str(error)}))


def _client_id(db: Database) -> str:
    """The same after a restart, but not on another computer to which a backup was restored."""
    site_id = documents.load(db, SITE_ID, str)
    if site_id is None:
        documents.save(db, SITE_ID, site_id := secrets.token_hex(8))
    return "byre" + digest(site_id + socket.gethostname())
