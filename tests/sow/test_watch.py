"""The farrowing alarms and the forecast, and that findings are causal and need a bounded past."""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from byre.records import SUMMARY_DTYPE, Shares, SowEvent, SowHistory
from byre.settings.sections import Herd
from byre.sim.barn import SimulatedSow, farrowing_batch
from byre.sim.barn_bouts import Truth
from byre.sow.herd_model import HerdModel
from byre.sow.hours import QUARTER_MS, clock_hours, hourly
from byre.sow.watch import PATIENCE_MS, explain, history_start_ms, observe, watch_sow
from byre.statespace import cusum
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, parse_time, to_local

START_MS = parse_time("2026-03-02T00:00", UTC)
PUBLISHED = Herd(farrowing_method="cusum", oestrus_method="lecture")
STAGES = "farrowing", "farrowing_close", "farrowing_started"


def at(day):
    return START_MS + round(day * DAY_MS)


def plain_sow(days, nests=(), events=(), still=(0, 0)):
    """Up for two hours each morning, and half of the time for 12 h before each day in `nests`."""
    start_ms = np.arange(START_MS, at(days), QUARTER_MS)
    hour = start_ms // HOUR_MS % 24
    active = np.select([(hour >= 5) & (hour < 8), (hour % 3 == 0) & (hour < 18)], [0.6, 0.05], 0)
    for day in nests:
        active[(start_ms >= at(day - 0.55)) & (start_ms < at(day - 0.05))] = 0.55
    active[(start_ms >= at(still[0])) & (start_ms < at(still[1]))] = 0
    events = tuple(SowEvent(kind, at(day)) for kind, day in events)
    return SowHistory("a", events, np.empty(0, SUMMARY_DTYPE), Shares(start_ms, active, QUARTER_MS))


def without(history, first_day, last_day):
    shares = history.shares
    kept = (shares.start_ms < at(first_day)) | (shares.start_ms >= at(last_day))
    return replace(history, shares=Shares(shares.start_ms[kept], shares.active[kept], QUARTER_MS))


def watch(history, now_ms, since_ms=0, herd=None):
    return watch_sow(history, HerdModel(), herd or Herd(), UTC, now_ms, since_ms)


def kinds(history, day, herd=None):
    return [alarm.kind for alarm in watch(history, at(day), herd=herd).alarms]


@pytest.mark.parametrize(
    "events",
    [
        [("due", 5.5)],
        [("served", -109)],
        [],
        [("due", 12)],
        [("due", 26.5)],
        [("served", -109), ("served", -88)],
        [("served", -109), ("weaned", -80)],
        [("farrowed", -40), ("due", 5.5)],
    ],
)
def test_nest_building_brings_one_alarm_and_its_later_stages(events):
    first, close, started = watch(plain_sow(8, [5], events), at(8)).alarms
    assert (first.kind, close.kind, started.kind) == STAGES
    assert at(5) < started.time_ms <= at(5) + 6 * HOUR_MS
    assert at(4.45) < first.time_ms < close.time_ms < at(5.1)
    assert first.time_ms <= first.earliest_ms < at(5) < first.latest_ms
    assert first.earliest_ms < first.expected_ms < first.latest_ms < first.ended_ms


def test_chances_rise_with_nest_building_and_with_the_horizon():
    sow = plain_sow(8, [5], [("due", 5.5)])
    quiet, nesting = (watch(sow, at(day)).forecast for day in (3, 4.8))
    assert quiet.chance_6h < quiet.chance_12h < quiet.chance_24h < 0.2
    assert quiet.chance_24h < nesting.chance_6h < nesting.chance_12h < nesting.chance_24h <= 1


def test_time_since_the_record_began_is_not_used():
    short, long = plain_sow(16, [15]), plain_sow(37, [36])
    times = [
        [a.time_ms - at(day) for a in watch(sow, at(day + 1)).alarms]
        for sow, day in ((short, 15), (long, 36))
    ]
    assert times[0] and times[0] == times[1]


