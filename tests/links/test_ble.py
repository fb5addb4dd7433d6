"""The firmware's Bluetooth code against the daemon's, through bleak's BlueZ backend."""

import asyncio
import time
from contextlib import ExitStack

import numpy as np
import pytest
from bleak import BleakClient

from byre.errors import LinkUnavailable
from byre.links import ble
from byre.settings.sections import Nodes
from byre.store import links, nodes
from byre.times import MINUTE_MS
from byre_shared import advert
from rig.device import bluetooth
from rig.live_nodes import RadioNode, stored_mg
from rig.waiting import wait_until

BLE = Nodes(ble=True)


def drain(db, *tags):
    with ExitStack() as stack:
        for tag in tags:
            nodes.enrol(db, tag.enrolment)
        for tag in tags:
            stack.enter_context(tag)
        wait_until(lambda: not [tag for tag in tags if not tag.is_done() or tag.link.awake])
    for tag in tags:
        np.testing.assert_array_equal(stored_mg(db, tag.id), tag.mg)


@pytest.mark.parametrize("mtu", [23, 247, 512])
def test_a_tag_is_drained_at_any_mtu_and_hangs_up(db, bluez, host, mtu):
    """hbldh/bleak#738; and, with no pairing and handle 64, micropython#13599 and #11318."""
    bluez.faults.mtu = mtu
    tag = RadioNode()
    with host(nodes=BLE):
        drain(db, tag)
        time.sleep(2 * ble.ECHO_S)
    assert bluez.seen["longest"] == mtu - 3
    assert bluez.seen["hang_up"] >= 1
    assert bluez.seen["connects_to_nobody"] == 0, "its disconnect was taken for an advertisement"
    node = nodes.get_node(db, tag.id)
    assert (node.link, node.signal_dbm, node.backlog_bytes) == ("ble", -67, 0)


def test_a_pico_stops_advertising_and_a_radio_that_fails_to_start_is_counted(
    db, bluez, host, monkeypatch
):
    monkeypatch.setattr(bluetooth.BLE, "queues", True)
    monkeypatch.setattr(bluetooth.BLE, "failing_starts", 2)
    tag = RadioNode()
    for failures in 1, 2:
        tag.node.recorder.urgent = True
        tag.link.poll(tag.node.ticks)
        assert tag.node.recorder.radio_failures == failures
    with host(nodes=BLE):
        drain(db, tag)
    assert tag.node.recorder.radio_failures == bluetooth.BLE.left_advertising == 0


def test_full_notification_buffers_lose_nothing(db, bluez, host):
    """espressif/esp-idf#9097."""
    bluez.faults.notification_s = 0.02
    with host(nodes=BLE):
        drain(db, RadioNode())
    assert bluez.seen["full"] > 0


@pytest.mark.parametrize(
    "fault",
    [
        {"aborted_connects": 2},
        {"connects_without_services": 1},
        {"refused_scans": 2},
        {"lose_every": 9},
        {"drop_after": 7},
        {"handle": 0},
    ],
    ids=lambda fault: next(iter(fault)),
)
def test_faults_of_radio_and_adapter_lose_nothing_and_trouble_nobody(db, bluez, host, fault):
    """Among them bluez/bluez#1489."""
    vars(bluez.faults).update(fault)
    with host(nodes=BLE) as told:
        drain(db, RadioNode())
    assert told == ["Bluetooth is working"]


def test_a_connect_that_hangs_is_given_up_and_cancelled(db, bluez, host, monkeypatch):
    monkeypatch.setattr(ble, "CONNECT_TIMEOUT_S", 2)
    bluez.faults.unanswered_connects = 1
    with host(nodes=BLE):
        drain(db, RadioNode())
    assert bluez.seen["Disconnect"] >= 1


def test_a_host_that_stops_leaves_no_connection_behind(db, bluez, host):
    flap = RadioNode("flap")
    nodes.enrol(db, flap.enrolment)
    with flap:
        with host(nodes=BLE):
            wait_until(flap.is_done)
        assert bluez.connections == 0


def test_a_crowd_is_served_one_connect_at_a_time_within_the_limit(db, bluez, host):
    """hbldh/bleak#1858, and bluez/bluez#569: each connect stops the scan."""
    bluez.faults.notification_s = 0.04
    with host(nodes=Nodes(ble=True, ble_connections=2)):
        drain(db, *[RadioNode(seed=seed) for seed in range(6)])
    assert bluez.most_connections == 2
    assert bluez.seen["overlapping_connects"] == 0


