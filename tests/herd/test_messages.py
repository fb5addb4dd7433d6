"""What reaches the phone when entries come late or wrong, or the host's clock is off."""

from datetime import UTC

import pytest
from msgspec.structs import replace

from byre.herd.entries import enter_event
from byre.herd.scores import farm_score, use_model
from byre.herd.undoing import undo_entries
from byre.kinds import KINDS
from byre.monitors.outage import check_outage
from byre.monitors.sows import check_sows
from byre.settings.sections import Destination, Notify, Settings
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sow.herd_model import HerdModel
from byre.store import activity, alarms, forecasts, herd, tags
from byre.times import DAY_MS, HOUR_MS, parse_time
from rig.phones import receive

SETTINGS = Settings(timezone="UTC", notify=Notify((Destination("phone", ""),), evening=False))
START_MS, ONSET_MS = (parse_time(text, UTC) for text in ("2026-03-02T09:00", "2026-03-06T23:00"))
SOW = SimulatedSow("7", START_MS, ONSET_MS + DAY_MS, UTC, 1, Truth(onset_ms=ONSET_MS))
MORNING_MS = ONSET_MS + 8 * HOUR_MS
STAGES = [f"Sow 7: Farrowing {stage}" for stage in ("expected", "is close", "has probably begun")]


def messages(db, now_ms):
    """Her data arrives up to now, and the monitor and the planner take a turn."""
    activity.add_summaries(db, "tag", SOW.summaries(0, now_ms))
    check_sows(db, SETTINGS, now_ms)
    received = receive(db, SETTINGS, now_ms)
    return [
        title
        for each in received
        for title in [f"Sow 7: {KINDS[alarm.kind].title}" for alarm in each.alarms] or [each.title]
    ]


@pytest.fixture
def alarmed(db):
    tags.fit(db, "tag", herd.ensure_sow(db, "7"), START_MS)
    enter_event(db, SETTINGS, ["7"], "due", "2026-03-07", START_MS)
    assert messages(db, MORNING_MS) == STAGES
    assert alarms.get(db, 1).alarm.time_ms > parse_time("2026-03-06T12:00", UTC)


def states(db):
    return [logged.state(MORNING_MS) for logged in alarms.after(db, 0)]


def test_a_farrowing_with_only_a_date_keeps_that_evening_s_alarm(db, alarmed):
    enter_event(db, SETTINGS, ["7"], "farrowed", "2026-03-06", MORNING_MS)
    assert messages(db, MORNING_MS) == [] and states(db)[0] == "closed"
    assert farm_score(db, SETTINGS, MORNING_MS).farrowing.on_time == 1


def test_a_farrowing_before_its_alarms_sends_nothing_until_it_is_undone(db, alarmed):
    enter_event(db, SETTINGS, ["7"], "farrowed", "2026-03-06T11:00", MORNING_MS)
    assert messages(db, MORNING_MS) == [] and states(db) == ["withdrawn"] * 3
    undo_entries(db, SETTINGS, ["7"], "farrowed", MORNING_MS)
    assert messages(db, MORNING_MS) == STAGES


def test_a_tag_that_is_off_for_charging_repeats_nothing(db, alarmed):
    tags.fit(db, "tag", None, MORNING_MS)
    assert messages(db, MORNING_MS + 1) == [] and states(db) == ["closed"] * 3
    tags.fit(db, "tag", "7", MORNING_MS + HOUR_MS)
    assert messages(db, MORNING_MS + 2 * HOUR_MS) == [] and states(db) == ["open"] * 3


@pytest.mark.parametrize("behind_ms", [20 * HOUR_MS, 300 * DAY_MS, -300 * DAY_MS])
def test_a_wrong_clock_withdraws_and_repeats_nothing(db, alarmed, behind_ms):
    forecasts.request_recheck(db, "7", MORNING_MS)
    check_sows(db, SETTINGS, MORNING_MS - behind_ms)
    assert receive(db, SETTINGS, MORNING_MS - behind_ms) == []
    forecasts.request_recheck(db, "7", MORNING_MS)
    assert messages(db, MORNING_MS) == []
    assert states(db)[:3] == ["open"] * 3 and len(alarms.open_alarms(db)) == 3


def test_weaning_after_a_refit_leaves_the_alarms_that_were_given(db, alarmed):
    enter_event(db, SETTINGS, ["7"], "farrowed", "", MORNING_MS)
    weaning_ms = ONSET_MS + 26 * DAY_MS
    for now_ms in MORNING_MS, weaning_ms:
        messages(db, now_ms)
    given = alarms.after(db, 0)
    use_model(db, replace(HerdModel(), nest_heights=(0.9, 0.1)), weaning_ms)
    enter_event(db, SETTINGS, ["7"], "weaned", "", weaning_ms)
    assert messages(db, weaning_ms) == [] and alarms.after(db, 0) == given


def test_after_an_outage_the_evening_message_waits_for_the_backlog(db):
    settings = replace(SETTINGS, notify=replace(SETTINGS.notify, evening=True))
    tags.fit(db, "tag", herd.ensure_sow(db, "7"), START_MS)
    enter_event(db, settings, ["7"], "due", "2026-03-07", START_MS)
    off_ms, back_ms = (parse_time(f"2026-03-06T{at}", UTC) for at in ("08:00", "20:05"))

    def evening_messages(now_ms, data_until_ms):
        activity.add_summaries(db, "tag", SOW.summaries(0, data_until_ms))
        check_sows(db, settings, now_ms)
        check_outage(db, settings, now_ms)
        return [each.title for each in receive(db, settings, now_ms) if "Tonight" in each.title]

    assert evening_messages(off_ms, off_ms) == evening_messages(back_ms, off_ms) == []
    later_ms = back_ms + HOUR_MS // 6
    (title,) = evening_messages(later_ms, later_ms)
    assert "unknown" not in title
