"""`byre gateway` as a process, with a real Mosquitto that wants a login and TLS."""

from contextlib import ExitStack

import numpy as np
import pytest
from msgspec.structs import replace

from byre.settings.file import save_settings
from byre.settings.sections import Settings
from byre.store import links, nodes
from rig.daemon import Running
from rig.live_nodes import CableNode, RadioNode, stored_mg
from rig.mosquitto import PASSWORD, USERNAME, Mosquitto
from rig.waiting import wait_until

# As in docs/nodes.md.
ACL = f"""
pattern write byre-relay/%u/up
pattern read byre-relay/%u/down

user {USERNAME}
topic readwrite #
"""


def test_nodes_reach_the_host_while_gateway_broker_and_host_die_in_turn(tmp_path, db, host, bluez):
    broker = Mosquitto(tmp_path / "broker", login=True, tls=True, acl=ACL)
    broker.add_user("room3", PASSWORD)
    central = replace(broker.settings, gateways=True)
    room = tmp_path / "room3"
    save_settings(room, Settings(mqtt=replace(broker.settings, username="room3")))
    flap, tag = CableNode(tmp_path / "tty", minutes=90), RadioNode()
    for node in flap, tag:
        nodes.enrol(db, node.enrolment)

    def gateway():
        return Running("gateway", "--name", "room3", "--ble", "--serial", flap.port, home=room)

    def more_arrives(process):
        before = flap.node.recorder.spool.backlog_bytes
        assert before, "the flap ran out of data too soon to show anything"
        process.wait_for(lambda: flap.node.recorder.spool.backlog_bytes < before)

    with broker, flap, ExitStack() as stack:
        with host(mqtt=central):
            with gateway() as killed:
                more_arrives(killed)
            second = stack.enter_context(gateway())
            more_arrives(second)
            broker.restart()
            more_arrives(second)
        with host(mqtt=central), tag:
            second.wait_for(lambda: tag.is_done() & flap.is_done())
            wait_until(lambda: len(links.states(db)) == 4)
            second.stop()

    for node in flap, tag:
        np.testing.assert_array_equal(stored_mg(db, node.id), node.mg)
    assert nodes.get_node(db, tag.id).link == "gateway:room3/ble"
    assert nodes.get_node(db, tag.id).signal_dbm == -67
    assert {path.name for path in room.iterdir()} == {"settings.toml", "settings-last-good.toml"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--name", "room/3", "--ble"], "cannot name a gateway"),
        (["--name", "room3"], "give --ble or --serial PORT"),
        (["--name", "room3", "--ble"], "no MQTT broker is set"),
    ],
)
def test_a_gateway_that_cannot_work_says_why(byre, arguments, words):
    assert words in byre("gateway", *arguments, fails=True).stderr
