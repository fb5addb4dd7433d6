"""Who is called, when, and with how many messages: on virtual time."""

from contextlib import closing
from dataclasses import replace
from datetime import UTC

import pytest

from byre.monitors.reconcile import hold, reconcile
from byre.notify import heartbeat
from byre.notify.delivery import next_parcel
from byre.notify.outcomes import Outcome
from byre.notify.replies import take_reply, token_of
from byre.records import Alarm, Forecast, SowEvent
from byre.settings.file import load_settings
from byre.store import alarms, forecasts, herd, outbox, tags, tickets
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, parse_time
from rig.phones import PHONE, receive
from rig.release import SAVED_MS, unpack_home

NOON = parse_time("2027-03-01T12:00", UTC)
NIGHT = NOON + 11 * HOUR_MS
DOWN = Outcome("passing", "it cannot be reached")
PUSHOVER = "pover://" + "u" * 30 + "@" + "t" * 30  # only its limit is read: nothing is sent


class Farm:
    def __init__(self, db, byre):
        self.db, self.byre = db, byre

    def add(self, name, *duties, url=PHONE.url):
        self.byre("notify", "add", f"{name}'s phone", url, "--person", name)
        self.byre("notify", "person", name, *duties)

    def sow(self, name, now_ms, room="1", chance=0.9, opens_h=5):
        herd.save_sow(self.db, name, room)
        herd.record_event(self.db, name, SowEvent("due", NOON + DAY_MS))
        tags.fit(self.db, f"tag{name}", name, 0)
        window = [now_ms + hours * HOUR_MS for hours in (opens_h + 2, opens_h, opens_h + 6)]
        forecast = Forecast(now_ms, "watching", chance, chance, chance, *window)
        forecasts.save(self.db, name, forecast, now_ms, None)
        return window

    def alarm(self, name, now_ms, kind="farrowing", room="1"):
        window = self.sow(name, now_ms, room)
        return alarms.add(self.db, Alarm(kind, name, now_ms, "Its reason.", *window), now_ms)

    def messages(self, now_ms, **outcomes):
        outcomes = {f"{name}'s phone": outcome for name, outcome in outcomes.items()}
        return receive(self.db, load_settings(self.db.home), now_ms, outcomes)

    def called(self, now_ms, **outcomes):
        return [each.to.partition("'")[0] for each in self.messages(now_ms, **outcomes)]


@pytest.fixture
def farm(db, byre):
    return Farm(db, byre)


@pytest.mark.parametrize(
    ("now_ms", "room", "kind", "called"),
    [
        (NOON, "1", "farrowing", ["Anna"]),
        (NOON, "b", "farrowing", ["Bo"]),
        (NIGHT, "b", "farrowing", ["Cai"]),
        (NIGHT, "1", "overdue", ["Anna", "Bo", "Cai"]),
        (NOON, "3", "farrowing", ["Anna", "Bo", "Cai"]),
        (NOON, "", "link_down", ["Anna", "Bo"]),
    ],
)
def test_those_on_duty_are_told_or_else_everybody(farm, now_ms, room, kind, called):
    farm.add("Anna", "--rooms", "1", "--duty", "6:00-18:00")
    farm.add("Bo", "--rooms", "2, B", "--duty", "6:00-18:00")
    farm.add("Cai", "--kinds", "farrowing", "--duty", "18:00-6:00")
    farm.alarm("7", now_ms, kind, room)
    assert farm.called(now_ms) == called


def test_alarm_goes_down_the_line_until_somebody_answers(farm):
    for call, name in enumerate(["Anna", "Bo", "Cai", "Dag"], 1):
        farm.add(name, "--call", call)
    farm.alarm("7", NOON)
    turns = [farm.called(NOON + minutes * MINUTE_MS) for minutes in (0, 29, 30, 59, 60)]
    assert turns == [["Anna"], [], ["Bo"], [], ["Cai"]]
    for name in "Cai", "Anna":
        farm.byre("alarms", "acknowledge", 1, "--by", name)
    assert farm.called(NOON + 2 * HOUR_MS) == []
    assert "acknowledged (Cai)" in farm.byre("alarms").stdout


