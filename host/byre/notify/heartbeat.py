"""A regular call to an outside watchdog, which raises the alarm that a dead host cannot."""

from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import urlopen

import msgspec

from byre.errors import LinkUnavailable
from byre.notify.destinations import digest_of
from byre.notify.queues import RAISES
from byre.settings.sections import Settings
from byre.store import alarms, calls, documents, outbox, recipients
from byre.store.database import Database
from byre.times import MINUTE_MS, spoken_duration

EVERY_S = 60
TIMEOUT_S = 10
DOCUMENT = "heartbeat"
STUCK_AFTER_MS = 5 * MINUTE_MS
# The record is written only this often while nothing changes, to spare the SD card.
NOTED_EVERY_MS = 5 * MINUTE_MS


class Beat(msgspec.Struct, frozen=True):
    url_digest: str
    time_ms: int
    problem: str | None


def beat(db: Database, settings: Settings, now_ms: int, *, monitors_work: bool = True) -> None:
    """A host that cannot find or deliver alarms is as good as dead, so it falls silent too."""
    url = settings.notify.heartbeat_url
    if not url:
        return
    problem: str | None
    failure = None
    if not monitors_work:
        problem = "held back, since a monitor is failing"
    elif _urgent_alarm_is_stuck(db, now_ms):
        problem = "held back, since an urgent alarm has reached nobody"
    else:
        problem = failure = _call(url)
    last, noted = documents.load(db, DOCUMENT, Beat), Beat(digest_of(url), now_ms, problem)
    is_same = last and (last.url_digest, last.problem) == (noted.url_digest, problem)
    if not (last and is_same and 0 <= now_ms - last.time_ms < NOTED_EVERY_MS):
        documents.save(db, DOCUMENT, noted)
    if failure:
        raise LinkUnavailable(failure)


def heartbeat_problem(db: Database, settings: Settings, now_ms: int) -> str | None:
    """None only if the watchdog has lately been reached."""
    last = documents.load(db, DOCUMENT, Beat)
    if last is None or last.url_digest != digest_of(settings.notify.heartbeat_url):
        return "waiting for the first call"
    if now_ms - last.time_ms > 2 * NOTED_EVERY_MS:
        return f"no call for {spoken_duration(now_ms - last.time_ms)}"
    return last.problem


def _call(url: str) -> str | None:
    # The URL is secret, and the library's own message may quote it.
    try:
        urlopen(url, timeout=TIMEOUT_S).close()
    except HTTPError as error:
        return f"{urlsplit(url).hostname} refused the call (status {error.code})"
    except (OSError, ValueError, HTTPException):
        return f"the call did not reach {urlsplit(url).hostname}"
    return None


def _urgent_alarm_is_stuck(db: Database, now_ms: int) -> bool:
    waiting = (
        letter.alarm_id
        for recipient in recipients.listed(db)
        for letter in outbox.waiting(db, *recipient.key)
        if letter.urgent and letter.says in RAISES and now_ms - letter.queued_ms >= STUCK_AFTER_MS
    )
    return any(
        number
        and alarms.get(db, number).state(now_ms) == "open"
        and not any(call.is_sure for call in calls.of_alarm(db, number))
        for number in waiting
    )
