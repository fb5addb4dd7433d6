"""Without the key, nobody can add data, read it, or have it erased; nor can a recording."""

import zlib

from byre.ingest.service import Ingest
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import flaps, nodes, raw
from byre_shared import auth, frames, host_side

RELEASED_WAKE = bytes.fromhex("c01c000006837deac0")


class Listener:
    """Passes a conversation through, and keeps both sides of it."""

    refused = None

    def __init__(self, talk):
        self._talk = talk
        self.from_node, self.from_host = [], []

    def poll(self, now_ms):
        self.from_host.append(self._talk.poll(now_ms))
        return self.from_host[-1]

    def feed(self, chunk, now_ms):
        self.from_node.append(chunk)
        self.from_host.append(self._talk.feed(chunk, now_ms))
        return self.from_host[-1]


def kinds(packets):
    return {frame[0] for frame in frames.Decoder().feed(b"".join(packets))}


def test_node_that_is_not_enrolled_is_only_noted(make_pen):
    pen = make_pen()
    talk = pen.ingest.open("ble")
    assert not visit(SimNode("ffffffff", bytes(32), pen.start_ms, pen.mg), talk, pen.at(5))
    assert "not enrolled" in talk.refused
    assert [stranger.id for stranger in nodes.strangers(pen.db)] == ["ffffffff"]
    assert raw.sources(pen.db) == []


def test_node_with_another_key_cannot_add_a_passage(make_pen):
    pen = make_pen("flap")
    impostor = SimNode(pen.id, bytes(32), pen.start_ms)
    impostor.play_reeds(pen.at(1), [(1, 500)])
    talk = pen.ingest.open("ble")
    assert not visit(impostor, talk, pen.at(2))
    assert "key" in talk.refused and talk.node is None
    assert flaps.list_flaps(pen.db) == []
    assert nodes.get_node(pen.db, pen.id).heard_ms is None


def test_recorded_node_is_refused_by_a_host_that_remembers_nothing(make_pen):
    pen = make_pen("flap", minutes=0)
    pen.node.play_reeds(pen.at(1), [(1, 500)])
    recording = Listener(pen.ingest.open("ble"))
    assert visit(pen.node, recording, pen.at(2))
    pen.db.execute("DELETE FROM timelines")
    pen.db.execute("DELETE FROM patterns")

    talk = Ingest(pen.db).open("ble")
    for second in range(300):  # so that the recorded number comes round
        talk.poll(pen.at(3) + 1000 * second)
        answers = [talk.feed(chunk, pen.at(3) + 1000 * second) for chunk in recording.from_node]
        assert frames.REPLY not in kinds(answers)
    assert talk.refused and flaps.list_flaps(pen.db) == []


def test_recorded_host_neither_drains_nor_erases(make_pen):
    pen = make_pen()
    recording = Listener(pen.ingest.open("ble"))
    assert visit(pen.node, recording, pen.at(5))
    for reboots in (False, True):
        if reboots:
            pen.cut_power(20)
        pen.node.run_until(pen.at(15 + 10 * reboots))
        backlog_bytes = pen.node.recorder.report().backlog_bytes
        said = []
        for chunk in recording.from_host:
            pen.node.receive(chunk)
            said += pen.node.transmit(244)
        assert kinds(said) == {frames.HELLO}
        assert pen.node.recorder.report().backlog_bytes == backlog_bytes > 0


def test_message_in_flight_is_freed_only_by_its_own_reply(make_pen):
    pen = make_pen()
    node, talk, now_ms = pen.node, pen.ingest.open("ble"), pen.at(30)
    node.run_until(now_ms)
    node.receive(talk.poll(now_ms))
    welcome = talk.feed(b"".join(node.transmit(244)), now_ms)
    node.receive(welcome)
    message = frames.Decoder().feed(b"".join(node.transmit(244)))
    number, backlog_bytes = message[0][1], node.recorder.report().backlog_bytes

    reply = host_side.pack_reply(0, 1, 0, 0)
    forged = auth.Session(bytes(32), b"").seal(auth.FOR_REPLY, number, reply)
    for payload in (forged, frames.Decoder().feed(welcome)[0][3]):
        node.receive(frames.encode(frames.REPLY, number, payload))
    assert node.recorder.report().backlog_bytes == backlog_bytes

    altered = [frames.encode(kind, number, part[::-1], i) for kind, _, i, part in message]
    assert kinds([talk.feed(b"".join(altered), now_ms)]) == {frames.RECEIVED}
    assert raw.sources(pen.db) == []

    genuine = [frames.encode(kind, number, part, i) for kind, _, i, part in message]
    node.receive(talk.feed(b"".join(genuine), now_ms))
    assert node.recorder.report().backlog_bytes < backlog_bytes


