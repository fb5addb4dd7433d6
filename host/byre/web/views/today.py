"""The first page: the morning round, the cat, or the steps of a first run."""

from starlette.responses import Response

from byre.herd.status import SowStatus, herd_statuses
from byre.notify.digest import LIKELY
from byre.store import alarms, passages
from byre.times import DAY_MS, to_local
from byre.web.cards import cards_of, delivery_problems
from byre.web.rendering import animals_of, render
from byre.web.routing import Routes, Visit
from byre.web.views.cat import cat_page
from byre.web.views.settings import setup_page

routes = Routes()

MORNING_HOUR = 6
# From this hour, whoever looks is starting the day, and "tonight" is the night to come.
FIRST_ROUND_HOUR = 4
# An untagged sow is listed this near to her due date.
TAG_BEFORE_MS, OVERDUE_MS = 5 * DAY_MS, 7 * DAY_MS


@routes.get("/")
def today_page(visit: Visit) -> Response:
    animals, open_alarms = animals_of(visit), alarms.open_alarms(visit.db)
    if not animals.sows and animals.cat:
        return cat_page(visit)
    if not animals.sows and not open_alarms:
        return setup_page(visit)

    statuses = herd_statuses(visit.db, visit.settings, visit.now_ms)
    hours = hours_to_morning(to_local(visit.now_ms, visit.zone).hour)
    watched = [(s, getattr(s.forecast, f"chance_{hours}h")) for s in statuses if s.forecast]
    return render(
        visit,
        "today",
        cards=cards_of(visit, open_alarms),
        statuses={status.sow.name: status for status in statuses},
        hours=hours,
        likely=LIKELY,
        tonight=[(status, chance) for status, chance in watched if chance >= LIKELY],
        watched=len(watched),
        unknown=[status for status in statuses if _cannot_tell(status, visit.now_ms)],
        presence=passages.presence(visit.db, visit.settings.cat),
        undelivered=delivery_problems(visit),
    )


def hours_to_morning(hour: int) -> int:
    """The shortest of the forecast's spans that covers the night, from that hour on the clock."""
    left = MORNING_HOUR - hour + 24 * (hour >= FIRST_ROUND_HOUR)
    return 6 if left <= 6 else 12 if left <= 12 else 24


def _cannot_tell(status: SowStatus, now_ms: int) -> bool:
    if status.outlook == "no_tag":
        return -OVERDUE_MS < (status.stage.due_ms or 0) - now_ms < TAG_BEFORE_MS
    return status.outlook in ("learning", "no_data", "stale")
