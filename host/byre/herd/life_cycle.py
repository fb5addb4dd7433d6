"""A sow's life cycle: which entry may follow which, and which entry corrects an earlier one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from math import inf
from typing import Literal

from byre.records import EventKind, SowEvent
from byre.sow.calendar import GONE, SAME_LITTER_MS, WATCH_BEFORE_DUE_MS, takes_effect_ms
from byre.times import DAY_MS, HOUR_MS, to_local

State = Literal["unknown", "carrying", "suckling", "empty", "gone"]
Days = tuple[tuple[float, float], ...]

GESTATION_DAYS = 115
# Our choice: wider than any gestation that gives live piglets.
SHORTEST, LONGEST = 100, 130


def since(day: float) -> Days:
    return ((day, inf),)


ANY = since(-inf)
# Books have holes, so what is late enough to follow an unrecorded step fits too.
UNRECORDED_LITTER = since(SHORTEST)
LEAVING: dict[EventKind, Days] = {"died": ANY, "culled": ANY, "note": ANY}
PIGLET_LINES: tuple[EventKind, ...] = ("piglets_died", "fostered_on", "fostered_off")
MANY_A_DAY: tuple[EventKind, ...] = (*PIGLET_LINES, "note")

# What may happen in each state, and on which days of it. A carrying sow's count from her service.
FITS: dict[State, dict[EventKind, Days]] = {
    "unknown": {
        **dict.fromkeys(("served", "due", "moved_in", "farrowed", "aborted", "weaned"), ANY),
        **dict.fromkeys(PIGLET_LINES, ANY),
        **LEAVING,
    },
    "carrying": {
        "served": ANY,
        "due": ((SHORTEST, LONGEST), *since(SAME_LITTER_MS / DAY_MS)),
        "moved_in": ANY,
        "farrowed": since(SHORTEST),
        "aborted": ANY,
        **dict.fromkeys(PIGLET_LINES, UNRECORDED_LITTER),
        "weaned": since(GESTATION_DAYS),
        **LEAVING,
    },
    "suckling": {
        "served": since(10),
        "due": since(SHORTEST),
        "moved_in": ANY,
        "farrowed": since(SHORTEST),
        "aborted": since(30),
        **dict.fromkeys(PIGLET_LINES, ANY),
        "weaned": ANY,
        **LEAVING,
    },
    "empty": {
        "served": ANY,
        "due": since(SHORTEST),
        "moved_in": ANY,
        "farrowed": since(SHORTEST),
        "aborted": since(14),
        **dict.fromkeys(PIGLET_LINES, UNRECORDED_LITTER),
        "weaned": UNRECORDED_LITTER,
        **LEAVING,
    },
    "gone": {"note": ANY},
}
# The other entries leave her state as it is.
LEADS_TO: dict[EventKind, State] = {
    "served": "carrying",
    "due": "carrying",
    "farrowed": "suckling",
    "aborted": "empty",
    "weaned": "empty",
    "died": "gone",
    "culled": "gone",
}
# How entries of one day are taken to follow each other.
DAY_ORDER = (
    "due",
    "moved_in",
    "farrowed",
    "aborted",
    *PIGLET_LINES,
    "weaned",
    "served",
    *GONE,
    "note",
)


@dataclass(frozen=True)
class Repeat:
    """When a second entry of a kind is the same event again, and so corrects the first."""

    same_ms: int  # entered with no date, or for many sows, it is that only within this
    within_ms: int  # with a date, within this
    unless_after: tuple[EventKind, ...] = ()  # one of these between them starts another cycle


CYCLE_MS, EVER_MS = SHORTEST * DAY_MS, 2**62
REPEATS: dict[EventKind, Repeat] = {
    "served": Repeat(6 * HOUR_MS, CYCLE_MS, ("farrowed", "aborted", "weaned")),
    "due": Repeat(EVER_MS, CYCLE_MS, ("farrowed", "aborted")),
    "moved_in": Repeat(DAY_MS, CYCLE_MS, ("served", "weaned")),
    "farrowed": Repeat(60 * DAY_MS, CYCLE_MS, ("served",)),
    "aborted": Repeat(7 * DAY_MS, CYCLE_MS, ("served",)),
    "weaned": Repeat(7 * DAY_MS, CYCLE_MS, ("farrowed",)),
    **dict.fromkeys(("died", "culled"), Repeat(EVER_MS, EVER_MS)),
    **dict.fromkeys(MANY_A_DAY, Repeat(0, 0)),
}


@dataclass(frozen=True)
class Misfit:
    event: SowEvent
    after: SowEvent  # the entry that put her in a state in which this cannot happen


def in_order(events: Iterable[SowEvent], zone: tzinfo) -> list[SowEvent]:
    """As they took effect. Some have no time of day, so within a day the life cycle decides."""

    def place(event: SowEvent) -> tuple[int, int, int]:
        day = to_local(takes_effect_ms(event.kind, event.time_ms), zone).toordinal()
        return day, DAY_ORDER.index(event.kind), event.time_ms

    return sorted(events, key=place)


def misfits(events: Sequence[SowEvent], zone: tzinfo) -> Iterator[Misfit]:
    state: State = "unknown"
    opening: SowEvent | None = None
    for event in in_order(events, zone):
        if opening:
            day = round((event.time_ms - _day_zero_ms(opening)) / DAY_MS)
            if event.kind == "due" and (state == "gone" or _is_outdated(event, opening)):
                continue
            if not any(first <= day <= last for first, last in FITS[state].get(event.kind, ())):
                yield Misfit(event, opening)
        if event.kind in LEADS_TO and not (event.kind == "weaned" and _carries(opening, event)):
            state, opening = LEADS_TO[event.kind], event


def corrected_by(
    new: SowEvent, events: Sequence[SowEvent], zone: tzinfo, now_ms: int
) -> SowEvent | None:
    """The entry in her book, if any, that `new` records again."""
    family = GONE if new.kind in GONE else (new.kind,)
    alike = sorted(
        (old for old in events if old.kind in family),
        key=lambda old: (abs(old.time_ms - new.time_ms), old.note != new.note),
    )
    same = next((old for old in alike if is_same_moment(old, new, zone)), None)
    return same or next((old for old in alike if _repeats(old, new, events, now_ms)), None)


def is_same_moment(old: SowEvent, new: SowEvent, zone: tzinfo) -> bool:
    """A date stands for any time on it, but for a line that may come several times a day.

    Such a line with another note, which is the cause of a death, is another line.
    """
    if new.kind in MANY_A_DAY and (old.timed != new.timed or new.note not in ("", old.note)):
        return False
    if old.timed and new.timed:
        return old.time_ms == new.time_ms
    return (old.day or to_local(old.time_ms, zone).date()) == (
        new.day or to_local(new.time_ms, zone).date()
    )


def contradicted_by(new: SowEvent, events: Sequence[SowEvent]) -> list[SowEvent]:
    """Entries that would overrule `new` by their dates, so that it would have no effect."""
    if new.kind == "due":
        later = [e for e in events if 0 < new.time_ms - e.time_ms < CYCLE_MS]
        return [event for event in later if event.kind in ("served", "aborted")]
    first_ms, last_ms = {
        "served": (LONGEST * DAY_MS, SAME_LITTER_MS),
        "farrowed": (WATCH_BEFORE_DUE_MS, CYCLE_MS),
    }.get(new.kind, (0, 0))
    dues = [e for e in events if e.kind == "due" and first_ms < e.time_ms - new.time_ms < last_ms]
    steps_ms = [e.time_ms for e in events if e.kind in ("served", "aborted", "farrowed")]
    return [due for due in dues if not any(new.time_ms < ms < due.time_ms for ms in steps_ms)]


def service_after(due: SowEvent, events: Sequence[SowEvent]) -> SowEvent | None:
    """The service that a due date precedes, if no other service or litter accounts for it."""
    for event in events:
        days = (due.time_ms - event.time_ms) / DAY_MS
        if event.kind == "served" and SHORTEST <= days <= SAME_LITTER_MS / DAY_MS:
            return None
        if event.kind in ("farrowed", "weaned") and -60 <= days <= 30:
            return None
    return next((e for e in events if e.kind == "served" and e.time_ms >= due.time_ms), None)


def departure(events: Sequence[SowEvent]) -> SowEvent | None:
    """Her death or culling, if that is how her book ends."""
    gone = next((event for event in reversed(events) if event.kind in GONE), None)
    lived_on = gone and any(
        event.kind in ("served", "moved_in", "farrowed")
        and event.time_ms > gone.time_ms + DAY_MS // 2
        for event in events
    )
    return None if lived_on else gone


def is_of_another(new: SowEvent, events: Sequence[SowEvent]) -> bool:
    """Whether the entry can only be of a gilt who has taken this departed sow's number."""
    gone = departure(events)
    if not gone or new.kind not in ("served", "due", "moved_in", "farrowed"):
        return False
    if new.kind == "due":
        hers_ms = [_day_zero_ms(e) for e in events if e.kind in ("served", "due")]
        if any(abs(_day_zero_ms(new) - ms) <= 5 * DAY_MS for ms in hers_ms):
            return False
    return new.time_ms > gone.time_ms + DAY_MS // 2


