from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from byre.links.schedule import QUIET_ROUND_MS, ROAMED_MS, ROUND_MS, Timetable, WaitingLine
from byre.times import HOUR_MS
from byre_node.visits import ADVERTISE_MS, Visits
from byre_shared.ticks import TICKS_MASK, ticks_add
from rig.adapter_model import simulate


@pytest.mark.parametrize("round_ms", [ROUND_MS, QUIET_ROUND_MS])
def test_100_tags_deliver_each_hour_sooner_than_in_rounds_of_14_minutes(round_ms):
    outcome = simulate(tags=100, hours=4, settle_ms=2 * HOUR_MS, round_ms=round_ms)
    assert outcome.latest_in_hour_s <= 14 * 60 and outcome.mean_in_hour_s <= 7 * 60
    assert outcome.longest_interval_s <= round_ms / 1000 + 60
    assert outcome.waiting_s_per_visit < 1


def test_100_tags_all_come_back_within_an_hour_of_an_outage():
    assert simulate(tags=100, hours=3, host_up_ms=HOUR_MS).all_drained_s < 3600


@given(st.lists(st.integers(0, ROAMED_MS), min_size=2, max_size=110))
def test_however_tags_arrive_their_next_visits_are_soon_enough_and_apart(arrivals_ms):
    timetable = Timetable()
    moments_ms = []
    for tag, now_ms in enumerate(sorted(arrivals_ms)):
        delay_ms = timetable.next_visit_in_ms(str(tag), now_ms)
        assert 0 < delay_ms < 2 * ROUND_MS
        moments_ms.append((now_ms + delay_ms) % ROUND_MS)
    moments_ms.sort()
    assert min(b - a for a, b in pairwise(moments_ms)) > 6000


def test_a_tag_that_roamed_gives_up_its_place():
    timetable = Timetable()
    first_ms = timetable.next_visit_in_ms("gone", 0)
    assert timetable.next_visit_in_ms("new", 9 * ROUND_MS) == first_ms


def test_the_line_serves_the_longest_waiting_node_that_is_awake():
    line = WaitingLine()
    for node in "abcba":
        line.hear(node, 0)
    assert line.first(0) == "a"
    line.hear("c", 20_000)
    assert line.first(20_000) == "c"
    line.hear("a", 21_000)
    assert line.first(21_000) == "a"
    line.leave("a")
    line.hear("a", 21_000)
    assert line.first(21_000) == "c"


def wait_s(visits, ticks):
    return next(s for s in range(3600) if visits.is_due(ticks_add(ticks, 1000 * s)))


def test_an_unheard_tag_backs_off_across_the_wrap_of_ticks_and_recovers():
    visits, ticks, waits_s = Visits(7), TICKS_MASK - 100_000, []
    for _ in range(10):
        visits.missed(ticks, host_answered=False)
        waits_s.append(wait_s(visits, ticks))
        ticks = ticks_add(ticks, 1000 * waits_s[-1] + ADVERTISE_MS)
    assert waits_s[0] <= 15 and waits_s[:6] == sorted(waits_s[:6])
    assert all(600 < wait <= 840 for wait in waits_s[6:])
    visits.missed(ticks, host_answered=True)
    assert wait_s(visits, ticks) <= 15


def test_a_visit_is_due_after_a_week_on_usb():
    visits = Visits(7)
    visits.served(0, 60_000)
    assert visits.is_due(7 * 24 * HOUR_MS)
