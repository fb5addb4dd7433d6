"""Where the cat is, what the flap saw, and the cat's habits."""

from dataclasses import dataclass
from datetime import date, timedelta
from typing import Annotated, Literal

from msgspec import Meta
from starlette.responses import Response

from byre.flap.habits import Habits
from byre.flap.passages import Passage, headline, passage_json
from byre.flap.presence import HandSetting, parse_place, presence_json
from byre.flap.runs import length_ms, swapped
from byre.kinds import KINDS
from byre.links.names import gateway_of, upstream
from byre.monitors.flap_cover import outer_flaps
from byre.monitors.flap_trial import untried_flap
from byre.monitors.habits import site_habits
from byre.monitors.whereabouts import outside_today_ms, whereabouts
from byre.store import alarms, flaps, passages
from byre.store.subjects import node_name
from byre.times import MINUTE_MS
from byre.web.cards import cards_of, delivery_problems
from byre.web.charts import Band, Chart, Series, day_chart, figures, spread_ticks
from byre.web.rendering import animals_of, render
from byre.web.routing import Days, Routes, Visit, json_response
from byre_shared.observer import IN_REED, OUT_REED

routes = Routes()

TRACE_WIDTH = 1000  # in the units of the drawing
SHORTEST_TRACE_MS = 2000
DAILY_DAYS = 60


@dataclass(frozen=True)
class Seen:
    """A passage, with its pattern as SVG paths: the out reed above a line, the in reed below."""

    passage: Passage
    headline: str
    flap: str
    out_path: str
    in_path: str
    length_ms: int


@routes.get("/cat")
def cat_page(visit: Visit, last: Annotated[int, Meta(ge=1, le=200)] = 10) -> Response:
    db, everything = visit.db, not animals_of(visit).sows
    # A flap's own troubles belong here: while it is silent, the place shown may be wrong.
    known_flaps = flaps.list_flaps(db)
    own = {*known_flaps, *flaps.flap_node_ids(db)}
    for link in {node.link for node in outer_flaps(db, visit.settings.cat) if node.link}:
        own |= {link, *upstream(link), gateway_of(link) or link}
    current = [
        logged
        for logged in alarms.open_alarms(db)
        if everything
        or KINDS[logged.alarm.kind].about == "cat"
        or (KINDS[logged.alarm.kind].about != "sow" and logged.alarm.subject in own)
    ]
    events = passages.latest_events(db, last)
    return render(
        visit,
        "cat",
        presence=whereabouts(db, visit.settings, visit.now_ms),
        outside_ms=outside_today_ms(db, visit.settings, visit.now_ms),
        just_set=events[0] if events and isinstance(events[0], HandSetting) else None,
        untried=untried_flap(db, visit.now_ms),
        cards=cards_of(visit, current),
        seen=[_seen(visit, each) if isinstance(each, Passage) else each for each in events],
        exactly=hours_and_minutes,
        last=last,
        several_flaps=len(known_flaps) > 1,
        undelivered=delivery_problems(visit),
    )


@routes.get("/habits")
def habits_page(visit: Visit) -> Response:
    habits = site_habits(visit.db, visit.settings, visit.now_ms)
    charts = _habit_charts(habits) if habits else []
    return render(visit, "habits", habits=habits, charts=charts, exactly=hours_and_minutes)


@routes.get("/api/cat")
def where(visit: Visit) -> object:
    return presence_json(whereabouts(visit.db, visit.settings, visit.now_ms), visit.zone)


@routes.get("/api/passages")
def list_passages(visit: Visit, last: Annotated[int, Meta(ge=1, le=100_000)] = 20) -> object:
    return [
        {"id": passage.id, **passage_json(passage, visit.zone), "final": passage.final}
        for passage in reversed(passages.recent_passages(visit.db, last))
    ]


@routes.get("/api/habits")
def habits(visit: Visit, days: Days = 365) -> Response:
    return json_response(site_habits(visit.db, visit.settings, visit.now_ms, days))


