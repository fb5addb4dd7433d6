"""The web app."""

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

from byre.alarms.wording import logged_json
from byre.live_settings import LiveSettings
from byre.store import alarms
from byre.store.database import Database
from byre.times import DAY_MS, wall_clock_ms


def create_app(db: Database) -> Starlette:
    settings = LiveSettings(db.home)

    def list_alarms(request: Request) -> JSONResponse:
        now_ms = wall_clock_ms()
        found = {a.id: a for a in alarms.recent(db, now_ms - 7 * DAY_MS) + alarms.open_alarms(db)}
        kept = [a for _, a in sorted(found.items()) if a.withdrawn_ms is None]
        return JSONResponse([logged_json(a, settings().zone, now_ms) for a in kept])

    return Starlette(routes=[Route("/api/alarms", list_alarms)])
