"""Joins a gateway's Relay and the central Hub to the MQTT broker and the wall clock."""

import asyncio
import threading
from collections.abc import Callable, Iterable
from pathlib import Path

from byre.links import envelopes, names
from byre.links.broker import BrokerClient
from byre.links.hub import CentralStation, Hub
from byre.links.relay import Relay
from byre.links.running import keep_running, node_links
from byre.settings.sections import Broker, Nodes
from byre.times import SECOND_MS, wall_clock_ms

RELAY_POLL_S = 0.02
# Beyond this, messages are dropped rather than heaped up; nodes repeat what is not acknowledged.
INBOX_MESSAGES = 200


class _Inbox:
    """Carries messages and the broker's state from paho's thread to the event loop."""

    def __init__(self, broker: Broker, topic: str, on_state: Callable[[str | None], None]) -> None:
        self._loop = loop = asyncio.get_running_loop()
        self._messages: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self._room = threading.Semaphore(INBOX_MESSAGES)
        self.client = BrokerClient(
            broker,
            on_state=lambda problem: loop.call_soon_threadsafe(on_state, problem),
            topics=[topic],
            on_message=self._put,
            ignore_retained=True,
        )

    def _put(self, topic: str, payload: bytes) -> None:
        if self._room.acquire(blocking=False):
            # One byte over the limit is enough to have it refused.
            message = topic, payload[: envelopes.MAX_MESSAGE_BYTES + 1]
            self._loop.call_soon_threadsafe(self._messages.put_nowait, message)

    async def get(self, seconds: float) -> tuple[str, bytes] | None:
        # A queue that is never empty would otherwise keep the other links from running.
        await asyncio.sleep(0)
        try:
            async with asyncio.timeout(seconds):
                message = await self._messages.get()
        except TimeoutError:
            return None
        self._room.release()
        return message


async def run_gateway(
    name: str, broker: Broker, nodes: Nodes, home: Path, tell: Callable[[str], object]
) -> None:
    """Relay for this machine's serial and Bluetooth nodes until cancelled."""
    relay = Relay(tell)

    def on_state(problem: str | None) -> None:
        tell(problem or "connected to the MQTT broker; waiting for the central host")
        relay.greet()

    inbox = _Inbox(broker, envelopes.topic(name, "down"), on_state)

    async def pass_messages() -> None:
        while True:
            if message := await inbox.get(RELAY_POLL_S):
                relay.receive(message[1])
            if relay.is_due(now_ms := wall_clock_ms()):
                inbox.client.publish(envelopes.topic(name, "up"), relay.take(now_ms))

    with inbox.client:
        links = node_links(nodes, relay, home)
        await keep_running(links | {names.BROKER: pass_messages}, relay)


async def run_hub(broker: Broker, station: CentralStation, expected: Iterable[str]) -> None:
    """Serve the gateways until cancelled."""
    problems: list[str | None] = []
    inbox = _Inbox(broker, envelopes.topic("+", "up"), problems.append)
    hub = Hub(station, inbox.client.publish, expected)
    polled_ms = 0
    with inbox.client:
        while True:
            message = await inbox.get(1)
            now_ms = wall_clock_ms()
            while problems:
                station.report(names.BROKER, problems.pop(0), now_ms)
            if message:
                hub.receive(*message, now_ms)
            if not inbox.client.connected:
                hub.excuse()
            elif not 0 <= now_ms - polled_ms < SECOND_MS:
                polled_ms = now_ms
                hub.poll(now_ms)
