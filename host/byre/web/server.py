"""Runs the web app on a thread of its own."""

import asyncio
import errno
import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from ipaddress import ip_address

import uvicorn
from msgspec.structs import replace
from uvicorn.protocols.http.h11_impl import H11Protocol

from byre.errors import ByreError
from byre.settings.addresses import is_loopback, machine_name
from byre.settings.sections import Web
from byre.store.database import Database
from byre.web.app import create_app
from byre.web.rendering import compile_templates

log = logging.getLogger(__name__)

GRACE_S = 1  # for answers under way at a stop
# Each takes an open file, of which the alarms need some too. A browser opens about six.
MOST_CONNECTIONS = 200
ACCEPTED_AT_ONCE = 64


class Dashboard(ExitStack):
    """For a daemon, which must run whether or not the port and the address are to be had."""

    def __init__(self, db: Database) -> None:
        super().__init__()
        self._db = db
        self._is_up = False

    def keep_up(self, web: Web) -> None:
        """Raises until it has bound."""
        if not self._is_up:
            log.info("Dashboard at %s", self.enter_context(serving(self._db, web)))
            self._is_up = True


@contextmanager
def serving(db: Database, web: Web) -> Iterator[str]:
    """Bind at once, serve until the block ends, and yield the address for a browser."""
    server = _Server(db, web)
    url = _url_of(server.listener)
    thread = threading.Thread(target=server.serve_until_stopped, name="web", daemon=True)
    thread.start()
    threading.Thread(target=compile_templates, name="templates", daemon=True).start()
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join(2 * GRACE_S)


class _Connection(H11Protocol):
    """Takes the place of the oldest idle one when there are too many."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.made_s = time.monotonic()
        super().connection_made(transport)
        kept = [
            other
            for other in self.connections
            if isinstance(other, _Connection) and not other.transport.is_closing()
        ]
        if len(kept) > MOST_CONNECTIONS:
            min(kept, key=lambda other: (other.is_busy(), other.made_s)).transport.abort()

    def is_busy(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete


class _Server(uvicorn.Server):
    """Moves to another address when the settings name one, so that no restart is needed."""

    def __init__(self, db: Database, web: Web) -> None:
        self.listener = _bind(web)
        app = create_app(db)
        self._settings = app.state.settings
        self._asked = self._settings().web.listen
        self._web = replace(web, port=self.listener.getsockname()[1])
        super().__init__(
            uvicorn.Config(
                app,
                loop="asyncio",
                http=_Connection,
                backlog=ACCEPTED_AT_ONCE,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                server_header=False,
                timeout_graceful_shutdown=GRACE_S,
            )
        )

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._settings().web.listen != self._asked

    def serve_until_stopped(self) -> None:
        self.run([self.listener])
        while not self.should_exit:
            wanted = replace(self._settings().web, port=self._web.port)
            self._asked = wanted.listen
            try:
                self.listener, self._web = _bind(wanted), wanted
                log.info("Dashboard at %s", _url_of(self.listener))
            except ByreError as error:
                log.error("%s. The dashboard stays where it was.", error)
                if not self._bind_again():
                    return
            self.run([self.listener])

    def _bind_again(self) -> bool:
        """Another program may have taken the port in between."""
        while not self.should_exit:
            with suppress(ByreError):
                self.listener = _bind(self._web)
                return True
            time.sleep(GRACE_S)
        return False


def _bind(web: Web) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(web.listen, web.port, type=socket.SOCK_STREAM)[0]
        if not is_loopback(str(address[0])) and not web.password_hash:
            raise ByreError(
                f"the dashboard needs a password to listen on {web.listen}; "
                "set one with `byre password`"
            )
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise ByreError(f"port {web.port} is in use; choose another with --port") from None
        raise ByreError(f"cannot listen on {web.listen!r}, port {web.port}: {error}") from None
    # Connections inherit this; without it each answer waits 40 ms between headers and body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    if ip_address(address).is_unspecified:
        return f"http://{machine_name()}:{port}"
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
