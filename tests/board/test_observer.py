from itertools import groupby
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from byre_shared import observer as o
from byre_shared.ticks import TICKS_MASK, ticks_add, ticks_diff

TRACE = "".join(
    (Path(__file__).parents[1] / "data/flap-traces/real-huebner.txt").read_text().split()
)
SILENCE = "0" * 1001

ticks = st.integers(0, TICKS_MASK) | st.integers(TICKS_MASK - 20_000, TICKS_MASK)


def patterns_of(digits, start=0):
    observer, patterns = o.Observer(), []
    for index, digit in enumerate(digits):
        event = observer.see(int(digit), (start + 10 * index) & TICKS_MASK)
        if event == o.OPENED:
            runs = []
        elif event == o.RUN_ENDED:
            runs.append((observer.ended_state, observer.ended_ms))
        elif event == o.CLOSED:
            patterns.append((ticks_diff(observer.start_ticks, start), runs))
    return patterns


def runs_of(digits):
    return [(int(digit), 10 * len(list(run))) for digit, run in groupby(digits)]


@pytest.mark.parametrize("start", [0, TICKS_MASK - 6000])
def test_the_real_trace_is_one_pattern_with_its_20_ms_pulses(start):
    assert patterns_of("000" + TRACE + SILENCE, start) == [(30, runs_of(TRACE))]


def test_only_more_than_ten_seconds_of_silence_ends_a_pattern():
    assert len(patterns_of("1" + "0" * 1000 + "2" + SILENCE)) == 1
    assert len(patterns_of("1" + "0" * 1001 + "2" + SILENCE)) == 2


@given(
    st.lists(st.tuples(st.sampled_from("123"), st.integers(1, 40), st.integers(0, 40)), min_size=1),
    ticks,
)
def test_runs_are_those_of_the_digits(touches, start):
    digits = "".join(reed * closed + "0" * rest for reed, closed, rest in touches).rstrip("0")
    assert patterns_of(digits + SILENCE, start) == [(0, runs_of(digits))]


def test_a_stall_lengthens_the_run_and_is_reported():
    observer = o.Observer()
    observer.see(1, 0)
    observer.see(1, 20)
    assert observer.missed_ms == 0
    assert observer.see(0, 320) == o.RUN_ENDED
    assert (observer.ended_ms, observer.missed_ms) == (320, 290)


def test_a_reed_stuck_for_a_month_is_one_open_pattern_and_not_movement():
    observer = o.Observer()
    observer.see(1, 0)
    assert observer.moving()
    for hour in range(1, 31 * 24):
        assert observer.see(1, hour * 3_600_000 & TICKS_MASK) == o.NOTHING
    assert (observer.phase, observer.run_ms) == (o.COLLECTING, o.LONGEST_RUN_MS)
    assert not observer.moving()


@given(ticks, st.integers(-(2**29), 2**29 - 1))
def test_a_difference_of_ticks_undoes_an_addition(start, duration_ms):
    assert ticks_add(start, duration_ms) == (start + duration_ms) % 2**30
    assert ticks_diff(ticks_add(start, duration_ms), start) == duration_ms
