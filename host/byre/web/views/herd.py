"""The herd list, and entries in the herd book for one sow or many."""

import re
from typing import Any

from starlette.responses import Response

from byre.errors import ByreError
from byre.herd.entries import enter_event, entry_time, place_sows, take_tags_off, undo_entry
from byre.herd.status import herd_statuses, sow_json, sow_status
from byre.herd.tagging import assign_tag
from byre.records import EventKind
from byre.store import herd
from byre.store.removal import remove_sow
from byre.store.subjects import node_name
from byre.times import parse_time, to_local
from byre.web.rendering import render, sheet_of
from byre.web.routing import PageNumber, Routes, Visit
from byre.web.words import Clock, counted

routes = Routes()


@routes.get("/herd")
def herd_page(
    visit: Visit, find: str = "", room: str = "", batch: str = "", page: PageNumber = 1
) -> Response:
    db, wanted = visit.db, find.strip().casefold()
    # A search also finds those who have left, so that a wrong entry can be undone.
    sows = herd.list_sows(db, departed=bool(wanted))
    sheet = sheet_of(
        [
            sow
            for sow in sows
            if wanted in sow.name.casefold() and room in ("", sow.room) and batch in ("", sow.batch)
        ],
        page,
    )
    statuses = [sow_status(db, visit.settings, sow, visit.now_ms) for sow in sheet.rows]
    return render(
        visit,
        "herd",
        sheet=sheet,
        statuses=statuses,
        tag_names={each.tag: node_name(db, each.tag) for each in statuses if each.tag},
        rooms=[*dict.fromkeys(sow.room for sow in sows if sow.room)],
        batches=sorted({sow.batch for sow in sows if sow.batch}),
        find=find,
        room=room,
        batch=batch,
    )


@routes.get("/api/sows")
def list_sows(visit: Visit) -> list[dict[str, Any]]:
    statuses = herd_statuses(visit.db, visit.settings, visit.now_ms)
    return [sow_json(status, visit.zone) for status in statuses]


@routes.post("/api/sows/add")
def add_sows(visit: Visit, sow: list[str], room: str = "", pen: str = "", batch: str = "") -> str:
    """Each `sow` may hold several names, one a line."""
    lines = (line.strip() for text in sow for line in re.split(r"[\r\n]+", text))
    names = [*dict.fromkeys(filter(None, lines))]
    if not names:
        raise ByreError("type at least one name or ear number")
    with visit.db.transaction():
        new = sum(herd.find_sow(visit.db, name) is None for name in names)
        _move(visit, names, room, pen, batch)
    known = f" Already in the book: {len(names) - new}." if new < len(names) else ""
    return f"Added {counted(new, 'sow')}.{known}"


@routes.post("/api/sows/move")
def move_sows(visit: Visit, sow: list[str], room: str = "", pen: str = "", batch: str = "") -> str:
    """What is left empty stays as it is."""
    if not (room + pen + batch).strip():
        raise ByreError("give a room, a pen or a batch")
    _move(visit, [herd.get_sow(visit.db, name).name for name in sow], room, pen, batch)
    return f"Moved {_who(sow)}."


@routes.post("/api/sows/place")
def place_sow(visit: Visit, sow: str, room: str, pen: str, batch: str) -> str:
    """What is left empty is cleared."""
    place_sows(visit.db, [herd.get_sow(visit.db, sow).name], room, pen, batch)
    return "Saved."


@routes.post("/api/sows/remove")
def remove(visit: Visit, sow: str) -> str:
    remove_sow(visit.db, sow)
    return f"Removed sow {sow}."


@routes.post("/api/sows/record")
def record(
    visit: Visit,
    sow: list[str],
    event: EventKind,
    at: str = "",
    clock: str = "",
    parity: int | None = None,
    born_alive: int | None = None,
    stillborn: int | None = None,
) -> str:
    litter = {"parity": parity, "born_alive": born_alive, "stillborn": stillborn}
    at = _joined(visit, at, clock)
    time_ms = enter_event(visit.db, visit.settings, sow, event, at, visit.now_ms, **litter)
    when = Clock(visit.zone, visit.now_ms).entry(time_ms)
    return f"Recorded for {_who(sow)}: {event.replace('_', ' ')} {when}."


@routes.post("/api/sows/undo")
def undo_event(visit: Visit, sow: str, event: EventKind, time: str) -> str:
    undo_entry(visit.db, sow, event, parse_time(time, visit.zone))
    return "Entry removed."


@routes.post("/api/tags/assign")
def assign(visit: Visit, tag: str, sow: str, at: str = "", clock: str = "") -> dict[str, Any]:
    time_ms, _ = entry_time(visit.settings, _joined(visit, at, clock), visit.now_ms)
    warnings = assign_tag(visit.db, visit.settings, tag, sow.strip(), time_ms, visit.now_ms)
    message = f"Tag {node_name(visit.db, tag)} is on sow {sow.strip()}."
    return {"message": message, "warnings": warnings}


@routes.post("/api/tags/unassign")
def unassign(visit: Visit, sow: list[str], at: str = "", clock: str = "") -> str:
    count = take_tags_off(visit.db, visit.settings, sow, _joined(visit, at, clock), visit.now_ms)
    return f"Took {counted(count, 'tag')} off."


@routes.post("/api/tags/undo")
def undo_fitting(visit: Visit, sow: str, time: str) -> str:
    undo_entry(visit.db, sow, "tag", parse_time(time, visit.zone))
    return "Entry removed."


def _move(visit: Visit, names: list[str], *place: str) -> None:
    place_sows(visit.db, names, *(part.strip() or None for part in place))


def _joined(visit: Visit, at: str, clock: str) -> str:
    """Forms ask for the date and the time of day apart; a time alone is today's."""
    return f"{at or to_local(visit.now_ms, visit.zone).date()}T{clock}" if clock else at


def _who(sows: list[str]) -> str:
    return f"sow {sows[0]}" if len(sows) == 1 else counted(len(sows), "sow")
