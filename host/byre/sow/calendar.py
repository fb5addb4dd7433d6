"""What the herd book says to watch for, and when."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import time, tzinfo

from byre.records import SowEvent
from byre.times import DAY_MS, to_local

END_OF_TIME_MS = 2**62

# Our choice: wide enough for a sow who held to the service before the one in the book.
WATCH_BEFORE_DUE_MS = 30 * DAY_MS
# No litter can come sooner than this after a service, a weaning or the last litter.
SHORTEST_GESTATION_MS = 100 * DAY_MS
# Days from the event in which heat is looked for: days 3-7 and 18-24, with a day to spare.
HEAT_DAYS = {"weaned": (2, 10), "served": (17, 25)}


@dataclass(frozen=True)
class Stage:
    """The time from one line of the herd book to the next. `kind` is empty before the first."""

    kind: str
    start_ms: int
    end_ms: int
    due_ms: int | None = None

    @property
    def gone(self) -> bool:
        return self.kind in ("died", "culled")

    @property
    def expecting_ms(self) -> int:
        """When farrowing becomes possible. That may be after the stage has ended."""
        if self.gone:
            return END_OF_TIME_MS
        if self.due_ms is not None:
            return max(self.start_ms, self.due_ms - WATCH_BEFORE_DUE_MS)
        empty = self.kind in ("farrowed", "weaned")
        return self.start_ms + SHORTEST_GESTATION_MS * empty

    @property
    def heat_ms(self) -> tuple[int, int] | None:
        if self.kind not in HEAT_DAYS:
            return None
        first, last = (self.start_ms + days * DAY_MS for days in HEAT_DAYS[self.kind])
        return first, min(last, self.end_ms)


def stages(events: Sequence[SowEvent], gestation_days: float) -> list[Stage]:
    """Her stages in order, covering all time. A recorded due date goes before a worked-out one."""
    opened: list[tuple[str, int, int | None]] = [("", 0, None)]
    for event in sorted(events, key=lambda event: takes_effect_ms(event.kind, event.time_ms)):
        kind, since_ms, due_ms = opened[-1]
        gone = kind in ("died", "culled")
        if event.kind == "served":
            opened.append(("served", event.time_ms, event.time_ms + round(gestation_days * DAY_MS)))
        elif event.kind == "due":
            outdated = kind == "served" and event.time_ms - since_ms < SHORTEST_GESTATION_MS
            if not (gone or outdated):
                opened.append(("due", takes_effect_ms("due", event.time_ms), event.time_ms))
        elif event.kind == "weaned" and event.time_ms < (due_ms or 0):
            continue  # of the litter before: she is still carrying this one
        elif event.kind != "moved_in" or gone:
            opened.append((event.kind, event.time_ms, None))
    ends_ms = [start_ms for _, start_ms, _ in opened[1:]] + [END_OF_TIME_MS]
    return [
        Stage(kind, start_ms, end_ms, due_ms)
        for (kind, start_ms, due_ms), end_ms in zip(opened, ends_ms, strict=True)
    ]


def stage_at(events: Sequence[SowEvent], gestation_days: float, time_ms: int) -> Stage:
    return next(stage for stage in stages(events, gestation_days) if time_ms < stage.end_ms)


def has_time_of_day(time_ms: int, zone: tzinfo) -> bool:
    """The herd book holds a bare date as local noon."""
    return to_local(time_ms, zone).time() != time(12)


def takes_effect_ms(kind: str, time_ms: int) -> int:
    return time_ms - (WATCH_BEFORE_DUE_MS if kind == "due" else 0)
