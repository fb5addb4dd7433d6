"""Samples reach the store exactly once, or lie in a gap that says why not."""

import shutil
import sqlite3

import numpy as np
import pytest

from byre.errors import DiskFull
from byre.ingest.service import Ingest
from byre.sim.flash_memory import SimFlash
from byre.sim.radio import Radio
from byre.sow.summarise import summarise
from byre.store import activity, nodes, raw
from byre.store.database import Database
from byre_shared import frames
from byre_shared.health import FLASH_FAILED


@pytest.mark.parametrize("mtu", [23, 247])
def test_every_sample_crosses_a_bad_link(make_pen, mtu):
    pen = make_pen(minutes=30)
    pen.visit(0, 10, 20, radio=Radio(mtu, loss=0.3, corruption=0.02))
    pen.drain(31)
    assert np.array_equal(pen.stored().mg, pen.mg)
    assert [gap for gap in pen.gaps() if gap[0] != "uncertain"] == []


@pytest.mark.parametrize("visits", [(0, 10, 20), (), (7, 20)], ids=["early", "never", "late"])
def test_summaries_are_those_of_the_stored_samples(make_pen, visits):
    pen = make_pen(minutes=30, drift_ppm=900)
    for minute in visits:
        pen.visit(minute)
    pen.cut_power(24.5)
    pen.drain(31)
    assert pen.summaries().tolist() == summarise(pen.stored()).tolist()


def test_a_tag_that_knows_the_time_needs_no_decoding(make_pen, monkeypatch):
    pen = make_pen(minutes=30, drift_ppm=40)
    monkeypatch.setattr(raw, "read_samples", None)
    pen.visit(0, 14, 28)
    assert pen.summaries()["count"].tolist()[1:] == [480] * 13


def test_what_is_in_flight_is_limited(make_pen):
    pen = make_pen()
    pen.node.run_until(pen.at(60))
    talk = pen.ingest.open("test")
    pen.node.receive(talk.poll(pen.at(60)))
    pen.node.receive(talk.feed(b"".join(pen.node.transmit(244)), pen.at(60)))
    unanswered = b"".join(pen.node.transmit(244))
    assert 4000 < len(unanswered) < 1.06 * frames.MAX_MESSAGE
    pen.node.run_until(pen.at(60.1))
    assert [frame[0] for frame in frames.Decoder().feed(pen.node.transmit(244)[0])] == [frames.ASK]


def test_missed_samples_are_a_gap(make_pen):
    pen = make_pen(minutes=12)
    pen.visit(0)
    for minute, works in [(2, False), (2.5, True), (5, False), (10, True)]:
        pen.node.run_until(pen.at(minute))
        pen.node.sensor_works = works
    pen.drain(13)
    assert pen.gaps() == [("missed", 2, 2.5), ("missed", 5, 10)]
    assert np.array_equal(pen.stored().mg, np.delete(pen.mg, np.r_[481:601, 1201:2401], axis=0))


@pytest.mark.parametrize("torn_share", [0, 0.3, 0.99])
def test_power_cut_in_mid_write_costs_under_five_minutes(make_pen, torn_share):
    pen = make_pen(minutes=20)
    pen.visit(0, 4)
    pen.node.run_until(pen.at(8))
    pen.node.flash.tear_at = torn_share
    pen.drain(21)
    ((reason, start, end),) = pen.gaps()
    assert (pen.node.power_cuts, reason) == (1, "restart")
    assert end - start < 4.2
    assert len(pen.stored().mg) == pytest.approx(240 * (20 - end + start), abs=25)


def test_records_sent_again_after_a_reboot_are_stored_once(make_pen, monkeypatch):
    pen = make_pen(minutes=10)
    pen.visit(0)
    with monkeypatch.context() as patch:
        patch.setattr(pen.node.recorder.spool, "tidy", lambda: None)
        pen.drain(11)
        pen.cut_power(11)
    assert pen.node.recorder.waiting()
    assert pen.visit(12)
    assert np.array_equal(pen.stored().mg, pen.mg)


