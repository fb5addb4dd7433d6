"""The bridge against a real Mosquitto that refuses, restarts, or has no listener yet."""

import json
import socket
import threading
from contextlib import ExitStack, suppress
from datetime import UTC

import pytest
from msgspec.structs import replace
from starlette.testclient import TestClient

from byre.links.broker import BrokerClient
from byre.monitors.reconcile import reconcile
from byre.mqtt.bridge import Bridge
from byre.mqtt.states import cat_messages, site_messages
from byre.records import Alarm
from byre.settings.file import save_settings
from byre.settings.sections import Cat, Notify, Settings
from byre.store import activity, alarms, home_assistant
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, wall_clock_ms
from byre.web.app import create_app
from rig.mosquitto import Mosquitto
from rig.phones import PHONE, receive
from rig.waiting import wait_until
from rig.web_site import add_cat, add_sow, words_of


class House:
    def __init__(self, db, broker, stack):
        self.db, self.broker, self._stack = db, broker, stack
        self.settings = Settings(timezone="UTC", mqtt=broker.settings)
        self.bridge = Bridge(db)
        self.later_ms = 0
        stack.callback(self.bridge.close)

    def until(self, condition):
        def holds():
            self.later_ms += 500
            return self.bridge.work(self.settings, wall_clock_ms() + self.later_ms) or condition()

        return wait_until(holds)

    def connect(self):
        self.until(lambda: home_assistant.is_connected(self.db, self.settings.mqtt))

    def listener(self, topic):
        heard = []
        client = BrokerClient(
            self.broker.settings,
            on_state=bool,
            topics=[topic],
            on_message=lambda _, payload: heard.append(payload.decode()),
        )
        self._stack.enter_context(client)
        wait_until(lambda: client.connected)
        return client, heard

    def alarm(self, sow):
        return alarms.add(self.db, Alarm("farrowing", sow, wall_clock_ms(), "."), wall_clock_ms())


class Cable:
    """Carries TCP to a port. Cut, it closes the client's end only, as a lost Wi-Fi link does."""

    def __init__(self, port, stack):
        self._door = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.port, self._target, self._stack = self._door.getsockname()[1], port, stack
        self.ends = []
        self.open = threading.Event()
        self.open.set()
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                near = self._stack.enter_context(self._door.accept()[0])
                far = self._stack.enter_context(
                    socket.create_connection(("127.0.0.1", self._target))
                )
                self.ends.append((near, far))
                for pair in (near, far), (far, near):
                    threading.Thread(target=self._carry, args=pair, daemon=True).start()

    def _carry(self, source, target):
        with suppress(OSError):
            while data := source.recv(65536):
                self.open.wait()
                target.sendall(data)


@pytest.fixture
def house(db, tmp_path):
    with Mosquitto(tmp_path / "broker", login=True) as broker, ExitStack() as stack:
        yield House(db, broker, stack)


def animals(heard):
    return [json.loads(event)["animal"] for event in heard]


def test_page_tells_a_right_password_from_a_wrong_one(house):
    def page(password):
        house.settings = replace(
            house.settings, mqtt=replace(house.settings.mqtt, password=password)
        )
        save_settings(house.db.home, house.settings)
        assert "Connecting to 127.0.0.1" in words_of(client.get("/settings"))
        house.until(lambda: home_assistant.connection(house.db, house.settings.mqtt))
        return words_of(client.get("/settings"))

    client = TestClient(create_app(house.db), "http://127.0.0.1", client=("127.0.0.1", 1))
    right = page(house.broker.settings.password)
    assert "Connected to 127.0.0.1" in right and "Only to Home Assistant" in right
    wrong = page("guess")
    assert "refused the login" in wrong and "Alarms reach nobody" in wrong

    with_phone = replace(house.settings, notify=Notify((PHONE,), evening=False))
    (told,) = receive(house.db, with_phone, wall_clock_ms() + HOUR_MS)
    assert "do not reach Home Assistant" in told.body


def test_will_of_an_old_connection_does_not_follow_a_quick_reconnect(house):
    cable = Cable(house.broker.port, house._stack)
    house.settings = replace(house.settings, mqtt=replace(house.settings.mqtt, port=cable.port))
    client, heard = house.listener("byre/status")
    house.until(lambda: heard)
    cable.ends[0][0].shutdown(socket.SHUT_RDWR)
    house.until(lambda: heard.count("online") == 2)
    with suppress(OSError):
        cable.ends[0][1].shutdown(socket.SHUT_RDWR)
    # By the second echo, the broker has seen the old connection end.
    for count in 1, 2:
        client.publish("byre/status", "echo")
        wait_until(lambda count=count: heard.count("echo") == count)
    assert [status for status in heard if status != "echo"][-1] == "online"


def test_slow_broker_gets_each_event_once_and_in_order(house):
    cable = Cable(house.broker.port, house._stack)
    house.settings = replace(house.settings, mqtt=replace(house.settings.mqtt, port=cable.port))
    _, heard = house.listener("byre/host/event")
    house.connect()
    cable.open.clear()
    for sow in "12":
        house.alarm(sow)
        house.until(lambda: True)
    cable.open.set()
    house.alarm("3")
    house.until(lambda: "3" in animals(heard))
    assert animals(heard) == ["1", "2", "3"]


