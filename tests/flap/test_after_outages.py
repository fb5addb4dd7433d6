"""What is said of the cat once the host or the flap is back."""

import pytest

from byre.monitors import flaps as flap_monitor
from byre.monitors.habits import site_habits
from byre.monitors.outage import check_outage
from byre.monitors.whereabouts import whereabouts
from byre.store import alarms, passages
from byre.times import HOUR_MS, MINUTE_MS
from rig.flap_site import IN, OUT, Site


def test_host_that_goes_away_again_while_it_waits_for_the_flap_waits_afresh(left):
    site, node = left
    site.push(node, IN)
    site.wait(14 * HOUR_MS)
    site.wait(3 * HOUR_MS)
    assert alarms.recent(site.db) == []


def test_backlog_that_arrives_in_the_middle_of_a_check_is_judged_first(left, monkeypatch):
    site, node = left
    site.push(node, IN)
    note_settings = flap_monitor.note_settings

    def deliver_first(*given):
        site.deliver(node)
        note_settings(*given)

    monkeypatch.setattr(flap_monitor, "note_settings", deliver_first)
    site.wait(14 * HOUR_MS)
    assert alarms.recent(site.db) == []


@pytest.mark.parametrize(
    ("flap", "expected"), [("came home", [0, 0, 0]), ("still out", [0, 1, 0]), ("dead", [0, 0, 1])]
)
def test_snoozed_alarm_is_repeated_after_an_outage_only_once_the_flap_is_heard(
    left, flap, expected
):
    site, node = left

    def sent_after(duration_ms):
        site.wait(duration_ms)
        sent = site.messages()
        check_outage(site.db, site.settings, site.now_ms)
        return sum("Out too long" in message for message in sent)

    site.now_ms += 13 * HOUR_MS
    site.hear(node)
    assert sent_after(0) == 1
    alarms.snooze(site.db, alarms.last_id(site.db), site.now_ms + HOUR_MS)
    if flap == "came home":
        site.push(node, IN)
    counts = [sent_after(5 * HOUR_MS) + sent_after(MINUTE_MS)]
    if flap != "dead":
        site.deliver(node)
        assert flap == "still out" or site.messages() == []
    counts += [sent_after(MINUTE_MS), sent_after(11 * MINUTE_MS)]
    assert counts == expected


def test_flap_that_was_off_is_named_in_the_alarm_and_doubted_until_the_next_passage(left):
    site, node = left

    def doubt():
        return whereabouts(site.db, site.settings, site.now_ms).doubt

    node.cut_power(14 * HOUR_MS)
    site.wait(14 * HOUR_MS + MINUTE_MS)
    assert doubt() is None  # the warning says it
    site.hear(node)
    site.wait(2000)
    assert "unwatched for 14 h" in doubt()
    (message,) = site.messages()
    assert doubt() in message
    site.push(node, IN)
    site.hear(node)
    assert doubt() is None


def test_counting_by_hand_ends_the_doubt_but_not_the_outing(left):
    site, node = left
    site.change(names=("Mika", "Isis"))
    node.cut_power(HOUR_MS)
    site.wait(HOUR_MS + MINUTE_MS)
    site.hear(node)
    before = whereabouts(site.db, site.settings, site.now_ms)
    site.set(1)
    after = whereabouts(site.db, site.settings, site.now_ms)
    assert (bool(before.doubt), after.doubt, after.since_ms) == (True, None, before.since_ms)


@pytest.mark.parametrize(("restarts", "hours"), [(1, [12, 12, 12]), (2, [12, 4, 0])])
def test_restart_while_the_host_is_away_costs_only_the_time_since_the_flap_last_logged(
    left, restarts, hours
):
    """Nothing says when a boot that no host heard began."""
    site, node = left
    left_ms = site.now_ms
    for number, runs in enumerate((IN, OUT) * 12, 1):
        site.now_ms = left_ms + number * 4 * HOUR_MS
        site.push(node, runs)
        if number in (24, 11)[:restarts]:
            node.cut_power()
    site.wait(HOUR_MS)
    site.hear(node)
    days = site_habits(site.db, site.settings, site.now_ms).daily[1:4]
    assert [day.hours_outside for day in days] == pytest.approx(hours, abs=0.05)
    assert [day.whole for day in days] == [each == 12 for each in hours]


def test_count_of_a_home_with_an_indoor_cat_reads_only_the_last_days(db, monkeypatch):
    site, select, read = Site(db, names=("Mika", "Isis")), passages._select, []
    site.set("in")
    for runs in (OUT, IN) * 20:
        site.wait(6 * HOUR_MS)
        site.play(runs)
    monkeypatch.setattr(passages, "_select", lambda *given: read.extend(select(*given)) or read)
    assert site.presence.home == 2
    assert len(read) <= 8
    monkeypatch.undo()

    passages.correct(db, passages.read_passages(db)[1].id, "peek")
    assert site.presence.home == 1
    site.wait(0)
    assert site.presence.home == 1
    site.change(names=("Mika",))
    assert (site.presence.cats, site.presence.home) == (1, 1)
