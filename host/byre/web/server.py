"""Runs the web app on a thread of its own."""

import errno
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import ip_address

import uvicorn

from byre.config import Web
from byre.errors import ByreError
from byre.store.database import Database
from byre.web.app import create_app

GRACE_S = 1  # for answers under way at a stop


@contextmanager
def serving(db: Database, web: Web) -> Iterator[str]:
    """Bind at once, serve until the block ends, and yield the address for a browser."""
    with _bind(web) as listener:
        address, port = listener.getsockname()[:2]
        config = uvicorn.Config(
            create_app(db),
            loop="asyncio",
            http="h11",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE_S,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="web", daemon=True)
        thread.start()
        try:
            yield f"http://{_host_for(address)}:{port}"
        finally:
            server.should_exit = True
            thread.join(2 * GRACE_S)


def _bind(web: Web) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(web.listen, web.port, type=socket.SOCK_STREAM)[0]
        if not ip_address(address[0]).is_loopback and not web.password_hash:
            raise ByreError(
                f"the dashboard needs a password to listen on {web.listen}; "
                "set one with `byre password`"
            )
        return socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise ByreError(f"port {web.port} is in use; choose another with --port") from None
        raise ByreError(f"cannot listen on {web.listen!r}, port {web.port}: {error}") from None


def _host_for(address: str) -> str:
    if ip_address(address).is_unspecified:
        return socket.gethostname().split(".")[0] + ".local"
    return f"[{address}]" if ":" in address else address
