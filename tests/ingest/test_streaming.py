"""A message is read from the spool as it goes out, and again for each repeat."""

import numpy as np

from byre.sim.flash_memory import SimFlash
from byre.store import gaps
from byre_node.spool import Spool
from byre_shared import frames, records


def test_messages_of_every_length_are_whole_across_their_parts(make_pen):
    """The padding, the tag and the last byte fall on either side of a part's end."""
    pen = make_pen("flap", minutes=0)
    for count in range(205, 245):
        pen.node.play_reeds(pen.at(count), [(1 + run % 2, 20) for run in range(count)])
        assert pen.visit(count + 0.9)
    assert pen.db.execute("SELECT count(*) FROM patterns").fetchone() == (40,)


def test_records_of_any_size_are_chosen_whole_and_in_order():
    sizes = np.random.default_rng(0).choice([1, 18, 500, 509, 510, 1500, 4200], 200)
    sealed = [records.seal(bytes([1 + index]) * size) for index, size in enumerate(sizes)]
    spool, sent = Spool(SimFlash()), b""
    for record in sealed:
        spool.append(bytes(6), [record])
    while spool.backlog_bytes:
        spool.tidy()
        sent += spool.read(0, spool.choose(4400))
        spool.acknowledge()
    assert sent == b"".join(sealed) and spool.lost_bytes == 0


def test_records_that_make_way_in_mid_message_are_not_sent_as_others(make_pen):
    pen = make_pen(minutes=90)
    node, talk, now_ms = pen.node, pen.ingest.open("ble"), pen.at(90)
    node.run_until(now_ms)
    node.receive(talk.poll(now_ms))
    node.receive(talk.feed(b"".join(node.transmit(244)), now_ms))
    number = frames.Decoder().feed(b"".join(node.transmit(244)))[0][1]
    spool = node.recorder.spool
    spool._give_up_oldest()
    spool.tidy()
    node.receive(frames.encode(frames.RECEIVED, number, bytes(4)))
    assert frames.Decoder().feed(b"".join(node.transmit(244))) == []
    pen.drain(91)
    mg = pen.stored().mg
    assert 0 < len(mg) < len(pen.mg) and (mg == pen.mg[-len(mg) :]).all()
    assert gaps.read_gaps(pen.db, pen.id)[0].reason == "lost"