def test_message_delayed_until_after_a_later_session_is_ignored(make_pen):
    pen = make_pen(minutes=20)
    node, slow, now_ms = pen.node, pen.ingest.open("gateway:a/ble"), pen.at(9)
    node.run_until(now_ms)
    node.receive(slow.poll(now_ms))
    node.receive(slow.feed(b"".join(node.transmit(244)), now_ms))
    delayed = b"".join(node.transmit(244))
    pen.cut_power(10)
    pen.drain(21)
    count = len(pen.stored().mg)
    assert frames.REPLY not in kinds([slow.feed(delayed, pen.at(22))])
    assert len(pen.stored().mg) == count


def test_a_flood_of_wake_frames_gets_one_challenge_a_second(make_pen):
    pen = make_pen()
    talk = pen.ingest.open("ble")
    answers = [talk.feed(frames.encode(frames.WAKE, 0), pen.at(0) + ms) for ms in range(3000)]
    assert sum(map(bool, answers)) == 3


def test_newer_protocol_is_refused_in_words(make_pen, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(frames, "VERSION", 3)
        frame = frames.encode(frames.WAKE, 0)
    talk = make_pen().ingest.open("ble")
    talk.feed(frame, 0)
    assert "version 3" in talk.refused and "upgrade byre" in talk.refused


def test_old_firmware_is_known_until_the_node_is_understood(make_pen):
    pen = make_pen()
    assert not nodes.get_node(pen.db, pen.id).outdated
    talk = pen.ingest.open("ble")
    talk.feed(RELEASED_WAKE, pen.at(1))
    assert "byre flash" in talk.refused and nodes.get_node(pen.db, pen.id).outdated
    pen.visit(2)
    pen.ingest.open("ble").feed(RELEASED_WAKE, pen.at(3))
    assert not nodes.get_node(pen.db, pen.id).outdated


def test_nothing_that_a_node_recorded_shows_in_the_bytes_of_its_link(make_pen):
    pen = make_pen("both", minutes=20)
    pen.mg[:] = (0, 0, 1000)  # the plainest data there is: any pattern would show
    pen.node.play_reeds(pen.at(1), [(1, 500), (0, 1200), (2, 100)] * 5)
    pen.node.run_until(pen.at(21))
    pen.node.finish()
    log = b"".join(pen.node.flash.files.values())
    recording = Listener(pen.ingest.open("ble"))
    assert visit(pen.node, recording, pen.at(21)) and len(pen.stored().mg) == len(pen.mg)

    stream = b"".join(recording.from_node + recording.from_host)
    heard = b"".join(payload for *_, payload in frames.Decoder().feed(stream))
    secrets = log + b"simulated" + pen.node.recorder.boot
    assert len(heard) > len(log) > 1500
    assert not [at for at in range(len(secrets) - 4) if secrets[at : at + 5] in heard]
    assert len(zlib.compress(heard)) > len(heard) > 4 * len(zlib.compress(log))


def test_node_that_is_removed_in_mid_session_is_heard_no_more(make_pen):
    pen = make_pen()
    node, talk, now_ms = pen.node, pen.ingest.open("ble"), pen.at(9)
    node.run_until(now_ms)
    node.receive(talk.poll(now_ms))
    node.receive(talk.feed(b"".join(node.transmit(244)), now_ms))
    nodes.forget(pen.db, pen.id)
    assert frames.REPLY not in kinds([talk.feed(b"".join(node.transmit(244)), now_ms)])
    assert raw.sources(pen.db) == []
