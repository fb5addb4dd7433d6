"""Putting a tag on a sow, with the warnings that a person at the pen needs."""

from byre.config import Settings
from byre.errors import ByreError
from byre.monitor.battery import battery_of
from byre.monitor.sows import gestation_days
from byre.sow.calendar import stage_at
from byre.store import herd, nodes, tags
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS, spoken_duration

# Nearly every litter comes within this many days after the due date.
LATE_DAYS = 3
# With no date to go by: a week in the farrowing pen, and a week to spare.
USUAL_STAY_DAYS = 14
# Until a tag has shown its own pace: the design life of an ESP32-C3 on 500 mAh.
FULL_CHARGE_DAYS = 21


def assign_tag(
    db: Database, settings: Settings, tag: str, sow: str, time_ms: int, now_ms: int
) -> list[str]:
    """Put the tag of that id or name on the sow from `time_ms`. Returns warnings, as sentences."""
    node, sow = nodes.get_node(db, tag), herd.get_sow(db, sow).name
    if node.role == "flap":
        raise ByreError(f"{node.label} is a flap, not a tag")
    stage = stage_at(herd.events_of(db, sow), gestation_days(db, settings), time_ms)
    if stage.gone:
        raise ByreError(f"{sow} is recorded as {stage.kind}; undo that first")
    before = tags.wearer(db, node.id, time_ms)
    if before != sow:
        later = [each for each in tags.of_node(db, node.id, time_ms) if each.start_ms > time_ms]
        with db.transaction():
            tags.fit(db, node.id, sow, time_ms)
            # Entering an earlier start moves her fitting; it does not fit the tag twice.
            if later and later[0].sow == sow and tags.wearer(db, node.id, later[0].start_ms - 1):
                tags.undo_fitting(db, node.id, later[0].start_ms)

    warnings = []
    if before not in (None, sow):
        warnings.append(f"Tag {node.label} was on {before}, who now has none.")
    if node.heard_ms is None:
        warnings.append(f"Tag {node.label} has never been heard; check that it is switched on.")
    elif now_ms - node.heard_ms > HOUR_MS:
        silence = spoken_duration(now_ms - node.heard_ms)
        warnings.append(f"Tag {node.label} was last heard {silence} ago; check that it is on.")

    needed_days: float = USUAL_STAY_DAYS
    if stage.heat_ms and stage.heat_ms[1] > now_ms:
        needed_days = (stage.heat_ms[1] - now_ms) / DAY_MS
    elif stage.due_ms:
        needed_days = (stage.due_ms - now_ms) / DAY_MS + LATE_DAYS
    battery = battery_of(db, node, settings, now_ms)
    if battery:
        days_left = battery.days_left or FULL_CHARGE_DAYS * battery.percent / 100
        if days_left < needed_days:
            warnings.append(
                f"Tag {node.label}'s battery has about {days_left:.0f} days left, "
                f"and {sow} needs it for {needed_days:.0f}; charge it first."
            )
    return warnings
