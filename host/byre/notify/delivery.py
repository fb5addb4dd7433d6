"""Sends a recipient's next message, and settles its letters by what became of it."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from byre.notify.composing import about_alarms, fitted, labelled
from byre.notify.destinations import Button, room_in
from byre.notify.digest import digest_message, evening_message
from byre.notify.health import note_outcome
from byre.notify.ntfy_answers import answer_topic
from byre.notify.outcomes import Outcome
from byre.notify.queues import RAISES, current_letters, next_letters
from byre.notify.replies import TICKET_LASTS_MS, link_lines
from byre.settings.sections import Destination, Settings
from byre.store import alarms, calls, outbox, recipients, tickets
from byre.store.database import Database
from byre.store.outbox import Letter, Message
from byre.store.recipients import Recipient
from byre.store.tickets import Ticket

log = logging.getLogger(__name__)

Send = Callable[[str, str, Message, Sequence[Button]], Outcome]

# A text message has room for the alarm or for the links, not for both.
LINKS_NEED_BYTES = 500


@dataclass(frozen=True)
class Parcel:
    """One message, ready to go."""

    url: str
    recipient: Recipient
    letters: list[Letter]
    message: Message
    ticket: Ticket | None = None
    buttons: Sequence[Button] = ()

    def send_by(self, send: Send) -> Outcome:
        return send(self.url, self.recipient.name, self.message, self.buttons)


def due_letters(
    db: Database, settings: Settings, recipient: Recipient, now_ms: int
) -> list[Letter]:
    if recipient.is_resting(now_ms):
        return []
    return next_letters(db, settings, current_letters(db, recipient.key, now_ms), now_ms)


def next_parcel(
    db: Database, settings: Settings, key: tuple[str, str], now_ms: int
) -> Parcel | None:
    recipient = recipients.find(db, key)
    destination = next((each for each in settings.notify.destinations if each.name == key[0]), None)
    if recipient is None or destination is None:
        return None
    while letters := due_letters(db, settings, recipient, now_ms):
        if letters[0].says in RAISES:
            return _with_answers(db, settings, destination, recipient, letters, now_ms)
        room, count = room_in(destination.url), 1
        message: Message | None
        if letters[0].says == "withdrawal":
            message, count = about_alarms(db, settings, letters, room, now_ms)
        else:
            message = _of_other(db, settings, destination, letters[0], now_ms)
        if message:
            message = fitted(labelled(message, settings), room)
            return Parcel(destination.url, recipient, letters[:count], message)
        outbox.remove(db, letters)
    return None


def settle(db: Database, parcel: Parcel, outcome: Outcome, now_ms: int) -> None:
    letters = parcel.letters
    with db.transaction():
        if outcome.fate in ("sent", "unknown"):
            unsure = outcome.fate == "unknown"
            kept = [each for each in letters if unsure and _is_worth_repeating(each)]
            outbox.note_no_answer(db, kept)
            outbox.remove(db, [each for each in letters if each not in kept])
            for logged in alarms.present_versions(db, _raised(letters)):
                calls.note_reached(
                    db, logged.id, parcel.recipient.destination, now_ms, is_sure=not unsure
                )
        elif parcel.ticket:
            tickets.remove(db, parcel.ticket)
        if outcome.fate == "lasting":
            outbox.note_refusal(db, letters, now_ms)
            # One refusal may be about the message. After two, the rest would fare no better.
            if parcel.recipient.problem == outcome.problem:
                outbox.hold_back(db, parcel.recipient.key, now_ms)
        note_outcome(db, parcel.recipient, outcome, now_ms)


def _is_worth_repeating(letter: Letter) -> bool:
    """An urgent alarm stays for as long as it is open, in case its destination is mended."""
    return letter.urgent and (letter.says in RAISES or not letter.unanswered)


def _raised(letters: list[Letter]) -> list[int]:
    return [letter.alarm_id for letter in letters if letter.alarm_id and letter.says in RAISES]


def _with_answers(
    db: Database,
    settings: Settings,
    destination: Destination,
    recipient: Recipient,
    letters: list[Letter],
    now_ms: int,
) -> Parcel:
    room, topic = room_in(destination.url), answer_topic(destination.url)
    has_links = topic is None and room >= LINKS_NEED_BYTES
    longest = Ticket(10**9, b"", "", "", [], now_ms, [])
    room -= len(link_lines(settings.web, longest)) + 1 if has_links else 0
    message, count = about_alarms(db, settings, letters, room, now_ms)
    message, letters = fitted(labelled(message, settings), room), letters[:count]
    with db.transaction():
        tickets.remove_before(db, now_ms - TICKET_LASTS_MS)
        ticket = tickets.issue(db, destination.name, destination.owner, _raised(letters), now_ms)
    if has_links and (links := link_lines(settings.web, ticket)):
        message = Message(message.title, f"{message.body}\n{links}", message.urgent)
    buttons = topic.buttons(ticket) if topic else ()
    return Parcel(destination.url, recipient, letters, message, ticket, buttons)


def _of_other(
    db: Database, settings: Settings, destination: Destination, letter: Letter, now_ms: int
) -> Message | None:
    if letter.says == "text":
        return Message(letter.title, letter.body, letter.urgent)
    write = digest_message if letter.says == "digest" else evening_message
    try:
        return write(db, settings, destination.owner, now_ms)
    except Exception:
        # It reads the whole herd, and its failure must not hold up the alarms behind it.
        log.exception("The %s message could not be made", letter.says)
        return Message(f"No {letter.says} message today", "byre could not make it; see its log.")
