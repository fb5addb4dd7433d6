import pytest

from byre.errors import ByreError
from byre.ingest.replay import replay_capture
from byre.ingest.service import Ingest
from byre.links.capture import MAGIC, CaptureWriter, HelloEntry, NodeEntry, is_capture
from byre.store import activity, flaps, gaps, nodes, raw
from byre.store.database import Database


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "link.capture"


@pytest.fixture
def elsewhere(tmp_path):
    return Database(tmp_path / "elsewhere", durable=False)


def contents(db, node, since_ms=0):
    return (
        activity.read_summaries(db, node, since_ms).tolist(),
        [(s.time_ms.tolist(), s.mg.tolist()) for s in raw.read_samples(db, node, since_ms)],
        list(flaps.read_patterns(db, node, since_ms)),
        gaps.read_gaps(db, node, since_ms),
    )


def test_replay_stores_what_the_live_run_stored_and_needs_no_key(make_pen, capture, elsewhere):
    pen = make_pen("both", minutes=20, capture=capture, drift_ppm=2000)
    pen.node.play_reeds(pen.at(4.99), [(1, 500), (0, 30), (2, 100)])
    pen.visit(2, 5)
    pen.cut_power(9)
    pen.ingest = Ingest(pen.db, capture)
    pen.drain(21)

    replayed = replay_capture(capture, elsewhere)
    assert is_capture(capture) and replayed.damage is None
    assert (replayed.nodes, replayed.rows) == ([pen.id], len(pen.stored().mg) + 3)
    assert contents(elsewhere, pen.id) == contents(pen.db, pen.id)
    assert nodes.enrolment(pen.db, pen.id).key not in capture.read_bytes()


def test_capture_begun_later_places_its_data_as_the_live_run_did(make_pen, capture, elsewhere):
    pen = make_pen(minutes=20, drift_ppm=3000)
    pen.visit(0, 8)
    pen.ingest = Ingest(pen.db, capture)
    pen.drain(21)
    since_ms = replay_capture(capture, elsewhere).start_ms
    assert contents(elsewhere, pen.id)[1] == contents(pen.db, pen.id, since_ms)[1]


def test_cut_off_capture_gives_what_it_has_and_can_be_carried_on(make_pen, capture, elsewhere):
    pen = make_pen(minutes=10, capture=capture)
    pen.visit(4, 8)
    capture.write_bytes(capture.read_bytes()[:-10])
    replayed = replay_capture(capture, elsewhere)
    assert replayed.damage.startswith(f"{capture}: the capture is cut off at byte ")
    assert replayed.rows == 960

    pen.ingest = Ingest(pen.db, capture)
    pen.drain(11)
    assert replay_capture(capture, elsewhere).damage is None


def test_damaged_capture_is_named_and_not_appended_to(make_pen, capture, elsewhere):
    pen = make_pen(minutes=5, capture=capture)
    pen.visit(4)
    capture.write_bytes(capture.read_bytes()[:-10] + bytes(10))
    assert "is damaged at byte" in replay_capture(capture, elsewhere).damage
    with pytest.raises(ByreError, match="damaged"):
        Ingest(pen.db, capture)


@pytest.mark.parametrize(
    ("content", "message"), [(MAGIC + b"\2", "upgrade byre"), (b"my notes", "not a byre capture")]
)
def test_other_files_are_refused_and_left_alone(db, capture, content, message):
    capture.write_bytes(content)
    for use in (lambda: replay_capture(capture, db), lambda: Ingest(db, capture)):
        with pytest.raises(ByreError, match=message):
            use()
    assert capture.read_bytes() == content


def test_a_damaged_record_of_the_clock_is_named_and_logs_no_traceback(tmp_path, db, caplog):
    writer = CaptureWriter(tmp_path / "capture")
    writer.write(NodeEntry("0a0b0c0d", "tag", "", 0, b"{torn"))
    writer.write(HelloEntry("0a0b0c0d", 1000, 1000, bytes.fromhex("0a0b0c0d") + bytes(16)))
    writer.close()
    damage = replay_capture(tmp_path / "capture", db).damage
    assert "entry 1 of the capture is malformed" in damage and not caplog.records
