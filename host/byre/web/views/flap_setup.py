"""The guided first run of a flap."""

from typing import Literal

from starlette.exceptions import HTTPException
from starlette.responses import Response

from byre.monitors import flap_trial
from byre.monitors.whereabouts import flap_trouble, whereabouts
from byre.store import flaps, nodes
from byre.web.rendering import render
from byre.web.routing import Routes, Visit
from byre.web.views import destinations

routes = Routes()


@routes.get("/flap")
def flap_page(visit: Visit, id: str = "") -> Response:
    db = visit.db
    known = [nodes.get_node(db, flap) for flap in flaps.flap_node_ids(db)]
    node = _flap(visit, id) if id or known else None
    return render(
        visit,
        "flap_setup",
        known=known,
        node=node,
        trouble=node and flap_trouble(db, node, visit.now_ms),
        reeds=node and flap_trial.reeds_now(db, visit.settings.cat, node.id),
        trial=flap_trial.trial_of(db, node.id) if node else flap_trial.Trial(),
        presence=whereabouts(db, visit.settings, visit.now_ms),
        **destinations.page_values(visit),
    )


@routes.post("/api/flap/push")
def push(visit: Visit, way: Literal["out", "in", "again"], flap: str = "") -> str:
    node = _flap(visit, flap)
    if way == "again":
        flap_trial.start_again(visit.db, node.id)
        return "Push the flap outwards."
    if way == "out":
        flap_trial.pushed_outwards(visit.db, node.id, visit.now_ms)
        return "Seen. Now the other way."
    is_swapped = flap_trial.pushed_inwards(visit.db, visit.settings.cat, node.id, visit.now_ms)
    return "Both reeds work" + (", and byre has swapped them for you." if is_swapped else ".")


def _flap(visit: Visit, id_or_name: str) -> nodes.Node:
    """Without a name, the one enrolled last."""
    known = [nodes.get_node(visit.db, flap) for flap in flaps.flap_node_ids(visit.db)]
    if id_or_name:
        known = [node for node in known if node == nodes.find_node(visit.db, id_or_name)]
    if not known:
        raise HTTPException(404, "no such flap is enrolled")
    return max(known, key=lambda node: node.enrolled_ms)
