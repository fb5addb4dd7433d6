"""One sow: her forecast, her days, her alarms and her lines in the herd book."""

from datetime import date, timedelta
from typing import Annotated, Any

from msgspec import Meta
from starlette.exceptions import HTTPException
from starlette.responses import Response

from byre.alarms.wording import logged_json
from byre.errors import ByreError
from byre.herd.status import SowStatus, sow_json, sow_status
from byre.herd.words import COUNTS
from byre.records import Gap, SowEvent
from byre.store import activity, alarms, changes, gaps, herd, nodes, tags
from byre.store.history import sources_of
from byre.store.removal import has_history
from byre.store.subjects import node_name
from byre.times import DAY_MS, day_start_ms, iso, to_local
from byre.web.cards import cards_of
from byre.web.rendering import render
from byre.web.routing import Routes, Visit
from byre.web.sow_charts import sow_charts
from byre.web.views.farrowing import round_of
from byre.web.views.nodes import just_shaken
from byre.web.views.results import outlook_of

routes = Routes()

FIRST_DAY, LAST_DAY = date(1971, 1, 1), date(2200, 1, 1)
MOST_GAPS = 20
CHANGES_SHOWN = 5
# So soon after an entry, the form offers it again: a second tap must not wean her.
JUST_ENTERED_MS = 3 * DAY_MS
SHORTEST_SUCKLING_MS = 18 * DAY_MS


@routes.get("/sow")
def sow_page(
    visit: Visit,
    name: str,
    days: Annotated[int, Meta(ge=1, le=31)] = 4,
    until: date | None = None,
) -> Response:
    db, now_ms, zone = visit.db, visit.now_ms, visit.zone
    status = _status_of(visit, name)
    name, today = status.sow.name, to_local(now_ms, zone).date()
    if until and not FIRST_DAY < until < LAST_DAY:
        raise ByreError(f"there is no data for {until}")
    span_ms = _data_span(visit, name)
    last_day = min(
        until or (to_local(span_ms[1] - 1, zone).date() if span_ms and not status.tag else today),
        today,
    )
    start_ms = day_start_ms(last_day - timedelta(days - 1), zone)
    end_ms = min(day_start_ms(last_day + timedelta(1), zone), now_ms)

    hers = alarms.of_subject(db, "sow", name)
    standing = [each.alarm for each in hers if each.withdrawn_ms is None]
    shown = [a for a in standing if a.time_ms <= end_ms and (a.ended_ms or now_ms) >= start_ms]
    forecast = status.forecast if last_day == today else None
    current = [each for each in alarms.open_alarms(db) if each.alarm.subject in (name, status.tag)]
    worn, all_tags = tags.worn(db, now_ms), [n for n in nodes.list_nodes(db) if n.role != "flap"]
    return render(
        visit,
        "sow",
        status=status,
        cards=cards_of(visit, current),
        past=[each for each in reversed(hers) if each not in current],
        charts=sow_charts(visit, name, start_ms, end_ms, shown, forecast),
        round=round_of(visit),
        days=days,
        until=until,
        span_ms=(start_ms, end_ms - 1),
        earlier=last_day - timedelta(days) if span_ms and span_ms[0] < start_ms else None,
        later=last_day + timedelta(days) if last_day < today else None,
        day_after=lambda time_ms: to_local(time_ms + DAY_MS, zone).date(),
        gaps=_gaps(visit, name, start_ms, end_ms)[-MOST_GAPS:],
        gap_reasons=gaps.REASONS,
        lines=_book_lines(visit, name),
        next_event=_next_event(visit, status),
        changes=changes.recent(db, CHANGES_SHOWN, status.sow),
        removable=not has_history(db, name),
        spare=[node for node in all_tags if node.id not in worn],
        shaken=[node for node in just_shaken(all_tags, now_ms) if node.id != status.tag],
        litter=next((each for each in outlook_of(visit).sows if each.sow == name), None),
        node_name=lambda node: node_name(db, node),
    )


@routes.get("/api/sow")
def one_sow(visit: Visit, name: str) -> dict[str, Any]:
    db, zone, status = visit.db, visit.zone, _status_of(visit, name)
    events = [
        {"id": event.id, "event": event.kind, "time": iso(event.time_ms, zone)}
        | {key: getattr(event, key) for key in ("timed", *COUNTS, "note")}
        for event in herd.events_of(db, status.sow.name)
    ]
    fittings = [
        {
            "tag": tag.node,
            "on": iso(tag.start_ms, zone),
            "off": tag.end_ms and iso(tag.end_ms, zone),
        }
        for tag in tags.of_sow(db, status.sow.name)
    ]
    logged = [
        logged_json(a, zone, visit.now_ms) for a in alarms.of_subject(db, "sow", status.sow.name)
    ]
    return sow_json(status, zone) | {"events": events, "tags": fittings, "alarms": logged}


def _status_of(visit: Visit, name: str) -> SowStatus:
    if sow := herd.find_sow(visit.db, name):
        return sow_status(visit.db, visit.settings, sow, visit.now_ms)
    raise HTTPException(404, f"there is no sow {name!r} in the herd book")


def _next_event(visit: Visit, status: SowStatus) -> str:
    """What the form starts at. Where a slip would do harm, that is nothing."""
    stage, now_ms = status.stage, visit.now_ms
    _, entered_ms = herd.last_entered(visit.db, status.sow, stage.kind) or (None, 0)
    if stage.gone:
        return ""
    if not status.due_ms and now_ms - max(stage.start_ms, entered_ms) < JUST_ENTERED_MS:
        return stage.kind
    if stage.kind == "farrowed":
        return "weaned" if now_ms - stage.start_ms >= SHORTEST_SUCKLING_MS else ""
    if status.outlook != "not_expecting" and (status.due_ms or status.outlook != "no_tag"):
        return "farrowed"
    return "" if status.due_ms else "served"


def _book_lines(visit: Visit, name: str) -> list[SowEvent | tags.Assignment]:
    """Newest first."""
    lines: list[SowEvent | tags.Assignment] = [*herd.events_of(visit.db, name)]
    lines += tags.of_sow(visit.db, name)
    return sorted(lines, key=lambda it: -(it.time_ms if isinstance(it, SowEvent) else it.start_ms))


def _data_span(visit: Visit, name: str) -> tuple[int, int] | None:
    spans = [
        (max(span[0], start_ms), min(span[1], end_ms))
        for source, start_ms, end_ms in sources_of(visit.db, name)
        if (span := activity.span(visit.db, source)) and span[0] < end_ms and start_ms < span[1]
    ]
    return (min(a for a, _ in spans), max(b for _, b in spans)) if spans else None


def _gaps(visit: Visit, name: str, start_ms: int, end_ms: int) -> list[Gap]:
    parts = sources_of(visit.db, name, start_ms, end_ms)
    return [gap for part in parts for gap in gaps.read_gaps(visit.db, *part)]
