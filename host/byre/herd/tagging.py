"""Putting a tag on a sow, with the warnings that a person at the pen needs."""

from byre.errors import ByreError
from byre.monitors.battery import battery_of
from byre.monitors.sows import gestation_days
from byre.settings.sections import Settings
from byre.sow.calendar import stage_at
from byre.store import herd, nodes, tags
from byre.store.database import Database
from byre.store.subjects import node_name
from byre.times import DAY_MS, HOUR_MS, iso, spoken_duration, to_local

# Nearly every litter comes within this many days after the due date.
LATE_DAYS = 3
# With no date to go by: a week in the farrowing pen, and a week to spare.
USUAL_STAY_DAYS = 14
# Until a tag has shown its own pace: the design life of an ESP32-C3 on 500 mAh.
FULL_CHARGE_DAYS = 21
# Nobody knows the minute of a fitting, so one entered for a little earlier corrects it.
SAME_FITTING_MS = 12 * HOUR_MS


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
    with db.transaction():
        warnings = _fit(db, node, sow, time_ms, settings)
    heat_until_ms = stage.heat_ms[1] if stage.heat_ms else 0
    if heat_until_ms <= now_ms < min(stage.expecting_ms, stage.end_ms):
        day = to_local(stage.expecting_ms, settings.zone).date()
        warnings.append(f"By the herd book, {sow} is not watched for farrowing before {day}.")
    if node.heard_ms is None:
        warnings.append(f"Tag {node.label} has never been heard; check that it is switched on.")
    elif now_ms - node.heard_ms > HOUR_MS:
        silence = spoken_duration(now_ms - node.heard_ms)
        warnings.append(f"Tag {node.label} was last heard {silence} ago; check that it is on.")

    needed_days: float = USUAL_STAY_DAYS
    if heat_until_ms > now_ms:
        needed_days = (heat_until_ms - now_ms) / DAY_MS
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


def _fit(db: Database, node: nodes.Node, sow: str, time_ms: int, settings: Settings) -> list[str]:
    """Returns what this does to other entries, and what they do to this one."""
    before = tags.wearer(db, node.id, time_ms)
    if before == sow:
        return []
    warnings = [f"Tag {node.label} was on {before}; see that she has another."] if before else []
    # The tag's next fitting, and hers.
    nexts = [
        next((tag for tag in fitted if tag.start_ms > time_ms), None)
        for fitted in (tags.of_node(db, node.id, time_ms), tags.of_sow(db, sow))
    ]
    tags.fit(db, node.id, sow, time_ms)
    for old in filter(None, dict.fromkeys(nexts)):
        if (old.node, old.sow) == (node.id, sow):
            # Entering an earlier start moves her fitting; it does not fit the tag twice.
            if tags.wearer(db, node.id, old.start_ms - 1):
                tags.undo_fitting(db, old.node, old.start_ms)
        elif old.start_ms - time_ms <= SAME_FITTING_MS:
            tags.undo_fitting(db, old.node, old.start_ms)
            warnings.append(f"This corrects the entry of {node_name(db, old.node)} on {old.sow}.")
    if end_ms := next(tag.end_ms for tag in tags.of_sow(db, sow) if tag.start_ms == time_ms):
        until = iso(end_ms, settings.zone)
        warnings.append(f"A later entry takes tag {node.label} off {sow} at {until}.")
    return warnings
