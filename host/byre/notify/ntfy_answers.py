"""ntfy's buttons post to a second topic, to which byre listens: no connection comes in."""

import json
import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from byre.errors import ByreError
from byre.notify.destinations import (
    ANSWER_WITHIN_S,
    CONNECT_WITHIN_S,
    Button,
    is_ntfy,
    port_of,
    service_of,
)
from byre.notify.replies import ACTIONS, take_reply, token_of
from byre.store.database import Database
from byre.store.tickets import Ticket
from byre.times import wall_clock_ms

log = logging.getLogger(__name__)

SUFFIX = "-answers"
LONGEST_TOPIC = 64
# The server sends a line every 45 s, unless it is set otherwise.
SILENCE_S = 120
FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 60.0
REFUSED_RETRY_S = 900.0


@dataclass(frozen=True)
class AnswerTopic:
    name: str
    url: str
    access: dict[str, Any]  # byre's own, as options of a request

    def buttons(self, ticket: Ticket) -> list[Button]:
        """They carry no login, since whoever reads the message could take it."""
        return [Button(label, self.url, token_of(ticket, each)) for each, label in ACTIONS.items()]


@lru_cache(256)
def answer_topic(url: str) -> AnswerTopic | None:
    """None unless the destination is ntfy."""
    try:
        service = service_of(url)
    except ByreError:
        return None
    if not is_ntfy(service):
        return None
    server = service.cloud_notify_url
    if service.mode != "cloud":
        server = f"http{'s' * service.secure}://{service.host}{port_of(service)}"
    access = {"verify": service.verify_certificate, "allow_redirects": False}
    if service.auth == "basic":
        access["auth"] = service.request_auth
    else:
        access["headers"] = {"Authorization": f"Bearer {service.token}"}
    name = service.topics[0][: LONGEST_TOPIC - len(SUFFIX)] + SUFFIX
    return AnswerTopic(name, f"{server}/{name}", access)


def buttons_problem(topic: AnswerTopic) -> str | None:
    """Do what a phone's button does, and what byre does to hear it."""
    import requests

    anonymous: dict[str, Any] = topic.access | {"auth": None, "headers": None}
    waits_s = CONNECT_WITHIN_S, ANSWER_WITHIN_S
    try:
        if requests.post(topic.url, "test", timeout=waits_s, **anonymous).status_code in (401, 403):
            return f"let everyone write to it: `ntfy access everyone TOPIC{SUFFIX} write-only`"
        poll = requests.get(f"{topic.url}/json?poll=1", timeout=waits_s, **topic.access)
    except requests.RequestException:
        return "the server did not answer"
    if poll.status_code in (401, 403):
        return f"let byre read it: `ntfy access USER TOPIC{SUFFIX} read-only`"
    return None


def listen(
    db: Database, topic: AnswerTopic, is_wanted: Callable[[], bool], stopping: threading.Event
) -> None:
    """Take answers for as long as any may come. Those given while byre was away come first."""
    import requests

    retry_s = FIRST_RETRY_S
    waits_s = CONNECT_WITHIN_S, SILENCE_S
    while is_wanted() and not stopping.is_set():
        try:
            # Reading them all again is harmless, since each token works once.
            address = f"{topic.url}/json?since=all"
            with requests.get(address, stream=True, timeout=waits_s, **topic.access) as stream:
                if stream.status_code in (401, 403):
                    log.warning("ntfy refuses byre the topic of answers; `byre notify test`")
                    retry_s = REFUSED_RETRY_S
                stream.raise_for_status()
                # Larger reads would wait for more than the line that has come.
                for line in stream.iter_lines(chunk_size=1):
                    if stopping.is_set() or not is_wanted():
                        return
                    _take(db, json.loads(line))
                    retry_s = FIRST_RETRY_S
        except (requests.RequestException, ValueError):
            log.debug("No connection to ntfy for answers")
        stopping.wait(retry_s)
        retry_s = min(2 * retry_s, LONGEST_RETRY_S)


def _take(db: Database, event: dict[str, Any]) -> None:
    # Anybody may write to the topic.
    with suppress(ByreError):
        if event.get("event") == "message":
            reply = take_reply(db, event.get("message", ""), wall_clock_ms())
            log.info("%s answered: %s", reply.ticket.person, ACTIONS[reply.action])
