"""The alarms that follow from where the cat is, and from a stuck reed."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo

from byre.flap.passages import Passage
from byre.flap.presence import Presence
from byre.flap.runs import STUCK_MS
from byre.kinds import AlarmKind
from byre.records import Alarm
from byre.settings.sections import Cat
from byre.times import HOUR_MS, spoken_duration, to_local, to_ms

ABSENCE_KINDS: tuple[AlarmKind, ...] = ("cat_out_long", "cat_curfew")


def absence_alarms(spells: Sequence[Presence], cat: Cat, zone: tzinfo) -> list[Alarm]:
    """At most one of each kind for an outing. Those of the current one may lie in the future."""
    name = cat.names[0] if cat.names else "The cat"
    limit_ms = round(cat.out_too_long_hours * HOUR_MS)
    found = []
    ends_ms = [*(spell.since_ms for spell in spells[1:]), None]
    for spell, end_ms in zip(spells, ends_ms, strict=True):
        if spell.state != "out" or spell.since_ms is None:
            continue
        doubt = f" {spell.doubt}" if spell.doubt else ""
        reason = f"{name} has been out for over {spoken_duration(limit_ms)}.{doubt}"
        found.append(Alarm("cat_out_long", "", spell.since_ms + limit_ms, reason, ended_ms=end_ms))
        curfew_ms = next_curfew_ms(spell.since_ms, cat, zone)
        if curfew_ms is not None:
            reason = f"{name} is out during the curfew.{doubt}"
            found.append(Alarm("cat_curfew", "", curfew_ms, reason, ended_ms=end_ms))
    return [alarm for alarm in found if alarm.ended_ms is None or alarm.time_ms < alarm.ended_ms]


def next_curfew_ms(time_ms: int, cat: Cat, zone: tzinfo) -> int | None:
    """The first moment of curfew at or after `time_ms`. A curfew follows the wall clock."""
    if cat.curfew_start is None:
        return None
    start, end = cat.curfew_start, cat.curfew_end or time(6)
    day = to_local(time_ms, zone).date() - timedelta(days=1)
    while to_ms(datetime.combine(day + timedelta(days=end <= start), end, zone)) <= time_ms:
        day += timedelta(days=1)
    return max(time_ms, to_ms(datetime.combine(day, start, zone)))


def fault_alarm(stuck: Passage, is_over: bool) -> Alarm | None:
    if stuck.end_ms - stuck.time_ms < STUCK_MS:
        return None
    reason = (
        f"The {stuck.side} reed has stayed closed: the flap is jammed ajar, or the reed has failed."
        if stuck.side
        else "Both reeds have stayed closed: look for a stray magnet or a short in the wiring."
    )
    ended_ms = stuck.end_ms if is_over else None
    return Alarm("flap_fault", stuck.flap, stuck.time_ms + STUCK_MS, reason, ended_ms=ended_ms)