@routes.post("/api/cat/set")
def set_place(visit: Visit, state: str) -> str:
    said = passages.set_presence(visit.db, visit.settings.cat, parse_place(state), visit.now_ms)
    return f"{said.headline}."


@routes.post("/api/cat/undo")
def undo_setting(visit: Visit, time_ms: int | None = None) -> str:
    return f"Taken back: {passages.undo_hand_setting(visit.db, time_ms).headline.lower()}."


@routes.post("/api/passages/correct")
def correct(visit: Visit, id: int, verdict: Literal["in", "out", "peek", "fault", "undo"]) -> str:
    passage = passages.correct(visit.db, id, None if verdict == "undo" else verdict)
    return f"{'Corrected' if passage.corrected else 'As decoded'}: {headline(passage).lower()}."


def hours_and_minutes(duration_ms: float) -> str:
    """For a figure, where a sentence would round: `1 h 31 min`."""
    hours, minutes = divmod(round(duration_ms / MINUTE_MS), 60)
    return " ".join([f"{hours} h"] * (hours > 0) + [f"{minutes} min"] * (minutes > 0 or not hours))


def _seen(visit: Visit, passage: Passage) -> Seen:
    found = flaps.pattern_before(visit.db, passage.flap, passage.pattern_ms + 1)
    runs = found.runs if found else ()
    if passage.flap in visit.settings.cat.swapped_reeds:
        runs = swapped(runs)
    total_ms = max(length_ms(runs), SHORTEST_TRACE_MS)
    paths, at = {OUT_REED: "", IN_REED: ""}, 0.0
    for state, duration_ms in runs:
        width = duration_ms / total_ms * TRACE_WIDTH
        for reed, height in (OUT_REED, -18), (IN_REED, 18):
            if state & reed:
                paths[reed] += f"M{at:.0f} 20v{height}h{max(width, 3):.0f}V20z"
        at += width
    name = node_name(visit.db, passage.flap)
    return Seen(passage, headline(passage), name, paths[OUT_REED], paths[IN_REED], total_ms)


def _habit_charts(habits: Habits) -> list[Chart]:
    by_hour = [
        Series("Went out", "out", figures(habits.out_by_hour)),
        Series("Came in", "in", figures(habits.in_by_hour)),
    ]
    charts = [day_chart("Passages by time of day", by_hour)]
    if any(habits.share_outside_by_hour):
        outside = [Series("Outside", "out", figures(habits.share_outside_by_hour, 100))]
        charts.append(day_chart("Share of each hour spent outside", outside, "%"))
    week = [
        Series(period.name, colour, period.per_day_by_hour, "line")
        for period, colour in ((habits.weekdays, "accent"), (habits.weekends, "out"))
    ]
    if habits.weekdays.days and habits.weekends.days:
        charts.append(day_chart("Passages an hour, weekdays and weekends", week))

    pace = [
        Series("Pause before going through", "accent", habits.hesitation_s_by_hour),
        Series("Time in the flap", "out", habits.open_s_by_hour),
    ]
    if any(habits.open_s_by_hour):
        charts.append(day_chart("Seconds at the flap", pace, " s"))

    daily = {date.fromisoformat(day.date): day for day in habits.daily}
    days = [max(daily) - timedelta(back) for back in reversed(range(DAILY_DAYS))]
    names = [f"{day.day} {day:%b}" for day in days]
    counts = [
        Series("Passages", "in", [daily[d].passages if d in daily else None for d in days]),
        Series("Usual", "ink", [daily[d].expected if d in daily else None for d in days], "line"),
    ]
    mondays = {index: names[index] for index, day in enumerate(days) if day.weekday() == 0}
    unknown = [Band("No data", "gap", at, at + 1) for at, d in enumerate(days) if d not in daily]
    unknown += [
        Band("Part day", "window", at, at + 1)
        for at, day in enumerate(days)
        if day in daily and not daily[day].whole
    ]
    charts.append(Chart("Passages a day", names, spread_ticks(mondays, len(days)), counts, unknown))
    return charts
