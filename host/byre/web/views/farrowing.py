"""What comes in about a sow around her farrowing."""

from byre.monitors.feeds import post_activity
from byre.web.routing import Routes, Visit

routes = Routes()


@routes.post("/api/activity")
def add_activity(
    visit: Visit, animal: str, time: list[str], active: list[float], minutes: float = 15
) -> str:
    return post_activity(visit.db, visit.settings, animal, time, active, minutes, visit.now_ms)
