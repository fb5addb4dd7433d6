"""Checking an Apprise URL, and handing it one message. The URL is secret and never shown."""

import logging
import re
from typing import Any
from urllib.parse import urlsplit

from byre.errors import ByreError
from byre.settings.sections import Destination
from byre.store.outbox import Message

TEST_MESSAGE = Message("Test from byre", "Alarms will reach you here.")

# SMTP's and HTTP's ways to refuse a login.
REFUSED_LOGIN = re.compile(r"\((?:530|534|535),|error=40[13]\b|status=40[13]\b|Unauthorized")
UNREACHABLE = re.compile(r"connection ?error|timed out|refused", re.IGNORECASE)


def server_of(url: str) -> str:
    """Name the service and server that would get the alarms. Refuses a URL that is unsafe."""
    service = _service(url)
    if service.service_name == "ntfy":
        return f"ntfy at {service.host or 'ntfy.sh'}" + _port(service)
    if smtp_host := getattr(service, "smtp_host", None):
        return f"mail through {smtp_host}{_port(service)}"
    # For most hosted services the URL's host part is a token.
    if "host" in service.template_tokens and service.host:
        return f"{service.service_name} at {service.host}{_port(service)}"
    return f"{service.service_name}, on its own servers"


def send(destination: Destination, message: Message) -> None:
    """Deliver a message, or raise with the cause in plain words."""
    import apprise

    sender = apprise.Apprise(_service(destination.url))
    with sender.notify(
        message.body,
        message.title,
        apprise.NotifyType.WARNING if message.urgent else apprise.NotifyType.INFO,
        body_format=apprise.NotifyFormat.TEXT,
        log_level=logging.DEBUG,
    ) as result:
        if result:
            return
        # Apprise's own words may quote the URL, so they are only searched.
        words = " ".join(entry.message for entry in result.logs())
    server = server_of(destination.url)
    if REFUSED_LOGIN.search(words):
        raise ByreError(f"{server} refused the login: wrong user name or password")
    if UNREACHABLE.search(words):
        raise ByreError(f"{server} cannot be reached; check its address and the network")
    raise ByreError(f"{server} did not accept the message; check the destination's URL")


def _service(url: str) -> Any:
    import apprise

    # Only the debug log of Apprise tells a wrong password apart. It may quote the URL: keep it in.
    apprise.logger.propagate = False
    apprise.logger.setLevel(logging.DEBUG)
    # With no image addresses, a phone fetches nothing from a third party.
    asset = apprise.AppriseAsset(app_id="byre", app_url="", image_url_mask="", image_url_logo="")
    service: Any = apprise.Apprise.instantiate(url, asset)
    if service is None:
        raise ByreError(
            "that is not a usable Apprise URL; it looks like "
            "ntfys://ntfy.sh/LONG-RANDOM-TOPIC or mailtos://USER:PASSWORD@example.org"
        )
    if service.service_name == "ntfy":
        is_public = service.mode == "cloud"
        if not service.topics or (is_public and urlsplit(url).hostname != "ntfy.sh"):
            raise ByreError(
                "this ntfy URL lacks a server or a topic, so alarms could go to the public "
                "server for anyone to read; write ntfys://SERVER/TOPIC"
            )
    return service


def _port(service: Any) -> str:
    return f":{service.port}" if service.port else ""
