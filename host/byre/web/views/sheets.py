"""Pages for the printer: cards to hang at the pens, and the batch report."""

from datetime import date
from typing import Any

from starlette.exceptions import HTTPException
from starlette.responses import Response

from byre.herd.litter_records import litter_records
from byre.herd.report import batch_report, report_json
from byre.herd.status import sow_statuses
from byre.store import herd
from byre.store.subjects import node_name
from byre.web.rendering import render, sheet_of
from byre.web.routing import PageNumber, Routes, Visit

routes = Routes()


@routes.get("/cards")
def cards_page(
    visit: Visit, name: str = "", room: str = "", batch: str = "", page: PageNumber = 1
) -> Response:
    db = visit.db
    if not name:
        sows = [s for s in herd.list_sows(db) if room in ("", s.room) and batch in ("", s.batch)]
    elif sow := herd.find_sow(db, name):
        sows = [sow]
    else:
        raise HTTPException(404, f"there is no sow {name!r} in the herd book")
    sheet, cards = sheet_of(sows, page), []
    for status in sow_statuses(db, visit.settings, sheet.rows, visit.now_ms):
        events = herd.events_of(db, status.sow.name)
        litters = litter_records(events, visit.zone)
        since_ms = litters[-1].farrowed.time_ms if litters else 0
        services = [e for e in events if e.kind == "served" and e.time_ms > since_ms]
        cards.append((status, litters, services, [event for event in events if event.note]))
    return render(visit, "cards", sheet=sheet, cards=cards, node_name=lambda n: node_name(db, n))


@routes.get("/report")
def report_page(
    visit: Visit,
    batch: str = "",
    room: str = "",
    start: date | None = None,
    end: date | None = None,
    page: PageNumber = 1,
) -> Response:
    found = batch_report(visit.db, visit.settings, visit.now_ms, batch, room, start, end)
    rooms, batches = herd.rooms_and_batches(herd.list_sows(visit.db))
    return render(
        visit,
        "report",
        report=found,
        sheet=sheet_of(found.lines, page),
        rooms=rooms,
        batches=batches,
        room=room,
        batch=batch,
        start=start,
        end=end,
    )


@routes.get("/api/report")
def report(
    visit: Visit,
    batch: str = "",
    room: str = "",
    start: date | None = None,
    end: date | None = None,
) -> dict[str, Any]:
    found = batch_report(visit.db, visit.settings, visit.now_ms, batch, room, start, end)
    return report_json(found, visit.zone)
