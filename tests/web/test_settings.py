"""The settings pages' forms, as a browser sends them."""

import zipfile

from byre.settings.file import load_settings
from byre.web.passwords import set_password
from rig.smtp import MailServer
from rig.web_site import add_alarm, add_barn, words_of

ODD = "p@ss#w:rd/&+ %41"


def test_mail_is_edited_without_its_password_being_shown_or_retyped(client, post):
    with MailServer(password=ODD) as mail:
        form = {"server": "127.0.0.1", "port": mail.port, "security": "none", "user": "barn"}
        post("destinations/mail", name="Me", to="typo@example.org", password=ODD, **form)
        page = client.get("/settings").text
        assert 'value="typo@example.org"' in page and "w:rd" not in page
        post("destinations/mail", edit="Me", name="Anna", to="anna@example.org", **form)
        post("destinations/test", name="Anna")
    assert [each["To"] for each in mail.mails] == ["anna@example.org"]
    slip = form | {"port": 465, "security": "starttls", "to": "a@example.org", "password": ODD}
    assert "port 465" in post("destinations/mail", fails=True, name="Bo", **slip)
    moved = form | {"server": "localhost", "to": "anna@example.org"}
    assert "password" in post("destinations/mail", fails=True, edit="Anna", name="Anna", **moved)


def test_ntfy_form_refuses_slips_and_keeps_its_topic_when_renamed(home, client, post):
    for server, topic in ("ntfy.sh", "sows"), ("127.0.0.1:9/sows", "a"), ("127.0.0.1:9", "a b"):
        post("destinations/ntfy", fails=True, name="phone", server=server, topic=topic)
    post("destinations/ntfy", name="phone", server="http://127.0.0.1:9/", topic="hidden-topic")
    post("destinations/ntfy", edit="phone", name="mobile", server="http://127.0.0.1:9")
    (saved,) = load_settings(home).notify.destinations
    assert (saved.name, saved.url) == ("mobile", "ntfy://127.0.0.1:9/hidden-topic?mode=private")
    assert "hidden-topic" not in client.get("/settings").text + client.get("/api/settings").text


def test_failed_test_stays_on_the_page_until_one_passes(client, post):
    mail = MailServer()
    post("destinations/add", name="me", url=mail.url())
    assert "Not tested yet" in words_of(client.get("/settings"))
    post("destinations/test", fails=True, name="me")
    assert "The last message failed" in words_of(client.get("/settings"))
    with mail:
        post("destinations/test", name="me")
    assert "Last took a message just now" in words_of(client.get("/settings"))


def test_persons_form_sets_and_clears_what_it_sends(db, home, client, post):
    def send(**fields):
        answer = client.post("/api/people/change", data={"name": "<b>Anna", **fields})
        return answer.json()["warnings"], load_settings(home).notify.people[0]

    add_barn(db)
    post("destinations/add", name="phone", url="json://127.0.0.1:9", person="<b>Anna")
    warnings, anna = send(
        rooms="1, 9", kinds=["farrowing", ","], duty_start="18:00", duty_end="6:00"
    )
    assert (anna.rooms, anna.kinds, anna.duty_end.hour) == (("1", "9"), ("farrowing",), 6)
    assert warnings == ["No sow is in room 9 at present."]
    assert "<b>Anna" not in client.get("/settings").text
    _, anna = send(kinds=",", duty_start="", duty_end="")
    assert (anna.rooms, anna.kinds, anna.duty_end) == (("1", "9"), (), None)
    post("people/remove", name="<b>Anna")
    assert load_settings(home).notify.destinations == ()


def test_alarm_log_says_who_answered(db, client, post):
    post("alarms/acknowledge", id=add_alarm(db, "disk_low", ""), by="Anna")
    assert "Seen by Anna" in words_of(client.get("/alarms"))


def test_sign_out_ends_a_copy_of_the_cookie_too_but_no_other_session(home, connect):
    set_password(home, "straw bed 12")
    phone, copy, laptop = connect(), connect(), connect()
    for browser in phone, laptop:
        browser.post("/api/login", data={"password": "straw bed 12"})
    copy.cookies.update(dict(phone.cookies))
    assert copy.get("/api/alarms").status_code == 200
    phone.post("/api/logout")
    assert [each.get("/api/alarms").status_code for each in (copy, laptop)] == [401, 200]


def test_backup_is_made_on_demand_and_the_page_says_how_to_restore_it(client, post, tmp_path):
    assert "folder" in post("backup", fails=True)
    post("settings", **{"storage.backup_folder": str(tmp_path / "usb")})
    assert "does not exist" in post("backup", fails=True)
    (tmp_path / "usb").mkdir()
    post("backup")
    (made,) = (tmp_path / "usb").iterdir()
    assert "byre.db" in zipfile.ZipFile(made).namelist()
    assert f"byre restore {made} --replace" in words_of(client.get("/settings"))


def test_first_run_can_finish_without_a_node(client, post):
    assert 'name="set_up" value="true"' in client.get("/").text
    post("settings", set_up=True)
    assert "Welcome to byre" not in words_of(client.get("/"))


def test_curfew_without_an_end_is_taken_and_shown(client, post):
    post("settings", **{"cat.curfew_start": "22:00", "notify.ring_in_quiet_hours": "passage"})
    assert "curfew 22:00 to 06:00" in words_of(client.get("/settings"))
