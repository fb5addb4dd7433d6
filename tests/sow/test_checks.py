"""From `farrowing_started` through the check timer to the list of fresh sows."""

from datetime import UTC, time

import pytest
from msgspec.structs import replace

from byre.errors import ByreError
from byre.herd.fresh import fresh_sows
from byre.herd.status import herd_statuses, tonight
from byre.monitors.checks import check_timers, enter_check, timers
from byre.monitors.sows import check_sows
from byre.records import Shares, SowEvent
from byre.settings.sections import Herd, Notify, Settings
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import ONE_FEED, Truth
from byre.store import activity, alarms, feeds, forecasts, herd
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, parse_time
from rig.phones import PHONE, receive

ALWAYS_QUIET = Notify((PHONE,), time(0), time(23, 59), ring_in_quiet_hours=())
SETTINGS = Settings(timezone="UTC", notify=ALWAYS_QUIET)
START_MS, ONSET_MS = (parse_time(text, UTC) for text in ("2026-03-02T09:00", "2026-03-06T12:30"))
TRUTH = Truth(onset_ms=ONSET_MS)
SHARES = SimulatedSow("7", START_MS, ONSET_MS + 4 * DAY_MS, UTC, 2, TRUTH, feeds=ONE_FEED).shares()
BEGUN_MS = ONSET_MS + 210 * MINUTE_MS


class Barn:
    def __init__(self, db):
        self.db, self.settings, self.now_ms, self.active = db, SETTINGS, BEGUN_MS, SHARES.active
        herd.record_event(db, herd.ensure_sow(db, "7"), SowEvent("due", ONSET_MS))

    def after(self, minutes):
        """What the phone gets when her data and the time have moved on."""
        self.now_ms += minutes * MINUTE_MS
        seen = SHARES.start_ms + SHARES.interval_ms <= self.now_ms
        feeds.add(
            self.db, "7", Shares(SHARES.start_ms[seen], self.active[seen], SHARES.interval_ms)
        )
        check_sows(self.db, self.settings, self.now_ms)
        check_timers(self.db, self.settings, self.now_ms)
        return " ".join(f"{m.title} {m.body}" for m in receive(self.db, self.settings, self.now_ms))

    def count(self, piglets, finished=False):
        return enter_check(self.db, self.settings, "7", piglets, finished, self.now_ms)


@pytest.fixture
def barn(db):
    return Barn(db)


def test_the_start_rings_through_quiet_hours_and_each_lapse_calls_once(barn):
    assert "probably begun" in barn.after(0)
    assert barn.after(59) == ""
    assert "no check has been entered for 60 min" in barn.after(1)
    assert barn.after(10) == ""
    barn.count(3)
    assert barn.after(29) == ""
    assert "last checked 30 min ago, with 3 so far" in barn.after(1)
    assert barn.count(12, finished=True) is None
    assert barn.after(60) == "" and alarms.open_alarms(barn.db, ["check_due"]) == []


def test_a_count_that_stands_still_calls_until_it_moves(barn):
    barn.after(0)
    for piglets in 2, 5, 5:
        assert barn.count(piglets).warning == barn.after(25) == ""
    assert "No piglet has come for 50 min" in barn.count(5).warning
    assert "No piglet has come" in barn.after(1)
    assert barn.count(6).warning == barn.after(1) == ""


def test_a_lower_count_corrects_a_slip(barn):
    for piglets in 2, 40, 4:
        timer = barn.count(piglets)
        barn.after(25)
    assert [check.piglets for check in timer.checks] == [2, 4] and not timer.warning
    with pytest.raises(ByreError, match="0 to 50"):
        barn.count(-1)


def test_whoever_is_already_counting_is_not_told_that_she_has_begun(barn):
    barn.now_ms = ONSET_MS
    barn.count(13, finished=True)
    assert barn.after(210) == barn.after(120) == ""
    assert "farrowing_started" in [each.alarm.kind for each in alarms.after(barn.db, 0)]


@pytest.mark.parametrize("end", ["litter", "wrong", "time", "setting"])
def test_the_timer_stops(barn, end):
    barn.after(0)
    if end == "litter":
        barn.count(4)
        herd.record_event(barn.db, "7", SowEvent("farrowed", ONSET_MS, born_alive=12))
    elif end == "wrong":
        (started,) = alarms.open_alarms(barn.db, ["farrowing_started"])
        alarms.judge(barn.db, started.id, "wrong", barn.now_ms)
    elif end == "setting":
        barn.settings = replace(SETTINGS, herd=Herd(check_minutes=0))
    assert barn.after(500 if end == "time" else 90) == ""


def test_an_imported_farrowing_starts_no_timer(db):
    seen = SHARES.start_ms < BEGUN_MS
    shares = Shares(SHARES.start_ms[seen], SHARES.active[seen], SHARES.interval_ms)
    activity.add_shares(db, activity.file_source(herd.ensure_sow(db, "7")), shares)
    check_sows(db, SETTINGS, BEGUN_MS)
    assert alarms.open_alarms(db, ["farrowing_started"]) and timers(db, SETTINGS, BEGUN_MS) == {}


def test_a_fresh_sow_is_listed_for_three_days_with_her_hours_down(barn):
    stood_ms = ONSET_MS + 270 * MINUTE_MS
    barn.active = SHARES.active * (SHARES.start_ms < ONSET_MS + HOUR_MS)
    barn.active[SHARES.start_ms == stood_ms - HOUR_MS] = 0.5
    barn.after(14 * 60)
    (fresh,) = fresh_sows(barn.db, barn.now_ms)
    assert (fresh.recorded, fresh.down_h) == (False, 13)
    assert abs(fresh.onset_ms - ONSET_MS) < 3 * HOUR_MS
    assert fresh_sows(barn.db, barn.now_ms + 4 * HOUR_MS)[0].down_h is None

    herd.record_event(barn.db, "7", SowEvent("farrowed", ONSET_MS))
    assert "far less than sows do after farrowing" in barn.after(12 * 60)
    assert [(f.recorded, f.down_h) for f in fresh_sows(barn.db, barn.now_ms)] == [(True, 25)]
    assert fresh_sows(barn.db, ONSET_MS + 3 * DAY_MS + 1) == []


def test_a_sow_who_has_begun_is_no_longer_likely_tonight(barn):
    def is_listed():
        night = tonight(herd_statuses(barn.db, SETTINGS, barn.now_ms), barn.now_ms, UTC)
        return bool(night.likely or night.later)

    barn.after(-300)
    assert is_listed()
    barn.after(300)
    assert not is_listed()
    for _ in range(10):
        barn.after(240)
        assert not is_listed()


def test_a_check_that_finds_no_piglet_goes_before_her_activity(barn):
    barn.after(0)
    assert forecasts.of_sow(barn.db, "7").begun and fresh_sows(barn.db, barn.now_ms)
    barn.count(0)
    barn.after(1)
    assert not forecasts.of_sow(barn.db, "7").begun and not fresh_sows(barn.db, barn.now_ms)
