"""Checking an Apprise URL, and handing it one message. The URL is secret and never shown."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from urllib.parse import quote, urlsplit

from byre.errors import ByreError
from byre.notify.outcomes import Outcome, failure
from byre.store.outbox import Message

CONNECT_WITHIN_S = 10.0
ANSWER_WITHIN_S = 30.0
# ntfy counts 4,096 bytes, and turns a longer message into an attachment.
NTFY_BYTES = 3800
URGENT_PRIORITIES = {"Pushover": 1, "Gotify": 8}
URGENT_HEADERS = {"Importance": "high", "X-Priority": "1"}


@dataclass(frozen=True)
class Button:
    """One of ntfy's: the phone posts `body` to `url`."""

    label: str
    url: str
    body: str


def server_of(url: str) -> str:
    """Name the service and server that would get the alarms. Refuses a URL that is unsafe."""
    service = service_of(url)
    if is_ntfy(service):
        return f"ntfy at {service.host or 'ntfy.sh'}" + port_of(service)
    if is_mail(service):
        return f"mail through {service.smtp_host}{port_of(service)}"
    # For most hosted services the URL's host part is a token.
    if "host" in service.template_tokens and service.host:
        return f"{service.service_name} at {service.host}{port_of(service)}"
    return f"{service.service_name}, on its own servers"


@lru_cache(256)
def recipients_of(url: str) -> tuple[str, ...]:
    """Names for its mail addresses or topics, each of which is sent to on its own.

    Any other service is one recipient, with the empty name.
    """
    try:
        return tuple(_targets(service_of(url))) or ("",)
    except ByreError:
        return ("",)


@lru_cache(256)
def room_in(url: str) -> int:
    """How many bytes of title and body the service takes."""
    try:
        service = service_of(url)
    except ByreError:
        return NTFY_BYTES
    return NTFY_BYTES if is_ntfy(service) else int(service.body_maxlen)


def send(url: str, recipient: str, message: Message, buttons: Sequence[Button] = ()) -> Outcome:
    import apprise

    try:
        server, service = server_of(url), service_of(_with_buttons(url, buttons))
    except ByreError as error:
        return Outcome("lasting", str(error))
    is_one_of_several = recipient and is_mail(service) and len(service.targets) > 1
    if recipient:
        _address(service, recipient)
    if message.urgent:
        _raise_priority(service)
    with apprise.Apprise(service).notify(
        message.body,
        message.title,
        apprise.NotifyType.WARNING if message.urgent else apprise.NotifyType.INFO,
        body_format=apprise.NotifyFormat.TEXT,
        log_level=logging.DEBUG,
    ) as result:
        if result:
            return Outcome("sent")
        # The log also quotes the message, whose words must not pass for the server's.
        said = [
            entry.message
            for entry in result.logs()
            if entry.level != "DEBUG" or entry.message.startswith("Socket Exception")
        ]
        fate, words = failure("timed out" if result.timeout_count else "\n".join(said))
    whose = f" for {recipient}" if is_one_of_several else ""
    return Outcome(fate, f"{server}{whose} {words}")


def service_of(url: str) -> Any:
    import apprise

    # Only the debug log of Apprise tells a wrong password apart. It may quote the URL: keep it in.
    apprise.logger.propagate = False
    apprise.logger.setLevel(logging.DEBUG)
    asset = apprise.AppriseAsset(
        app_id="byre",
        # With no image addresses, a phone fetches nothing from a third party.
        app_url="",
        image_url_mask="",
        image_url_logo="",
        # A POST that is redirected becomes an empty GET, which would count as sent.
        http_redirects=False,
        service_timeout=4 * ANSWER_WITHIN_S,
    )
    service: Any = apprise.Apprise.instantiate(url, asset)
    if service is None:
        raise ByreError(
            "that is not a usable Apprise URL; it looks like "
            "ntfys://ntfy.sh/LONG-RANDOM-TOPIC or mailtos://USER:PASSWORD@example.org"
        )
    if is_ntfy(service):
        is_public = service.mode == "cloud"
        if not service.topics or (is_public and urlsplit(url).hostname != "ntfy.sh"):
            raise ByreError(
                "this ntfy URL lacks a server or a topic, so alarms could go to the public "
                "server for anyone to read; write ntfys://SERVER/TOPIC"
            )
    if is_mail(service) and not service.smtp_host:
        raise ByreError("this mail URL names no server; write mailtos://USER:PASSWORD@SERVER")
    if is_mail(service) and "format=" not in url:
        # As HTML, its links would not be links.
        service.notify_format = apprise.NotifyFormat.TEXT
    if "rto=" not in url:
        service.socket_read_timeout = ANSWER_WITHIN_S
    if "cto=" not in url:
        # Mail has this one limit for every step.
        service.socket_connect_timeout = ANSWER_WITHIN_S if is_mail(service) else CONNECT_WITHIN_S
    return service


def is_ntfy(service: Any) -> bool:
    return bool(service.service_name == "ntfy")


def is_mail(service: Any) -> bool:
    return hasattr(service, "smtp_host")


def port_of(service: Any) -> str:
    return f":{service.port}" if service.port else ""


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()[:16]


def _targets(service: Any) -> dict[str, Any]:
    if is_ntfy(service):
        return {digest_of(topic): topic for topic in service.topics}
    return {target[1]: target for target in service.targets} if is_mail(service) else {}


def _address(service: Any, recipient: str) -> None:
    setattr(service, "topics" if is_ntfy(service) else "targets", [_targets(service)[recipient]])


def _raise_priority(service: Any) -> None:
    if is_ntfy(service):
        service.priority = "max"
    elif is_mail(service):
        service.headers = URGENT_HEADERS | service.headers
    elif priority := URGENT_PRIORITIES.get(service.service_name):
        service.priority = max(service.priority, priority)


def _with_buttons(url: str, buttons: Sequence[Button]) -> str:
    if not buttons:
        return url
    actions = [{"action": "http", "clear": True} | vars(button) for button in buttons]
    return f"{url}{'&' if '?' in url else '?'}actions={quote(json.dumps(actions), safe='')}"