def test_an_alarm_whose_window_passes_is_armed_again():
    alarms = watch(plain_sow(8, [4, 7], [("due", 6.5)]), at(8)).alarms
    false, true = (alarm for alarm in alarms if alarm.kind == "farrowing")
    assert false.ended_ms < true.time_ms < at(7)


def test_a_new_alarm_takes_over_when_the_window_passes_and_the_chance_stays_high():
    sow = plain_sow(8, [5, 6.4], [("due", 5.5)])
    false, true = (alarm for alarm in watch(sow, at(8)).alarms if alarm.kind == "farrowing")
    assert false.latest_ms < false.ended_ms == true.time_ms < at(6.4) < true.latest_ms
    live = [alarm for alarm in watch(sow, true.time_ms).alarms if alarm.kind == "farrowing"]
    assert live == [false, replace(true, ended_ms=None)]


def test_a_recorded_farrowing_ends_the_alarms_and_the_forecast():
    found = watch(plain_sow(9, [5, 8], [("due", 5.5), ("farrowed", 5.02)]), at(9))
    assert {alarm.ended_ms for alarm in found.alarms} == {at(5.02)}
    assert found.forecast.state == "not_expecting"


@pytest.mark.parametrize("event", [("weaned", 4), ("died", 4), ("culled", 4), ("served", -50)])
def test_the_calendar_disarms(event):
    assert kinds(plain_sow(5.5, [5], [event]), 5.5) == []


def test_a_second_service_outdates_the_due_date():
    assert kinds(plain_sow(12, [], [("due", 5.5), ("served", -88)]), 12) == []


def test_overdue_comes_once_and_needs_no_data():
    sow = plain_sow(2, [], [("due", 1.5)])
    assert kinds(sow, 4) == []
    (alarm,) = watch(sow, at(9)).alarms
    assert (alarm.kind, alarm.time_ms, alarm.ended_ms) == ("overdue", at(4.25), None)


def test_overdue_waits_after_signs_of_an_unrecorded_farrowing():
    sow = plain_sow(20, [5], [("due", 4.5)])
    assert "overdue" not in kinds(sow, 9)
    assert kinds(sow, 20) == [*STAGES, "overdue"]


def test_she_is_learning_after_move_in_and_after_a_tag_change():
    sow = replace(plain_sow(8, [], [("moved_in", 3)]), tagged_ms=(at(0), at(5.01)))
    states = [
        watch(sow, at(day)).forecast.state for day in (0.01, 0.4, 2, 3.4, 4.5, 5.02, 5.4, 5.6)
    ]
    assert [state == "learning" for state in states] == [1, 1, 0, 1, 0, 1, 1, 0]
    assert watch(sow, at(0.4)).forecast.chance_24h is None
    assert [watch(sow, at(day)).forecast.sure for day in (0.6, 1.1, 3.6)] == [False, True, False]


def test_nest_building_on_her_first_day_is_an_alarm_that_is_less_sure():
    first, *_ = watch(plain_sow(1, [1], [("due", 1.5)]), at(1)).alarms
    assert first.kind == "farrowing" and first.time_ms <= at(1) - 3 * HOUR_MS
    assert "less sure" in first.reason
    assert "less sure" not in watch(plain_sow(5, [5]), at(5)).alarms[0].reason


def test_exploring_a_new_pen_is_not_nest_building():
    sow = plain_sow(5, [], [("moved_in", 3.7), ("due", 5.5)])
    sow.shares.active[(sow.shares.start_ms >= at(3.7)) & (sow.shares.start_ms < at(3.95))] = 0.9
    assert kinds(sow, 5) == []


@pytest.mark.parametrize("recorded", [[], [("farrowed", 5)]])
def test_a_fresh_sow_who_stays_down_is_found_by_hour_48(recorded):
    well = plain_sow(8, [5], [("due", 5.5), *recorded])
    cut = np.where(well.shares.start_ms >= at(5.25), 0.15, 1)
    ill = replace(well, shares=replace(well.shares, active=well.shares.active * cut))
    assert "low_activity" not in kinds(well, 8)
    (alarm,) = (alarm for alarm in watch(ill, at(7)).alarms if alarm.kind == "low_activity")
    assert "after farrowing" in alarm.reason


