"""Activity shares that are posted as they happen, and the alarm for when they stop."""

from collections.abc import Sequence

import numpy as np

from byre.errors import ByreError
from byre.monitors.nodes import DOCUMENT, HOST_PAUSE_MS, Watch
from byre.monitors.reconcile import hold
from byre.monitors.sows import gestation_days
from byre.records import Alarm, Shares
from byre.settings.sections import Settings
from byre.sow.calendar import stage_at
from byre.sow.stillness import FROZEN_H
from byre.store import activity, alarms, documents, feeds, forecasts, herd, tags
from byre.store.database import Database
from byre.store.feeds import Feed
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, parse_time, spoken_duration

LONGEST_MINUTES = 180  # as for files: longer shares blur the daily rhythm
AHEAD_MS = 5 * MINUTE_MS  # the sender's clock may be this fast
# Older data is history and belongs in a file. From a sender it means a clock that was never set.
OLDEST_MS = 60 * DAY_MS
# With less of the last THIN_INTERVALS or hours than this, whichever is longer, she is not watched.
THIN_SHARE, THIN_INTERVALS, THIN_MS = 0.5, 3, 3 * HOUR_MS
UNWATCHED = ", so she is not watched; check the sender."
FROZEN = (
    f"Her posted shares show one posture for the last {FROZEN_H} hours. "
    "The camera may be frozen, or she may be unable to get up; look at her now."
)


def post_activity(
    db: Database,
    settings: Settings,
    animal: str,
    times: Sequence[str],
    active: Sequence[float],
    minutes: float,
    now_ms: int,
) -> str:
    """Store all of these intervals, each named by its start, or none. Returns what was done."""
    shares = _checked(settings, times, active, minutes, now_ms)
    with db.transaction():
        is_new = herd.find_sow(db, animal.strip()) is None
        sow = herd.ensure_sow(db, animal.strip())
        stored = activity.read_shares(db, activity.file_source(sow), int(shares.start_ms[0]))
        feeds.add(db, sow, shares)
    before = dict(zip(stored.start_ms, stored.active, strict=True)) if stored else {}
    pairs = zip(shares.start_ms, shares.active, strict=True)
    same = [before[start_ms] == share for start_ms, share in pairs if start_ms in before]
    words = f"Stored {len(shares.active) - len(same)} of {len(shares.active)} for sow {sow}"
    words += ", who is new to the herd book." if is_new else "."
    if same:
        words += f" Stored already: {len(same)}"
        words += "." if all(same) else f", {same.count(False)} with another value, which stays."
    if stage_at(herd.events_of(db, sow), gestation_days(db, settings), now_ms).gone:
        words += " She has left the herd, so nobody is watched; if a gilt has her number, add her."
    return words


def check_feeds(db: Database, settings: Settings, now_ms: int) -> None:
    """Call it about once a minute. Her tag, if she wears one, has alarms of its own."""
    expected = feeds.live(db, now_ms)
    tagged = {tag.sow for tag in tags.worn(db, now_ms).values()} if expected else set()
    standing = {each.alarm.subject for each in alarms.open_alarms(db, ["activity_silent"])}
    watch = documents.load(db, DOCUMENT, Watch) or Watch()
    up_ms = now_ms - watch.host_up_ms if now_ms - watch.checked_ms <= HOST_PAUSE_MS else 0
    found = [
        Alarm("activity_silent", sow, now_ms, lack)
        for sow, feed in expected.items()
        if sow not in tagged
        and (lack := _lack(db, settings, feed, now_ms, None if sow in standing else up_ms))
    ]
    hold(db, ["activity_silent"], found, now_ms)


def _lack(db: Database, settings: Settings, feed: Feed, now_ms: int, up_ms: int | None) -> str:
    """Nothing could be posted while the host was down, so a new alarm waits for it to be up."""
    silent_ms, forecast = now_ms - feed.end_ms, forecasts.of_sow(db, feed.sow)
    if silent_ms >= max(settings.nodes.tag_silent_hours * HOUR_MS, 1.25 * feed.interval_ms):
        has_listened = up_ms is None or up_ms >= max(2 * feed.interval_ms, 30 * MINUTE_MS)
        words = f"No activity has been posted for {spoken_duration(silent_ms)}"
        return words + UNWATCHED if has_listened else ""
    if forecast and forecast.cause == "frozen":
        return FROZEN
    span_ms = max(THIN_MS, THIN_INTERVALS * feed.interval_ms)
    start_ms = feed.end_ms - span_ms
    if start_ms < feed.start_ms or (up_ms is not None and now_ms - up_ms > start_ms):
        return ""
    shares = activity.read_shares(db, activity.file_source(feed.sow), start_ms, feed.end_ms)
    steps_ms = np.diff(shares.start_ms) if shares else np.zeros(0)
    is_thin = (len(steps_ms) + 1) * feed.interval_ms < THIN_SHARE * span_ms
    # After one long gap the posts may well be whole again.
    if is_thin and len(steps_ms) and steps_ms[-1] > 1.5 * feed.interval_ms:
        each = spoken_duration(feed.interval_ms)
        return f"Her shares of {each} cover under half of the time{UNWATCHED}"
    return ""


def _checked(
    settings: Settings, times: Sequence[str], active: Sequence[float], minutes: float, now_ms: int
) -> Shares:
    if not times or len(times) != len(active):
        raise ByreError(f"give one share for each time; these are {len(active)} for {len(times)}")
    if not 1 <= minutes <= LONGEST_MINUTES:
        raise ByreError(f"minutes is {minutes:g}; it must be 1 to {LONGEST_MINUTES}")
    by_start: dict[int, float] = {}
    for text, share in zip(times, active, strict=True):
        start_ms = parse_time(text, settings.zone)
        if not 0 <= share <= 1:
            raise ByreError(f"active is {share:g} at {text}; it must be a share from 0 to 1")
        if not now_ms - OLDEST_MS <= start_ms <= now_ms + AHEAD_MS:
            side = "in the future" if start_ms > now_ms else f"over {OLDEST_MS // DAY_MS} days ago"
            raise ByreError(
                f"{text} is {side}, since it is now {iso(now_ms // 1000 * 1000, settings.zone)}; "
                "check the sender's clock and time zone, or import old data from a file"
            )
        if by_start.setdefault(start_ms, share) != share:
            raise ByreError(f"{text} is given twice, with different shares")
    starts_ms, interval_ms = np.array(sorted(by_start)), round(minutes * MINUTE_MS)
    if len(starts_ms) > 2 and (step_ms := np.median(np.diff(starts_ms))) < interval_ms / 1.5:
        raise ByreError(
            f"these times lie {spoken_duration(int(step_ms))} apart, but minutes is {minutes:g}"
        )
    return Shares(starts_ms, np.array([by_start[ms] for ms in starts_ms], float), interval_ms)
