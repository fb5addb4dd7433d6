"""Apprise URLs made from the fields of a form, so that nobody has to type one."""

import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, unquote, urlencode, urlsplit

from byre.errors import ByreError
from byre.notify.destinations import is_mail, is_ntfy, port_of, server_of, service_of

Security = Literal["starttls", "ssl", "none"]

PUBLIC_NTFY = "https://ntfy.sh"
TOPIC = re.compile(r"[A-Za-z0-9_-]{1,64}")
# Anybody may read a topic on the public server, and only its length keeps it private.
SHORTEST_PUBLIC_TOPIC = 16
HOST = re.compile(r"[\w.-]+")
PORTS: dict[Security, int] = {"starttls": 587, "ssl": 465, "none": 25}
LOGIN = re.compile(r"\w+://(?P<login>(?:(?!\?\w+=).)*)@")
# The last @ of mailto://user:password@server/you@example.org does not end the login.
ADDRESS_IN_PATH = re.compile(r"([^@#:/?]*@[\w.:-]+|\d+)/")


@dataclass(frozen=True)
class Ntfy:
    server: str
    topic: str = ""
    user: str = ""
    password: str = ""  # without a user, an access token

    def url(self) -> str:
        try:
            server = urlsplit(self.server if "://" in self.server else f"https://{self.server}")
            host, port = server.hostname or "", f":{server.port}" if server.port else ""
        except ValueError:
            host = ""
        if not HOST.fullmatch(host) or server.scheme not in ("http", "https") or server.path[1:]:
            raise ByreError(f"the server is an address with no topic in it, such as {PUBLIC_NTFY}")
        if server.username:
            raise ByreError("give the user name and password in their own fields")
        if not TOPIC.fullmatch(self.topic):
            raise ByreError("a topic has up to 64 letters, digits, - and _, and no spaces")
        if host == "ntfy.sh" and len(self.topic) < SHORTEST_PUBLIC_TOPIC and not self.password:
            raise ByreError(
                "anybody who guesses a topic on ntfy.sh can read and answer your alarms; "
                f"give it at least {SHORTEST_PUBLIC_TOPIC} characters"
            )
        scheme = "ntfys" if server.scheme == "https" or host == "ntfy.sh" else "ntfy"
        login = (
            {"user": self.user, "pass": self.password} if self.user else {"token": self.password}
        )
        return f"{scheme}://{host}{port}/{self.topic}?{_query(mode='private', **login)}"


@dataclass(frozen=True)
class Mail:
    server: str
    to: str  # with commas between several
    user: str = ""
    password: str = ""
    sender: str = ""  # empty: the user, or else the first recipient
    security: Security = "starttls"
    port: int | None = None

    def url(self) -> str:
        typed = re.findall(r"[^\s,;]+", self.to) or [""]
        to = list({address.casefold(): address for address in typed}.values())
        sender = self.sender or (self.user if "@" in self.user else to[0])
        for address in *to, sender:
            if not _is_mail_address(address):
                raise ByreError(f"{address!r} is not a mail address")
        if not HOST.fullmatch(self.server):
            raise ByreError(
                "the mail server is a name with no port in it, such as smtp.example.org"
            )
        if (self.port, self.security) in ((465, "starttls"), (465, "none"), (587, "ssl")):
            raise ByreError("port 465 goes with SSL/TLS, and port 587 with STARTTLS")
        if bool(self.user) != bool(self.password):
            raise ByreError("give both the user name and the password, or neither")
        fields = {"user": self.user, "pass": self.password, "from": sender, "to": ",".join(to)}
        mode = "insecure" if self.security == "none" else self.security
        query = _query(smtp=self.server, mode=mode, **fields)
        return f"mailto://{self.server}:{self.port or PORTS[self.security]}?{query}"


def new_topic() -> str:
    return f"byre-{secrets.token_hex(10)}"


def fields_of(url: str) -> Ntfy | Mail | None:
    """What the form would hold, secrets included. None for any other service."""
    try:
        service = service_of(url)
    except ByreError:
        return None
    if is_ntfy(service):
        server = f"http{'s' * service.secure}://{service.host}{port_of(service)}"
        secret = service.password or service.token or ""
        server = server if service.host else PUBLIC_NTFY
        return Ntfy(server, service.topics[0], service.user or "", secret)
    if is_mail(service):
        security: Security = "none" if service.secure_mode == "insecure" else service.secure_mode
        return Mail(
            service.smtp_host,
            ", ".join(address for _, address in service.targets),
            service.user or "",
            service.password or "",
            service.from_addr[1],
            security,
            None if service.port == PORTS.get(security) else service.port,
        )
    return None


def check_typed(url: str) -> str:
    """Refuse a URL whose password would be cut, or be taken for the server. Names the server."""
    typed = LOGIN.match(url)
    password = typed["login"].partition(":")[2] if typed else ""
    if re.search("[@#:/?]", password) and not ADDRESS_IN_PATH.match(password):
        with suppress(ByreError):
            service = service_of(url)
            if service.password == unquote(password) or not (is_mail(service) or is_ntfy(service)):
                return server_of(url)
        raise ByreError(
            "a password with @, #, :, / or ? in it cannot be typed into a URL; "
            "use the form for mail or ntfy, or `byre notify mail`"
        )
    return server_of(url)


def _is_mail_address(text: str) -> bool:
    """By Apprise's own rule, since it leaves out in silence an address that it does not like."""
    from apprise.utils.parse import is_email

    found = is_email(text)  # type: ignore[no-untyped-call]
    return bool(text.isascii() and found and found["full_email"].casefold() == text.casefold())


def _query(**fields: str) -> str:
    return urlencode({name: value for name, value in fields.items() if value}, quote_via=quote)
