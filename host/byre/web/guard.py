"""Decides who gets an answer: the right Host, no cross-site write, and the password if set."""

import base64
from contextlib import suppress
from urllib.parse import urlencode, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from byre.settings.addresses import is_loopback, machine_name
from byre.settings.sections import Web
from byre.times import wall_clock_ms
from byre.web.passwords import TooManyGuesses, is_session, is_signed_out
from byre.web.routing import json_response

OPEN_PATHS = ("/login", "/api/login", "/answer", "/api/answer")
HEADERS = {
    "content-security-policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "private, no-cache",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        refusal = await _refusal(Request(scope))
        await (refusal or self._app)(scope, receive, send_with_headers)


def session_cookie(request: Request) -> str:
    """Browsers share cookies between the ports of a host, so the name carries the port."""
    return f"byre-{request.scope['server'][1]}"


def password_fits(request: Request, password: str, web: Web) -> bool:
    doorkeeper = request.app.state.doorkeeper
    return bool(doorkeeper.admits(_client(request), password, web.password_hash, wall_clock_ms()))


async def _refusal(request: Request) -> Response | None:
    web: Web = request.app.state.settings().web
    path: str = request.scope["path"]
    if not _is_our_host(request, web):
        return PlainTextResponse(
            "This is not a name of this byre. To use it, set a password with `byre password` "
            "and add the name with `byre settings web.host_names=NAME`.",
            400,
        )
    # An export changes nothing, but it is too much work to let another site start it.
    is_guarded = request.method not in ("GET", "HEAD") or path == "/api/export"
    if is_guarded and _is_cross_site(request):
        return json_response({"error": "a page of another site may not do that"}, 403)
    if not web.password_hash:
        if is_loopback(_client(request)):
            return None
        return PlainTextResponse("Other machines need a password: `byre password --lan`.", 403)

    token = request.cookies.get(session_cookie(request), "")
    if is_session(token, web.password_hash, wall_clock_ms()) and not is_signed_out(
        request.app.state.db.home, token
    ):
        return None
    if path in OPEN_PATHS or path.startswith("/static/"):
        return None
    if (password := _sent_password(request)) is not None:
        try:
            if await run_in_threadpool(password_fits, request, password, web):
                return None
        except TooManyGuesses as error:
            return json_response({"error": str(error)}, 429)
        return json_response({"error": "wrong password"}, 401)
    if path.startswith("/api/"):
        return json_response({"error": "sign in, or send the password: curl -u :PASSWORD"}, 401)
    wanted = request.url.replace(scheme="", netloc="")
    return RedirectResponse(f"/login?{urlencode({'next': wanted})}", 303)


def _client(request: Request) -> str:
    return request.client.host if request.client else ""


def _is_our_host(request: Request, web: Web) -> bool:
    """A page elsewhere can point its own name at this machine, so only known names are served."""
    try:
        host = (urlsplit("//" + request.headers.get("host", "")).hostname or "").rstrip(".")
    except ValueError:
        return False
    if is_loopback(host):
        return True
    own = request.scope["server"][0], machine_name(), machine_name().removesuffix(".local")
    names = {name.lower() for name in (*own, web.listen, *web.host_names)}
    return bool(web.password_hash) and host in names


def _is_cross_site(request: Request) -> bool:
    """Browsers say where a write comes from in one of two headers; scripts send neither."""
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers["host"]


def _sent_password(request: Request) -> str | None:
    scheme, _, credentials = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return credentials
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(credentials).decode().partition(":")[2]
    return None
