"""When it is urgent that a sow cannot be watched: her litter is near, or just born."""

from byre.kinds import KINDS, AlarmKind
from byre.monitors.sows import gestation_days
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.sow.calendar import stage_at
from byre.sow.low_activity import FRESH_MS
from byre.store import herd, tags
from byre.store.database import Database

# They say that she cannot be watched, or that she stays down.
PRESSING: tuple[AlarmKind, ...] = (
    "link_down",
    "gateway_down",
    "node_silent",
    "firmware_old",
    "node_restarting",
    "tag_off",
    "sensor_stuck",
    "sensor_absent",
    "memory_failed",
    "activity_silent",
    "low_activity",
)


def is_at_stake(db: Database, settings: Settings, sow: str, now_ms: int) -> bool:
    """From a week before due, or whenever she may farrow with no date, to three days after."""
    stage = stage_at(herd.events_of(db, sow), gestation_days(db, settings), now_ms)
    if stage.kind == "farrowed" and now_ms < stage.start_ms + FRESH_MS:
        return True
    return now_ms >= stage.near_term_ms


def leaves_sow_unwatched(db: Database, settings: Settings, alarm: Alarm, now_ms: int) -> bool:
    """Whether it is pressing, and about a sow at stake. Then it is urgent, and rings."""
    if alarm.kind not in PRESSING:
        return False
    about = KINDS[alarm.kind].about
    if about == "host":
        worn = tags.worn(db, now_ms).values()
        return any(is_at_stake(db, settings, tag.sow, now_ms) for tag in worn)
    sow = alarm.subject if about == "sow" else tags.wearer(db, alarm.subject, now_ms)
    return sow is not None and is_at_stake(db, settings, sow, now_ms)
