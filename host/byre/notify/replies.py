"""Seen and Snooze from a message. A token does one of them, to that message's alarms, once."""

import hmac
import re
from base64 import urlsafe_b64encode
from dataclasses import dataclass

from byre.alarms.life import LoggedAlarm
from byre.errors import ByreError
from byre.monitors import answers
from byre.settings.addresses import is_loopback, machine_name
from byre.settings.sections import Web
from byre.store import alarms, tickets
from byre.store.database import Database
from byre.store.tickets import Ticket
from byre.times import DAY_MS

SNOOZE_H = 2
ACTIONS = {"seen": "Seen", "snooze": f"Snooze {SNOOZE_H} h"}
TICKET_LASTS_MS = 2 * DAY_MS
TOKEN = re.compile(r"([0-9]{1,15})\.(seen|snooze)\.[A-Za-z0-9_-]+")
SIGNATURE_BYTES = 15


@dataclass(frozen=True)
class Reply:
    ticket: Ticket
    action: str
    alarms: list[LoggedAlarm]

    @property
    def is_used(self) -> bool:
        return self.action in self.ticket.used


def token_of(ticket: Ticket, action: str) -> str:
    claim = f"{ticket.id}.{action}"
    signature = hmac.digest(ticket.key, claim.encode(), "sha256")[:SIGNATURE_BYTES]
    return f"{claim}.{urlsafe_b64encode(signature).decode()}"


def link_lines(web: Web, ticket: Ticket) -> str:
    """Empty while no phone can open the dashboard."""
    if not web.address and (is_loopback(web.listen) or not web.port):
        return ""
    address = web.address.rstrip("/") or f"http://{machine_name()}:{web.port}"
    return "".join(
        f"\n{label}: {address}/answer?t={token_of(ticket, action)}"
        for action, label in ACTIONS.items()
    )


def read_reply(db: Database, token: str, now_ms: int) -> Reply:
    """What the token would do."""
    parts = TOKEN.fullmatch(token)
    ticket = parts and tickets.find(db, int(parts[1]))
    if (
        not (parts and ticket)
        or not hmac.compare_digest(token, token_of(ticket, parts[2]))
        or now_ms - ticket.issued_ms > TICKET_LASTS_MS
    ):
        raise ByreError("this link is incomplete or too old; answer on the dashboard")
    return Reply(ticket, parts[2], alarms.present_versions(db, ticket.alarm_ids))


def take_reply(db: Database, token: str, now_ms: int) -> Reply:
    with db.transaction():
        reply = read_reply(db, token, now_ms)
        if reply.is_used:
            raise ByreError("this answer has been given already")
        tickets.note_used(db, reply.ticket, reply.action)
        person = reply.ticket.person
        # A Snooze would undo another's Seen, and wake them again.
        ids = [
            logged.id
            for logged in reply.alarms
            if logged.acknowledged_ms is None or logged.answered_by in (None, person)
        ]
        if reply.action == "seen":
            answers.acknowledge(db, ids, now_ms, person)
        else:
            answers.snooze(db, ids, SNOOZE_H, now_ms, person)
    return reply
