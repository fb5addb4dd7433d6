"""What real servers get, and in which order, when they are slow, refuse or are down."""

import json
from contextlib import suppress

import pytest
import requests

from byre.errors import LinkUnavailable
from byre.notify import heartbeat
from byre.notify.destinations import send
from byre.store import alarms, outbox
from byre.store.outbox import Message
from rig.ntfy import PASSWORD, USER, Ntfy, Proxy
from rig.smtp import MailServer

EXPECTED = "Sow {}: Farrowing expected".format
SECURITIES = "none", "starttls", "ssl"


@pytest.fixture(params=SECURITIES)
def mail(request, tmp_path, monkeypatch):
    with MailServer(request.param, tmp_path) as server:
        server.security = request.param
        if request.param != "none":
            monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
        yield server


def subjects(mail, to=""):
    return [each["Subject"] for each in mail.mails if to in each["To"]]


def test_urgent_alarm_rings_and_a_lesser_one_does_not(office, byre, ntfy):
    byre("notify", "ntfy", "phone", "--server", ntfy.address, "--topic", "ring")
    for kind in "farrowing", "overdue":
        office.alarm("Røde", kind)
        office.work()
    found = [(each["title"], each.get("priority", 3)) for each in ntfy.messages("ring")]
    assert found == [(EXPECTED("Røde"), 5), ("Sow Røde: Overdue", 3)]


def test_urgent_message_has_a_high_priority_in_gotify_and_mail():
    with Proxy(status=200) as gotify, MailServer() as mail:
        for urgent in False, True:
            for url in f"gotify://127.0.0.1:{gotify.server_port}/token", mail.url():
                send(url, "", Message("a", "b", urgent))
    assert [json.loads(body)["priority"] for _, body in gotify.seen] == [5, 8]
    assert [each["Importance"] for each in mail.mails] == [None, "high"]


@pytest.mark.parametrize("status", [301, 302, 307])
def test_redirect_is_not_called_sent_and_the_alarm_arrives_once_it_is_put_right(
    office, byre, ntfy, status
):
    topic = f"moved{status}"
    with Proxy(ntfy, status=status) as proxy:
        byre("notify", "add", "phone", ntfy.url(topic, proxy.server_port))
        assert "redirects" in byre("notify", "test", fails=True).stderr
        assert "redirects" in byre("notify").stdout
        office.alarm("1")
        office.work(0, 1, 1, 10)
        assert [method for method, _ in proxy.seen] == ["POST"] * 2
    byre("notify", "add", "phone", ntfy.url(topic), "--replace")
    office.work(0, 1, 1)
    assert ntfy.titles(topic) == [EXPECTED(1)]


def test_servers_that_take_five_seconds_get_one_message_each(office, byre, ntfy):
    with Proxy(ntfy, delay_s=5) as proxy, MailServer() as mail:
        mail.delay_s = 5
        byre("notify", "add", "phone", ntfy.url("slow", proxy.server_port))
        byre("notify", "add", "mail", mail.url())
        office.alarm("1")
        office.work(0, 1, 1)
    assert ntfy.titles("slow") == subjects(mail) == [EXPECTED(1)]


@pytest.mark.parametrize(("kind", "copies"), [("farrowing", 2), ("overdue", 1)])
def test_without_an_answer_only_an_urgent_message_is_sent_once_more(
    office, byre, ntfy, kind, copies
):
    with Proxy(ntfy, delay_s=2) as proxy:
        byre("notify", "add", "phone", ntfy.url(kind, proxy.server_port) + "&rto=0.7")
        office.alarm("1", kind)
        office.work(0, 1, 1, 1, 5)
    assert len(ntfy.titles(kind)) == copies and "may or may not" in byre("notify").stdout


def test_mail_without_an_answer_is_sent_once_more(office, byre, mail):
    mail.delay_s = 2
    byre("notify", "add", "mail", mail.url() + "&cto=0.8")
    office.alarm("1")
    office.work(0, 1, 1, 1, 5)
    assert subjects(mail) == [EXPECTED(1)] * 2


