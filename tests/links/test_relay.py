"""A gateway's core and the central hub, joined without a broker, on simulated time."""

from contextlib import ExitStack
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byre.daemon.station import HostStation
from byre.errors import ByreError
from byre.ingest.service import Ingest
from byre.links import envelopes, hub
from byre.links.envelopes import Up
from byre.links.hub import Hub
from byre.links.relay import Relay
from byre.store import links, nodes, updates
from byre.times import MINUTE_MS, wall_clock_ms
from byre_node.uplink import Uplink
from rig.live_nodes import recorded_node, stored_mg

STEP_MS = 20


class Farm:
    """`loss` is the share of MQTT messages that vanish."""

    def __init__(self, db, loss=0.0):
        self.db, self.loss, self.random = db, loss, Random(1)
        self.relays = {"room1": Relay(), "room2": Relay()}
        self.told, self.sent_up = [], 0
        self.now_ms = wall_clock_ms()
        self.start_host()

    def start_host(self, expected=()):
        station = HostStation(self.db, Ingest(self.db).open, self.told.append)
        self.hub = Hub(station, self._publish, expected)

    def tag(self, **recording):
        node, enrolment, mg = recorded_node(**recording)
        nodes.enrol(self.db, enrolment)
        return node, mg

    def run(self, duration_ms, talks=()):
        """`talks` pairs nodes with relayed conversations. Nodes send 5 kB a second."""
        for _ in range(duration_ms // STEP_MS):
            self.now_ms += STEP_MS
            for node, talk in talks:
                node.run_until(self.now_ms)
                node.receive(talk.poll(self.now_ms))
                node.uplink.poll(node.ticks)
                if packet := node.uplink.outgoing(100):
                    node.uplink.sent(len(packet))
                    talk.feed(packet, self.now_ms)
            for name, relay in self.relays.items():
                if relay.is_due(self.now_ms):
                    self.sent_up += 1
                    self.receive(name, relay.take(self.now_ms))
            if self.now_ms % 1000 < STEP_MS:
                self.hub.poll(self.now_ms)

    def visit(self, node, room, limit_ms=5 * MINUTE_MS):
        node.uplink.reset()
        with self.relays[room].talk("ble") as talk:
            until_ms = self.now_ms + limit_ms
            while self.now_ms < until_ms and not node.uplink.drained and not talk.refused:
                self.run(100, [(node, talk)])
        return talk

    def receive(self, name, payload):
        if self.random.random() >= self.loss:
            self.hub.receive(envelopes.topic(name, "up"), payload, self.now_ms)

    def _publish(self, topic, payload):
        relay = self.relays.get(topic.split("/")[1])
        if relay and self.random.random() >= self.loss:
            relay.receive(payload)


@pytest.fixture
def farm(db):
    return Farm(db)


def test_a_visit_takes_few_messages_and_names_the_next(db, farm):
    node, mg = farm.tag(minutes=14)
    farm.visit(node, "room1")
    np.testing.assert_array_equal(stored_mg(db, node.id), mg)
    assert farm.sent_up <= 12
    assert 0 < node.uplink.next_visit_ms < 62 * MINUTE_MS
    assert nodes.get_node(db, node.id).link == "gateway:room1/ble"


def test_lost_messages_lose_no_data(db):
    farm = Farm(db, loss=0.3)
    node, mg = farm.tag(minutes=30)
    farm.visit(node, "room1")
    np.testing.assert_array_equal(stored_mg(db, node.id), mg)


def test_nothing_is_acknowledged_while_the_host_is_away(db, farm):
    node, _ = farm.tag()
    backlog_bytes = node.recorder.spool.backlog_bytes
    farm.loss = 1
    farm.visit(node, "room1", limit_ms=20_000)
    assert node.recorder.spool.backlog_bytes == backlog_bytes > 0


def test_a_tag_roams_and_the_host_restarts_in_mid_visit(db, farm):
    node, mg = farm.tag(minutes=40)
    farm.visit(node, "room1", limit_ms=2000)
    assert 0 < len(stored_mg(db, node.id)) < len(mg)
    farm.relays["room1"] = Relay()
    node.uplink.reset()
    with farm.relays["room2"].talk("ble") as talk:
        farm.run(2000, [(node, talk)])
        assert len(stored_mg(db, node.id)) < len(mg)
        farm.start_host()
        farm.run(30_000, [(node, talk)])
    np.testing.assert_array_equal(stored_mg(db, node.id), mg)
    assert nodes.get_node(db, node.id).link == "gateway:room2/ble"


def test_a_gateway_learns_which_nodes_are_ours_and_reports_the_others(db, farm):
    node, enrolment, _ = recorded_node()
    relay = farm.relays["room1"]
    assert not relay.heard("ble", node.id, -80, farm.now_ms)
    farm.run(100)
    assert [(s.id, s.link) for s in nodes.strangers(db)] == [(node.id, "gateway:room1/ble")]
    assert "not enrolled" in farm.visit(node, "room1").refused
    nodes.enrol(db, enrolment)
    farm.run(2 * envelopes.HEARTBEAT_MS)
    assert relay.heard("ble", node.id, -80, farm.now_ms)


def test_a_dead_gateway_is_missed_also_by_a_restarted_host(db, farm):
    farm.run(MINUTE_MS)
    del farm.relays["room2"]
    farm.start_host(expected=["room1", "room2"])
    farm.run(MINUTE_MS)
    assert [link for link, state in links.states(db).items() if state.problem] == ["gateway:room2"]
    farm.relays["room2"] = Relay()
    farm.run(100)
    assert links.states(db)["gateway:room2"].problem is None


def test_the_state_of_a_gateways_own_links_reaches_the_host(db, farm):
    farm.relays["room1"].report("ble", "cannot use Bluetooth:\nno adapter", farm.now_ms)
    farm.run(100)
    assert "gateway room1: cannot use Bluetooth: no adapter" in farm.told
    farm.relays["room1"] = Relay()
    farm.run(100)
    assert sorted(links.states(db)) == ["gateway:room1", "gateway:room2"]


def test_the_fullest_gateway_stays_within_the_message_limit():
    relay = Relay()
    with ExitStack() as stack:
        for _ in range(envelopes.MAX_STREAMS):
            stack.enter_context(relay.talk("serial:" + 190 * "x")).feed(bytes(50_000), 0)
        assert len(envelopes.unseal(relay.take(0), Up).streams) == envelopes.MAX_STREAMS
        with pytest.raises(ByreError, match="at most 256 connections"):
            stack.enter_context(relay.talk("ble"))


@pytest.mark.parametrize(
    ("payload", "words"),
    [
        (bytes(envelopes.MAX_MESSAGE_BYTES + 1), "over the limit of 262144 bytes"),
        (b"\x02" + Relay().take(0)[1:], "run the same byre on both machines"),
        (Relay().take(0)[:-1], "cannot be read"),
    ],
    ids=["too large", "newer", "cut off"],
)
def test_a_bad_message_is_ignored_with_one_warning(db, farm, payload, words):
    farm.receive("room1", payload)
    farm.receive("room1", payload)
    (warning,) = farm.told
    assert words in warning
    assert links.states(db) == {}


def test_too_many_messages_are_dropped_and_other_gateways_go_on(db, farm):
    for _ in range(hub.MESSAGES_A_BURST + 10):
        farm.receive("room1", Relay().take(0))
    assert farm.told[1:] == ["gateway room1 is ignored: it sent more than 50 messages a second"]
    node, mg = farm.tag()
    farm.visit(node, "room2")
    np.testing.assert_array_equal(stored_mg(db, node.id), mg)


@given(st.integers(0, 60), st.binary(max_size=4))
def test_a_damaged_message_is_read_or_refused(at, damage):
    relay = Relay()
    relay.heard("ble", "0a0b0c0d", -70, 0)
    relay.report("ble", "no adapter", 0)
    with relay.talk("ble") as talk:
        talk.feed(b"frames", 0)
        sound = relay.take(0)
    try:
        assert isinstance(envelopes.unseal(sound[:at] + damage + sound[at + 1 :], Up), Up)
    except ByreError as error:
        assert str(error).startswith("a message")


def test_an_image_arrives_whole_through_two_gateways_that_lose_messages(db, tmp_path):
    farm, image = Farm(db, loss=0.1), b"byre 6 2.0\n" + Random(0).randbytes(20_000)
    node, _ = farm.tag(minutes=2)
    loader = SimpleNamespace(folder=str(tmp_path / "firmware"), mpy=6, on_trial=False)
    node.uplink = Uplink(node.recorder, bytes.fromhex(node.id), node.key, "1.0", loader)
    updates.add_image(db, "2.0", 6, image)
    updates.save(db, updates.Update(node.id, "2.0", 6, "tag", True, replaces="1.0"))
    farm.visit(node, "room1", limit_ms=5000)
    assert 0 < updates.of_node(db, node.id).percent < 100
    farm.visit(node, "room2")
    assert (tmp_path / "firmware/new").read_bytes() == image
