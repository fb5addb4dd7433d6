"""The alarms that follow from where the cat is, and from a stuck reed."""

from collections.abc import Iterator, Sequence
from datetime import datetime, time, timedelta, tzinfo

from byre.flap.passages import Passage
from byre.flap.presence import Presence
from byre.flap.runs import STUCK_MS
from byre.kinds import AlarmKind
from byre.records import Alarm
from byre.settings.sections import Cat, Settings
from byre.times import HOUR_MS, spoken_duration, to_local, to_ms

ABSENCE_KINDS: tuple[AlarmKind, ...] = ("cat_out_long", "cat_curfew")
NEVER_MS = 2**62

# Settings with the time from which they held, oldest first.
Eras = Sequence[tuple[int, Settings]]


def absence_alarms(spells: Sequence[Presence], eras: Eras) -> list[Alarm]:
    """At most one of each kind for an outing, by the settings of its time.

    Those of the current outing may lie in the future.
    """
    found = []
    told_until_ms = 0  # the end of the curfew last raised, unless a passage has come since
    ends_ms = [*(spell.since_ms for spell in spells[1:]), None]
    for spell, end_ms in zip(spells, ends_ms, strict=True):
        # An owner who sets "home" and then "out" again has heard of tonight's curfew already.
        told_until_ms *= spell.by_hand
        if spell.state != "out" or spell.since_ms is None:
            continue
        doubt = f" {spell.doubt}" if spell.doubt else ""
        for from_ms, until_ms, settings in _parts(eras, spell.since_ms, end_ms):
            limit_ms = round(settings.cat.out_too_long_hours * HOUR_MS)
            if (time_ms := max(from_ms, spell.since_ms + limit_ms)) < until_ms:
                reason = _too_long(settings.cat, spoken_duration(limit_ms)) + doubt
                found.append(Alarm("cat_out_long", "", time_ms, reason, ended_ms=end_ms))
                break
        for from_ms, until_ms, settings in _parts(eras, spell.since_ms, end_ms):
            curfew = next_curfew(max(from_ms, told_until_ms), settings.cat, settings.zone)
            if curfew and curfew[0] < until_ms:
                reason = f"{_who(settings.cat)} is out during the curfew.{doubt}"
                found.append(Alarm("cat_curfew", "", curfew[0], reason, ended_ms=end_ms))
                told_until_ms = curfew[1]
                break
    return found


def _parts(eras: Eras, start_ms: int, end_ms: int | None) -> Iterator[tuple[int, int, Settings]]:
    """A spell, cut where the settings changed."""
    ends_ms = [*(since_ms for since_ms, _ in eras[1:]), NEVER_MS]
    for (since_ms, settings), until_ms in zip(eras, ends_ms, strict=True):
        part = max(since_ms, start_ms), min(until_ms, end_ms or NEVER_MS)
        if part[0] < part[1]:
            yield *part, settings


def _who(cat: Cat) -> str:
    return "Somebody" if len(cat.names) > 1 else cat.names[0] if cat.names else "The cat"


def _too_long(cat: Cat, limit: str) -> str:
    if len(cat.names) > 1:
        return f"Somebody is out, and the cats have not all been home for over {limit}."
    return f"{_who(cat)} has been out for over {limit}."


def next_curfew(time_ms: int, cat: Cat, zone: tzinfo) -> tuple[int, int] | None:
    """The first moment of curfew at or after `time_ms`, and its end. It follows the wall clock."""
    if cat.curfew_start is None:
        return None
    start, end = cat.curfew_start, cat.curfew_end or time(6)
    day, length = to_local(time_ms, zone).date() - timedelta(days=1), timedelta(days=end <= start)
    while (end_ms := to_ms(datetime.combine(day + length, end, zone))) <= time_ms:
        day += timedelta(days=1)
    return max(time_ms, to_ms(datetime.combine(day, start, zone))), end_ms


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
