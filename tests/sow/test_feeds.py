"""Posted activity shares are watched as a tag's data is."""

from datetime import UTC

import pytest

from byre.errors import ByreError
from byre.monitors.feeds import post_activity
from byre.monitors.schedule import Monitors
from byre.monitors.stakes import leaves_sow_unwatched
from byre.records import SowEvent
from byre.settings.sections import Settings
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sow.hours import hourly
from byre.store import alarms, forecasts, herd
from byre.store.history import sow_history
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, parse_time

SETTINGS = Settings(timezone="UTC")
START_MS, ONSET_MS = (parse_time(text, UTC) for text in ("2026-03-02T09:00", "2026-03-06T23:00"))
SHARES = SimulatedSow("7", START_MS, ONSET_MS + DAY_MS, UTC, 1, Truth(onset_ms=ONSET_MS)).shares()
QUIET_MS = START_MS + 2 * DAY_MS


class Site:
    def __init__(self, db):
        self.db, self.monitors, self.now_ms = db, Monitors(db), START_MS

    def post(self, until_ms, every=1):
        """Her shares since the last call arrive at once."""
        new = (SHARES.start_ms >= self.now_ms) & (SHARES.start_ms < until_ms)
        times = [iso(ms, UTC) for ms in SHARES.start_ms[new][::every].tolist()]
        post_activity(self.db, SETTINGS, "7", times, SHARES.active[new][::every], 15, until_ms)
        self.now_ms = until_ms
        return self.wait(0)

    def wait(self, span_ms):
        for now_ms in range(self.now_ms, self.now_ms + span_ms + 1, 5 * MINUTE_MS):
            self.monitors.run(SETTINGS, now_ms)
        self.now_ms += span_ms
        hers = alarms.of_subject(self.db, "sow", "7")
        return [each.alarm.kind for each in hers if each.is_news and not each.alarm.ended_ms]


@pytest.fixture
def site(db):
    return Site(db)


def test_posted_shares_give_a_forecast_and_alarms_that_are_news(site):
    assert site.post(QUIET_MS) == []
    assert forecasts.of_sow(site.db, "7").state == "watching"
    assert "farrowing" in site.post(ONSET_MS)


def test_silence_is_one_alarm_that_rings_and_ends_with_the_next_post(site):
    site.post(QUIET_MS)
    assert site.wait(115 * MINUTE_MS) == []
    assert site.wait(3 * HOUR_MS) == ["activity_silent"]
    (logged,) = alarms.open_alarms(site.db, ["activity_silent"])
    assert leaves_sow_unwatched(site.db, SETTINGS, logged.alarm, site.now_ms)
    assert forecasts.of_sow(site.db, "7").state == "no_data"
    assert site.post(site.now_ms + 20 * MINUTE_MS) == []


def test_a_sender_is_not_blamed_for_the_host_s_outage_nor_missed_after_weaning(site):
    site.post(QUIET_MS)
    site.now_ms += 10 * HOUR_MS
    assert site.wait(20 * MINUTE_MS) == []
    assert site.wait(20 * MINUTE_MS) == ["activity_silent"]
    herd.record_event(site.db, "7", SowEvent("weaned", QUIET_MS - 3 * HOUR_MS))
    assert site.wait(5 * MINUTE_MS) == []


@pytest.mark.parametrize("share", [0, 1])
def test_a_frozen_camera_is_an_alarm_and_no_forecast_until_it_thaws(site, share):
    def post(hours, share):
        times = [iso(site.now_ms + n * 15 * MINUTE_MS, UTC) for n in range(4 * hours)]
        site.now_ms += hours * HOUR_MS
        post_activity(site.db, SETTINGS, "7", times, [share] * len(times), 15, site.now_ms)
        return "activity_silent" in site.wait(0), forecasts.of_sow(site.db, "7").cause

    site.post(QUIET_MS)
    post(1, 0.2)
    assert post(11, share) == (False, None)
    assert post(1, share) == (True, "frozen")
    assert post(1, 0.2) == (False, None)


def test_hourly_posts_of_a_quarter_each_are_too_thin(site):
    site.post(QUIET_MS)
    for _ in range(4):
        site.wait(55 * MINUTE_MS)
        site.now_ms -= 10 * MINUTE_MS
        found = site.post(site.now_ms + 15 * MINUTE_MS)
    assert found == ["activity_silent"]


@pytest.mark.parametrize(
    ("times", "active", "minutes", "words"),
    [
        (["2026-03-02T08:00"], [40], 15, "share from 0 to 1"),
        (["2026-03-02T08:00"], [float("nan")], 15, "share from 0 to 1"),
        (["2026-03-02T08:00", "2026-03-02T10:00"], [0, 0], 15, "in the future"),
        (["1970-01-01T00:15"], [0], 15, "sender's clock"),
        (["2026-03-02T08:00"], [0, 1], 15, "one share for each"),
        (["2026-03-02T08:00"] * 2, [0, 1], 15, "twice"),
        (["2026-03-02T08:00"], [0], 1440, "1 to 180"),
        ([f"2026-03-02T08:0{n}" for n in range(3)], [0] * 3, 15, "60 s apart"),
        (["noon"], [0], 15, "not a time"),
    ],
)
def test_a_bad_post_stores_nothing(db, times, active, minutes, words):
    with pytest.raises(ByreError, match=words):
        post_activity(db, SETTINGS, "7", times, active, minutes, START_MS)
    assert not herd.has_sows(db)


def test_a_repeat_changes_nothing_and_a_change_of_interval_leaves_no_gap(db):
    def post(time, share, minutes):
        return post_activity(db, SETTINGS, "7", [f"2026-03-02T{time}"], [share], minutes, START_MS)

    assert post("06:00", 0.5, 60) == "Stored 1 of 1 for sow 7, who is new to the herd book."
    assert post("06:00", 0.1, 60).endswith("1 with another value, which stays.")
    post("07:00", 0.2, 15)
    hours = hourly(sow_history(db, "7"), START_MS // HOUR_MS - 3, START_MS // HOUR_MS - 1)
    assert (hours.coverage.tolist(), hours.active.tolist()) == ([1, 0.25], [0.5, 0.2])


def test_a_post_for_a_sow_who_has_left_says_that_nobody_is_watched(db):
    herd.record_event(db, herd.ensure_sow(db, "7"), SowEvent("culled", START_MS - DAY_MS))
    words = post_activity(db, SETTINGS, "7", ["2026-03-02T06:00"], [0.5], 15, START_MS)
    assert "nobody is watched" in words