def test_persons_reserve_destination_comes_one_call_later(farm):
    farm.add("Anna")
    farm.byre("notify", "add", "text", PHONE.url, "--person", "anna", "--escalation")
    farm.alarm("7", NOON)
    assert [farm.called(NOON + minutes * MINUTE_MS) for minutes in (0, 30)] == [["Anna"], ["text"]]


def test_server_that_never_answers_is_passed_over(farm):
    farm.add("Anna")
    farm.add("Bo", "--call", 2)
    farm.alarm("7", NOON)
    mute = Outcome("unknown", "it did not answer")
    turns = [farm.called(NOON + minutes * MINUTE_MS, Anna=mute) for minutes in range(4)]
    assert turns == [["Anna"], ["Anna"], ["Bo"], []]


def test_alarm_that_was_never_confirmed_stops_the_heartbeat_and_waits_for_an_edit(farm):
    farm.add("Anna")
    farm.byre("settings", "notify.heartbeat_url=http://127.0.0.1:9/")
    farm.alarm("7", NOON)
    hung_up = Outcome("unknown", "it hung up")
    turns = [farm.called(NOON + 1000 * seconds, Anna=hung_up) for seconds in (0, 20, 30, 600)]
    assert turns == [["Anna"], [], ["Anna"], []]
    settings = load_settings(farm.db.home)
    heartbeat.beat(farm.db, settings, NOON + HOUR_MS)
    assert "reached nobody" in heartbeat.heartbeat_problem(farm.db, settings, NOON + HOUR_MS)
    farm.byre("notify", "add", "Anna's phone", PHONE.url + "/mended", "--replace")
    assert farm.called(NOON + HOUR_MS) == ["Anna"]


def test_snooze_from_a_message_does_not_undo_anothers_seen(farm):
    farm.add("Anna")
    farm.add("Bo")
    farm.alarm("7", NOON)
    farm.called(NOON)
    for number, action in (1, "seen"), (2, "snooze"):
        take_reply(farm.db, token_of(tickets.find(farm.db, number), action), NOON)
    assert farm.called(NOON + 3 * HOUR_MS) == []
    assert alarms.get(farm.db, 1).answered_by == "Anna"


def test_herd_book_that_cannot_be_read_keeps_no_alarm_back(farm):
    farm.add("Anna", "--rooms", "1")
    farm.messages(NIGHT - 4 * HOUR_MS)
    farm.alarm("7", NIGHT)
    farm.db.execute("ALTER TABLE sows RENAME COLUMN room TO lost")
    titles = [each.title for each in farm.messages(NIGHT - 3 * HOUR_MS)]
    assert titles == ["7: Farrowing expected", "No evening message today"]


def test_unanswered_alarm_reaches_the_next_shift(farm):
    farm.add("Anna", "--duty", "6:00-12:10")
    farm.add("Bo", "--duty", "12:10-6:00")
    farm.alarm("7", NOON)
    assert [farm.called(NOON + minutes * MINUTE_MS) for minutes in (0, 30)] == [["Anna"], ["Bo"]]


def test_snoozed_alarm_returns_to_whoever_snoozed_it(farm):
    farm.add("Anna")
    farm.add("Bo", "--call", 2)
    farm.alarm("7", NOON)
    farm.called(NOON)
    alarms.snooze(farm.db, 1, NOON + HOUR_MS, "Bo")
    assert farm.called(NOON + HOUR_MS) == ["Anna", "Bo"]


def test_outage_of_the_whole_network_calls_nobody_dead_afterwards(farm):
    farm.add("Anna")
    farm.add("Bo")
    farm.alarm("7", NOON)
    for minutes in range(20):
        farm.messages(NOON + minutes * MINUTE_MS, Anna=DOWN, Bo=DOWN)
    arrived = farm.messages(NOON + 20 * MINUTE_MS, Bo=DOWN)[:1]
    for minutes in range(21, 30):
        arrived += farm.messages(NOON + minutes * MINUTE_MS)
    assert [each.title for each in arrived] == ["Sow 7 (room 1): Farrowing expected"] * 2


