import pytest

from byre.errors import ByreError
from byre.notify.destinations import recipients_of, send, server_of
from byre.notify.urls import Mail
from byre.settings.file import load_settings
from byre.store.outbox import Message
from rig.smtp import PASSWORD, MailServer


@pytest.fixture(scope="module")
def mail():
    with MailServer() as server:
        yield server


def test_message_arrives_by_mail(byre, mail):
    added = byre("notify", "add", "mail", input=mail.url() + "\n")
    assert f"mail through 127.0.0.1:{mail.port}" in added.stderr
    byre("notify", "test")
    assert mail.mails[-1]["Subject"] == "Test from byre"
    assert PASSWORD not in added.output + byre("notify").output + byre("settings").output


def test_wrong_password_is_named_but_not_shown(byre, mail):
    byre("notify", "add", "mail", mail.url("not-the-password"))
    message = byre("notify", "test", fails=True).stderr
    assert "wrong user name or password" in message and "not-the-password" not in message


def test_stopped_server_is_named(byre):
    byre("notify", "add", "mail", MailServer().url())
    assert "cannot be reached" in byre("notify", "test", fails=True).stderr


def test_name_stays_text_in_a_mail(mail):
    send(mail.url(), "", Message("Sow <script>", "<script> is restless"))
    assert mail.mails[-1]["Subject"] == "Sow <script>"
    html = mail.mails[-1].get_body(("html",))
    assert html is None or "<script>" not in html.get_content()


@pytest.mark.parametrize(
    "url", ["ntfy://myserver", "ntfy://myserver:8080", "ntfy://barn?to=sows", "ntfys://ntfy.sh"]
)
def test_ntfy_without_a_topic_is_refused(url):
    with pytest.raises(ByreError):
        server_of(url)


@pytest.mark.parametrize(
    ("url", "server"),
    [
        ("ntfy://barn.example:8080/topic", "ntfy at barn.example:8080"),
        ("ntfys://ntfy.sh/long-topic", "ntfy at ntfy.sh"),
        ("pover://" + "u" * 30 + "@" + "t" * 30, "Pushover, on its own servers"),
    ],
)
def test_server_is_named_without_its_secret(url, server):
    assert server_of(url) == server


def test_settings_command_changes_and_checks_values(byre, home):
    quiet = "notify.quiet_start=6:30", "notify.quiet_end=7:00"
    byre("settings", *quiet, "cat.names=Mika, Tom", "nodes.ble=true")
    settings = load_settings(home)
    assert str(settings.notify.quiet_start) == "06:30:00" and settings.nodes.ble
    assert settings.cat.names == ("Mika", "Tom")
    for change in "timezone=Mars", "web.port=high", "cat.name=x", "notify.heartbeat_url=file:///x":
        byre("settings", change, fails=True)
    assert load_settings(home) == settings
    byre("settings", "cat.names=", "prices.forced_culling=0.1,0.2")
    assert load_settings(home).cat.names == ()
    assert "0.1, 0.2" in byre("settings").stdout


@pytest.mark.parametrize("slip", ["bo@example.org.", "bo@example..org", "b(o@example.org"])
def test_address_with_a_slip_is_named_and_not_left_out(byre, slip):
    command = "notify", "mail", "me", "--server", "127.0.0.1", "--to"
    refusal = byre(*command, f"anna@example.org, {slip}", fails=True).stderr
    assert f"'{slip}' is not a mail address" in refusal


def test_address_that_is_typed_twice_gets_one_copy():
    url = Mail("127.0.0.1", "anna@example.org, Anna@Example.org").url()
    assert len(recipients_of(url)) == 1
