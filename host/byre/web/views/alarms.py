"""The alarm log, and what a person does about an alarm."""

from typing import Any, Literal

from starlette.exceptions import HTTPException
from starlette.responses import Response

from byre.alarms.life import Judgement, State
from byre.alarms.wording import headline, logged_json
from byre.errors import ByreError
from byre.kinds import KINDS, check_kinds
from byre.monitors import answers
from byre.notify.replies import ACTIONS, read_reply, take_reply
from byre.store import alarms, calls
from byre.store.overview import alarm_kinds
from byre.store.subjects import name_of
from byre.times import DAY_MS, parse_time
from byre.web.cards import card_of
from byre.web.rendering import render, render_bare, sheet_of
from byre.web.routing import Days, PageNumber, Routes, Visit
from byre.web.words import Clock

routes = Routes()

DONE = {"seen": "Marked as seen", "snooze": "Snoozed"}


@routes.get("/alarms")
def log_page(visit: Visit, kind: str = "", days: Days = 30, page: PageNumber = 1) -> Response:
    logged = alarm_kinds(visit.db, visit.now_ms - days * DAY_MS)
    kinds = {its_kind for _, its_kind in logged} | {kind}
    sheet = sheet_of([number for number, its_kind in logged if kind in ("", its_kind)], page)
    return render(
        visit,
        "alarms",
        sheet=sheet,
        cards=[card_of(visit, alarms.get(visit.db, number)) for number in sheet.rows],
        kinds={name: each.title for name, each in KINDS.items() if name in kinds},
        calls={number: calls.of_alarm(visit.db, number) for number in sheet.rows},
        kind=kind,
        days=days,
    )


@routes.get("/api/alarms")
def list_alarms(
    visit: Visit,
    days: Days = 7,
    since: str = "",
    state: State | Literal["all"] | None = None,
    kind: str = "",
    animal: str = "",
) -> list[dict[str, Any]]:
    check_kinds(kind)
    since_ms = parse_time(since, visit.zone) if since else visit.now_ms - days * DAY_MS
    found = {each.id: each for each in alarms.recent(visit.db, since_ms)}
    found |= {each.id: each for each in alarms.open_alarms(visit.db)}
    return [
        logged_json(each, visit.zone, visit.now_ms)
        for each in sorted(found.values(), key=lambda each: (each.alarm.time_ms, each.id))
        if (state in ("all", each.state(visit.now_ms)) if state else each.withdrawn_ms is None)
        and (not kind or each.alarm.kind in map(str.strip, kind.split(",")))
        and animal in ("", each.alarm.subject)
    ]


@routes.get("/api/alarm")
def one_alarm(visit: Visit, id: int) -> dict[str, Any]:
    try:
        return logged_json(alarms.get(visit.db, id), visit.zone, visit.now_ms)
    except ByreError as error:
        raise HTTPException(404, str(error)) from None


@routes.post("/api/alarms/acknowledge")
def acknowledge(visit: Visit, id: list[int], by: str = "") -> str:
    answers.acknowledge(visit.db, id, visit.now_ms, by.strip() or None)
    return "Marked as seen. Nobody else will be called."


@routes.post("/api/alarms/snooze")
def snooze(visit: Visit, id: list[int], hours: float = 2, by: str = "") -> str:
    until_ms = answers.snooze(visit.db, id, hours, visit.now_ms, by.strip() or None)
    return f"Snoozed until {Clock(visit.zone, visit.now_ms).when(until_ms)}."


@routes.post("/api/alarms/mark")
def mark(visit: Visit, id: list[int], verdict: Judgement) -> str:
    answers.judge(visit.db, id, verdict, visit.now_ms)
    return f"Marked as {verdict}."


@routes.get("/answer")
def answer_page(visit: Visit, t: str = "") -> Response:
    """Where a message's link leads. The token stands in for the password."""
    reply = read_reply(visit.db, t, visit.now_ms)
    shown = [
        (
            headline(each.alarm, name_of(visit.db, visit.settings, each.alarm)),
            each.state(visit.now_ms),
        )
        for each in reply.alarms
    ]
    if reply.is_used:
        return render_bare("answer", label=DONE[reply.action], alarms=shown, token=None)
    return render_bare("answer", label=ACTIONS[reply.action], alarms=shown, token=t)


@routes.post("/api/answer")
def answer(visit: Visit, t: str) -> str:
    return f"{DONE[take_reply(visit.db, t, visit.now_ms).action]}."
