"""Counting heads, settings by hand, and alarms that wait for the flap or stay put."""

import json
from datetime import time

import pytest

from byre.monitors.habits import site_habits
from byre.monitors.whereabouts import outside_today_ms, whereabouts
from byre.records import Pattern
from byre.store import alarms, flaps, links, nodes, passages
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from byre.transfer.enrolments import remove_node
from rig.flap_site import IN, OUT, Site

NIGHT = {"curfew_start": time(22), "curfew_end": time(6)}
TWO = {"names": ("Mika", "Isis")}


def test_heads_are_counted_within_bounds_until_the_passages_settle_them(db):
    site, told = Site(db, **TWO), []
    for runs in (OUT, IN, IN, IN, OUT, OUT, OUT, IN):
        site.play(runs)
        told.append((site.presence.in_words(""), site.presence.state))
    assert told == [
        ("At most 1 of 2 home", "out"),
        ("At least 1 of 2 home", "unknown"),
        *[("2 of 2 home", "in")] * 2,
        ("1 of 2 home", "out"),
        *[("0 of 2 home", "out")] * 2,
        ("1 of 2 home", "out"),
    ]


def test_lost_cat_raises_alarms_while_the_other_comes_and_goes(db):
    site = Site(db, **TWO, **NIGHT)
    site.set("in")
    site.play(OUT)
    left_ms = site.presence.since_ms
    for runs in (OUT, IN) * 7:
        site.wait(HOUR_MS)
        site.play(runs)
    assert (site.presence.home, site.presence.since_ms) == (1, left_ms)
    (too_long,), (curfew,) = site.alarms("cat_out_long"), site.alarms("cat_curfew")
    assert too_long.time_ms == left_ms + 12 * HOUR_MS
    assert curfew.reason == "Somebody is out during the curfew."
    assert "Mika or Isis: Out too long" in "".join(site.messages())
    site.set(2)
    assert not alarms.open_alarms(db)


@pytest.mark.parametrize(("exits", "said", "alarmed"), [(1, 1, 1), (1, 0, 1), (2, 1, 0)])
def test_count_by_hand_restarts_the_outing_only_if_more_are_home_than_was_thought(
    db, exits, said, alarmed
):
    site = Site(db, **TWO)
    for _ in range(exits):
        site.play(OUT)
    site.wait(11 * HOUR_MS)
    site.set(said)
    site.wait(2 * HOUR_MS)
    assert (site.presence.home, len(site.alarms("cat_out_long"))) == (said, alarmed)


def test_new_cat_is_not_taken_to_be_out(db):
    site = Site(db, names=("Mika",))
    site.set("in")
    site.change(**TWO)
    assert (site.presence.state, site.presence.fewest) == ("unknown", 1)


def test_hours_outside_stay_for_the_days_on_which_there_was_one_cat(db):
    site = Site(db)
    for names in ("Mika",), TWO["names"], ("Isis",), TWO["names"]:
        site.change(names=names)
        for _ in range(2):
            site.play(OUT)
            site.wait(2 * HOUR_MS)
            site.play(IN)
            site.wait(22 * HOUR_MS)
    habits = site_habits(db, site.settings, site.now_ms)
    hours = [day.hours_outside and round(day.hours_outside) for day in habits.daily]
    assert (habits.outings, hours) == (4, [2, 2, None, None, None, 2, None, None])


def test_flap_that_the_host_cannot_listen_for_is_not_blamed(db):
    nodes.enrol(db, nodes.Enrolment("0a0b0c0d", bytes(32), "flap", wifi=True))
    site = Site(db)
    links.set_state(db, "wifi", "its port is taken", site.now_ms)
    assert "Wi-Fi is down" in whereabouts(db, site.settings, site.now_ms).warning


def test_count_by_command(byre):
    def home():
        return json.loads(byre("cat", "--json").stdout)["home"]

    byre("settings", "cat.names=Mika,Isis,Tom")
    assert home() is None
    assert [byre("cat", "set", word) and home() for word in ("in", "1", "OUT")] == [3, 1, 0]
    assert "1 of 3 home" in byre("cat", "undo").stdout
    assert "Set to 1 of 3 home by hand" in byre("cat", "passages").stdout
    assert "0 to 3 can be home" in byre("cat", "set", "4", fails=True).output
    assert "one of in, out" in byre("cat", "set", "away", fails=True).output
    assert home() == 1


def test_return_that_is_set_by_hand_ends_an_outing_that_counts(db):
    site = Site(db, start="2027-01-10T08:03")
    site.play(OUT)
    site.go_to("2027-01-10T12:03")
    said = site.set("in")
    site.go_to("2027-01-10T15:03")
    habits = site_habits(db, site.settings, site.now_ms)
    assert (habits.outings, habits.daily[0].hours_outside) == (1, pytest.approx(4, abs=0.01))
    assert outside_today_ms(db, site.settings, site.now_ms) == pytest.approx(4 * HOUR_MS, abs=9000)
    passages.undo_hand_setting(db, said.time_ms)
    assert outside_today_ms(db, site.settings, site.now_ms) == pytest.approx(7 * HOUR_MS, abs=9000)


