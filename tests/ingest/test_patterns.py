"""A flap that stays connected."""

import pytest

from byre.records import Pattern
from byre.store import flaps
from byre_shared.records import MAX_RUNS_BYTES

PASSAGE = ((1, 1200), (0, 10), (2, 20), (0, 300), (1, 150))


def stay(pen, talk, until_minute, step_ms=50):
    node = pen.node
    while node.now_ms < pen.at(until_minute):
        node.run_until(node.now_ms + step_ms)
        node.receive(talk.poll(node.now_ms) or b"\xc0")
        node.receive(talk.feed(b"".join(node.transmit(20)), node.now_ms))


def patterns(pen):
    return list(flaps.read_patterns(pen.db, pen.id))


@pytest.fixture
def pen(make_pen):
    return make_pen("flap", minutes=0)


def test_pattern_is_streamed_with_its_silence_and_saved_when_it_closes(pen):
    talk = pen.ingest.open("serial")
    pen.node.play_reeds(pen.at(0.1), PASSAGE)
    stay(pen, talk, 0.1 + (1680 + 1000) / 60_000)
    (pattern,) = patterns(pen)
    assert not pattern.closed and pattern.runs[:-1] == PASSAGE
    assert pattern.runs[-1][0] == 0 and pattern.runs[-1][1] > 600
    assert not pen.node.flash.files

    pen.cut_power(0.1 + (1680 + 10_020) / 60_000)
    stay(pen, talk, 0.5)
    assert patterns(pen) == [Pattern(pattern.start_ms, PASSAGE)]
    assert pen.gaps() == [("restart", 0.1, 0.4)]


def test_pattern_keeps_its_start_when_the_host_restarts(make_pen):
    pen = make_pen("flap", minutes=0, drift_ppm=3000)
    pen.node.play_reeds(pen.at(1), PASSAGE)
    stay(pen, pen.ingest.open("serial"), 1.05)
    stay(pen, pen.ingest.open("serial"), 1.5)
    assert [pattern.closed for pattern in patterns(pen)] == [True]


def test_flash_is_left_alone_while_the_flap_moves(make_pen):
    pen = make_pen("both", minutes=10)
    pen.node.play_reeds(pen.at(3.9), PASSAGE * 10)
    pen.node.run_until(pen.at(4.3))
    assert not pen.node.flash.files
    pen.node.run_until(pen.at(4.4))
    assert pen.node.flash.files


def test_endless_wind_loses_no_run_and_puts_no_save_off_for_long(make_pen):
    pen = make_pen("both", minutes=6)
    runs = [(1, 400), (0, 100), (2, 300), (0, 100)] * 400
    pen.node.play_reeds(pen.at(0), runs)
    pen.node.run_until(pen.at(4.9))
    assert pen.node.flash.files
    pen.drain(7)
    stored = [run for pattern in patterns(pen) for run in pattern.runs if run[0]]
    assert stored == runs[::2]
    assert 2 * len(runs) > 3 * MAX_RUNS_BYTES


def test_stuck_reed_is_reported_now_and_then(pen):
    pen.node.play_reeds(pen.at(0), [(2, 300_000)])
    talk = pen.ingest.open("serial")
    stay(pen, talk, 1, step_ms=250)
    replies = pen.node.uplink.replies
    stay(pen, talk, 3, step_ms=250)
    assert 5 <= pen.node.uplink.replies - replies <= 7
    ((state, duration_ms),) = patterns(pen)[0].runs
    assert state == 2 and duration_ms > 155_000
