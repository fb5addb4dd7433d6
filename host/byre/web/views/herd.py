"""The herd list, and entries in the herd book for one sow or many."""

from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta
from starlette.responses import Response

from byre.errors import ByreError
from byre.herd import entries, tagging, undoing
from byre.herd.entries import Outcome, Unconfirmed
from byre.herd.status import herd_statuses, sow_json, sow_statuses
from byre.herd.words import COUNTS
from byre.records import EventKind
from byre.store import changes, herd
from byre.store.subjects import node_name
from byre.times import DAY_MS, iso, parse_time, to_local
from byre.web.rendering import render, sheet_of
from byre.web.routing import PageNumber, Routes, Visit, json_response

Id = Annotated[int, Meta(ge=1, le=2**62)]
CHANGES_SHOWN = 10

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
    rooms, batches = herd.rooms_and_batches(sows)
    statuses = sow_statuses(db, visit.settings, sheet.rows, visit.now_ms)
    return render(
        visit,
        "herd",
        sheet=sheet,
        statuses=statuses,
        tag_names={each.tag: node_name(db, each.tag) for each in statuses if each.tag},
        rooms=rooms,
        batches=batches,
        changes=changes.recent(db, CHANGES_SHOWN),
        find=find,
        room=room,
        batch=batch,
    )


@routes.get("/api/sows")
def list_sows(visit: Visit) -> list[dict[str, Any]]:
    statuses = herd_statuses(visit.db, visit.settings, visit.now_ms)
    return [sow_json(status, visit.zone) for status in statuses]


@routes.get("/api/changes")
def list_changes(visit: Visit, last: PageNumber = 20) -> list[dict[str, Any]]:
    return [
        {"change": each.id, "time": iso(each.time_ms, visit.zone), "what": each.title}
        for each in changes.recent(visit.db, last)
    ]


@routes.post("/api/changes/undo")
def undo_change(visit: Visit, change: Id | None = None) -> Response:
    return _answer(visit, undoing.undo_change, change)


@routes.post("/api/sows/add")
def add_sows(
    visit: Visit,
    sow: list[str],
    room: str = "",
    pen: str = "",
    batch: str = "",
    due: str = "",
    confirm: bool = False,
) -> Response:
    """Each `sow` may hold a list of names."""
    place = [part.strip() or None for part in (room, pen, batch)]
    return _answer(visit, entries.add_sows, sow, place, due=due, confirm=confirm)


@routes.post("/api/sows/move")
def move_sows(
    visit: Visit, sow: list[str], room: str = "", pen: str = "", batch: str = ""
) -> Response:
    """What is left empty stays as it is."""
    if not any(place := [part.strip() or None for part in (room, pen, batch)]):
        raise ByreError("give a room, a pen or a batch")
    return _answer(visit, entries.move_sows, sow, place)


@routes.post("/api/sows/place")
def place_sow(visit: Visit, sow: str, room: str, pen: str, batch: str) -> Response:
    """What is left empty is cleared."""
    return _answer(visit, entries.move_sows, [sow], [room, pen, batch])


@routes.post("/api/sows/rename")
def rename(visit: Visit, sow: str, name: str) -> Response:
    return _answer(visit, entries.renumber, sow, name)


@routes.post("/api/sows/remove")
def remove(visit: Visit, sow: str) -> Response:
    return _answer(visit, entries.remove_mistyped, sow)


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
    piglets: int | None = None,
    note: str = "",
    confirm: bool = False,
) -> Response:
    counts = dict(zip(COUNTS, (parity, born_alive, stillborn, piglets), strict=True))
    at = _joined(visit, at, clock)
    return _answer(visit, entries.enter_event, sow, event, at, **counts, note=note, confirm=confirm)


@routes.post("/api/sows/undo")
def undo_event(visit: Visit, sow: str, event: EventKind, time: str) -> Response:
    return _answer(visit, undoing.undo_entries, [sow], event, time_ms=parse_time(time, visit.zone))


@routes.post("/api/entries/edit")
def edit_entry(
    visit: Visit,
    id: Id,
    at: str = "",
    clock: str = "",
    parity: int | None = None,
    born_alive: int | None = None,
    stillborn: int | None = None,
    piglets: int | None = None,
    note: str = "",
    clear: bool = False,
    confirm: bool = False,
) -> Response:
    counts = dict(zip(COUNTS, (parity, born_alive, stillborn, piglets), strict=True))
    if clock and not at:
        at = str(to_local(herd.get_event(visit.db, id)[1].time_ms, visit.zone).date())
    at, flags = _joined(visit, at, clock), {"clear": clear, "confirm": confirm}
    return _answer(visit, entries.edit_event, id, at, **counts, note=note, **flags)


@routes.post("/api/entries/undo")
def undo_entry(visit: Visit, id: Id, remove: bool = False) -> Response:
    return _answer(visit, undoing.undo_entry, id, remove=remove)


@routes.post("/api/tags/assign")
def assign(
    visit: Visit,
    tag: str,
    sow: str,
    at: str = "",
    clock: str = "",
    instead: bool = False,
    confirm: bool = False,
) -> Response:
    at = _joined(visit, at, clock)
    return _answer(visit, tagging.assign_tags, [(tag, sow)], at, instead=instead, confirm=confirm)


@routes.post("/api/tags/unassign")
def unassign(
    visit: Visit, sow: list[str], at: str = "", clock: str = "", confirm: bool = False
) -> Response:
    return _answer(visit, tagging.take_tags_off, sow, _joined(visit, at, clock), confirm=confirm)


@routes.post("/api/tags/undo")
def undo_fitting(visit: Visit, sow: str, time: str) -> Response:
    return _answer(visit, undoing.undo_entries, [sow], None, time_ms=parse_time(time, visit.zone))


def _answer(visit: Visit, act: Callable[..., Outcome], *values: Any, **named: Any) -> Response:
    try:
        outcome = act(visit.db, visit.settings, *values, now_ms=visit.now_ms, **named)
    except Unconfirmed as error:
        warnings = entries.held_lines(error.held, "")
        answer = {"error": str(error), "warnings": warnings, "unconfirmed": list(error.held)}
        return json_response(answer, 400)
    return json_response(
        {
            "message": outcome.message,
            "warnings": outcome.warnings,
            "unconfirmed": list(outcome.held),
            "change": outcome.change,
        }
    )


def _joined(visit: Visit, at: str, clock: str) -> str:
    """Forms ask for the date and the time of day apart.

    A time alone is today's, or yesterday's if that was within twelve hours.
    """
    if clock and not at:
        before = to_local(visit.now_ms - DAY_MS // 2, visit.zone)
        is_since = clock >= f"{before:%H:%M}"
        at = str((before if is_since else to_local(visit.now_ms, visit.zone)).date())
    return f"{at}T{clock}" if clock else at
