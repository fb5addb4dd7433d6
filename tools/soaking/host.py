"""The central host in a process of its own, so that it can be killed and its cost measured.

It is the daemon's ingest, hub and monitors, told the simulated time instead of reading a clock.
"""

import queue
import resource
import sys
import time
from collections.abc import MutableSequence
from multiprocessing.connection import Connection
from pathlib import Path

from byre.daemon.station import HostStation
from byre.ingest.service import Ingest
from byre.links import envelopes, names
from byre.links.broker import BrokerClient
from byre.links.conversation import Conversation
from byre.links.hub import Hub
from byre.monitors.schedule import Monitors
from byre.settings.file import load_settings
from byre.settings.sections import Broker
from byre.store.database import Database
from byre.times import SECOND_MS

# Places in the memory that is shared with the soak, and so outlives a kill.
NOW_MS, CPU_S, MONITORS_CPU_S, PEAK_MB = range(4)
NOTHING_TO_SAY = envelopes.seal(envelopes.Down([]))


class Host:
    def __init__(self, home: Path, shared: MutableSequence[float]) -> None:
        self._shared = shared
        self._cpu_s = time.process_time()
        db = Database(home)
        self._settings = load_settings(home)
        self._station = HostStation(db, Ingest(db).open, lambda message: None)
        self._monitors = Monitors(db)
        self._second = 0

    def serve_directly(self, pipe: Connection) -> None:
        talks: dict[int, Conversation] = {}
        pipe.send("ready")
        while True:
            chunks, now_ms = pipe.recv(), int(self._shared[NOW_MS])
            talks = {key: talks.get(key) or self._station.open(names.BLE) for key in chunks}
            answers = {
                key: talk.feed(chunks[key], now_ms) + talk.poll(now_ms)
                for key, talk in talks.items()
            }
            self._watch(now_ms)
            pipe.send(answers)

    def serve_gateways(self, pipe: Connection, broker: Broker) -> None:
        inbox: queue.SimpleQueue[tuple[str, bytes]] = queue.SimpleQueue()
        with BrokerClient(
            broker,
            on_state=lambda problem: problem or pipe.send("ready"),
            topics=[envelopes.topic("+", "up")],
            on_message=lambda *message: inbox.put(message),
        ) as client:
            answered: set[str] = set()

            def publish(topic: str, payload: bytes) -> None:
                answered.add(topic)
                client.publish(topic, payload)

            hub = Hub(self._station, publish)
            while True:
                topic, payload = inbox.get()
                now_ms = int(self._shared[NOW_MS])
                answered.clear()
                hub.receive(topic, payload, now_ms)
                # The gateway waits for an answer before simulated time moves on.
                if not answered:
                    client.publish(envelopes.topic(topic.split("/")[1], "down"), NOTHING_TO_SAY)
                if self._watch(now_ms):
                    hub.poll(now_ms)

    def _watch(self, now_ms: int) -> bool:
        """Run the monitors if a new second has begun, and say so. Keeps the accounts."""
        shared = self._shared
        new_second, self._second = now_ms // SECOND_MS != self._second, now_ms // SECOND_MS
        if new_second:
            before_s = time.thread_time()
            self._monitors.run(self._settings, now_ms)
            shared[MONITORS_CPU_S] += time.thread_time() - before_s
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            shared[PEAK_MB] = max(
                shared[PEAK_MB], peak / 2 ** (20 if sys.platform == "darwin" else 10)
            )
        before_s, self._cpu_s = self._cpu_s, time.process_time()
        shared[CPU_S] += self._cpu_s - before_s
        return new_second


def serve(
    pipe: Connection, home: Path, shared: MutableSequence[float], broker: Broker | None
) -> None:
    host = Host(home, shared)
    if broker:
        host.serve_gateways(pipe, broker)
    else:
        host.serve_directly(pipe)
