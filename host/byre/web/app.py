"""The web app: every route, behind the guard, with each failure put into one message."""

import logging

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from byre.errors import ByreError, DiskFull
from byre.settings.live import LiveSettings
from byre.store.database import Database
from byre.web.guard import Guard
from byre.web.passwords import Doorkeeper, TooManyGuesses
from byre.web.rendering import render_bare
from byre.web.routing import json_response
from byre.web.views import (
    alarms,
    cat,
    data,
    farrowing,
    flap_setup,
    herd,
    login,
    nodes,
    results,
    settings,
    sheets,
    sow,
    today,
)

log = logging.getLogger(__name__)

VIEWS = (
    today,
    herd,
    sow,
    farrowing,
    results,
    sheets,
    cat,
    flap_setup,
    alarms,
    nodes,
    settings,
    data,
    login,
)
STATIC: list[str | tuple[str, str]] = [
    ("byre.web", "static"),
    ("chartkick", "django/static/chartkick"),
]
STATUSES: dict[type, int] = {TooManyGuesses: 429, DiskFull: 507}


def create_app(db: Database) -> Starlette:
    app = Starlette(
        routes=[
            *(route for view in VIEWS for route in view.routes),
            Mount("/static", StaticFiles(packages=STATIC)),
        ],
        middleware=[Middleware(Guard), Middleware(GZipMiddleware, compresslevel=3)],
        exception_handlers=dict.fromkeys(
            (ByreError, HTTPException, ClientDisconnect, Exception), _explain
        ),
    )
    app.state.db = db
    app.state.settings = LiveSettings(db.home)
    app.state.doorkeeper = Doorkeeper()
    return app


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    elif isinstance(error, ByreError | ClientDisconnect):
        status, message = STATUSES.get(type(error), 400), str(error)
    else:
        log.error("%s failed", request.url.path, exc_info=error)
        status, message = 500, "byre could not do that; its log has the details"
    if request.url.path.startswith("/api/"):
        return json_response({"error": message}, status)
    return render_bare("error", status, message=message)
