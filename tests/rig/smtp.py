"""A real SMTP server on a free loopback port, which asks for a login."""

import asyncio
import email
import email.policy
import ssl
import subprocess

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from rig.mosquitto import MAKE_CERTIFICATE
from rig.waiting import free_port

PASSWORD = "hay-loft-42"


class MailServer:
    """`mails` keeps what arrived, across stops and starts.

    `security` is none, starttls or ssl; the last two need a `folder` for the `certificate`.
    Set `delay_s` to answer a mail late, and `refusals` to a reply for each refused address.
    """

    def __init__(self, security="none", folder=None, password=PASSWORD):
        self.delay_s = 0
        self.refusals = {}
        self._password = password
        self._tls = {}
        self._mode = "insecure" if security == "none" else security
        if security != "none":
            subprocess.run(MAKE_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
            self.certificate = folder / "broker.crt"
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self.certificate, folder / "broker.key")
            self._tls = {"ssl_context" if security == "ssl" else "tls_context": context}
        self.port = free_port()
        self.mails = []
        self._controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self._controller:
            self.stop()

    def url(self, password=PASSWORD, to="farmer@example.org"):
        options = f"smtp=127.0.0.1&mode={self._mode}&from=byre@example.org&to={to}"
        return f"mailto://barn:{password}@127.0.0.1:{self.port}?{options}"

    def start(self):
        self._controller = Controller(
            self,
            "127.0.0.1",
            self.port,
            ready_timeout=60,
            server_hostname="localhost",
            authenticator=self._check_login,
            auth_require_tls=False,
            **self._tls,
        )
        self._controller.start()

    def stop(self):
        self._controller.stop()
        self._controller = None

    async def handle_DATA(self, _server, _session, envelope):
        self.mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        await asyncio.sleep(self.delay_s)
        return "250 OK"

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    def _check_login(self, _server, _session, _envelope, _mechanism, login):
        return AuthResult(success=login.password == self._password.encode(), handled=False)
