"""Her usual as a DLM, and a room that is stirred as a whole."""

from dataclasses import replace
from datetime import UTC
from random import Random

import numpy as np
import pytest

from byre.monitors.sows import check_sows, replay_sows
from byre.records import SUMMARY_DTYPE, Shares, SowEvent, SowHistory
from byre.settings.sections import Herd, Notify, Settings
from byre.sim.barn import farrowing_batch
from byre.sim.barn_bouts import ONE_FEED
from byre.sow import usual
from byre.sow.herd_model import HerdModel
from byre.sow.hours import hourly
from byre.sow.room import UNSEEN, Unrest, stir_of
from byre.sow.watch import judge_room, observe
from byre.store import activity, alarms, feeds, herd, tags
from byre.store.database import scratch_database
from byre.store.failures import failing
from byre.store.rooms import Room
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS, parse_time
from rig.phones import PHONE, receive

SETTINGS = Settings(timezone="UTC", notify=Notify((PHONE,)))
START_MS = parse_time("2026-03-02T09:00", UTC)
STIR_MS, AFTER_MS = START_MS + 31 * HOUR_MS, START_MS + 42 * HOUR_MS
SOWS = farrowing_batch(4, START_MS, 8, UTC, seed=1, feeds=ONE_FEED)


def stirred(sow, start_ms=0, end_ms=AFTER_MS):
    """Her shares of that span, with everybody up for eight hours."""
    shares = sow.shares()
    shares.active[(shares.start_ms >= STIR_MS) & (shares.start_ms < STIR_MS + 8 * HOUR_MS)] = 0.7
    kept = (shares.start_ms >= start_ms) & (shares.start_ms < end_ms)
    return Shares(shares.start_ms[kept], shares.active[kept], shares.interval_ms)


def enter(db, **place):
    for sow in SOWS:
        herd.save_sow(db, sow.name, **place)
        herd.record_event(db, sow.name, sow.events[1])


def standing(db):
    found = [
        replace(each.alarm, reason="") for each in alarms.after(db, 0) if not each.withdrawn_ms
    ]
    return sorted(found, key=lambda alarm: (alarm.subject, alarm.time_ms, alarm.kind))


def test_her_usual_is_the_gaussian_conditional_on_the_days_before(monkeypatch):
    monkeypatch.setattr(usual, "SHORTFALL", 1e9)
    first, rhythm = START_MS // HOUR_MS, np.array(HerdModel().rhythm)
    hours = hourly(replace(SOWS[0].history(), events=()), first, first + 70)
    found = usual.usual(hours, rhythm, UTC)

    tick = np.arange(70)
    herd_s = rhythm[(first + tick) % 24]
    swing, apart = herd_s - rhythm.mean(), tick[:, None] - tick
    cov = usual.LEVEL + usual.LEVEL_DRIFT * (1 + np.minimum(tick[:, None], tick))
    cov += usual.FOLLOWING * np.outer(swing, swing)
    cov += usual.WAVE * sum(np.cos(k * apart * np.pi / 12) for k in range(1, usual.HARMONICS + 1))
    for hour in 24, 40, 69:
        known = slice(hour - 23)
        gain = np.linalg.solve(
            cov[known, known] + usual.NOISE * np.eye(hour - 23), cov[known, hour]
        )
        mean = herd_s[hour] + gain @ (hours.restless - herd_s)[known]
        variance = cov[hour, hour] - gain @ cov[known, hour] - 24 * usual.LEVEL_DRIFT
        assert found.restless[hour] == pytest.approx(max(mean, 0.01), abs=1e-4)
        assert found.doubt[hour] == pytest.approx(variance / usual.NOISE, abs=1e-4)
    assert np.allclose(found.restless[:24], herd_s[:24])


def test_sows_who_began_one_by_one_are_nesting_and_not_stirred():
    def stir(*starts):
        room = [Unrest(0, np.where(np.arange(20) < h, 0, 85).astype(np.uint8)) for h in starts]
        return stir_of([*room, Unrest(0, np.full(20, UNSEEN, np.uint8))], 0, 20).tolist()

    assert stir(4, 8, 12) == stir(10) == [0] * 20
    assert stir(4, 10, 10, 10, 99) == [0] * 10 + [0.8] * 10


@pytest.mark.parametrize(("place", "spared"), [({"room": "1"}, 1), ({"batch": "a"}, 1), ({}, 0)])
def test_a_stir_raises_nothing_among_room_mates(db, place, spared):
    enter(db, **place)
    for sow in SOWS:
        feeds.add(db, sow.name, stirred(sow))
    check_sows(db, SETTINGS, AFTER_MS)
    assert (alarms.after(db, 0) == []) == spared


