"""A stored time is right to a second, or is marked uncertain."""

import numpy as np
import pytest

from byre.sow.summarise import summarise
from byre.store import flaps
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from byre_shared.ticks import TICKS_MASK


@pytest.mark.parametrize("drift_ppm", [-3300, 50, 3300])
def test_drift_and_the_wrap_of_ticks_are_taken_out(make_pen, drift_ppm):
    pen = make_pen(minutes=70, drift_ppm=drift_ppm)
    pen.visit(*range(0, 71, 14))
    pen.drain(71)
    assert pen.node.ticks < TICKS_MASK // 2
    assert abs(pen.time_errors_ms()).max() < 1000
    assert all(end < 15 for _, _, end in pen.gaps())


def test_uptime_goes_on_for_weeks(make_pen):
    pen = make_pen("flap", minutes=0)
    recorder, ticks = pen.node.recorder, pen.node.ticks
    for hour in range(1, 24 * 30 + 1):
        recorder.tend(ticks + hour * HOUR_MS & TICKS_MASK)
    assert recorder.uptime_ms(ticks + 30 * DAY_MS & TICKS_MASK) == 30 * DAY_MS


def test_a_boot_that_was_never_heard_is_marked_uncertain(make_pen):
    pen = make_pen(minutes=40)
    pen.visit(0, 5)
    pen.cut_power(10, off_s=300)
    pen.cut_power(24)
    pen.visit(25, 35)
    pen.drain(41)
    assert pen.gaps() == [("uncertain", 7.4, 15.4), ("restart", 15.4, 24.1)]
    assert np.diff(pen.stored().time_ms).min() > 0


def test_data_is_moved_when_the_hosts_clock_is_set_late(make_pen):
    pen = make_pen("both", minutes=30)
    pen.node.play_reeds(pen.at(5), [(1, 500)])
    pen.host_ahead_ms = -(3 * HOUR_MS + 47_300)
    pen.visit(0, 4, 12)
    pen.host_ahead_ms = 0
    pen.visit(16, 20)
    pen.drain(31)
    assert np.array_equal(pen.stored().mg, pen.mg)
    assert abs(pen.time_errors_ms()).max() < 1000
    assert pen.summaries().tolist() == summarise(pen.stored()).tolist()
    (pattern,) = flaps.read_patterns(pen.db, pen.id)
    assert pattern.start_ms == pytest.approx(pen.at(5), abs=300)
    assert all(end <= 0 for _, _, end in pen.gaps())


def test_a_host_that_restarts_with_an_old_time_is_not_believed(make_pen):
    pen = make_pen(minutes=60)
    pen.visit(0, 10)
    pen.host_ahead_ms = -20 * MINUTE_MS
    pen.visit(30, 40)
    pen.host_ahead_ms = 0
    pen.drain(61)
    assert abs(pen.time_errors_ms()).max() < 1000
    assert pen.gaps() == [("uncertain", 9.4, 39.4)]


def test_node_and_host_that_restart_together_do_not_write_over_the_past(make_pen):
    pen = make_pen(minutes=60)
    pen.visit(0, 10, 20)
    pen.cut_power(20, off_s=600)
    pen.host_ahead_ms = -25 * MINUTE_MS
    pen.visit(30.1, 40)
    assert np.diff(pen.stored().time_ms).min() > 0
    pen.host_ahead_ms = 0
    pen.visit(50)
    pen.drain(61)
    stored = pen.stored()
    assert np.array_equal(stored.mg[-7200:], pen.mg[-7200:])
    assert stored.time_ms[-7200] == pytest.approx(pen.at(30), abs=1000)
    assert pen.summaries().tolist() == summarise(stored).tolist()
