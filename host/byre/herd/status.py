"""Each sow's state as people see it. Not knowing is a state of its own, never a low chance."""

from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, Literal

from byre.monitors.sows import gestation_days
from byre.records import Forecast
from byre.settings.sections import Settings
from byre.sow.calendar import Stage, stage_at
from byre.store import forecasts, herd, tags
from byre.store.database import Database
from byre.store.forecasts import FORECAST_LASTS_MS
from byre.store.herd import Sow
from byre.store.overview import present_events
from byre.times import iso

Outlook = Literal["watching", "learning", "no_data", "stale", "no_tag", "not_expecting"]


@dataclass(frozen=True)
class SowStatus:
    sow: Sow
    stage: Stage
    tag: str | None  # a node id
    outlook: Outlook
    forecast: Forecast | None  # only while `watching`


def herd_statuses(db: Database, settings: Settings, now_ms: int) -> list[SowStatus]:
    """Of the sows in the herd, in walking order."""
    days, latest = gestation_days(db, settings), forecasts.of_herd(db)
    events = present_events(db, now_ms)
    tag_of = {tag.sow: node for node, tag in tags.worn(db, now_ms).items()}
    return [
        _status(
            sow,
            stage_at(events.get(sow.name, ()), days, now_ms),
            tag_of.get(sow.name),
            latest.get(sow.name),
            now_ms,
        )
        for sow in herd.list_sows(db)
    ]


def sow_status(db: Database, settings: Settings, sow: Sow, now_ms: int) -> SowStatus:
    stage = stage_at(herd.events_of(db, sow.name), gestation_days(db, settings), now_ms)
    worn = [tag.node for tag in tags.of_sow(db, sow.name) if (tag.end_ms or now_ms + 1) > now_ms]
    return _status(sow, stage, next(iter(worn), None), forecasts.of_sow(db, sow.name), now_ms)


def sow_json(status: SowStatus, zone: tzinfo) -> dict[str, Any]:
    sow, forecast = status.sow, status.forecast or Forecast(0, "no_data")
    times = {
        "due": status.stage.due_ms,
        "expected": forecast.expected_ms,
        "earliest": forecast.earliest_ms,
        "latest": forecast.latest_ms,
    }
    return {
        "animal": sow.name,
        "room": sow.room,
        "pen": sow.pen,
        "batch": sow.batch,
        "tag": status.tag,
        "outlook": status.outlook,
        "chance_6h": forecast.chance_6h,
        "chance_12h": forecast.chance_12h,
        "chance_24h": forecast.chance_24h,
        **{key: None if time_ms is None else iso(time_ms, zone) for key, time_ms in times.items()},
    }


def spoken_chance(share: float) -> str:
    """No forecast is certain, so none reads 0% or 100%."""
    return "<1%" if share < 0.01 else ">99%" if share > 0.99 else f"{share:.0%}"


def _status(
    sow: Sow, stage: Stage, tag: str | None, forecast: Forecast | None, now_ms: int
) -> SowStatus:
    outlook: Outlook
    if stage.expecting_ms > now_ms:
        outlook = "not_expecting"
    elif (
        forecast
        and forecast.state == "watching"
        and abs(now_ms - forecast.time_ms) <= FORECAST_LASTS_MS
    ):
        return SowStatus(sow, stage, tag, "watching", forecast)
    elif tag is None:
        outlook = "no_tag"
    elif forecast is None:
        outlook = "no_data"
    else:
        outlook = forecast.state if forecast.state in ("learning", "no_data") else "stale"
    return SowStatus(sow, stage, tag, outlook, None)
