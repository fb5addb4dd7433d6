"""The sows in their first three days after farrowing, for the round."""

from dataclasses import dataclass

from byre.sow.calendar import GONE
from byre.sow.low_activity import FRESH_MS
from byre.sow.watch import NO_DATA_AFTER_MS
from byre.store import farrowings, herd
from byre.store.database import Database
from byre.times import HOUR_MS

# Our choice: a fresh sow gets up for each feed.
LONG_DOWN_H = 12


@dataclass(frozen=True)
class FreshSow:
    sow: herd.Sow
    onset_ms: int
    timed: bool  # False if only the date is known
    recorded: bool  # in the herd book
    uncounted: bool  # the herd book has no number born alive
    down_h: int | None  # whole hours since she last stood; None without fresh data

    @property
    def stays_down(self) -> bool:
        return (self.down_h or 0) >= LONG_DOWN_H


def fresh_sows(db: Database, now_ms: int) -> list[FreshSow]:
    """In walking order: those in the herd book, those with piglets counted, and the probable."""
    seen = farrowings.recoveries(db, now_ms)
    onsets = {sow: (each.onset_ms, True, each.recorded) for sow, each in seen.items()}
    for sow, checks in farrowings.recent_checks(db, now_ms).items():
        if born_ms := [check.time_ms for check in checks if check.piglets]:
            onsets[sow] = min(born_ms[0], onsets.get(sow, born_ms)[0]), True, False
    for sow, events in herd.all_events(db, "farrowed", now_ms - FRESH_MS).items():
        onsets[sow] = events[-1].time_ms, events[-1].timed, True

    found = []
    for name, (onset_ms, timed, recorded) in onsets.items():
        lately = [e for e in herd.events_of(db, name) if e.time_ms > onset_ms - FRESH_MS]
        if any(event.kind in GONE for event in lately):
            continue
        uncounted = all(event.born_alive is None for event in lately)
        down_h, hers = None, seen.get(name)
        if hers and hers.seen_ms and now_ms - hers.seen_ms < NO_DATA_AFTER_MS:
            down_h = (hers.seen_ms - (hers.stood_ms or hers.onset_ms)) // HOUR_MS
        found.append(FreshSow(herd.get_sow(db, name), onset_ms, timed, recorded, uncounted, down_h))
    return sorted(found, key=lambda fresh: herd.walking_order(fresh.sow))
