"""What reaches people on virtual time: the real planner and outbox, with no network or thread."""

from dataclasses import dataclass

from byre.notify.digest import plan_digest
from byre.notify.planner import plan_alarms
from byre.settings.sections import Destination
from byre.store import outbox

PHONE = Destination("phone", "json://127.0.0.1:9")


@dataclass(frozen=True)
class Received:
    time_ms: int
    to: str
    title: str
    body: str
    urgent: bool


def receive(db, settings, now_ms):
    """Take one turn of planning and sending. Returns the messages in the order of sending."""
    plan_alarms(db, settings, now_ms)
    plan_digest(db, settings, now_ms)
    received = []
    for destination in settings.notify.destinations:
        while waiting := outbox.first(db, destination.name):
            outbox.delivered(db, waiting[0])
            message = waiting[1]
            received.append(
                Received(now_ms, destination.name, message.title, message.body, message.urgent)
            )
    return received
