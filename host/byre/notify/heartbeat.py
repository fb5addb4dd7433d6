"""A regular call to an outside watchdog, which raises the alarm that a dead host cannot."""

from http.client import HTTPException
from urllib.parse import urlsplit
from urllib.request import urlopen

from byre.errors import LinkUnavailable

EVERY_S = 60
TIMEOUT_S = 10


def beat(url: str) -> None:
    try:
        urlopen(url, timeout=TIMEOUT_S).close()
    except (OSError, ValueError, HTTPException):
        # The URL is secret, and the library's own message may quote it.
        raise LinkUnavailable(f"the heartbeat did not reach {urlsplit(url).hostname}") from None
