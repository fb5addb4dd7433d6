"""What is no evidence of a sow, when that is urgent, and what nobody was there to hear."""

from dataclasses import replace
from datetime import UTC

import numpy as np
import pytest

from byre.monitors.sows import check_sows
from byre.monitors.stakes import leaves_sow_unwatched
from byre.monitors.stillness import is_thin, stillness
from byre.monitors.unseen import probably_farrowed
from byre.records import Alarm, Samples, Shares, SowEvent, SowHistory
from byre.settings.sections import Herd, Notify, Settings
from byre.sim.barn import SimulatedSow, farrowing_batch
from byre.sim.barn_bouts import Truth
from byre.sow.herd_model import HerdModel
from byre.sow.stillness import troubles
from byre.sow.summarise import summarise
from byre.sow.watch import watch_sow
from byre.store import activity, alarms, herd, tags
from byre.store.failures import failing
from byre.times import DAY_MS, HOUR_MS, parse_time
from rig.phones import PHONE, receive

SETTINGS = Settings(timezone="UTC")
START_MS, ONSET_MS = (parse_time(text, UTC) for text in ("2026-03-02T09:00", "2026-03-06T23:00"))
DUE = SowEvent("due", ONSET_MS - 11 * HOUR_MS)
SOW = SimulatedSow("7", START_MS, ONSET_MS + 6 * DAY_MS, UTC, 1, Truth(onset_ms=ONSET_MS), [DUE])
FAULT_MS = ONSET_MS - 30 * HOUR_MS


def on_the_floor(hours, knock_every_h=None, kicked_over=False, noise_mg=4):
    mg = np.random.default_rng(0).normal([20, 40, 1000], noise_mg, (hours * 14_400, 3))
    for at in range(7000, len(mg), round(knock_every_h * 14_400)) if knock_every_h else ():
        mg[at : at + 4] += 1500
        if kicked_over:
            mg[at:] = mg[at:, ::-1]
    return summarise(Samples(FAULT_MS + 250 * np.arange(len(mg)), mg.round().astype(np.int16)))


