"""The tags and flaps: how they are doing, and enrolling, naming and finding them."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.responses import Response

from byre.kinds import kinds_about
from byre.links.names import spoken
from byre.monitors.battery import battery_of, battery_percent
from byre.monitors.node_status import (
    NodeStatus,
    node_status,
    node_statuses,
    status_json,
    stranger_json,
)
from byre.store import alarms, links, nodes, tags
from byre.store.nodes import Node
from byre.times import DAY_MS, MINUTE_MS, to_local
from byre.transfer.enrolments import MAX_BYTES, import_nodes, remove_node
from byre.web.cards import cards_of
from byre.web.charts import Chart, Series, spread_ticks
from byre.web.rendering import render, sheet_of
from byre.web.routing import FORM_BYTES, PageNumber, Routes, Visit

routes = Routes()

SHAKEN_MS = 3 * MINUTE_MS
BATTERY_DAYS = 30


def just_shaken(among: Iterable[Node], now_ms: int) -> list[Node]:
    """The latest first."""
    shaken = [node for node in among if node.shaken_ms and now_ms - node.shaken_ms < SHAKEN_MS]
    return sorted(shaken, key=lambda node: node.shaken_ms or 0, reverse=True)


@routes.get("/nodes")
def nodes_page(visit: Visit, find: str = "", page: PageNumber = 1) -> Response:
    statuses = node_statuses(visit.db, visit.settings, visit.now_ms, batteries=False)
    by_id = {status.node.id: status for status in statuses}
    found = [status for status in statuses if status.matches(find)]
    sheet = sheet_of(sorted(found, key=lambda status: not status.problems), page)
    shaken = just_shaken((status.node for status in statuses), visit.now_ms)
    return render(
        visit,
        "nodes",
        enrolled=len(statuses),
        sheet=sheet,
        statuses=[_with_battery(visit, status) for status in sheet.rows],
        shaken=[by_id[node.id] for node in shaken],
        strangers=nodes.strangers(visit.db),
        links=sorted(links.states(visit.db).items()),
        spoken=spoken,
        find=find,
        most_bytes=MAX_BYTES,
    )


@routes.get("/node")
def node_page(visit: Visit, id: str) -> Response:
    node = nodes.find_node(visit.db, id)
    if node is None:
        raise HTTPException(404, f"no node {id!r} is enrolled")
    own = alarms.open_alarms(visit.db, (*kinds_about("node"), "flap_fault"))
    current = [each for each in own if each.alarm.subject == node.id]
    return render(
        visit,
        "node",
        status=node_status(visit.db, visit.settings, node, visit.now_ms),
        cards=cards_of(visit, current),
        chart=_battery_chart(visit, node),
        fittings=tags.of_node(visit.db, node.id)[::-1],
        spoken=spoken,
    )


@routes.get("/api/nodes")
def list_nodes(visit: Visit) -> list[dict[str, Any]]:
    statuses = node_statuses(visit.db, visit.settings, visit.now_ms)
    others = [stranger_json(other, visit.zone) for other in nodes.strangers(visit.db)]
    return [status_json(status, visit.zone) for status in statuses] + others


@routes.post("/api/nodes/import", MAX_BYTES + FORM_BYTES)
def enrol(visit: Visit, file: UploadFile) -> str:
    done = import_nodes(visit.db, file.file.read(), file.filename or "the file")
    return f"Enrolled: {done.new} new, {done.known} known already."


@routes.post("/api/nodes/name")
def rename(visit: Visit, node: str, name: str) -> str:
    nodes.rename(visit.db, nodes.get_node(visit.db, node).id, name.strip())
    return "Name saved."


@routes.post("/api/nodes/remove")
def remove(visit: Visit, node: str) -> str:
    found = nodes.get_node(visit.db, node)
    sow = tags.wearer(visit.db, found.id, visit.now_ms)
    remove_node(visit.db, found.id, visit.now_ms)
    loss = f" Sow {sow} now has no tag, and is not watched." if sow else ""
    return f"Removed {found.label}. Its data stays.{loss}"


def _with_battery(visit: Visit, status: NodeStatus) -> NodeStatus:
    return replace(status, battery=battery_of(visit.db, status.node, visit.settings, visit.now_ms))


def _battery_chart(visit: Visit, node: Node) -> Chart | None:
    """The last reading of each day."""
    times_ms = [visit.now_ms - back * DAY_MS for back in reversed(range(BATTERY_DAYS))]
    days = [to_local(time_ms, visit.zone).date() for time_ms in times_ms]
    charge = {
        to_local(time_ms, visit.zone).date(): battery_percent(mv, visit.settings.nodes)
        for time_ms, mv in nodes.battery_history(visit.db, node.id, times_ms[0])
    }
    if len(charge) < 2:
        return None
    names = [f"{day.day} {day:%b}" for day in days]
    series = [Series("Charge", "accent", [charge.get(day) for day in days])]
    return Chart(
        "Battery", names, spread_ticks(dict(enumerate(names)), len(days)), series, unit="%", top=100
    )