@pytest.mark.parametrize(
    ("status", "words", "tries"),
    [(400, "refused the message", 1), (404, "does not know", 1), (500, "fault of its own", 4)],
)
def test_only_a_fault_that_may_pass_is_tried_again(office, byre, status, words, tries):
    with Proxy(status=status) as proxy:
        byre("notify", "add", "own", f"json://127.0.0.1:{proxy.server_port}/")
        office.alarm("1")
        office.work(0, 1, 1, 1)
        assert len(proxy.seen) == tries and words in byre("notify").stdout
        proxy.status = 200
        office.work(60, 60)
    assert len(proxy.seen) == tries + 1


def test_used_up_quota_is_named_and_the_alarm_waits(office, byre, tmp_path):
    with Ntfy(tmp_path, burst=10) as server:
        byre("notify", "add", "phone", server.url("quota"))
        for sow in "12":
            office.alarm(sow, "overdue")
            office.work()
            for _ in range(10):
                requests.post(f"{server.address}/others", "news", timeout=30)
        assert "quota" in byre("notify").stdout
    assert outbox.backlogs(office.db)["phone"].waiting == 1


def test_wrong_ntfy_password_is_named_and_an_odd_one_works(office, byre, tmp_path):
    with Ntfy(tmp_path, login=True) as server:
        command = "notify", "ntfy", "phone", "--server", server.address, "--user", USER
        byre(*command, "--topic", "barn", input="guess\n")
        office.alarm("1")
        office.work(0, 1, 1)
        assert "wrong user name or password" in byre("notify").stdout
        byre(*command, "--topic", "barn", "--replace", input=PASSWORD + "\n")
        office.work()
        assert server.titles("barn") == [EXPECTED(1)]
        assert PASSWORD not in json.dumps(server.messages("barn"))

        assert "write-only" in byre("notify", "test").stderr
        server.manage("access", "everyone", "barn-answers", "write-only")
        assert byre("notify", "test").stderr == ""


def test_after_an_outage_urgent_news_comes_first_and_what_is_over_never(office, byre, ntfy, mail):
    topic = f"outage-{mail.security}"
    byre("notify", "add", "phone", ntfy.url(topic))
    byre("notify", "add", "mail", mail.url())
    told = office.alarm("told", "overdue")
    office.work()
    ntfy.stop()
    mail.stop()
    wrong, over, seen = (office.alarm(sow) for sow in ("wrong", "over", "seen"))
    office.work(0, 1)
    for number in told, wrong:
        alarms.withdraw(office.db, number, "Late data.", office.now_ms)
    alarms.set_ended(office.db, over, office.now_ms)
    byre("alarms", "acknowledge", seen)
    office.work(1)
    office.alarm("late")
    office.work(1)
    assert byre("notify").stdout.count("cannot be reached") == 2
    ntfy.start()
    mail.start()
    office.work(1, 1, 60)
    wanted = ["Sow told: Overdue", EXPECTED("late"), "Withdrawn: Sow told: Overdue"]
    assert ntfy.titles(topic) == subjects(mail) == wanted


@pytest.mark.parametrize(("reply", "later"), [("550 No such user", []), ("451 Later", [1, 2])])
def test_refused_recipient_costs_the_others_nothing(office, byre, mail, reply, later):
    mail.refusals["typo@example.org"] = reply
    byre("notify", "add", "mail", mail.url(to="farmer@example.org,typo@example.org"))
    for sow in "12":
        office.alarm(sow)
        office.work(0, 1)
    dead = ["Messages are not arriving"] * (not later)
    assert subjects(mail) == [EXPECTED(1), *dead, EXPECTED(2)]
    assert "for typo@example.org" in byre("notify").stdout
    mail.refusals.clear()
    office.work(5)
    assert subjects(mail, "typo") == [f"{EXPECTED(1)}, and 1 more"] * bool(later)
    assert len([each for each in subjects(mail, "farmer") if "Sow" in each]) == 2