def test_host_that_dies_between_its_two_databases_stores_once(make_pen, monkeypatch):
    pen = make_pen(minutes=10)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(activity, "add_summaries", None)
        pen.visit(9)
    assert len(pen.stored().mg) and not len(pen.summaries())
    pen.drain(11)
    assert np.array_equal(pen.stored().mg, pen.mg)


def test_full_spool_keeps_summaries_and_then_the_newest(make_pen):
    pen = make_pen(minutes=90, flash=SimFlash(80 * 1024))
    pen.visit(0)
    pen.drain(91)
    (gap,) = [gap for gap in pen.gaps() if gap[0] != "uncertain"]
    kept = len(pen.stored().mg)
    assert gap == ("summary_only", pytest.approx(kept / 240, abs=0.1), 90)
    assert np.array_equal(pen.stored().mg, pen.mg[:kept])
    assert pen.summaries()["count"].sum() == len(pen.mg)


def test_flash_that_fails_is_reported_and_leaves_a_gap(make_pen, monkeypatch):
    def fail(name, data):
        raise OSError(5)

    pen = make_pen(minutes=20)
    pen.visit(0, 4)
    with monkeypatch.context() as patch:
        patch.setattr(pen.node.flash, "append", fail)
        pen.visit(10)
    node = nodes.get_node(pen.db, pen.id)
    assert node.faults == FLASH_FAILED and node.lost_bytes > 2000
    pen.drain(21)
    assert [gap[0] for gap in pen.gaps()] == ["lost"]


def test_with_no_room_for_samples_summaries_go_on_and_the_node_is_told(make_pen, monkeypatch):
    pen = make_pen(minutes=10)
    pen.visit(0)
    monkeypatch.setattr(raw, "room_bytes", lambda db: 0)
    pen.drain(11)
    assert pen.gaps() == [("summary_only", 0, 10)]
    assert pen.summaries()["count"].sum() == len(pen.mg)
    assert pen.node.recorder.report().lost_bytes > 5000


def test_nothing_is_acknowledged_while_nothing_can_be_stored(make_pen, monkeypatch):
    def full(*arguments):
        raise DiskFull

    pen = make_pen(minutes=10)
    with monkeypatch.context() as patch:
        patch.setattr(activity, "add_summaries", full)
        assert not pen.visit(5)
    pen.drain(11)
    assert np.array_equal(pen.stored().mg, pen.mg)


@pytest.mark.parametrize("role", ["tag", "flap"])
def test_host_restored_from_an_old_backup_shows_the_lost_time(make_pen, tmp_path, role):
    pen = make_pen(role, minutes=50 * (role == "tag"))
    for minute in (9, 20, 45) if role == "flap" else ():
        pen.node.play_reeds(pen.at(minute), [(1, 500)])
    pen.visit(0, 10)
    restored = tmp_path / "restored"
    restored.mkdir()
    for database in (pen.db, raw.raw_database(pen.db)):
        database.connection.backup(sqlite3.connect(restored / database.path.name))
    pen.visit(20, 30, 40)
    shutil.rmtree(pen.db.home)

    pen.db = Database(restored, durable=False)
    pen.ingest = Ingest(pen.db)
    pen.drain(51)
    assert pen.gaps() == [("lost", 9.4, 39.4) if role == "tag" else ("lost", 9, 45)]


def test_health_and_the_next_visit_are_passed_on(make_pen):
    pen = make_pen(minutes=5)
    pen.mg[600:616:2] = 3000
    pen.node.battery_mv = 3456
    pen.visit(1)
    assert not pen.node.recorder.urgent
    pen.node.run_until(pen.at(3))
    assert pen.node.recorder.urgent

    talk = pen.ingest.open("ble", lambda node, now_ms: 600_000)
    talk.signal_dbm = -70
    pen.node.receive(talk.poll(pen.at(3)))
    pen.node.receive(talk.feed(b"".join(pen.node.transmit(20)), pen.at(3)))
    node = nodes.get_node(pen.db, pen.id)
    assert (node.battery_mv, node.link, node.signal_dbm) == (3456, "ble", -70)
    assert node.shaken_ms == pytest.approx(pen.at(2.5), abs=6000)
    assert pen.node.uplink.next_visit_ms == 600_000
