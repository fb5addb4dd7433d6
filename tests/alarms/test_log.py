"""The alarm log, and which messages it puts in the outbox."""

import csv
from dataclasses import replace
from datetime import UTC, time

import pytest

from byre.monitors.reconcile import hold, reconcile
from byre.notify.outcomes import Outcome
from byre.records import Alarm
from byre.settings.sections import Destination, Notify, Settings
from byre.store import alarms, herd
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, parse_time
from rig.phones import receive

NOON = parse_time("2027-03-01T12:00", UTC)
NIGHT = NOON + 11 * HOUR_MS
FARROWING = Alarm("farrowing", "101", NOON, "She is restless.", NOON + 9 * HOUR_MS)
DISK = Alarm("disk_low", "", NIGHT, "Two days are left.")
PEOPLE = (Destination("phone", ""), Destination("neighbour", "", escalation=True))
SETTINGS = Settings(timezone="UTC", notify=Notify(PEOPLE, time(22), time(6), digest_at=time(7)))
NO_DIGEST = Settings(timezone="UTC", notify=Notify(PEOPLE, time(22), time(6)))


def find(db, found, now_ms=NOON, **options):
    reconcile(db, "101", ["farrowing"], found, NOON - DAY_MS, now_ms, **options)


def sent(db, now_ms, to="phone", settings=NO_DIGEST):
    return [each for each in receive(db, settings, now_ms) if each.to == to]


def titles(*arguments, **options):
    return [message.title for message in sent(*arguments, **options)]


def test_alarm_found_again_is_logged_and_sent_once(db):
    herd.save_sow(db, "101", room="2", pen="7")
    for _ in range(2):
        find(db, [FARROWING])
    assert titles(db, NOON) == ["Sow 101 (room 2, pen 7): Farrowing expected"]
    assert titles(db, NOON + MINUTE_MS) == []
    assert len(alarms.recent(db)) == 1


def test_late_message_carries_the_true_time(db):
    find(db, [FARROWING], NOON + 3 * HOUR_MS)
    assert "Raised Mon 1 Mar 12:00." in sent(db, NOON + 3 * HOUR_MS)[0].body


def test_alarm_moved_by_late_data_is_replaced_without_a_second_message(db):
    find(db, [FARROWING])
    sent(db, NOON)
    alarms.acknowledge(db, 1, NOON)
    find(db, [replace(FARROWING, time_ms=NOON - HOUR_MS)])
    old, new = alarms.after(db, 0)
    assert (old.alarm, old.state(NOON)) == (FARROWING, "withdrawn")
    assert new.state(NOON) == "acknowledged" and not new.is_news
    assert sent(db, NOON + HOUR_MS) == []


def test_those_who_were_told_hear_of_a_withdrawal(db):
    find(db, [FARROWING])
    sent(db, NOON)
    find(db, [])
    assert titles(db, NOON) == ["Withdrawn: Sow 101: Farrowing expected"]
    assert alarms.get(db, 1).withdrawn_reason


def test_withdrawal_keeps_to_the_quiet_hours_and_comes_once(db):
    reconcile(db, "101", ["overdue"], [replace(FARROWING, kind="overdue")], NOON, NOON)
    sent(db, NOON)
    reconcile(db, "101", ["overdue"], [], NOON, NIGHT)
    assert titles(db, NIGHT) == []
    assert titles(db, NOON + DAY_MS) == ["Withdrawn: Sow 101: Overdue"]
    alarms.snooze(db, 1, NOON + DAY_MS)
    assert titles(db, NOON + 2 * DAY_MS) == []


def test_mark_stays_with_a_closed_alarm_that_is_moved(db):
    closed = replace(FARROWING, ended_ms=NIGHT)
    find(db, [closed])
    alarms.judge(db, 1, "right", NIGHT)
    find(db, [replace(closed, time_ms=NOON - HOUR_MS)])
    assert alarms.get(db, 2).verdict == "right"


def test_alarm_that_ended_before_the_span_is_left_alone(db):
    old = replace(FARROWING, time_ms=NOON - 3 * DAY_MS, ended_ms=NOON - 2 * DAY_MS)
    long = replace(FARROWING, time_ms=NOON - 9 * DAY_MS)
    reconcile(db, "101", ["farrowing"], [long, old], 0, NOON)
    find(db, [long])
    assert [logged.state(NOON) for logged in alarms.after(db, 0)] == ["open", "closed"]


