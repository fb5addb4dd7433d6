"""A sow around her farrowing: posted activity, the check timer, and the fresh sows."""

from dataclasses import dataclass
from typing import Any

from byre.herd.fresh import FreshSow, fresh_sows
from byre.monitors.checks import Timer, enter_check, timers
from byre.monitors.feeds import post_activity
from byre.store import herd
from byre.times import iso
from byre.web.routing import Routes, Visit
from byre.web.words import Clock, counted

routes = Routes()


@dataclass(frozen=True)
class Round:
    """What farrowing_parts.html shows, by name and in walking order."""

    timers: dict[str, tuple[herd.Sow, Timer]]
    fresh: dict[str, FreshSow]


def round_of(visit: Visit) -> Round:
    db, now_ms = visit.db, visit.now_ms
    running = timers(db, visit.settings, now_ms)
    sows = sorted((herd.get_sow(db, name) for name in running), key=herd.walking_order)
    return Round(
        {sow.name: (sow, running[sow.name]) for sow in sows},
        {each.sow.name: each for each in fresh_sows(db, now_ms) if each.sow.name not in running},
    )


@routes.post("/api/activity")
def add_activity(
    visit: Visit, animal: str, time: list[str], active: list[float], minutes: float = 15
) -> str:
    return post_activity(visit.db, visit.settings, animal, time, active, minutes, visit.now_ms)


@routes.post("/api/sows/check")
def add_check(visit: Visit, sow: str, piglets: int, finished: bool = False) -> dict[str, Any]:
    timer = enter_check(visit.db, visit.settings, sow, piglets, finished, visit.now_ms)
    words = f"Sow {herd.get_sow(visit.db, sow).name}: {counted(piglets, 'piglet')}"
    if timer is None:
        words += ". The timer is off." + " Record her litter on her page." * bool(piglets)
    elif timer.due_ms is None:
        words += " so far."
    else:
        words += f" so far. Next check {Clock(visit.zone, visit.now_ms).when(timer.due_ms)}."
    return {"message": words, "warnings": [timer.warning] if timer and timer.warning else []}


@routes.get("/api/farrowings")
def list_farrowings(visit: Visit) -> dict[str, Any]:
    zone = visit.zone
    running = [
        {
            "animal": name,
            "checks": [{"time": iso(c.time_ms, zone), "piglets": c.piglets} for c in timer.checks],
            "next_check": timer.due_ms and iso(timer.due_ms, zone),
            "stalled": bool(timer.warning),
        }
        for name, (_, timer) in round_of(visit).timers.items()
    ]
    fresh = [
        {
            "animal": each.sow.name,
            "farrowed": iso(each.onset_ms, zone),
            "recorded": each.recorded,
            "hours_down": each.down_h,
        }
        for each in fresh_sows(visit.db, visit.now_ms)
    ]
    return {"farrowing": running, "fresh": fresh}
