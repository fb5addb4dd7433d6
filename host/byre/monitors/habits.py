"""The habits of the site's own cat, from the store."""

from collections.abc import Mapping
from datetime import date, tzinfo

from byre.flap.diary import Diary, log_of
from byre.flap.habits import Habits, describe_habits
from byre.settings.sections import Settings
from byre.store import flaps, nodes, passages
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database
from byre.times import DAY_MS, MINUTE_MS, day_start_ms, to_local

# A node that was heard this shortly before midnight has reported the whole day.
HEARD_WITHIN_MS = 10 * MINUTE_MS


def site_habits(
    db: Database,
    settings: Settings,
    now_ms: int,
    days: int | None = 365,
    temperatures: Mapping[date, float] | None = None,
) -> Habits | None:
    """Of the last so many days, or of all. None while there is no passage."""
    start_ms = 0 if days is None else now_ms - (days - 1) * DAY_MS
    diary = site_diary(db, settings, start_ms)
    if not len(diary.log.time_ms):
        return None
    return describe_habits(
        diary,
        now_ms,
        one_cat=len(settings.cat.names) <= 1,
        breaks_ms=passages.times_set_by_hand(db),
        temperatures=temperatures,
    )


def site_diary(db: Database, settings: Settings, since_ms: int) -> Diary:
    """From the start of the day that holds `since_ms`."""
    zone = settings.zone
    start_ms = day_start_ms(to_local(max(since_ms, DAY_MS), zone).date(), zone)
    seen = passages.read_passages(db, start_ms)
    seen = [passage for passage in seen if passage.flap not in settings.cat.inner_flaps]
    log = log_of(seen)
    watched = _watched_days(db, settings, int(log.time_ms[0])) if len(log.time_ms) else set()
    return Diary(log, zone, watched)


def _watched_days(db: Database, settings: Settings, since_ms: int) -> set[date]:
    """Days on which no passage means that none was made: every flap worked from end to end."""
    zone, until_ms = settings.zone, END_OF_TIME_MS
    outer = [flap for flap in flaps.list_flaps(db) if flap not in settings.cat.inner_flaps]
    # A node that was removed, as when it is replaced, no longer has a say.
    for node in filter(None, (nodes.find_node(db, flap) for flap in outer)):
        if node.booted_ms is None or node.heard_ms is None or node.lost_bytes:
            return set()
        since_ms = max(since_ms, node.booted_ms)
        until_ms = min(until_ms, node.heard_ms + HEARD_WITHIN_MS)
    if until_ms == END_OF_TIME_MS:
        return set()
    watched = set(_days(since_ms, until_ms, zone)[1:-1])
    for flap in outer:
        for stuck in passages.stuck_since(db, flap, since_ms):
            watched -= set(_days(stuck.time_ms, stuck.end_ms, zone))
    return watched


def _days(start_ms: int, end_ms: int, zone: tzinfo) -> list[date]:
    first, last = (to_local(time_ms, zone).toordinal() for time_ms in (start_ms, end_ms))
    return [date.fromordinal(day) for day in range(first, last + 1)]
