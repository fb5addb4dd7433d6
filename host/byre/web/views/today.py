"""The first page: the morning round, the cat, or the steps of a first run."""

from starlette.responses import Response

from byre.herd.status import LIKELY, herd_statuses, tonight
from byre.monitors.whereabouts import whereabouts
from byre.store import alarms
from byre.web.cards import cards_of, delivery_problems
from byre.web.rendering import animals_of, render
from byre.web.routing import Routes, Visit
from byre.web.views.cat import cat_page
from byre.web.views.farrowing import round_of
from byre.web.views.settings import setup_page

routes = Routes()


@routes.get("/")
def today_page(visit: Visit) -> Response:
    animals, open_alarms = animals_of(visit), alarms.open_alarms(visit.db)
    if not animals.sows and animals.cat:
        return cat_page(visit)
    if not (animals.sows or open_alarms or visit.settings.set_up):
        return setup_page(visit)

    statuses = herd_statuses(visit.db, visit.settings, visit.now_ms)
    return render(
        visit,
        "today",
        cards=cards_of(visit, open_alarms),
        statuses={status.sow.name: status for status in statuses},
        likely=LIKELY,
        round=round_of(visit),
        night=tonight(statuses, visit.now_ms, visit.zone),
        watched=sum(bool(status.ahead) for status in statuses),
        unknown=[status for status in statuses if status.cannot_tell(visit.now_ms)],
        presence=whereabouts(visit.db, visit.settings, visit.now_ms) if animals.cat else None,
        undelivered=delivery_problems(visit),
    )
