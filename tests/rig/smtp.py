"""A real SMTP server on a free loopback port, which asks for a login."""

import email
import email.policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from rig.waiting import free_port

PASSWORD = "hay-loft-42"


class MailServer:
    """`mails` keeps what arrived, across stops and starts."""

    def __init__(self):
        self.port = free_port()
        self.mails = []
        self._controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self._controller:
            self.stop()

    def url(self, password=PASSWORD):
        people = "from=byre@example.org&to=farmer@example.org"
        return (
            f"mailto://barn:{password}@127.0.0.1:{self.port}?smtp=127.0.0.1&mode=insecure&{people}"
        )

    def start(self):
        self._controller = Controller(
            self,
            "127.0.0.1",
            self.port,
            ready_timeout=60,
            server_hostname="localhost",
            authenticator=self._check_login,
            auth_require_tls=False,
        )
        self._controller.start()

    def stop(self):
        self._controller.stop()
        self._controller = None

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        return "250 OK"

    def _check_login(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password == PASSWORD.encode(), handled=False)