@pytest.mark.parametrize(
    ("behind_h", "late_ms", "told"),
    [
        (7, 4 * MINUTE_MS, False),
        (7, 6 * MINUTE_MS, True),
        (8, 10 * SECOND_MS, False),
        (8, 20 * SECOND_MS, True),
    ],
)
def test_an_alarm_waits_for_room_mates_whose_data_then_withdraws_it(db, behind_h, late_ms, told):
    """It waits longer if the room was stirred when they were last seen."""
    enter(db, room="1")
    now_ms = STIR_MS + 8 * HOUR_MS
    for sow in SOWS:
        end_ms = now_ms if sow is SOWS[0] else now_ms - behind_h * HOUR_MS
        feeds.add(db, sow.name, stirred(sow, 0, end_ms))
    check_sows(db, SETTINGS, now_ms)
    assert alarms.after(db, 0) == []
    check_sows(db, SETTINGS, now_ms + late_ms)
    assert [each.state(now_ms) for each in alarms.after(db, 0)] == ["open"] * told
    assert bool(receive(db, SETTINGS, now_ms + late_ms)) == told
    feeds.add(db, SOWS[1].name, stirred(SOWS[1], 0, now_ms))
    check_sows(db, SETTINGS, now_ms + late_ms)
    assert standing(db) == []


def test_one_mate_of_three_is_not_the_room(db):
    enter(db, room="1")
    for number, sow in enumerate(SOWS):
        feeds.add(db, sow.name, stirred(sow, 0, STIR_MS - (number > 1) * HOUR_MS))
    check_sows(db, SETTINGS, STIR_MS)
    end = STIR_MS // HOUR_MS
    assert Room(db, "1", "").others_end(SOWS[0].name, end - 9, end) == end - 1
    assert Room(db, "1", "").others_end(SOWS[3].name, end - 9, end) == end


def test_a_tag_s_alarm_waits_for_the_next_tag_and_no_longer(db):
    enter(db, room="1")
    first, mate = sorted(SOWS, key=lambda sow: sow.truth.onset_ms)[::3]
    now_ms = first.truth.onset_ms // HOUR_MS * HOUR_MS
    for sow, end_ms in (first, now_ms), (mate, now_ms - HOUR_MS):
        tags.fit(db, sow.name, sow.name, START_MS)
        activity.add_summaries(db, sow.name, sow.summaries(0, end_ms))
    for minutes in 0, 2:
        check_sows(db, SETTINGS, now_ms + minutes * MINUTE_MS)
        assert standing(db) == []
    activity.add_summaries(db, mate.name, mate.summaries(0, now_ms))
    check_sows(db, SETTINGS, now_ms + 2 * MINUTE_MS + 5 * SECOND_MS)
    assert first.name in receive(db, SETTINGS, now_ms + 3 * MINUTE_MS)[0].title


def test_sows_who_move_in_later_do_not_undo_the_stir(db):
    enter(db, room="1")
    for sow in SOWS:
        feeds.add(db, sow.name, stirred(sow))
        herd.save_sow(db, f"new {sow.name}", room="1")
        herd.record_event(db, f"new {sow.name}", SowEvent("moved_in", AFTER_MS - HOUR_MS))
        feeds.add(db, f"new {sow.name}", sow.shares())
    check_sows(db, SETTINGS, AFTER_MS)
    assert standing(db) == []


def test_a_room_that_cannot_be_read_stops_no_sow(db):
    enter(db, room="1")
    feeds.add(db, SOWS[0].name, stirred(SOWS[0]))
    db.execute("DROP TABLE unrest")
    check_sows(db, SETTINGS, AFTER_MS)
    assert standing(db) and [part.type for part in failing(db)] == ["extra"]


def test_findings_in_a_room_do_not_depend_on_the_order_of_arrival(db):
    enter(db, room="1")
    random, end_ms, step_ms = Random(2), START_MS + 8 * DAY_MS, 6 * HOUR_MS
    arrivals = sorted(
        (start_ms + step_ms + random.randrange(8 * HOUR_MS), number, start_ms)
        for number in range(len(SOWS))
        for start_ms in range(START_MS, end_ms, step_ms)
    )
    for now_ms, number, start_ms in arrivals:
        feeds.add(db, SOWS[number].name, stirred(SOWS[number], start_ms, start_ms + step_ms))
        check_sows(db, SETTINGS, now_ms)

    no_summaries = np.empty(0, SUMMARY_DTYPE)
    histories = [
        SowHistory(s.name, s.events[1:], no_summaries, stirred(s, 0, end_ms)) for s in SOWS
    ]
    room = judge_room([observe(each, HerdModel(), Herd(), UTC, end_ms) for each in histories])
    with scratch_database() as replayed:
        enter(replayed, room="1")
        for history in histories:
            feeds.add(replayed, history.name, history.shares)
        replay_sows(replayed, SETTINGS, {sow.name: end_ms for sow in SOWS})
        at_once = standing(replayed)

    def signs(found):
        return {replace(a, reason="", ended_ms=None) for a in found if "farrowing" in a.kind}

    expected = signs(alarm for findings in room for alarm in findings.alarms)
    assert len(expected) >= 8 and signs(standing(db)) == signs(at_once) == expected
