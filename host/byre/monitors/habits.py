"""The habits of the site's own cat, from the store."""

from collections.abc import Mapping
from datetime import date

import msgspec

from byre.flap.diary import Diary, log_of
from byre.flap.habits import Habits, describe_habits
from byre.flap.outings import Outside, time_outside
from byre.flap.spans import Span, days_of, merged, span_of, within, without
from byre.monitors.flap_cover import Cover, cover_of
from byre.settings.sections import Settings
from byre.store import passages
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database
from byre.store.settings_history import Era, eras_since
from byre.times import DAY_MS, day_start_ms, to_local


def site_habits(
    db: Database,
    settings: Settings,
    now_ms: int,
    days: int | None = 365,
    temperatures: Mapping[date, float] | None = None,
) -> Habits | None:
    """Of the last so many days, or of all. None while there is no passage."""
    diary = site_diary(db, settings, 0 if days is None else now_ms - (days - 1) * DAY_MS, now_ms)
    if not len(diary.log.time_ms):
        return None
    return describe_habits(diary, now_ms, _outside(db, settings, diary, now_ms), temperatures)


def site_diary(db: Database, settings: Settings, since_ms: int, now_ms: int) -> Diary:
    """From the start of the day that holds `since_ms`."""
    zone = settings.zone
    start_ms = day_start_ms(to_local(max(since_ms, DAY_MS), zone).date(), zone)
    seen = passages.read_passages(db, start_ms)
    seen = [passage for passage in seen if passage.flap not in settings.cat.inner_flaps]
    cover = cover_of(db, settings.cat, start_ms, now_ms)
    part_days = days_of(within(cover.blind, start_ms, now_ms), zone)
    part_days |= {to_local(time_ms, zone).date() for time_ms in (_first_ms(cover, now_ms), now_ms)}
    watched = days_of(within(cover.watched, start_ms, now_ms), zone)
    return Diary(log_of(seen), zone, watched, part_days)


def _first_ms(cover: Cover, now_ms: int) -> int:
    return cover.watched[0][0] if cover.watched else now_ms


def _outside(db: Database, settings: Settings, diary: Diary, now_ms: int) -> Outside | None:
    """Of the times with one cat, if any. Of several, an exit and an entry need not be one's."""
    zone = settings.zone
    start_ms = day_start_ms(diary.days[0], zone)
    several = _with_several_cats(db, settings, start_ms)
    if not without([(start_ms, now_ms)], several):
        return None
    spells = passages.spells_since(db, msgspec.structs.replace(settings.cat, names=()), start_ms)
    cover = cover_of(db, settings.cat, spells[0].since_ms or 0, now_ms)
    # Of imported passages, nothing says that a day without one was watched, or the time since.
    no_data = days_of([(start_ms, now_ms)], zone) - set(diary.days)
    blind = merged([*cover.blind, *(span_of(day, zone) for day in no_data)])
    outside = time_outside(spells, blind, now_ms if cover.watched else spells[-1].since_ms or 0)
    outings = [
        span for span in outside.outings if span[0] >= start_ms and not within(several, *span)
    ]
    return Outside(outings, outside.stretches, several)


def _with_several_cats(db: Database, settings: Settings, since_ms: int) -> list[Span]:
    *past, latest = eras_since(db, since_ms)
    eras = [*past, Era(latest.since_ms, settings)]  # the daemon may not have noted them yet
    ends_ms = [*(era.since_ms for era in eras[1:]), END_OF_TIME_MS]
    return merged(
        (era.since_ms, end_ms)
        for era, end_ms in zip(eras, ends_ms, strict=True)
        if len(era.settings.cat.names) > 1
    )
