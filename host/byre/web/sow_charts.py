"""A sow's days as charts that share one time axis: what she did, and what her alarms rest on."""

from collections.abc import Sequence

import numpy as np

from byre.kinds import KINDS, AlarmKind
from byre.monitors.sows import herd_model
from byre.records import Alarm, Flags, Forecast, SowHistory, Times
from byre.sow.activity_types import TYPES, UPRIGHT_MEMORY_MS, minutes_per_hour
from byre.sow.episodes import Signal
from byre.sow.hours import hourly
from byre.sow.watch import explain, history_start_ms, observe
from byre.store import herd
from byre.store.filled_hours import filled_hours
from byre.store.history import sow_history
from byre.store.rooms import Room
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from byre.web.charts import Band, Chart, HourAxis, Series
from byre.web.label_chart import label_charts
from byre.web.routing import Visit
from byre.web.words import Clock, sentence

TYPE_LOOKS = {
    "high_active": ("Very active", "active-2"),
    "medium_active": ("Active", "active-1"),
    "lying_sternal": ("Lying on her belly", "rest-1"),
    "lying_side_1": ("On one side", "rest-2"),
    "lying_side_2": ("On the other", "rest-3"),
    "unknown": ("Unclear", "unclear"),
}
AHEAD_MS = 36 * HOUR_MS  # the most of a forecast's window that is drawn
# Tags report every few minutes, so data that is this late is not yet a gap.
UNDER_WAY_MS = 30 * MINUTE_MS


def sow_charts(
    visit: Visit,
    sow: str,
    start_ms: int,
    end_ms: int,
    alarms: Sequence[Alarm],
    forecast: Forecast | None,
) -> list[Chart]:
    """Her activity first; none at all if she has no data in that span."""
    db, settings, model = visit.db, visit.settings, herd_model(visit.db)
    from_ms = history_start_ms(herd.events_of(db, sow), model, settings.herd, start_ms)
    history = sow_history(db, sow, min(from_ms, start_ms - UPRIGHT_MEMORY_MS), end_ms)
    hours = hourly(history, start_ms // HOUR_MS, -(-end_ms // HOUR_MS))
    if not hours.coverage.any():
        return []

    windows = []
    if forecast and not forecast.begun and forecast.earliest_ms and forecast.latest_ms:
        is_near = forecast.earliest_ms < end_ms + DAY_MS
        windows = [(forecast.earliest_ms, forecast.latest_ms)] if is_near else []
    last_ms = max([end_ms, *(min(latest, end_ms + AHEAD_MS) for _, latest in windows)])
    axis = HourAxis(start_ms, last_ms, visit.zone)
    empty = (hours.coverage == 0) & (hours.end_ms - HOUR_MS < visit.now_ms - UNDER_WAY_MS)
    farrowed = [(e.time_ms, e.time_ms) for e in history.events if e.kind == "farrowed"]
    bands = [
        *axis.bands("No data", "gap", _spans(empty, hours.end_ms - HOUR_MS)),
        *axis.bands("Likely farrowing", "window", windows),
        *axis.bands("Farrowed", "ink", farrowed),
    ]

    if len(history.summaries):
        series, note = _types(history, axis), "These types have not been checked on real sows."
    else:
        note = ""
        active = axis.place(hours.end_ms - HOUR_MS, hours.active * hours.coverage, 60)
        series = [Series("Active", "active-2", active)]
    if empty.any():
        filled = filled_hours(db, sow, hours.first, hours.first + len(empty))
        minutes = axis.place(hours.end_ms - HOUR_MS, np.where(empty, filled, np.nan), 60)
        series.append(Series("Active, filled in (a guess)", "filled", minutes))
    title = "Minutes of each hour"
    charts = [Chart(title, axis.columns, axis.ticks, series, bands, " min", 60, note)]
    charts += label_charts(db, sow, start_ms, end_ms, axis, bands)

    seen = observe(history, model, settings.herd, visit.zone, end_ms, start_ms)
    why = explain(seen, Room.of(db, herd.get_sow(db, sow)).stir(*seen.span))
    starts_ms = why.end_ms - HOUR_MS
    restless = [
        Series("Restless", "active-1", axis.place(starts_ms, why.restless, 100)),
        Series("Her usual", "ink", axis.place(starts_ms, why.usual, 100), "line"),
    ]
    marked = bands + _marks(axis, alarms)
    note = "Getting up again and again counts for more than one long meal."
    if stirs := _spans(why.stirred & (why.end_ms > start_ms), starts_ms):
        marked += axis.bands("Room stirred", "stirred", stirs)
        longest = Clock(visit.zone, visit.now_ms).span(*max(stirs, key=lambda s: s[1] - s[0]))
        note += (
            f" The whole room was stirred {longest}{' and at other times' * (len(stirs) > 1)}: "
            "her room-mates were up too, so it is not taken for nest building."
        )
    title = "How restless she is, against her usual day"
    charts.append(Chart(title, axis.columns, axis.ticks, restless, marked, "%", 100, note))

    for kind, signal in why.signals.items():
        own = [alarm for alarm in alarms if alarm.kind.startswith(kind)]
        # A signal that raised nothing is shown only for farrowing, which farmers follow.
        if (own or kind == "farrowing") and np.isfinite(signal.values).any():
            charts.append(_signal_chart(kind, signal, starts_ms, axis, bands + _marks(axis, own)))
    return charts


def _spans(flags: Flags, starts_ms: Times) -> list[tuple[int, int]]:
    """Of each run of flagged hours."""
    edges = np.flatnonzero(np.diff(np.r_[0, flags, 0])).reshape(-1, 2)
    return [(int(starts_ms[first]), int(starts_ms[end - 1]) + HOUR_MS) for first, end in edges]


def _types(history: SowHistory, axis: HourAxis) -> list[Series]:
    starts_ms, minutes = minutes_per_hour(history.summaries, history.tagged_ms)
    return [
        Series(label, colour, axis.place(starts_ms, minutes[:, TYPES.index(name)].astype(float)))
        for name, (label, colour) in TYPE_LOOKS.items()
    ]


def _marks(axis: HourAxis, alarms: Sequence[Alarm]) -> list[Band]:
    return axis.bands("Alarm", "urgent", [(alarm.time_ms, alarm.time_ms) for alarm in alarms])


def _signal_chart(
    kind: AlarmKind, signal: Signal, starts_ms: Times, axis: HourAxis, bands: list[Band]
) -> Chart:
    is_chance, is_share = "chance" in signal.name, "share" in signal.name
    scale, unit = (100, "%") if is_chance or is_share else (1, "")
    limit = round(signal.limit * scale, 2)
    series = [
        Series("Each hour", "accent", axis.place(starts_ms, signal.values, scale), "line"),
        Series("Limit", "urgent", [limit] * len(axis.columns), "dashes"),
    ]
    side = "below" if signal.below else "above"
    note = f"“{KINDS[kind].title}” is raised {side} {limit:g}{unit}."
    top = 100 if is_chance else None
    return Chart(sentence(signal.name), axis.columns, axis.ticks, series, bands, unit, top, note)
