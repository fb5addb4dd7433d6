"""What reaches people on virtual time: the real planner and outbox, with no network or thread."""

from dataclasses import dataclass

from byre.notify.delivery import next_parcel, settle
from byre.notify.outcomes import Outcome
from byre.notify.rounds import review
from byre.settings.sections import Destination
from byre.store import alarms, outbox

PHONE = Destination("phone", "json://127.0.0.1:9")
SENT = Outcome("sent")


@dataclass(frozen=True)
class Received:
    time_ms: int
    to: str
    title: str
    body: str
    urgent: bool
    alarms: tuple = ()  # the Alarm records that it raises; a withdrawal raises none


def receive(db, settings, now_ms, outcomes=None):
    """Take one turn of planning and sending. Returns the messages in the order of sending.

    `outcomes` gives, by destination, what becomes of a send there if it does not simply arrive.
    Those tries are returned too.
    """
    review(db, settings, now_ms)
    received, order = [], [each.name for each in settings.notify.destinations]
    for name in order:
        for key in sorted(key for key in outbox.addressees(db) if key[0] == name):
            while parcel := next_parcel(db, settings, key, now_ms):
                settle(db, parcel, (outcomes or {}).get(name, SENT), now_ms)
                raised = alarms.present_versions(
                    db, parcel.ticket.alarm_ids if parcel.ticket else []
                )
                found, message = tuple(each.alarm for each in raised), parcel.message
                received.append(
                    Received(now_ms, name, message.title, message.body, message.urgent, found)
                )
    return received
