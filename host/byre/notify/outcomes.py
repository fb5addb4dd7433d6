"""What became of a message, from Apprise's log. That may quote the URL: it is only searched."""

import re
from dataclasses import dataclass
from typing import Literal

# passing: it did not arrive, and may if it is sent again. busy: likewise, but not soon.
# lasting: it will not arrive until somebody acts. unknown: it may have arrived.
Fate = Literal["sent", "passing", "busy", "lasting", "unknown"]

# ntfy's codes have two more digits than HTTP's.
HTTP_STATUS = re.compile(r"\b(?:error|status|code)[=: ]+([1-5]\d\d)(?:\d\d)?\b")
SMTP_STATUS = re.compile(r"Exception: (\{[^(]*)?\(([45]\d\d), ")
UNTRUSTED = re.compile(r"CERTIFICATE_VERIFY_FAILED")
NO_TLS = re.compile(r"WRONG_VERSION_NUMBER|record layer failure|STARTTLS extension not supported")
NO_LOGIN = re.compile(r"AUTH extension not supported|No suitable authentication method")
NEVER_CONNECTED = re.compile(r"while submitting email|Max retries exceeded|handshake")
NO_ANSWER = re.compile(r"timed out|Connection (?:aborted|broken|reset|unexpectedly closed)")
# For a URL with several devices or chats, or a mail with copies.
PARTLY_SENT = re.compile(r"^Sent |^SMTP recipient .* was refused", re.MULTILINE)

WRONG_LOGIN = "refused the login: wrong user name or password"


@dataclass(frozen=True)
class Outcome:
    fate: Fate
    problem: str | None = None  # one that was sent has a problem if not everybody got it


def failure(log: str) -> tuple[Fate, str]:
    """The fate of a send that failed, and words to follow the server's name."""
    if PARTLY_SENT.search(log):
        return "sent", "refused some of the recipients"
    if smtp := SMTP_STATUS.search(log):
        return _of_mail(int(smtp[2]), is_recipient=bool(smtp[1]))
    if http := HTTP_STATUS.search(log):
        return _of_http(int(http[1]))
    if UNTRUSTED.search(log):
        # A hotspot's login page and a wrong clock look the same, and both pass.
        return "passing", "has a certificate that is not trusted"
    if NO_TLS.search(log):
        return "lasting", "does not offer encryption on this port"
    if NO_LOGIN.search(log):
        return "lasting", "offers no login on this port; it may need encryption"
    if NEVER_CONNECTED.search(log):
        return "passing", "cannot be reached; check its address and the network"
    if NO_ANSWER.search(log):
        return "unknown", "did not answer, so the message may or may not have arrived"
    return "passing", "did not accept the message"


def _of_http(status: int) -> tuple[Fate, str]:
    if 300 <= status < 400:
        return "lasting", "redirects to another address; use that one, usually with https"
    if status in (401, 403):
        return "lasting", WRONG_LOGIN
    if status == 429:
        return "busy", "takes no more messages for now: its quota is used up"
    if status == 504:
        return "unknown", "did not answer its proxy, so the message may or may not have arrived"
    if status >= 500 or status == 408:
        return "passing", f"has a fault of its own (status {status})"
    if status == 404:
        return "lasting", "does not know this address (status 404)"
    return "lasting", f"refused the message (status {status}); check the destination's details"


def _of_mail(status: int, *, is_recipient: bool) -> tuple[Fate, str]:
    if status < 500:
        return "busy", f"asks to be tried again later (status {status})"
    if status in (530, 534, 535):
        return "lasting", WRONG_LOGIN
    return "lasting", f"refused the {'recipient' if is_recipient else 'mail'} (status {status})"
