"""Each sow's state as people see it, on every page and in every message.

Not knowing is a state of its own, never a low chance.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo
from typing import Any

from byre.monitors.sows import gestation_days
from byre.records import Cause, Forecast, SowEvent
from byre.settings.sections import Settings
from byre.sow.calendar import Stage, next_due_ms, stages
from byre.sow.stillness import CAUSES
from byre.store import feeds, forecasts, herd, tags
from byre.store.database import Database
from byre.store.forecasts import FORECAST_LASTS_MS
from byre.store.herd import Sow
from byre.store.overview import present_events
from byre.times import DAY_MS, HOUR_MS, iso, to_local, to_ms

# Our choice: a one-in-four chance is worth a look on the round.
LIKELY = 0.25
MORNING_HOUR = 6
# From this hour, whoever looks is starting the day, and "tonight" is the night to come.
FIRST_ROUND_HOUR = 4
# Our choice: a sow expected this soon after the morning round may well be early.
MORNING_MARGIN_MS = 2 * HOUR_MS
# An untagged sow needs looking at from this long before her due date, until her litter is entered.
TAG_BEFORE_MS = 5 * DAY_MS
# Unless that was never done: by now she would have had the litter of a return to service too.
FORGOTTEN_MS = 100 * DAY_MS


@dataclass(frozen=True)
class Outlook:
    label: str
    why: str = ""


OUTLOOKS = {
    "watching": Outlook("Watched"),
    "not_expecting": Outlook("Not expected"),
    "learning": Outlook("Still learning", "byre needs about a day to learn what is usual for her."),
    "no_data": Outlook("No data", "Nothing has come from her lately."),
    "stale": Outlook("Out of date", "Her forecast has not been renewed, so it is not shown."),
    "no_tag": Outlook("No tag", "Without a tag there is no forecast."),
}
CAUSE_LABELS: dict[Cause, str] = {
    "tag_off": "Tag lies still",
    "sensor_stuck": "Sensor stuck",
    "thin": "Too little data",
    "frozen": "Activity frozen",
}


@dataclass(frozen=True)
class SowStatus:
    sow: Sow
    stage: Stage
    tag: str | None  # a node id
    outlook: str  # a key of OUTLOOKS
    forecast: Forecast | None  # only while `watching`
    due_ms: int | None
    cause: Cause | None = None  # of `no_data`, where it is known

    @property
    def words(self) -> Outlook:
        if self.cause:
            return Outlook(CAUSE_LABELS[self.cause], CAUSES[self.cause])
        return OUTLOOKS[self.outlook]

    @property
    def begun(self) -> bool:
        """Her litter has probably started to come, and is not entered yet."""
        return bool(self.forecast and self.forecast.begun)

    @property
    def ahead(self) -> Forecast | None:
        """Her forecast, unless she has probably begun."""
        return None if self.begun else self.forecast

    def cannot_tell(self, now_ms: int) -> bool:
        """She might farrow without byre knowing, so a person must look."""
        if self.outlook == "no_tag":
            return self.due_ms is not None and -FORGOTTEN_MS < self.due_ms - now_ms < TAG_BEFORE_MS
        return self.outlook not in ("watching", "not_expecting")


@dataclass(frozen=True)
class Tonight:
    """Sows with their chance of farrowing within `hours`, in the order given."""

    hours: int
    likely: list[tuple[SowStatus, float]]  # expected by the morning
    later: list[tuple[SowStatus, float]]  # as likely within those hours, but expected after it
    begun: list[SowStatus]  # these are in neither


def herd_statuses(db: Database, settings: Settings, now_ms: int) -> list[SowStatus]:
    """Of the sows in the herd, in walking order."""
    herd.follow_zone(db, settings.zone)
    days, latest = gestation_days(db, settings), forecasts.of_herd(db)
    events, fed = present_events(db, now_ms), fed_sows(db, now_ms)
    tag_of = {tag.sow: node for node, tag in tags.worn(db, now_ms).items()}
    return [
        _status(
            sow,
            events.get(sow.name, ()),
            days,
            tag_of.get(sow.name),
            sow.name in fed,
            latest.get(sow.name),
            now_ms,
        )
        for sow in herd.list_sows(db)
    ]


def sow_statuses(
    db: Database, settings: Settings, sows: Iterable[Sow], now_ms: int
) -> list[SowStatus]:
    herd.follow_zone(db, settings.zone)
    days, fed = gestation_days(db, settings), fed_sows(db, now_ms)
    statuses = []
    for sow in sows:
        worn = (tag.node for tag in tags.of_sow(db, sow.name) if tag.covers(now_ms))
        events, latest = herd.events_of(db, sow.name), forecasts.of_sow(db, sow.name)
        statuses.append(
            _status(sow, events, days, next(worn, None), sow.name in fed, latest, now_ms)
        )
    return statuses


def sow_status(db: Database, settings: Settings, sow: Sow, now_ms: int) -> SowStatus:
    return sow_statuses(db, settings, [sow], now_ms)[0]


def fed_sows(db: Database, now_ms: int) -> set[str]:
    """Those whose activity comes without a tag."""
    return set(feeds.live(db, now_ms))


def tonight(statuses: Iterable[SowStatus], now_ms: int, zone: tzinfo) -> Tonight:
    now = to_local(now_ms, zone)
    day = now.date() + timedelta(now.hour >= FIRST_ROUND_HOUR)
    until_ms = to_ms(datetime.combine(day, time(MORNING_HOUR), zone)) + MORNING_MARGIN_MS
    night = Tonight(hours_to_morning(now.hour), [], [], [])
    for status in statuses:
        if status.begun:
            night.begun.append(status)
        elif forecast := status.ahead:
            chance = getattr(forecast, f"chance_{night.hours}h") or 0
            if chance >= LIKELY:
                in_time = (forecast.expected_ms or now_ms) <= until_ms
                (night.likely if in_time else night.later).append((status, chance))
    return night


def hours_to_morning(hour: int) -> int:
    """The shortest of the forecast's spans that covers the night, from that hour on the clock."""
    left = MORNING_HOUR - hour + 24 * (hour >= FIRST_ROUND_HOUR)
    return 6 if left <= 6 else 12 if left <= 12 else 24