@pytest.mark.parametrize("reached", [True, False])
def test_alarm_that_applies_again_is_sent_only_if_it_never_arrived(db, reached):
    out = Alarm("cat_out_long", "", NOON, "Out for 12 h.")
    reconcile(db, "", ["cat_out_long"], [out], NOON, NOON)
    receive(db, SETTINGS, NOON, {} if reached else {"phone": Outcome("passing", "down")})
    counts = []
    for alarm in replace(out, ended_ms=NOON + 1), out:
        reconcile(db, "", ["cat_out_long"], [alarm], NOON, NOON + MINUTE_MS)
        counts.append(len(sent(db, NOON + MINUTE_MS)))
    assert counts == [0, not reached]


def test_alarm_that_was_seen_and_reopened_is_not_sent_as_it_closes(db):
    out = Alarm("cat_curfew", "", NOON, "Out during the curfew.")
    reconcile(db, "", ["cat_curfew"], [out], NOON, NOON)
    sent(db, NOON)
    alarms.acknowledge(db, 1, NOON)
    for alarm in replace(out, ended_ms=NOON + 1), out, replace(out, ended_ms=NOON + 2):
        reconcile(db, "", ["cat_curfew"], [alarm], NOON, NOON + MINUTE_MS)
        assert sent(db, NOON + MINUTE_MS) == []


def test_history_is_sent_to_nobody(db):
    find(db, [replace(FARROWING, ended_ms=NOON + 1)])
    find(db, [replace(FARROWING, time_ms=NOON - 20 * HOUR_MS)], history_until_ms=NOON)
    assert len(alarms.recent(db)) == 2 and sent(db, NOON) == []


@pytest.mark.parametrize("acknowledged", [False, True])
def test_second_person_is_told_only_if_nobody_acknowledges(db, acknowledged):
    find(db, [FARROWING])
    assert sent(db, NOON, "neighbour") == sent(db, NOON + 29 * MINUTE_MS, "neighbour") == []
    if acknowledged:
        alarms.acknowledge(db, 1, NOON)
    assert len(sent(db, NOON + 30 * MINUTE_MS, "neighbour")) == (not acknowledged)
    assert sent(db, NOON + 2 * HOUR_MS, "neighbour") == []


def test_snoozed_alarm_comes_back(db):
    find(db, [FARROWING])
    sent(db, NOON)
    alarms.snooze(db, 1, NOON + 2 * HOUR_MS)
    assert sent(db, NOON + HOUR_MS) == sent(db, NOON + HOUR_MS, "neighbour") == []
    assert len(sent(db, NOON + 2 * HOUR_MS)) == 1


def test_quiet_hours_hold_back_all_but_the_chosen_kinds(db):
    hold(db, ["disk_low"], [DISK], NIGHT)
    find(db, [replace(FARROWING, time_ms=NIGHT)], NIGHT)
    assert titles(db, NIGHT) == ["Sow 101: Farrowing expected"]
    assert titles(db, NIGHT + 7 * HOUR_MS - 1) == []
    assert titles(db, NIGHT + 7 * HOUR_MS) == ["Disk is nearly full"]


def test_condition_that_passes_in_the_night_is_only_in_the_digest(db):
    for current in [DISK], [DISK], []:
        hold(db, ["disk_low"], current, NIGHT)
        assert sent(db, NIGHT, settings=SETTINGS) == []
    morning = NIGHT + 8 * HOUR_MS
    assert sent(db, morning - 1, settings=SETTINGS) == []
    assert "Disk is nearly full: 1" in sent(db, morning, settings=SETTINGS)[0].body
    assert sent(db, morning + HOUR_MS, settings=SETTINGS) == []


def test_open_alarm_reaches_a_destination_that_is_added_later(db):
    find(db, [FARROWING])
    assert sent(db, NOON, settings=Settings()) == []
    assert len(sent(db, NOON + HOUR_MS)) == 1


def test_commands_list_and_answer_alarms(db, byre):
    find(db, [FARROWING])
    assert "Sow 101: Farrowing expected" in byre("alarms").stdout
    byre("alarms", "snooze", 1)
    assert '"state": "snoozed"' in byre("alarms", "--json").stdout
    byre("alarms", "mark", "wrong", 1)
    assert (alarms.get(db, 1).verdict, alarms.get(db, 1).state(NOON)) == ("wrong", "acknowledged")
    assert "no alarm 9" in byre("alarms", "acknowledge", 9, fails=True).stderr


def test_export_says_who_answered(db, byre):
    number = alarms.add(db, Alarm("disk_low", "", 1000, "Two days are left."), 1000)
    alarms.acknowledge(db, number, 61_000, "Anna")
    (row,) = csv.DictReader(byre("export", "alarms").stdout.splitlines())
    assert (parse_time(row["answered"], UTC), row["answered_by"]) == (61_000, "Anna")