@pytest.mark.parametrize("day", [4.2, 4.9])
def test_a_tag_change_neither_loses_nor_repeats_an_alarm(day):
    sow = plain_sow(8, [5], [("due", 5.5)])
    changed = replace(sow, tagged_ms=(at(0), at(day)))
    assert watch(changed, at(8)).alarms == watch(sow, at(8)).alarms
    assert watch(changed, at(4.95)).forecast.chance_24h > 0.85


@pytest.mark.parametrize(("rest", "scale"), [(0.05, 0.95), (0.3, 0.7), (0, 0.1)])
def test_shares_are_put_on_her_own_scale(rest, scale):
    sow = plain_sow(8, [5], [("due", 5.5)])
    other = replace(sow, shares=replace(sow.shares, active=rest + scale * sow.shares.active))
    (ours, *_), (theirs, *_) = (watch(each, at(8)).alarms for each in (sow, other))
    assert abs(ours.time_ms - theirs.time_ms) <= 2 * HOUR_MS


def test_shares_that_never_vary_raise_nothing():
    sow = plain_sow(8)
    sow.shares.active[:] = 0.3
    assert kinds(sow, 8) == []


def test_a_gap_is_neither_rest_nor_low_risk():
    silent = without(plain_sow(9), 4, 7)
    assert watch(silent, at(4.2)).forecast.state == "no_data"
    assert kinds(silent, 9) == []
    assert kinds(plain_sow(9, still=(4, 7)), 7) == ["low_activity"]


def test_an_unfinished_hour_is_not_judged():
    sow = plain_sow(8, [5])
    time_ms = watch(sow, at(8)).alarms[0].time_ms
    late = without(sow, (time_ms - START_MS - QUARTER_MS) / DAY_MS, 9)
    assert watch(late, time_ms + 20 * MINUTE_MS).alarms == []
    assert watch(sow, time_ms - 1).alarms == []
    assert len(watch(sow, time_ms).alarms) == 1


@pytest.mark.parametrize(("method", "rise"), [("rhythm", "oestrus"), ("lecture", None)])
def test_heat_is_looked_for_only_on_the_calendar_s_days(method, rise):
    herd = Herd(oestrus_method=method)
    assert kinds(plain_sow(9, [7], [("served", -14)]), 9, herd) == ([rise] if rise else [])
    assert kinds(plain_sow(9, [7], [("served", -4)]), 9, herd) == []


@pytest.mark.parametrize(("served", "kind"), [(-17, "oestrus"), (-50, "activity_change")])
def test_the_lecture_s_model_sees_a_step_in_vector_length(served, kind):
    sow = SimulatedSow("a", at(0), at(4), UTC, 1, events=[SowEvent("served", at(served))]).history()
    sow.summaries["length_dmg"] = np.random.default_rng(1).normal(10_000, 50, len(sow.summaries))
    assert kinds(sow, 4, PUBLISHED) == []
    sow.summaries["length_dmg"][sow.summaries["start_ms"] >= at(3)] += 30
    (alarm,) = watch(sow, at(4), herd=PUBLISHED).alarms
    assert alarm.kind == kind and at(3) < alarm.time_ms < at(3.3)
    assert kinds(replace(sow, tagged_ms=(at(0), at(3))), 4, PUBLISHED) == []