def test_mail_form_takes_any_password(byre, tmp_path, monkeypatch):
    with MailServer("starttls", tmp_path, PASSWORD) as mail:
        fields = "--server", "127.0.0.1", "--port", mail.port, "--to", "a+b@example.org"
        byre("notify", "mail", "me", *fields, "--user", "me@example.org", input=PASSWORD + "\n")
        assert "not trusted" in byre("notify", "test", fails=True).stderr
        monkeypatch.setenv("SSL_CERT_FILE", str(mail.certificate))
        byre("notify", "test")
    assert [(each["To"], each["Subject"]) for each in mail.mails] == [
        ("a+b@example.org", "Test from byre")
    ]


@pytest.mark.parametrize("password", ["hay@loft", "hay#loft", "hay:loft", "hay/loft", "hay?loft"])
def test_typed_password_is_never_cut(byre, password):
    with MailServer(password=password) as mail:
        try:
            byre("notify", "add", "me", mail.url(password))
        except AssertionError as refusal:
            assert "cannot be typed into a URL" in str(refusal) and "loft" not in str(refusal)
        else:
            assert f"127.0.0.1:{mail.port}" in byre("notify").stdout
            byre("notify", "test")


@pytest.mark.parametrize("mode", ["starttls", "ssl"])
def test_encryption_that_the_port_lacks_is_named(mode):
    with MailServer() as mail:
        outcome = send(mail.url().replace("insecure", mode), "", Message("a", "b"))
    assert (outcome.fate, mail.mails) == ("lasting", []) and "encryption" in outcome.problem


def test_destination_that_is_retyped_keeps_its_alarms_and_a_used_name_is_refused(office, byre):
    with MailServer() as mail:
        byre("notify", "add", "mail", mail.url("wrong"))
        office.alarm("1", "overdue")
        office.work()
        assert "already" in byre("notify", "add", "Mail ", mail.url(), fails=True).stderr
        byre("notify", "remove", "mail")
        office.work(1)
        byre("notify", "add", "my mail", mail.url())
        office.work(1, 1)
    assert subjects(mail) == ["Sow 1: Overdue"]


def test_dead_destination_is_passed_over_and_the_others_are_told(office, byre, ntfy):
    with MailServer() as mail:
        byre("notify", "add", "mail", mail.url("wrong"))
        byre("notify", "add", "neighbour", ntfy.url("second"), "--escalation")
        office.alarm("1")
        office.work(0, 1, 1, 1)
        assert ntfy.titles("second") == [f"{EXPECTED(1)}, and 1 more"]
        assert "wrong user name or password" in ntfy.messages("second")[0]["message"]
        byre("notify", "add", "mail", mail.url(), "--replace")
        office.work(1)
    assert subjects(mail) == [EXPECTED(1)]
    assert not alarms.open_alarms(office.db, ["destination_dead"])


def test_heartbeat_is_on_only_while_it_arrives_and_urgent_alarms_do(office, byre):
    def problem(minutes):
        office.work(minutes)
        with suppress(LinkUnavailable):
            heartbeat.beat(office.db, office.settings(), office.now_ms)
        return heartbeat.heartbeat_problem(office.db, office.settings(), office.now_ms)

    with Proxy(status=404) as watchdog:
        byre("settings", f"notify.heartbeat_url=http://127.0.0.1:{watchdog.server_port}/secret")
        byre("notify", "add", "mail", MailServer().url())
        assert problem(0) == "127.0.0.1 refused the call (status 404)"
        watchdog.status = 200
        number = office.alarm("1")
        assert problem(1) is None
        assert "reached nobody" in problem(5) and len(watchdog.seen) == 2
        byre("alarms", "acknowledge", number)
        assert problem(1) is None


@pytest.mark.parametrize(("mended", "copies"), [("", 0), (",bo@example.org", 1)])
def test_mending_a_refused_address_repeats_nothing_to_the_other(office, byre, mended, copies):
    with MailServer() as mail:
        mail.refusals["typo@example.org"] = "550 No such user"
        byre("notify", "add", "mail", mail.url(to="anna@example.org,typo@example.org"))
        office.alarm("1")
        office.work()
        byre("notify", "add", "mail", mail.url(to=f"anna@example.org{mended}"), "--replace")
        office.work(1, 1)
    assert subjects(mail, "anna") == [EXPECTED(1)]
    assert subjects(mail, "bo") == [EXPECTED(1)] * copies