def test_sow_is_escalated_once_for_each_stage(farm):
    farm.add("Anna")
    farm.add("Bo", "--call", 2)
    escalated = []
    for turn, kind in enumerate(["farrowing", "farrowing", "farrowing_close", "farrowing_close"]):
        now_ms = NOON + turn * HOUR_MS
        farm.alarm("7", now_ms, kind)
        assert farm.called(now_ms) == ["Anna"]
        escalated.append(farm.called(now_ms + 30 * MINUTE_MS))
    assert escalated == [["Bo"], [], ["Bo"], []]


def test_alarms_that_come_together_are_one_message_led_by_the_gravest(farm):
    farm.add("Anna")
    for sow, kind in ("1", "overdue"), ("2", "farrowing"), ("3", "farrowing_close"):
        farm.alarm(sow, NOON, kind)
    (message,) = farm.messages(NOON)
    assert message.title == "Sow 3 (room 1): Farrowing is close, and 2 more" and message.urgent
    assert [alarm.subject for alarm in message.alarms] == ["2", "3", "1"]


def test_a_barn_full_of_alarms_fits_pushover_and_none_is_left_out(farm):
    farm.add("Anna", url=PUSHOVER)
    farm.byre("settings", "notify.digest_at=12:05")
    for sow in range(120):
        farm.alarm(f"Søs{sow}", NOON)
    assert len(farm.messages(NOON, Anna=Outcome("lasting", "wrong token"))) == 2
    farm.byre("notify", "add", "Anna's phone", PUSHOVER.replace("tt", "t2"), "--replace")
    messages = farm.messages(NOON)
    assert [alarm.subject for each in messages for alarm in each.alarms] == [
        f"Søs{sow}" for sow in range(120)
    ]
    assert all(f"Sow {alarm.subject} " in each.body for each in messages for alarm in each.alarms)
    (digest,) = farm.messages(NOON + 5 * MINUTE_MS)
    assert "May farrow" in digest.body and digest.body.count("more on the dashboard") == 2
    assert len(messages) < 12 and max(len(each.body) for each in [digest, *messages]) <= 1024


@pytest.mark.parametrize("then", ["window", "close", "morning", "no forecast"])
def test_who_chose_so_sleeps_through_a_first_alarm(farm, then):
    farm.add("Anna", "--wake-late")
    farm.add("Bo", "--call", 2)
    raised_ms = NIGHT + 6 * HOUR_MS * (then == "morning")
    farm.alarm("7", raised_ms)
    assert farm.called(raised_ms) == farm.called(raised_ms + 59 * MINUTE_MS) == []
    now_ms = raised_ms + (5 if then == "window" else 1) * HOUR_MS
    if then == "close":
        farm.alarm("7", now_ms, "farrowing_close")
    elif then == "no forecast":
        forecasts.save(farm.db, "7", Forecast(now_ms, "no_data"), now_ms, None)
    assert farm.called(now_ms) == ["Anna"]


def test_waking_late_is_off_by_default_and_comes_with_its_risk(farm):
    farm.add("Anna")
    farm.alarm("7", NIGHT)
    assert farm.called(NIGHT) == ["Anna"]
    assert "before the first piglet" in farm.byre("notify", "person", "anna", "--wake-late").stderr


def test_evening_message_names_each_persons_own_sows_and_only_if_there_are_any(farm):
    for name, room in ("Anna", "1"), ("Bo", "2"), ("Cai", "3"):
        farm.add(name, "--rooms", room)
    evening_ms = NOON + 8 * HOUR_MS
    farm.sow("Soon", evening_ms, "1")
    farm.sow("Calm", evening_ms, "2", chance=0.01)
    farm.sow("Silent", NOON, "3")
    assert farm.messages(evening_ms - 1) == []
    anna, cai = farm.messages(evening_ms)
    assert anna.body == "Likely tonight:\n- Sow Soon (room 1): 90%, around Tue 03:00"
    assert cai.body.startswith("Cannot tell:\n- Sow Silent") and not anna.urgent
    assert farm.messages(evening_ms + MINUTE_MS) == []