def test_an_adapter_with_less_room_than_the_setting_still_serves_all(db, bluez, host):
    bluez.faults.connection_limit = 1
    bluez.faults.notification_s = 0.04
    with host(nodes=BLE):
        drain(db, *[RadioNode(seed=seed) for seed in range(3)])
    assert bluez.seen["over_limit"] > 0


def test_a_drained_tag_keeps_its_radio_off_until_the_named_visit(db, bluez, host):
    tag = RadioNode()
    with host(nodes=BLE):
        drain(db, tag)
    now = tag.node.ticks
    tag.link.poll(now + 10_000 & 0x3FFFFFFF)
    assert not tag.link.awake
    tag.link.poll(now + 62 * MINUTE_MS & 0x3FFFFFFF)
    assert tag.link.awake
    tag.link.stop()


def test_a_flap_stays_connected_but_gives_way_to_a_waiting_tag(db, bluez, host, monkeypatch):
    monkeypatch.setattr(ble, "SCAN_S", 0.3)
    flap = RadioNode("flap")
    nodes.enrol(db, flap.enrolment)
    monkeypatch.setattr("byre.daemon.station.ROSTER_MS", 0)
    with host(nodes=Nodes(ble=True, ble_connections=1)), flap:
        wait_until(flap.is_done)
        time.sleep(1)
        assert (bluez.connections, bluez.seen["Connect"]) == (1, 1)
        monkeypatch.setattr(ble, "TURN_S", 1)
        drain(db, RadioNode())
        wait_until(lambda: bluez.connections == 1)


def test_a_stranger_is_listed_and_left_alone_until_it_is_enrolled(db, bluez, host, monkeypatch):
    monkeypatch.setattr("byre.daemon.station.ROSTER_MS", 200)
    with host(nodes=BLE), RadioNode() as tag:
        (stranger,) = wait_until(lambda: tag.is_done() or nodes.strangers(db))
        assert (stranger.id, stranger.link, stranger.signal_dbm) == (tag.id, "ble", -67)
        assert bluez.seen["Connect"] == 0
        nodes.enrol(db, tag.enrolment)
        wait_until(tag.is_done)
    assert nodes.strangers(db) == []


def test_a_node_with_another_key_is_refused_and_keeps_its_data(db, bluez, host):
    tag = RadioNode("both")
    nodes.enrol(db, nodes.Enrolment(tag.id, bytes(32), "both"))
    with host(nodes=BLE) as told, tag:
        wait_until(lambda: tag.is_done() or any("does not hold the key" in line for line in told))
        connects = bluez.seen["Connect"]
        time.sleep(3 * ble.ECHO_S)
        assert tag.node.recorder.waiting() and bluez.seen["Connect"] == connects
    assert len(stored_mg(db, tag.id)) == 0


def test_a_node_hangs_up_on_a_connection_that_brings_no_signed_reply(bluez):
    """Such is what a killed host leaves behind."""

    async def hold_the_line(flap):
        while not (found := await ble.listen(0.3)):
            pass
        async with BleakClient(found[0].device) as client:
            await client.write_gatt_char(advert.TO_NODE_UUID, b"chatter", response=False)
            await asyncio.sleep(0.1)
            flap.lead_ms += 11_000
            await asyncio.to_thread(wait_until, lambda: bluez.seen["hang_up"])
        return found[0]

    with RadioNode("flap") as flap:
        found = asyncio.run(hold_the_line(flap))
        wait_until(lambda: bluez.seen["advertise"] == 3)  # on, off and on again
    assert (found.node, found.stays_connected) == (flap.id, True)


def test_an_unplugged_adapter_is_reported_once_and_used_again(db, bluez, host, monkeypatch):
    monkeypatch.setattr(ble, "SCAN_S", 0.2)
    tag = RadioNode()
    with host(nodes=BLE) as told:
        wait_until(lambda: told)
        bluez.plug(False)
        wait_until(lambda: links.states(db)["ble"].problem)
        bluez.plug(True)
        drain(db, tag)
    assert told == [
        "Bluetooth is working",
        "cannot use Bluetooth: no adapter was found; plug one in",
        "Bluetooth is working",
    ]


def test_a_machine_without_bluez_gets_plain_words():
    with pytest.raises(LinkUnavailable, match="its service is not running; install BlueZ"):
        asyncio.run(ble.listen(0.2))
