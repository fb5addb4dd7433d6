"""Seen and Snooze from the message: through a real ntfy server, and by a link."""

import re

import pytest
from starlette.testclient import TestClient

from byre.errors import ByreError
from byre.monitors.reconcile import reconcile
from byre.notify.replies import take_reply
from byre.records import Alarm
from byre.store import alarms
from byre.times import DAY_MS, HOUR_MS, wall_clock_ms
from byre.web.app import create_app
from rig.daemon import Running
from rig.smtp import MailServer
from rig.waiting import wait_until


def state(office, number):
    return alarms.get(office.db, number).state(office.now_ms)


def add_people(byre, ntfy, topic):
    byre("notify", "add", "phone", ntfy.url(topic), "--person", "Anna")
    byre("notify", "add", "Bo", ntfy.url(f"{topic}2"), "--escalation")


def test_tap_on_seen_stops_the_escalation(office, byre, ntfy):
    add_people(byre, ntfy, "tap")
    numbers = []
    for sow in "seen", "missed":
        numbers.append(office.alarm(sow))
        office.work()
    office.work()
    seen, snooze = ntfy.messages("tap")[0]["actions"]
    assert (seen["label"], snooze["label"], ntfy.tap(seen)) == ("Seen", "Snooze 2 h", 200)
    wait_until(lambda: state(office, numbers[0]) == "acknowledged")
    office.work(31, 31)
    assert ntfy.titles("tap2") == ["Sow missed: Farrowing expected"]
    assert '"answered_by": "Anna"' in byre("alarms", "--json").stdout


def test_tap_given_while_the_daemon_is_off_counts_when_it_starts(db, byre, ntfy):
    add_people(byre, ntfy, "daemon")
    alarms.add(db, Alarm("outage_farrowing", "", wall_clock_ms(), "."), wall_clock_ms())
    with Running("run", "--no-web") as daemon:
        daemon.wait_for(lambda: ntfy.messages("daemon"))
        daemon.stop()
    ntfy.tap(ntfy.messages("daemon")[0]["actions"][0])
    with Running("run", "--no-web") as daemon:
        daemon.wait_for(lambda: alarms.get(db, 1).answered_by == "Anna")
        daemon.stop()
    assert ntfy.titles("daemon").count("Farrowing while byre was off") == 1


def test_replayed_or_altered_answer_does_nothing(office, byre, ntfy):
    add_people(byre, ntfy, "replay")
    for sow in "123":
        office.alarm(sow)
        office.work(0, 0)
    first, second, last = (each["actions"] for each in ntfy.messages("replay"))
    for button, wanted in (first[1], "snoozed"), (first[0], "acknowledged"):
        ntfy.tap(button)
        wait_until(lambda wanted=wanted: state(office, 1) == wanted)
    token = second[0]["body"]
    for body in (
        first[1]["body"],
        token.replace("seen", "snooze"),
        first[0]["body"].replace("1.", "2.", 1),
        token[:-1] + ("A" if token[-1] != "A" else "B"),
        token[:-1],
        "0" + token,
        "9" * 40 + ".seen.x",
        "søen",
    ):
        ntfy.tap(second[0] | {"body": body.encode()})
    # Answers are taken in order, so this one shows that the others have been read.
    ntfy.tap(last[0])
    wait_until(lambda: state(office, 3) == "acknowledged")
    assert (state(office, 1), state(office, 2)) == ("acknowledged", "open")
    with pytest.raises(ByreError, match="too old"):
        take_reply(office.db, token, office.now_ms + 3 * DAY_MS)


def test_tap_is_heard_after_the_server_was_down(office, byre, ntfy):
    add_people(byre, ntfy, "away")
    office.alarm("1")
    office.work(0, 0)
    ntfy.stop()
    ntfy.start()
    ntfy.tap(ntfy.messages("away")[0]["actions"][0])
    wait_until(lambda: state(office, 1) == "acknowledged")


def test_link_needs_no_password_and_answers_only_its_own_alarm_when_pressed(office, byre):
    byre("password", "--lan", input="long enough\n")
    byre("settings", "web.address=http://127.0.0.1:8420/")
    phone = TestClient(create_app(office.db), "http://127.0.0.1:8420", follow_redirects=False)
    with MailServer() as mail:
        byre("notify", "add", "Anna", mail.url())
        for sow in "<b>1", "2":
            office.alarm(sow)
            office.work()
    link = re.search(r"Seen: (\S+)", mail.mails[0].get_body(("plain",)).get_content())[1]
    page = phone.get(link).text
    assert "Sow &lt;b&gt;1: Farrowing expected" in page and state(office, 1) == "open"

    # Late data moves the alarm before she gets to her phone.
    moved = Alarm("farrowing", "<b>1", office.now_ms - HOUR_MS, "Its reason.")
    reconcile(office.db, "<b>1", ["farrowing"], [moved], 0, office.now_ms)
    token = {"t": link.partition("=")[2]}
    assert [phone.post("/api/answer", data=token).status_code for _ in "12"] == [200, 400]
    assert (state(office, 2), state(office, 3)) == ("open", "acknowledged")
    assert "Marked as seen" in phone.get(link).text
    assert phone.get(link[:-1]).status_code == 400
    assert phone.get("/api/alarms", params=token).status_code == 401


def test_no_link_is_sent_while_no_phone_could_open_it(office, byre):
    with MailServer() as mail:
        byre("notify", "add", "Anna", mail.url())
        office.alarm("1")
        office.work()
    assert "http" not in mail.mails[0].get_body(("plain",)).get_content()