def test_sow_who_has_begun_is_not_called_likely(farm):
    farm.add("Anna")
    evening_ms = NOON + 8 * HOUR_MS
    farm.sow("7", evening_ms)
    begun = replace(forecasts.of_sow(farm.db, "7"), begun=True)
    forecasts.save(farm.db, "7", begun, evening_ms, None)
    farm.messages(NOON)
    (message,) = farm.messages(evening_ms)
    assert message.title == "Tonight: 1 begun" and "Likely" not in message.body


def test_alarm_that_the_first_release_sent_is_escalated_and_withdrawn_but_not_repeated(farm):
    farm.add("Anna")
    farm.byre("notify", "add", "Bo", PHONE.url, "--escalation")
    for sow in "12":
        alarms.set_notice(farm.db, farm.alarm(sow, NOON), "told", NOON)
    alarms.withdraw(farm.db, 2, "Late data.", NOON)
    assert [(each.to, each.title) for each in farm.messages(NOON + HOUR_MS)] == [
        ("Anna's phone", "Withdrawn: Sow 2 (room 1): Farrowing expected"),
        ("Bo", "Sow 1 (room 1): Farrowing expected"),
    ]


def test_message_that_the_first_release_left_waiting_names_its_site_once(tmp_path):
    with closing(Database(unpack_home(tmp_path))) as db:
        (message,) = receive(db, load_settings(tmp_path), SAVED_MS + MINUTE_MS)
    assert message.title == "[Simulated] Sow 101 (room 1, pen 3): Farrowing expected"


def test_digest_waits_for_its_time_and_tells_of_the_moment_that_it_is_sent(farm):
    farm.add("Anna")
    farm.messages(NOON)
    farm.byre("settings", "notify.digest_at=07:00", "notify.evening=false")
    assert farm.messages(NOON + MINUTE_MS) == farm.messages(NOON + HOUR_MS) == []
    morning_ms = NOON + 19 * HOUR_MS
    disk = Alarm("disk_low", "", morning_ms, "Two days are left.")
    hold(farm.db, ["disk_low"], [disk], morning_ms)
    farm.messages(morning_ms, Anna=DOWN)
    hold(farm.db, ["disk_low"], [], morning_ms + MINUTE_MS)
    (digest,) = farm.messages(morning_ms + MINUTE_MS)
    assert (digest.title, digest.body) == (
        "Digest for Tue 2 Mar",
        "Closed since yesterday:\n- Disk is nearly full: 1",
    )


def test_fallen_tag_of_a_sow_near_her_time_rings_through_quiet_hours(farm):
    farm.add("Anna")
    farm.byre("settings", "notify.quiet_start=22:00", "notify.quiet_end=6:00")
    farm.sow("7", NIGHT)
    fallen = Alarm("tag_off", "tag7", NIGHT, "It lies still.")
    hold(farm.db, ["tag_off"], [fallen, replace(fallen, subject="spare")], NIGHT)
    (message,) = farm.messages(NIGHT)
    assert message.urgent and message.alarms == (fallen,)


@pytest.mark.parametrize(
    "slip",
    [
        ("Ana",),
        ("Anna", "--duty", "22:00"),
        ("Anna", "--duty", "6:00-6:00"),
        ("Anna", "--duty", "late-early"),
        ("Anna", "--kinds", "farowing"),
    ],
)
def test_slip_in_a_person_changes_nothing(farm, home, slip):
    farm.add("Anna")
    before = load_settings(home)
    farm.byre("notify", "person", *slip, fails=True)
    assert load_settings(home) == before


