import logging

import msgspec
import pytest

from byre.errors import ByreError
from byre.links.broker import BrokerClient
from byre.mqtt.bridge import Session
from byre.settings.sections import Broker, Settings
from rig.mosquitto import Mosquitto
from rig.waiting import free_port, wait_until


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    with Mosquitto(tmp_path_factory.mktemp("broker"), login=True, tls=True) as broker:
        yield broker


def first_state(settings):
    states = []
    with BrokerClient(settings, on_state=states.append):
        return wait_until(lambda: states)[0]


def test_login_over_tls_connects(secured):
    assert first_state(secured.settings) is None


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        ({"password": "hay"}, "refused the login; check the user name and password"),
        ({"ca_file": ""}, "is not trusted"),
        ({"tls": False}, "hung up before the login; check the port"),
    ],
)
def test_a_wrong_setting_is_named(secured, mistake, words):
    assert words in first_state(msgspec.structs.replace(secured.settings, **mistake))


@pytest.mark.parametrize("gateways", [False, True])
def test_a_wrong_password_is_told_once(secured, db, host, caplog, gateways):
    caplog.set_level(logging.INFO, "byre")
    mqtt = msgspec.structs.replace(secured.settings, password="hay", gateways=gateways)
    bridge = Session(db, Settings(mqtt=mqtt))
    with host(mqtt=mqtt) as told, bridge.client:
        wait_until(lambda: bridge._send_all.is_set() and (told or not gateways))
    assert sum("refused the login" in line for line in told + caplog.messages) == 1


def test_tls_to_a_plain_port_is_named(tmp_path):
    with Mosquitto(tmp_path) as broker:
        state = first_state(msgspec.structs.replace(broker.settings, tls=True))
    assert "does not answer with TLS" in state


def test_an_absent_broker_is_named():
    port = free_port()
    assert first_state(Broker(host="127.0.0.1", port=port)) == (
        f"cannot reach the MQTT broker at 127.0.0.1:{port}: Connection refused"
    )


def test_a_missing_ca_file_is_refused_at_once(tmp_path):
    settings = Broker(host="127.0.0.1", tls=True, ca_file=str(tmp_path / "ca.crt"))
    with pytest.raises(ByreError, match=r"cannot read .*ca\.crt"):
        BrokerClient(settings, on_state=print)


@pytest.mark.parametrize("mistake", [{"host": "127..0.0.1"}, {"discovery_prefix": "house/#"}])
def test_a_setting_that_would_end_the_clients_thread_is_refused_at_once(mistake):
    with pytest.raises(ByreError, match=f"mqtt.{next(iter(mistake))}"):
        BrokerClient(Broker(**{"host": "127.0.0.1"} | mistake), on_state=print)


def test_subscriptions_survive_a_restart_and_a_clean_stop_leaves_the_will(tmp_path):
    states, got = [], []
    with (
        Mosquitto(tmp_path) as broker,
        BrokerClient(
            broker.settings,
            on_state=states.append,
            topics=["pen/+"],
            on_message=lambda *message: got.append(message),
        ),
    ):
        wait_until(lambda: states == [None])
        broker.restart()
        wait_until(lambda: len(states) > 1 and states[-1] is None)
        with BrokerClient(broker.settings, on_state=print, will=("pen/1", b"gone")) as other:
            wait_until(lambda: other.connected)
            other.publish("pen/1", b"here")
        wait_until(lambda: len(got) == 2)
    assert "lost the connection" in states[1]
    assert got == [("pen/1", b"here"), ("pen/1", b"gone")]


def test_a_delivery_waits_for_the_broker(tmp_path):
    with Mosquitto(tmp_path) as broker, BrokerClient(broker.settings, on_state=print) as client:
        wait_until(lambda: client.connected)
        broker.stop()
        wait_until(lambda: not client.connected)
        receipt = client.deliver("pen/1", b"farrowing")
        assert not receipt.wait(0.1)
        broker.start()
        assert receipt.wait(60)


def test_retained_messages_can_be_ignored(tmp_path):
    got = []
    with (
        Mosquitto(tmp_path) as broker,
        BrokerClient(broker.settings, on_state=print) as sender,
    ):
        wait_until(lambda: sender.connected)
        sender.publish("pen/1", b"old", retain=True)
        assert sender.deliver("elsewhere", b"").wait(60)
        with BrokerClient(
            broker.settings,
            on_state=print,
            topics=["pen/+"],
            on_message=lambda _, payload: got.append(payload),
            ignore_retained=True,
        ) as reader:
            wait_until(lambda: reader.connected)
            sender.publish("pen/1", b"new")
            assert wait_until(lambda: got) == [b"new"]
