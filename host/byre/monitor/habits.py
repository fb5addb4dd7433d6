"""The habits of the site's own cat, from the store."""

from collections.abc import Mapping
from datetime import date

from byre.config import Settings
from byre.flap.diary import Diary, log_of
from byre.flap.habits import Habits, describe_habits
from byre.store import passages
from byre.store.database import Database
from byre.times import DAY_MS, day_start_ms, to_local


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
    return Diary(log_of(seen), zone)