def test_setting_the_cat_back_out_sends_no_second_curfew_message_that_night(db):
    site = Site(db, start="2027-01-10T22:30", out_too_long_hours=99, **NIGHT)
    site.play(OUT)
    assert len(site.messages()) == 1
    for state in "in", "out":
        site.wait(MINUTE_MS)
        site.set(state)
        assert site.messages() == []
    site.go_to("2027-01-11T22:00")
    assert len(site.messages()) == 1


def test_each_outing_in_the_curfew_keeps_its_own_alarm(db):
    site = Site(db, start="2027-01-10T22:30", **NIGHT)
    for runs in (OUT, IN, OUT):
        site.play(runs)
        site.wait(HOUR_MS)
    assert [each.state(site.now_ms) for each in alarms.recent(db)] == ["open", "closed"]


def test_old_correction_judges_no_night_by_todays_settings(db):
    site = Site(db, start="2027-01-01T21:00")
    for _ in range(12):
        site.play(OUT)
        site.wait(3 * HOUR_MS)
        site.play(IN)
        site.wait(21 * HOUR_MS)
    site.change(out_too_long_hours=2, **NIGHT)
    passages.correct(db, passages.read_passages(db)[0].id, "peek")
    site.wait(0)
    assert alarms.recent(db) == []


def test_swapping_the_reeds_leaves_closed_alarms_alone(db):
    site = Site(db, start="2027-01-10T22:30", **NIGHT)
    for runs in (OUT, IN, OUT, IN, OUT):
        site.play(runs)
        site.wait(DAY_MS // 2)
    closed = [each for each in alarms.recent(db) if each.alarm.ended_ms]
    site.change(swapped_reeds=("door",))
    passages.correct(db, passages.read_passages(db)[0].id, "peek")
    site.wait(0)
    assert closed == alarms.recent(db)[-len(closed) :]
    assert not alarms.open_alarms(db)


def test_agreeing_with_a_verdict_corrects_nothing(db):
    site = Site(db)
    site.play(OUT)
    assert passages.correct(db, passages.read_passages(db)[0].id, "out").corrected is None
    assert site.feed == [("new", "out")]


@pytest.mark.parametrize("came_home", [True, False])
def test_host_that_was_away_asks_the_flap_before_it_says_out_too_long(left, came_home):
    site, node = left
    site.now_ms += HOUR_MS
    if came_home:
        site.push(node, IN)
    site.wait(13 * HOUR_MS)
    site.wait(3 * MINUTE_MS)
    assert alarms.recent(site.db) == []
    site.hear(node)
    site.wait(2000)
    assert len(site.messages()) == (not came_home)


def test_silent_flap_delays_the_alarm_by_minutes_and_is_named_in_it(left):
    site, _ = left
    site.wait(12 * HOUR_MS)
    site.wait(10 * MINUTE_MS)
    (message,) = site.messages()
    assert "Kitchen has not been heard for 12 h" in message


def test_connected_flap_delays_no_alarm(left):
    site, node = left
    site.now_ms = site.presence.since_ms + 12 * HOUR_MS - 2 * MINUTE_MS
    site.hear(node)
    site.wait(2 * MINUTE_MS)
    assert len(site.messages()) == 1


def test_presence_warns_while_passages_could_be_missed(left):
    site, node = left

    def warning():
        return whereabouts(site.db, site.settings, site.now_ms).warning

    assert warning() is None
    links.set_state(site.db, "sim", "unplugged", site.now_ms)
    assert "Kitchen is cut off" in warning()
    site.wait(HOUR_MS)
    assert "not been heard for 60 min" in warning()
    remove_node(site.db, node.id, site.now_ms)
    assert "No flap" in warning()


def test_fault_of_a_removed_flap_ends(left):
    site, node = left
    flaps.put_pattern(site.db, node.id, Pattern(site.now_ms, ((1, HOUR_MS),), closed=False))
    site.wait(HOUR_MS)
    assert [alarm.ended_ms for alarm in site.alarms("flap_fault")] == [None]
    remove_node(site.db, node.id, site.now_ms)
    site.wait(0)
    assert [alarm.ended_ms for alarm in site.alarms("flap_fault")] == [site.now_ms]


def test_counts_by_hand_come_back_from_an_export(db, byre, tmp_path, monkeypatch):
    site = Site(db, start="2026-01-10T12:00", **TWO)
    site.play(OUT)
    for state in 1, "unknown", "in":
        site.wait(MINUTE_MS)
        site.set(state)
    byre("export", "--out", tmp_path / "export")
    monkeypatch.setenv("BYRE_HOME", str(tmp_path / "other"))
    byre("import", tmp_path / "export")
    assert passages.hand_settings(Database(tmp_path / "other")) == passages.hand_settings(db)
