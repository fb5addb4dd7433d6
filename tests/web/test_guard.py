import socket

import httpx2
import pytest

from byre.errors import ByreError
from byre.settings.file import load_settings
from byre.settings.keys import change_settings
from byre.settings.sections import Web
from byre.store import alarms
from byre.times import DAY_MS, MINUTE_MS, wall_clock_ms
from byre.web.app import VIEWS
from byre.web.passwords import Doorkeeper, TooManyGuesses, is_session, new_session, set_password
from byre.web.server import serving
from rig.waiting import wait_until
from rig.web_site import add_alarm

PASSWORD = "straw bed 12"
# Addresses reserved for documentation. They are only ever named to an app that has no socket.
PHONE, HOST = "192.0.2.7", "192.0.2.1"


@pytest.mark.parametrize("host", ["other.example", "localhost.example", "", "[", HOST])
def test_foreign_host_is_refused(client, host):
    assert client.get("/api/alarms", headers={"host": host}).status_code == 400


@pytest.mark.parametrize("host", ["localhost:8420", "127.0.0.1", "[::1]:9000", "LOCALHOST"])
def test_loopback_names_are_served(client, host):
    assert client.get("/api/alarms", headers={"host": host}).json() == []


@pytest.mark.parametrize(
    ("headers", "allowed"),
    [
        ({}, True),
        ({"origin": "http://127.0.0.1:8420"}, True),
        ({"sec-fetch-site": "same-origin"}, True),
        ({"origin": "http://other.example"}, False),
        ({"origin": "http://127.0.0.1:9000"}, False),
        ({"origin": "null"}, False),
        ({"sec-fetch-site": "same-site"}, False),
        ({"sec-fetch-site": "cross-site"}, False),
    ],
)
def test_only_our_own_pages_and_scripts_may_write(db, client, headers, allowed):
    number = add_alarm(db, "disk_low", "")
    answer = client.post("/api/alarms/acknowledge", data={"id": number}, headers=headers)
    assert answer.status_code == (200 if allowed else 403)
    assert (alarms.get(db, number).acknowledged_ms is not None) == allowed


def test_another_machine_gets_nothing_without_a_password(connect):
    assert connect(PHONE).get("/").status_code == 403


def test_with_a_password_every_route_but_the_login_is_closed(home, connect):
    set_password(home, PASSWORD, lan=True)
    for client in connect(), connect(PHONE, HOST):
        for route in (route for view in VIEWS for route in view.routes):
            method = "POST" if "POST" in route.methods else "GET"
            if route.path not in ("/login", "/api/login", "/answer", "/api/answer"):
                wanted = 401 if route.path.startswith("/api/") else 303
                assert client.request(method, route.path).status_code == wanted, route.path


def test_phone_signs_in_and_a_new_password_signs_it_out(home, connect):
    set_password(home, PASSWORD, lan=True)
    phone = connect(PHONE, HOST)
    login = phone.get(phone.get("/herd?room=2").headers["location"])
    assert 'data-then="/herd?room=2"' in login.text
    assert 'data-then="/"' in phone.get("/login?next=//other.example").text
    assert phone.post("/api/login", data={"password": "wrong"}).status_code == 401
    answer = phone.post("/api/login", data={"password": PASSWORD})
    assert "httponly" in answer.headers["set-cookie"].lower()
    assert phone.get("/herd").status_code == 200
    set_password(home, PASSWORD)
    assert phone.get("/herd").status_code == 303


def test_script_sends_the_password(home, connect):
    set_password(home, PASSWORD, lan=True)
    script = connect(PHONE, HOST)
    assert script.get("/api/alarms", auth=("", PASSWORD)).json() == []
    assert script.get("/api/alarms", headers={"authorization": f"Bearer {PASSWORD}"}).json() == []
    assert script.get("/api/alarms", auth=("", "wrong")).json() == {"error": "wrong password"}


def test_named_host_is_served_only_once_it_is_listed(home, connect):
    set_password(home, PASSWORD, lan=True)
    phone, named = connect(PHONE, HOST), {"host": "barn.example"}
    assert phone.get("/login", headers=named).status_code == 400
    change_settings(home, {"web.host_names": "Barn.example"})
    assert phone.get("/login", headers=named).status_code == 200


def test_guessing_is_slowed_for_the_guesser_alone(home):
    stored, door, now_ms = set_password(home, PASSWORD).password_hash, Doorkeeper(), DAY_MS
    looked_at = 0
    for _ in range(600):
        now_ms += 100
        try:
            assert not door.admits(PHONE, "guess", stored, now_ms)
            looked_at += 1
        except TooManyGuesses:
            pass
    assert 5 < looked_at <= 10
    with pytest.raises(TooManyGuesses, match="try again in"):
        door.admits(PHONE, PASSWORD, stored, now_ms)
    assert door.admits(HOST, PASSWORD, stored, now_ms)
    assert door.admits(PHONE, PASSWORD, stored, now_ms + 15 * MINUTE_MS)


def test_session_expires_and_cannot_be_prolonged():
    now_ms = wall_clock_ms()
    token = new_session("hash", now_ms)
    assert is_session(token, "hash", now_ms)
    assert not is_session(token, "hash", now_ms + 200 * DAY_MS)
    assert not is_session("9" + token, "hash", now_ms)
    assert not is_session("", "hash", now_ms)


def test_changing_the_password_needs_the_present_one(home, client, post):
    assert "differ" in post("password", fails=True, password=PASSWORD, again="other")
    post("password", password=PASSWORD, lan=True)
    assert load_settings(home).web.listen == "0.0.0.0"
    assert client.post("/api/password", json={"password": "something else"}).status_code == 401
    assert "byre password" in post("settings", fails=True, **{"web.password_hash": ""})
    post("password", password="something else", current=PASSWORD, lan=False)
    assert load_settings(home).web.listen == "127.0.0.1"


def test_password_command_opens_and_closes_the_lan(home, byre):
    assert "8 to" in byre("password", "--lan", input="short\n", fails=True).output
    assert load_settings(home).web == Web()
    assert ".local:8420" in byre("password", "--lan", input=PASSWORD + "\n").output
    web = load_settings(home).web
    assert web.listen == "0.0.0.0"
    assert Doorkeeper().admits("", PASSWORD, web.password_hash, 0)
    assert PASSWORD not in (home / "settings.toml").read_text()
    byre("password", "--remove")
    assert load_settings(home).web == Web()


def test_lan_address_without_a_password_is_an_error(db):
    with pytest.raises(ByreError, match="byre password"), serving(db, Web("0.0.0.0", 0)):
        pass


def test_busy_port_is_an_error(db):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        web = Web(port=taken.getsockname()[1])
        with pytest.raises(ByreError, match="in use"), serving(db, web):
            pass


def test_running_server_moves_to_the_address_in_the_settings(db, home):
    def answers(url):
        try:
            return httpx2.get(f"{url}/api/alarms", trust_env=False).json() == []
        except httpx2.TransportError:
            return False

    with serving(db, Web(port=0)) as url:
        assert answers(url)
        change_settings(home, {"web.listen": "127.0.0.2"})
        moved = url.replace("127.0.0.1", "127.0.0.2")
        wait_until(lambda: answers(moved))
        assert not answers(url)
    assert not answers(moved)
