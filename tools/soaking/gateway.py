"""A gateway in a process of its own: the real relay and broker client, with a pipe for a radio."""

import queue
from contextlib import ExitStack, suppress
from multiprocessing.connection import Connection

from byre.links import envelopes, names
from byre.links.broker import BrokerClient
from byre.links.conversation import Conversation
from byre.links.relay import Relay
from byre.settings.sections import Broker
from byre.sim.radio import ROUND_TRIP_MS


def serve(pipe: Connection, name: str, broker: Broker) -> None:
    relay = Relay()
    relay.report(names.BLE, None, 0)
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    talks: dict[int, tuple[ExitStack, Conversation]] = {}
    with BrokerClient(
        broker,
        on_state=lambda problem: problem or pipe.send("ready"),
        topics=[envelopes.topic(name, "down")],
        on_message=lambda _, payload: inbox.put(payload),
    ) as client:
        while True:
            now_ms, chunks, patience_s = pipe.recv()
            for key in talks.keys() - chunks.keys():
                talks.pop(key)[0].close()
            for key, chunk in chunks.items():
                if key not in talks:
                    connection = ExitStack()
                    talks[key] = connection, connection.enter_context(relay.talk(names.BLE))
                if chunk:
                    talks[key][1].feed(chunk, now_ms - ROUND_TRIP_MS)

            while not inbox.empty():
                relay.receive(inbox.get())
            if relay.is_due(now_ms):
                client.publish(envelopes.topic(name, "up"), relay.take(now_ms))
                with suppress(queue.Empty):
                    relay.receive(inbox.get(timeout=patience_s))
            pipe.send({key: talk.poll(now_ms) for key, (_, talk) in talks.items()})