@pytest.mark.parametrize("said_goodbye", [False, True])
def test_events_from_before_home_assistant_is_up_reach_it_once(house, said_goodbye):
    other, taken = house.listener("byre/host/event")
    house.connect()
    if said_goodbye:
        house.alarm("heard")
        house.until(lambda: taken)
        other.publish("homeassistant/status", "offline")
        house.until(lambda: house.bridge._session._events._missed.listener == "offline")
    numbers = [house.alarm(sow) for sow in ("first", "over", "second")]
    house.until(lambda: "second" in animals(taken))
    alarms.set_ended(house.db, numbers[1], wall_clock_ms())

    assistant, heard = house.listener("byre/host/event")
    for sow in "third", "fourth":
        assistant.publish("homeassistant/status", "online")
        house.until(lambda: len(heard) >= 2)
        house.alarm(sow)
        house.until(lambda sow=sow: sow in animals(heard))
    assert animals(heard) == ["first", "second", "third", "fourth"]


def test_restart_of_byre_forgets_nothing_that_home_assistant_has_missed(house):
    other, taken = house.listener("byre/host/event")
    house.connect()
    other.publish("homeassistant/status", "offline")
    house.until(lambda: house.bridge._session._events._missed.listener == "offline")
    house.alarm("missed")
    house.until(lambda: taken)
    house.bridge.close()
    house.later_ms += HOUR_MS
    house.until(lambda: house.bridge._session.client.connected)

    assistant, heard = house.listener("byre/host/event")
    assistant.publish("homeassistant/status", "online")
    house.until(lambda: heard)
    assert animals(heard) == ["missed"]


def test_events_that_waited_tell_of_nothing_wrong_or_long_over(house):
    _, heard = house.listener("byre/host/event")
    house.connect()
    house.bridge.close()
    wrong, over, moved = (house.alarm(sow) for sow in ("wrong", "over", "moved"))
    alarms.withdraw(house.db, wrong, "Late data.", wall_clock_ms())
    alarms.set_ended(house.db, over, wall_clock_ms())
    earlier = Alarm("farrowing", "moved", alarms.get(house.db, moved).alarm.time_ms - 1, ".")
    reconcile(house.db, "moved", ["farrowing"], [earlier], 0, wall_clock_ms())
    house.alarm("last")
    house.later_ms += DAY_MS
    house.until(lambda: "last" in animals(heard))
    assert animals(heard) == ["moved", "last"] and json.loads(heard[0])["state"] == "open"


def test_shares_come_in_even_if_they_were_sent_while_byre_was_away(house):
    def send(**fields):
        assert camera.deliver("byre/activity", json.dumps(fields)).wait(30)

    start_ms = (wall_clock_ms() // HOUR_MS - 1) * HOUR_MS
    camera, results = house.listener("byre/activity/result")
    house.connect()
    send(animal=7, time=iso(start_ms, UTC), active=0.25)
    send(animal=7, time=iso(start_ms, UTC), active=25)
    send(animal=7, tim="now")
    camera.deliver("byre/activity", b"\xff")
    house.until(lambda: len(results) == 4)
    assert [next(iter(json.loads(result))) for result in results] == ["message"] + ["error"] * 3

    house.bridge.close()
    send(animal="7", time=[iso(start_ms + 15 * MINUTE_MS, UTC)], active=[0.5])
    house.until(lambda: len(results) == 5)
    assert list(activity.read_shares(house.db, activity.file_source("7")).active) == [0.25, 0.5]
    assert "byre/sow/7/state" in site_messages(house.db, house.settings, wall_clock_ms())


def test_old_forecast_is_not_shown_as_live_and_volts_have_decimals(db):
    add_sow(db, "Fresh", 1, chance=0.5)
    add_sow(db, "Old", 2, chance=0.5, age_ms=20 * HOUR_MS)
    sent = site_messages(db, Settings(), wall_clock_ms())
    fresh, old = (json.loads(sent[f"byre/sow/{name}/state"]) for name in ("Fresh", "Old"))
    assert (fresh["forecast"], fresh["chance_12h"]) == ("watching", 50)
    assert (old["forecast"], old["chance_12h"], old["expected"]) == ("stale", None, None)
    node = json.loads(sent["homeassistant/device/byre_node_00000001/config"])
    assert node["components"]["volts"]["suggested_display_precision"] == 2


def test_cats_are_counted_and_the_count_can_be_put_right(house):
    def state():
        return json.loads(cat_messages(house.db, house.settings, wall_clock_ms())["byre/cat/state"])

    add_cat(house.db)
    assert state()["cats_home"] == 0 and state()["outside_min"] <= 61
    house.settings = replace(house.settings, cat=Cat(names=("Mika", "Tom")))
    client, _ = house.listener("byre/status")
    house.connect()
    for payload in "9", "1":
        client.publish("byre/cat/set", payload)
    house.until(lambda: state()["reason"] == "Set by hand.")
    assert (state()["cats_home"], state()["cats"], state()["home"]) == (1, 2, False)