def _day_zero_ms(event: SowEvent) -> int:
    return event.time_ms - GESTATION_DAYS * DAY_MS * (event.kind == "due")


def _carries(opening: SowEvent | None, event: SowEvent) -> bool:
    if not opening or LEADS_TO[opening.kind] != "carrying":
        return False
    return event.time_ms < _day_zero_ms(opening) + GESTATION_DAYS * DAY_MS


def _is_outdated(due: SowEvent, opening: SowEvent) -> bool:
    """She returned to service or aborted, which leaves the due date of the service before."""
    return opening.kind in ("served", "aborted") and due.time_ms - opening.time_ms < CYCLE_MS


def _repeats(old: SowEvent, new: SowEvent, events: Sequence[SowEvent], now_ms: int) -> bool:
    repeat, apart_ms = REPEATS[new.kind], abs(old.time_ms - new.time_ms)
    # She may well be served again, so only an earlier date corrects a service.
    if new.kind == "served" and new.time_ms - old.time_ms > repeat.same_ms:
        return False
    # She can await only one litter, so a due date that is a year out is corrected too.
    both_ahead = new.kind == "due" and min(old.time_ms, new.time_ms) > now_ms - WATCH_BEFORE_DUE_MS
    if apart_ms >= repeat.within_ms and not (both_ahead and old.time_ms > now_ms):
        return False
    first_ms, last_ms = sorted(takes_effect_ms(e.kind, e.time_ms) for e in (old, new))
    return not any(e.kind in repeat.unless_after and first_ms < e.time_ms < last_ms for e in events)
