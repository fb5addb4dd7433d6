"""Keeps the record of recipients in step with the settings, and with what each send shows."""

import logging
from dataclasses import replace

from byre.errors import ByreError
from byre.monitors.reconcile import hold
from byre.notify.destinations import digest_of, recipients_of, server_of
from byre.notify.outcomes import Outcome
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.store import home_assistant, outbox, recipients
from byre.store.database import Database
from byre.store.recipients import Recipient
from byre.times import MINUTE_MS, SECOND_MS

log = logging.getLogger(__name__)

# The first and the longest pause. ntfy gives a request back every 5 s, but a day's quota lasts.
PAUSES_MS = {
    "passing": (SECOND_MS, MINUTE_MS),
    # An urgent message has one more try, which must outlast a server's restart.
    "unknown": (30 * SECOND_MS, MINUTE_MS),
    "busy": (10 * SECOND_MS, 10 * MINUTE_MS),
}
# Our choice: longer than a router or a server takes to restart.
DEAD_AFTER_MS = 10 * MINUTE_MS
# A letter that is refused this often, while others are taken, is itself the trouble.
MOST_REFUSALS = 3


def follow_settings(db: Database, settings: Settings) -> None:
    """An edited destination starts afresh, and a new one takes over the letters of one removed."""
    wanted = {
        (each.name, name): Recipient(each.name, name, digest_of(each.url))
        for each in settings.notify.destinations
        for name in recipients_of(each.url)
    }
    urls = {each.name: each.url for each in settings.notify.destinations}
    known = {each.key: each for each in recipients.listed(db)}
    new = wanted.keys() - known.keys()
    for key in known.keys() - wanted.keys():
        recipients.remove(db, known[key])
    for stray in sorted(outbox.addressees(db) - wanted.keys()):
        own = [key for key in wanted if key[0] == stray[0]]
        heirs = own if own and not stray[1] else [key for key in own or wanted if key in new]
        if heirs or own:
            outbox.forward(db, stray, heirs)
    for key, fresh in wanted.items():
        if key in new or known[key].url_digest != fresh.url_digest:
            with db.transaction():
                recipients.save(db, _checked(fresh, urls[fresh.destination]))
                outbox.start_afresh(db, key)


def current_recipients(db: Database, settings: Settings) -> list[Recipient]:
    """Without those whose destination has been edited or removed since."""
    digests = {each.name: digest_of(each.url) for each in settings.notify.destinations}
    listed = recipients.listed(db)
    return [each for each in listed if digests.get(each.destination) == each.url_digest]


def note_outcome(
    db: Database, sent_to: Recipient, outcome: Outcome, now_ms: int, *, is_test: bool = False
) -> None:
    """A test that fails is shown, but is no cause to call anybody."""
    with db.transaction():
        before = recipients.find(db, sent_to.key)
        if before is None or before.url_digest != sent_to.url_digest:
            return
        works = outcome.fate == "sent"
        goes_on = (before.problem is None) == (outcome.problem is None)
        since_ms = before.since_ms if goes_on else now_ms
        first_ms, longest_ms = PAUSES_MS.get(outcome.fate, (0, 0))
        is_mute = outcome.fate == "unknown" and before.problem == outcome.problem
        is_hopeless = outcome.fate == "lasting" or is_mute or now_ms - since_ms >= DEAD_AFTER_MS
        after = replace(
            before,
            problem=outcome.problem,
            is_dead=not works and (before.is_dead or (is_hopeless and not is_test)),
            since_ms=since_ms,
            tried_ms=now_ms,
            pause_ms=min(max(2 * before.pause_ms, first_ms), longest_ms),
        )
        recipients.save(db, after)
        if works and before.problem:
            letters = outbox.waiting(db, *before.key)
            outbox.release(
                db, [each for each in letters if is_test or each.refusals < MOST_REFUSALS]
            )


def check_destinations(db: Database, settings: Settings, now_ms: int) -> None:
    """A dead destination is an alarm, of which the others are told."""
    dead = [
        Alarm(
            "destination_dead",
            each.destination,
            now_ms,
            f"Messages for {each.destination} do not arrive: {each.problem}.",
        )
        for each in recipients.listed(db)
        if each.is_dead
    ]
    # With gateways, a broker that is down has an alarm of its own.
    broker = None if settings.mqtt.gateways else home_assistant.connection(db, settings.mqtt)
    if broker and broker.problem and now_ms - broker.since_ms >= DEAD_AFTER_MS:
        reason = f"Alarms do not reach Home Assistant: {broker.problem}."
        dead.append(Alarm("destination_dead", "Home Assistant", now_ms, reason))
    hold(db, ["destination_dead"], dead, now_ms)


def _checked(recipient: Recipient, url: str) -> Recipient:
    """Report a bad URL in the settings file before an alarm needs it."""
    try:
        server_of(url)
    except ByreError as error:
        log.warning("Destination %s: %s", recipient.destination, error)
        return replace(recipient, problem=str(error))
    return recipient