def sow_json(status: SowStatus, zone: tzinfo) -> dict[str, Any]:
    sow, forecast = status.sow, status.forecast or Forecast(0, "no_data")
    times = {
        "due": status.due_ms,
        "expected": forecast.expected_ms,
        "earliest": forecast.earliest_ms,
        "latest": forecast.latest_ms,
    }
    return {
        "animal": sow.name,
        "id": sow.id,
        "room": sow.room,
        "pen": sow.pen,
        "batch": sow.batch,
        "tag": status.tag,
        "outlook": status.outlook,
        "cause": status.cause,
        "sure": status.forecast and status.forecast.sure,
        "begun": status.forecast and status.forecast.begun,
        "chance_6h": forecast.chance_6h,
        "chance_12h": forecast.chance_12h,
        "chance_24h": forecast.chance_24h,
        **{key: None if time_ms is None else iso(time_ms, zone) for key, time_ms in times.items()},
    }


def spoken_chance(share: float) -> str:
    """No forecast is certain, so none reads 0% or 100%."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def _status(
    sow: Sow,
    events: Sequence[SowEvent],
    gestation_days: float,
    tag: str | None,
    fed: bool,
    forecast: Forecast | None,
    now_ms: int,
) -> SowStatus:
    calendar = stages(events, gestation_days)
    stage = next(stage for stage in calendar if now_ms < stage.end_ms)
    fresh = forecast is not None and abs(now_ms - forecast.time_ms) <= FORECAST_LASTS_MS
    if stage.expecting_ms > now_ms:
        outlook = "not_expecting"
    elif forecast and fresh and forecast.state == "watching":
        outlook = "watching"
    elif tag is None and not fed:
        outlook = "no_tag"
    elif forecast is None or forecast.state == "no_data":
        outlook = "no_data"
    else:
        outlook = forecast.state if fresh and forecast.state != "not_expecting" else "stale"
    shown = forecast if outlook == "watching" else None
    cause = forecast.cause if forecast and outlook == "no_data" else None
    return SowStatus(sow, stage, tag, outlook, shown, next_due_ms(calendar, now_ms), cause)
