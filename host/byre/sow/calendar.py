"""What the herd book says to watch for, and when."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo

from byre.records import SowEvent
from byre.times import DAY_MS, HOUR_MS, to_ms

END_OF_TIME_MS = 2**62

# Our choice: wide enough for a sow who held to the service before the one in the book.
WATCH_BEFORE_DUE_MS = 30 * DAY_MS
# No litter can come sooner than this after a service, a weaning or the last litter.
SHORTEST_GESTATION_MS = 100 * DAY_MS
# Days from the event in which heat is looked for: days 3-7 and 18-24, with a day to spare.
HEAT_DAYS = {"weaned": (2, 10), "served": (17, 25)}
# A due date further from a service than this is of the litter after.
SAME_LITTER_MS = 200 * DAY_MS
GONE = ("died", "culled")
# An entry with no time of day may have happened this long after its noon.
REST_OF_DAY_MS = 12 * HOUR_MS


@dataclass(frozen=True)
class Stage:
    """The time from one line of the herd book to the next. `kind` is empty before the first."""

    kind: str
    start_ms: int
    end_ms: int
    due_ms: int | None = None
    timed: bool = True  # whether the line that opens it has a time of day

    @property
    def gone(self) -> bool:
        return self.kind in GONE

    @property
    def expecting_ms(self) -> int:
        """When farrowing becomes possible. That may be after the stage has ended."""
        if self.gone:
            return END_OF_TIME_MS
        if self.due_ms is not None:
            return max(self.start_ms, self.due_ms - WATCH_BEFORE_DUE_MS)
        empty = self.kind in ("farrowed", "weaned", "aborted")
        return self.start_ms + SHORTEST_GESTATION_MS * empty

    @property
    def near_term_ms(self) -> int:
        """From a week before she is due, or with no date whenever she may farrow."""
        return max(self.expecting_ms, (self.due_ms or 0) - 7 * DAY_MS)

    @property
    def heat_ms(self) -> tuple[int, int] | None:
        if self.kind not in HEAT_DAYS:
            return None
        first, last = (self.start_ms + days * DAY_MS for days in HEAT_DAYS[self.kind])
        return first, min(last, self.end_ms)


def stages(events: Sequence[SowEvent], gestation_days: float) -> list[Stage]:
    """Her stages in order, covering all time. A recorded due date goes before a worked-out one."""
    opened = [Stage("", 0, END_OF_TIME_MS)]
    for event in sorted(events, key=lambda event: takes_effect_ms(event.kind, event.time_ms)):
        last, start_ms = opened[-1], takes_effect_ms(event.kind, event.time_ms)
        if not _opens_stage(event, last):
            continue
        due_ms = None
        if event.kind == "served":
            due_ms = event.time_ms + round(gestation_days * DAY_MS)
        elif event.kind == "due":
            due_ms = event.time_ms
            if last.kind == "served" and due_ms - last.start_ms < SAME_LITTER_MS:
                last = replace(last, due_ms=due_ms)
        opened[-1] = Stage(last.kind, last.start_ms, start_ms, last.due_ms, last.timed)
        opened.append(Stage(event.kind, start_ms, END_OF_TIME_MS, due_ms, event.timed))
    return opened


def _opens_stage(event: SowEvent, last: Stage) -> bool:
    since_ms = event.time_ms - last.start_ms
    if last.gone:
        # Release 0.1.0 kept a gilt under the entries of the sow who had her number before.
        return event.kind in ("served", "moved_in", "farrowed") and since_ms > REST_OF_DAY_MS
    if event.kind == "due":
        # A service or an abortion since she conceived outdates it.
        return last.kind not in ("served", "aborted") or since_ms >= SHORTEST_GESTATION_MS
    if event.kind == "weaned":
        # Before her due date it is of the litter before: she is still carrying this one.
        return event.time_ms >= (last.due_ms or 0)
    return event.kind in ("served", "farrowed", "aborted", *GONE)


def next_due_ms(calendar: Sequence[Stage], time_ms: int) -> int | None:
    """When the litter that she carries at that time is due, however far off that is."""
    present, *later = (stage for stage in calendar if time_ms < stage.end_ms)
    return later[0].due_ms if later and later[0].kind == "due" else present.due_ms


def stage_at(events: Sequence[SowEvent], gestation_days: float, time_ms: int) -> Stage:
    return next(stage for stage in stages(events, gestation_days) if time_ms < stage.end_ms)


def takes_effect_ms(kind: str, time_ms: int) -> int:
    return time_ms - (WATCH_BEFORE_DUE_MS if kind == "due" else 0)


def noon_ms(day: date, zone: tzinfo) -> int:
    return to_ms(datetime.combine(day, time(12), zone))


def bare_date_ms(kind: str, day: date, zone: tzinfo, entered_ms: int | None) -> int:
    """The time that a date counts as: noon, unless that was still to come when it was entered."""
    time_ms = noon_ms(day, zone)
    early = kind != "due" and entered_ms is not None and 0 < time_ms - entered_ms <= REST_OF_DAY_MS
    return entered_ms if early and entered_ms else time_ms