def test_renamed_destination_keeps_its_person_and_what_waits(farm, byre):
    byre("notify", "add", "Anna's phone", PHONE.url)
    byre("notify", "person", "Anna's phone", "--duty", "6:00-18:00")
    farm.alarm("7", NOON)
    farm.messages(NOON, Anna=DOWN)
    byre("notify", "edit", "Anna's phone", "--name", "mobile")
    assert farm.called(NOON + MINUTE_MS) == ["mobile"]
    assert byre("notify", "people").stdout.count("from 06:00 to 18:00") == 1


def test_reserve_alone_is_not_somebody_on_duty(farm):
    farm.add("Anna", "--duty", "6:00-18:00")
    farm.byre("notify", "add", "neighbour", PHONE.url, "--escalation")
    farm.alarm("7", NIGHT)
    assert farm.called(NIGHT) == ["Anna", "neighbour"]


@pytest.mark.parametrize("kind", ["farrowing", "overdue"])
def test_alarm_finds_a_destination_that_was_added_before_its_own_was_removed(farm, kind):
    farm.add("Anna")
    farm.alarm("7", NOON, kind)
    farm.messages(NOON, Anna=DOWN)
    farm.byre("notify", "add", "mobile", PHONE.url)
    farm.messages(NOON + MINUTE_MS, Anna=DOWN)
    farm.byre("notify", "remove", "Anna's phone")
    (message,) = farm.messages(NOON + 2 * MINUTE_MS)
    assert message.to == "mobile" and "Nobody" not in message.body
    assert farm.messages(NOON + HOUR_MS) == []


def test_stand_in_for_a_dead_phone_is_told_why(farm):
    farm.add("Anna")
    farm.add("Bo", "--call", 2)
    farm.alarm("7", NOON)
    farm.messages(NOON, Anna=Outcome("lasting", "wrong token"))
    bos = [each.body for each in farm.messages(NOON + 1000) if each.alarms[0].subject == "7"]
    assert "could not be reached" in bos[0] and "acknowledged" not in bos[0]


@pytest.mark.parametrize("false", ["farrowing", "farrowing_close"])
def test_alarm_marked_wrong_takes_no_escalation_from_the_true_one(farm, false):
    farm.add("Anna")
    farm.add("Bo", "--call", 2)
    farm.alarm("7", NOON, false)
    assert farm.called(NOON) + farm.called(NOON + HOUR_MS) == ["Anna", "Bo"]
    farm.byre("alarms", "mark", "wrong", 1)
    farm.alarm("7", NOON + 2 * HOUR_MS)
    assert farm.called(NOON + 2 * HOUR_MS) + farm.called(NOON + 3 * HOUR_MS) == ["Anna", "Bo"]


def test_alarm_that_closes_and_opens_between_two_reviews_still_arrives(farm):
    def find(alarm):
        reconcile(farm.db, "7", ["farrowing"], [alarm], 0, NOON)

    farm.add("Anna")
    find(alarm := Alarm("farrowing", "7", NOON, "Its reason."))
    farm.messages(NOON, Anna=DOWN)
    find(replace(alarm, ended_ms=NOON))
    (key,) = outbox.addressees(farm.db)
    assert next_parcel(farm.db, load_settings(farm.db.home), key, NOON + MINUTE_MS) is None
    find(alarm)
    assert farm.called(NOON + 2 * MINUTE_MS) == ["Anna"]


@pytest.mark.parametrize(
    "damage",
    [
        "REPLACE INTO documents VALUES ('herd model', '{')",
        "REPLACE INTO documents VALUES ('home assistant', '{')",
        "ALTER TABLE forecasts RENAME TO lost",
    ],
)
def test_damage_beside_the_log_keeps_no_alarm_back(farm, damage):
    farm.add("Anna", "--wake-late")
    farm.alarm("7", NIGHT)
    farm.alarm("8", NIGHT, "low_activity")
    farm.byre("settings", "notify.quiet_start=22:00", "notify.quiet_end=6:00")
    farm.alarm("7", NIGHT, "farrowing_close")
    farm.db.execute(damage)
    told = [alarm.kind for each in farm.messages(NIGHT) for alarm in each.alarms]
    assert told == ["farrowing", "low_activity", "farrowing_close"]