def test_the_farrowing_cusum_is_the_tabular_one():
    sow = farrowing_batch(1, at(0), 8, UTC, 1)[0].history()
    found = explain(observe(sow, HerdModel(), PUBLISHED, UTC, at(8))).signals["farrowing"].values
    active = hourly(sow, at(0) // HOUR_MS, at(8) // HOUR_MS).active
    expected = cusum(active[24:] - active[:-24], slack=0, limit=3, restart=False).high
    assert np.allclose(found[24:], expected, atol=1e-5) and expected.max() > 3


@pytest.mark.parametrize(("herd", "seed"), [*((Herd(), seed) for seed in range(4)), (PUBLISHED, 1)])
def test_more_data_or_a_cut_history_never_changes_a_finding(herd, seed):
    due = [SowEvent("due", at(28 + 2 * seed))] if seed else []
    truth = Truth(onset_ms=at(33.3), unwell_ms=(at(26), at(28)))
    sow = SimulatedSow("a", at(0), at(44), UTC, seed, truth, due)
    rows = sow.summaries()
    gap = np.random.default_rng(seed).random(len(rows) // 90).repeat(90) < 0.1
    whole = replace(sow.history(), summaries=rows[~gap], tagged_ms=(at(0), at(20.3)))
    final = watch(whole, at(44), herd=herd).alarms
    assert final
    for now_ms in range(at(25), at(44), 17 * HOUR_MS + 7 * MINUTE_MS):
        since_ms, times_ms = now_ms - DAY_MS, whole.summaries["start_ms"]
        start_ms = history_start_ms(due, HerdModel(), herd, since_ms)
        assert now_ms - start_ms < 40 * DAY_MS
        so_far = replace(whole, summaries=whole.summaries[times_ms + 120_000 <= now_ms])
        cut = replace(so_far, summaries=so_far.summaries[so_far.summaries["start_ms"] >= start_ms])
        then, from_cut = watch(so_far, now_ms, herd=herd), watch(cut, now_ms, since_ms, herd)

        assert from_cut.forecast == then.forecast
        recent = [a for a in then.alarms if (a.ended_ms or now_ms) >= since_ms - PATIENCE_MS]
        assert from_cut.alarms == recent
        assert [replace(a, ended_ms=None) for a in then.alarms] == [
            replace(a, ended_ms=None) for a in final if a.time_ms <= now_ms
        ]
        assert all(alarm in final for alarm in then.alarms if alarm.ended_ms)


@pytest.mark.parametrize("gain", [0.6, 1, 2])
def test_collars_of_any_gain_are_mostly_on_time_with_no_training(gain):
    leads_h = []
    for sow in farrowing_batch(40, at(0.4), 8, UTC, seed=1):
        history = sow.history()
        history.summaries["movement_mg"] = gain * history.summaries["movement_mg"]
        alarms = [a for a in watch(history, sow.end_ms).alarms if a.kind == "farrowing"]
        leads_h += [(sow.truth.onset_ms - alarm.time_ms) / HOUR_MS for alarm in alarms[:1]]
    assert sum(0 < lead_h <= 24 for lead_h in leads_h) >= 30


def test_a_sow_with_no_data_has_no_forecast():
    found = watch(SowHistory("a", (), np.empty(0, SUMMARY_DTYPE)), at(1), herd=PUBLISHED)
    assert (found.alarms, found.forecast.state) == ([], "no_data")


@pytest.mark.parametrize("minutes", [1, 20, 60, 120])
def test_shares_of_any_interval_give_the_same_hours(minutes):
    start_ms = np.arange(at(0), at(1), minutes * MINUTE_MS) + 7 * MINUTE_MS
    shares = Shares(start_ms, np.full(len(start_ms), 0.3), minutes * MINUTE_MS)
    hours = hourly(replace(plain_sow(1), shares=shares), at(0) // HOUR_MS, at(1.1) // HOUR_MS)
    assert np.allclose(hours.coverage * 60, [53, *[60] * 23, 7, 0])
    assert np.allclose(hours.active[:-1], 0.3) and np.isnan(hours.active[-1])


@pytest.mark.parametrize("name", ["Europe/Copenhagen", "Asia/Kolkata", "Australia/Lord_Howe"])
def test_clock_hours_follow_the_zone(name):
    zone, hours = ZoneInfo(name), range(at(0) // HOUR_MS, at(300) // HOUR_MS)
    expected = [to_local(hour * HOUR_MS, zone).hour for hour in hours]
    assert clock_hours(hours.start, hours.stop, zone).tolist() == expected


def test_watching_and_classifying_load_no_heavy_library():
    code = "import sys, byre.sow.watch, byre.activity.classify; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "sklearn", "polars", "matplotlib"} & set(loaded)