FAULTS = {
    "fallen": ("tag_off", 2, lambda: on_the_floor(30)),
    "knocked": ("tag_off", 2, lambda: on_the_floor(30, 0.6)),
    "kicked over": ("tag_off", 6, lambda: on_the_floor(30, 2, kicked_over=True)),
    "stuck": ("sensor_stuck", 1, lambda: on_the_floor(30, noise_mg=0)),
    "restarting": ("thin", 2, lambda: SOW.summaries(FAULT_MS, ONSET_MS)[::3]),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failed_tag_gives_a_cause_and_neither_a_chance_nor_an_alarm(fault):
    cause, within_h, make = FAULTS[fault]
    rows = np.concatenate([SOW.summaries(0, FAULT_MS), make()])
    for now_ms in range(FAULT_MS + within_h * HOUR_MS + 240_000, ONSET_MS, 3 * HOUR_MS):
        so_far = rows[rows["start_ms"] < now_ms]
        history = replace(SOW.history(), summaries=so_far)
        found = watch_sow(history, HerdModel(), Herd(), UTC, now_ms)
        assert (found.forecast.state, found.forecast.cause, found.alarms) == ("no_data", cause, [])
        assert ("thin" if is_thin(so_far) else stillness(so_far, False)) == cause


@pytest.mark.parametrize("life", ["none", "nursing", "creeping"])
def test_a_sow_who_lies_deeply_asleep_is_no_fallen_tag(life):
    """Five hours without a stir, a knock or a sudden turn."""
    minute = np.arange(5 * 14_400) / 240
    mg = np.random.default_rng(0).normal(0, 4, (len(minute), 3))
    if life == "nursing":
        mg[minute % 55 < 6] *= 2.5
    mg[:, 0] += 0.2 * minute * (life == "creeping")
    times_ms = FAULT_MS + 250 * np.arange(len(mg))
    mg[:, 2] += 1000
    rows = summarise(Samples(times_ms, mg.round().astype(np.int16)))
    assert rows["moving"].max() <= 2
    assert set(troubles(rows)["tag_off"].tolist()) == {life == "none"}


def test_two_knocks_in_a_row_are_no_life():
    rows = on_the_floor(2)
    rows["moving"][30:32], rows["movement_mg"][30:32] = 8, 30
    assert troubles(rows)["tag_off"].all()


def test_worn_tags_are_believed_through_a_change_of_battery():
    for sow in farrowing_batch(20, START_MS, 8, UTC, seed=2):
        rows = np.delete(sow.summaries(), range(1000, 1030))
        assert not any(flags.any() for flags in troubles(rows).values())


@pytest.mark.parametrize(
    ("events", "urgent"),
    [
        ([], True),
        ([("due", 6.9)], True),
        ([("due", 7.1)], False),
        ([("due", -12)], True),
        ([("served", -110)], True),
        ([("served", -60)], False),
        ([("due", -2), ("farrowed", -2.9)], True),
        ([("due", -2), ("farrowed", -3.1)], False),
    ],
)
def test_being_unwatched_is_urgent_around_farrowing(db, events, urgent):
    tags.fit(db, "tag", herd.ensure_sow(db, "7"), START_MS - 20 * DAY_MS)
    for kind, days in events:
        herd.record_event(db, "7", SowEvent(kind, START_MS + round(days * DAY_MS)))
    subjects = {"tag_off": "tag", "link_down": "ble", "battery_low": "tag", "node_silent": "flap"}
    found = [
        leaves_sow_unwatched(db, SETTINGS, Alarm(kind, node, START_MS, ""), START_MS)
        for kind, node in subjects.items()
    ]
    assert found == [urgent, urgent, False, False]


@pytest.fixture
def look(db):
    """Her data arrives up to that time, and the monitor takes a turn."""
    tags.fit(db, "tag", herd.ensure_sow(db, "7"), START_MS)
    herd.record_event(db, "7", DUE)

    def run(now_ms):
        activity.add_summaries(db, "tag", SOW.summaries(0, now_ms))
        check_sows(db, SETTINGS, now_ms)
        return [logged.alarm.kind for logged in alarms.to_tell(db)]

    return run


def test_an_imported_row_in_the_future_mutes_nothing(db, look):
    future = Shares(np.array([ONSET_MS + 365 * DAY_MS]), np.array([0.2]), 900_000)
    activity.add_shares(db, activity.file_source("7"), future)
    assert "farrowing" in look(ONSET_MS)


@pytest.mark.parametrize("was_down", [False, True])
def test_only_signs_that_were_sent_put_overdue_off(db, look, was_down):
    look(ONSET_MS - DAY_MS if was_down else ONSET_MS)
    assert ("farrowing" in look(ONSET_MS + 40 * HOUR_MS)) != was_down
    assert ("overdue" in look(DUE.time_ms + 3 * DAY_MS)) == was_down


def test_an_unseen_farrowing_is_named_until_it_is_recorded(db, look):
    down_ms, back_ms = ONSET_MS - DAY_MS, ONSET_MS + 40 * HOUR_MS
    look(down_ms)
    look(back_ms)
    ((sow, onset_ms),) = probably_farrowed(db, SETTINGS, down_ms, back_ms)
    assert sow.name == "7" and abs(onset_ms - ONSET_MS) < 6 * HOUR_MS
    assert probably_farrowed(db, SETTINGS, ONSET_MS + DAY_MS, back_ms) == []
    herd.record_event(db, "7", SowEvent("farrowed", ONSET_MS))
    assert probably_farrowed(db, SETTINGS, down_ms, back_ms) == []


@pytest.mark.parametrize(("due_in_days", "hinted"), [(2, True), (20, False)])
def test_low_activity_near_her_term_says_that_she_may_have_farrowed(due_in_days, hinted):
    shares = SOW.shares()
    shares.active[shares.start_ms > FAULT_MS] = 0
    due = SowEvent("due", FAULT_MS + due_in_days * DAY_MS)
    history = SowHistory("7", (due,), SOW.summaries()[:0], shares)
    (alarm,) = watch_sow(history, HerdModel(), Herd(), UTC, ONSET_MS).alarms
    assert (alarm.kind, "look for piglets" in alarm.reason) == ("low_activity", hinted)


def test_a_sow_whose_data_cannot_be_read_stops_no_other(db, look):
    tags.fit(db, "bad", herd.ensure_sow(db, "1"), START_MS)
    activity.add_summaries(db, "bad", SOW.summaries(0, ONSET_MS))
    db.execute("UPDATE summaries SET packed = x'00' WHERE source = 'bad'")
    assert "farrowing" in look(ONSET_MS)
    assert list(failing(db)) == [("sow", "1")]


def test_nor_do_signs_that_were_logged_just_before_the_host_went_down(db, look):
    settings = Settings(timezone="UTC", notify=Notify((PHONE,), evening=False))
    look(ONSET_MS)
    look(ONSET_MS + 40 * HOUR_MS)
    assert receive(db, settings, ONSET_MS + 40 * HOUR_MS) == []
    check_sows(db, settings, DUE.time_ms + 3 * DAY_MS)
    assert "overdue" in [logged.alarm.kind for logged in alarms.to_tell(db)]
