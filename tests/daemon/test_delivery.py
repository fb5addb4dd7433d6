"""The real daemon against a real broker and a real mail server."""

import json
import threading
from contextlib import contextmanager
from datetime import UTC
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from msgspec.structs import replace

from byre.links.broker import BrokerClient
from byre.monitors.flaps import check_flaps
from byre.mqtt.bridge import Bridge
from byre.mqtt.devices import Device
from byre.records import Alarm, Pattern
from byre.settings.file import save_settings
from byre.settings.sections import Cat, Destination, Notify, Settings
from byre.store import alarms, flaps, herd, outbox, passages, tags
from byre.times import parse_time, wall_clock_ms
from rig.daemon import Running
from rig.flap_site import PEEK_OUT
from rig.mosquitto import PASSWORD, Mosquitto
from rig.smtp import MailServer
from rig.waiting import wait_until

EXIT = ((1, 300), (0, 1500), (1, 50), (0, 10), (2, 20), (0, 270), (2, 30), (0, 40), (1, 330))


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path / "broker", login=True) as running:
        yield running


@contextmanager
def listening(broker):
    """Yields the client, and the payloads heard by topic."""
    heard = {}

    def hear(topic, payload):
        heard.setdefault(topic, []).append(payload.decode())

    with BrokerClient(broker.settings, on_state=bool, topics=["#"], on_message=hear) as client:
        wait_until(lambda: client.connected)
        yield client, heard


def raise_alarm(db, sow):
    alarms.add(db, Alarm("farrowing", sow, wall_clock_ms(), "She is restless."), wall_clock_ms())


def test_every_alarm_arrives_once_through_outages_and_a_kill(db, broker):
    def events():
        return [json.loads(event)["animal"] for event in heard.get("byre/host/event", [])]

    with MailServer() as mail, listening(broker) as (client, heard):
        notify = Notify((Destination("mail", mail.url()),))
        save_settings(db.home, Settings(timezone="UTC", mqtt=broker.settings, notify=notify))
        with Running("run", "--no-web") as daemon:
            daemon.wait_for(lambda: heard.get("byre/status") == ["online"])
            raise_alarm(db, "first")
            daemon.wait_for(lambda: mail.mails and events() and not outbox.backlogs(db))
            mail.stop()
            broker.stop()
            raise_alarm(db, "second")
            daemon.wait_for(lambda: "cannot be reached" in daemon.stderr)
            assert PASSWORD not in daemon.stderr and mail.url() not in daemon.stderr
        raise_alarm(db, "third")

        broker.start()
        wait_until(lambda: client.connected)
        with Running("run", "--no-web") as daemon:
            daemon.wait_for(lambda: len(events()) == 3)
            mail.start()
            daemon.wait_for(lambda: len(mail.mails) == 2 and not outbox.backlogs(db))
            daemon.kill()
            wait_until(lambda: heard["byre/status"][-1] == "offline")

    assert events() == ["first", "second", "third"]
    assert [each["Subject"] for each in mail.mails] == [
        "Sow first: Farrowing expected",
        "Sow second: Farrowing expected, and 1 more",
    ]
    assert "Sow third" in mail.mails[1].get_body(("plain",)).get_content()


def test_daemon_beats_follows_its_settings_and_stops_cleanly(db, broker, byre):
    beats = []

    class Watchdog(BaseHTTPRequestHandler):
        def do_GET(self):
            beats.append(self.path)
            self.send_response(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Watchdog) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        notify = Notify(heartbeat_url=f"http://127.0.0.1:{server.server_port}/alive")
        save_settings(db.home, Settings(notify=notify))
        with Running("run", "--no-web", "--serial", db.home / "absent") as daemon:
            daemon.wait_for(lambda: beats == ["/alive"] and "absent" in daemon.stderr)
            save_settings(db.home, Settings(mqtt=replace(broker.settings, password="guess")))
            daemon.wait_for(lambda: "refused the login" in daemon.stderr)
            with Running("run", "--no-web") as second:
                assert second.process.wait(60) == 1 and "already running" in second.stderr
            daemon.stop()


@contextmanager
def bridged(db, broker):
    """Yields the listener, what it heard, and a wait that keeps the bridge working."""
    settings = Settings(timezone="UTC", mqtt=broker.settings, cat=Cat(names=("Mika",)))
    bridge = Bridge(db)

    def until(condition, later_ms=0):
        wait_until(lambda: bridge.work(settings, wall_clock_ms() + later_ms) or condition())

    try:
        with listening(broker) as (client, heard):
            until(lambda: "byre/status" in heard)
            yield client, heard, until
    finally:
        bridge.close()


def test_home_assistant_sees_the_cat_and_can_correct_it(db, broker):
    def state():
        return json.loads(heard["byre/cat/state"][-1])

    with listening(broker) as (client, _):
        client.publish("byre/cat/set", "in", retain=True)
    with bridged(db, broker) as (client, heard, until):
        config = json.loads(heard["homeassistant/device/byre_cat/config"][0])
        assert config["device"]["name"] == "Mika"
        assert config["components"]["where"]["command_topic"] == "byre/cat/set"
        assert state()["home"] is None

        flaps.put_pattern(db, "flap", Pattern(wall_clock_ms() - 60_000, EXIT))
        check_flaps(db, Settings(), wall_clock_ms())
        until(lambda: state()["home"] is False and "byre/cat/event" in heard)
        assert [json.loads(event)["event_type"] for event in heard["byre/cat/event"]] == ["out"]

        flaps.put_pattern(db, "flap", Pattern(wall_clock_ms() - 30_000, PEEK_OUT))
        check_flaps(db, Settings(), wall_clock_ms())
        until(lambda: state()["doubt"] and len(heard["byre/cat/event"]) == 2)
        peek = json.loads(heard["byre/cat/event"][-1])
        assert (peek["event_type"], peek["side"], state()["where"]) == ("peek", "out", "out")

        client.publish("byre/cat/set", "in")
        until(lambda: state()["where"] == "in")
        assert passages.presence(db, Cat()).state == "in"

        client.publish("homeassistant/status", "online")
        until(lambda: len(heard["homeassistant/device/byre_cat/config"]) == 2)


def test_passages_wait_for_the_broker_and_keep_their_times(db, broker):
    starts_ms = [wall_clock_ms() - minutes * 60_000 for minutes in (9, 6, 3)]
    with bridged(db, broker):
        pass
    for start_ms in starts_ms:
        flaps.put_pattern(db, "flap", Pattern(start_ms, EXIT))
    check_flaps(db, Settings(), wall_clock_ms())
    with bridged(db, broker) as (_, heard, until):
        until(lambda: len(heard.get("byre/cat/event", [])) == 3)
    times_ms = [parse_time(json.loads(event)["time"], UTC) for event in heard["byre/cat/event"]]
    assert times_ms == [start_ms + EXIT[0][1] for start_ms in starts_ms]


def test_odd_names_stay_one_topic_level_and_an_untagged_sow_is_removed(db, broker):
    names = ["a/#", "a/+", "<script>", "=1+1"]
    for number, name in enumerate(names):
        herd.save_sow(db, name)
        tags.fit(db, f"tag{number}", name, 1)
    with bridged(db, broker) as (_, heard, until):
        topics = [topic for topic in heard if topic.startswith("byre/sow/")]
        assert [topic.count("/") for topic in topics] == [3] * len(names)
        config = f"homeassistant/device/{Device('sow', 'a/#').id}/config"
        assert json.loads(heard[config][0])["device"]["name"] == "Sow a/#"

        tags.fit(db, "tag0", None, 2)
        until(lambda: heard[config][-1] == "", later_ms=60_000)
