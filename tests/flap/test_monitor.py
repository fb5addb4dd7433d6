"""What owners of other flaps complain of, and the life of a verdict."""

from datetime import time
from random import Random

import pytest

from byre.flap.runs import MOST_RUNS, length_ms
from byre.ingest.service import Ingest
from byre.monitors.habits import site_habits
from byre.records import Pattern
from byre.settings.sections import Cat, Settings
from byre.sim.radio import visit
from byre.store import flaps, nodes, passages
from byre.store.database import Database
from byre.store.failures import failing
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, iso
from rig.flap_site import IN, KNOCKS, OUT, PEEK_OUT, Site, runs_of

NIGHT = {"curfew_start": time(17), "curfew_end": time(5, 30)}


@pytest.fixture
def site(db):
    return Site(db)


def test_peek_is_one_event_with_its_side_and_leaves_the_cat_in(site):
    site.play(IN)
    list(site.stream(PEEK_OUT))
    assert site.feed == [("new", "in"), ("new", "peek")]
    assert passages.recent_passages(site.db, 1)[0].side == "out"
    assert (site.presence.state, site.presence.doubt) == ("in", None)


def test_peek_from_inside_casts_doubt_on_a_cat_thought_out(site):
    site.play(OUT)
    site.play(PEEK_OUT)
    assert site.presence.state == "out"
    assert "pushed from inside" in site.presence.doubt


def test_hand_setting_shows_at_once_and_the_next_passage_takes_over(site):
    site.play(IN)
    for state in ("out", "in", "unknown"):
        site.wait(1)
        passages.set_presence(site.db, site.settings.cat, state, site.now_ms)
        assert (site.presence.state, site.presence.since_ms) == (state, site.now_ms)
    site.play(OUT)
    assert site.presence.state == "out"


def test_two_exits_invent_no_outing(site):
    for runs in (OUT, OUT, IN):
        site.play(runs)
        site.wait(7 * HOUR_MS)
    habits = site_habits(site.db, site.settings, site.now_ms)
    assert (habits.passages, habits.outings, round(habits.median_outing_minutes)) == (3, 1, 420)
    assert not site.alarms("cat_out_long")


def test_resent_exit_after_a_restart_does_not_undo_a_hand_setting(site):
    pattern = site.play(OUT)
    passages.set_presence(site.db, site.settings.cat, "in", site.now_ms)
    site.db = Database(site.db.home)
    flaps.put_pattern(site.db, "door", Pattern(pattern.start_ms, OUT[:5], closed=False))
    flaps.put_pattern(site.db, "door", pattern)
    site.wait(HOUR_MS)
    assert (site.presence.state, site.feed) == ("in", [("new", "out")])


def test_following_cat_is_a_passage_of_its_own(site):
    list(site.stream((*OUT, (0, 3000), *OUT[4:])))
    assert site.feed == [("new", "out")] * 2 + [("confirmed", "out")] * 2


def test_presence_changes_within_two_seconds_of_rest(site):
    node = site.enrol()
    node.play_reeds(site.now_ms + 1000, OUT)
    rest_ms = site.now_ms + 1000 + length_ms(OUT)
    with Ingest(site.db) as ingest:
        talk, to_node = ingest.open("sim", None), b""
        while site.now_ms < rest_ms + 15_000:
            node.run_until(site.now_ms)
            node.receive(to_node + talk.poll(site.now_ms))
            to_node = talk.feed(b"".join(node.transmit(244)), site.now_ms)
            site.wait(250)
            if not rest_ms <= site.now_ms < rest_ms + 1500:
                assert site.presence.state == ("unknown" if site.now_ms < rest_ms else "out")
    assert site.feed == [("new", "out"), ("confirmed", "out")]


def test_garbage_and_a_dropped_link_leave_the_presence_alone(site):
    node = site.enrol()
    node.play_reeds(site.now_ms + 1000, OUT)
    with Ingest(site.db) as ingest:
        talk = ingest.open("sim", None)
        visit(node, talk, site.now_ms + MINUTE_MS)
        site.wait(MINUTE_MS)
        before = site.presence
        talk.feed(Random(0).randbytes(5000) + b"2222000000002220111\n", site.now_ms)
        site.wait(HOUR_MS)
        visit(node, ingest.open("sim", None), site.now_ms)
    site.wait(0)
    assert (before.state, site.presence, site.feed) == ("out", before, [("new", "out")])


def test_verdict_that_changes_is_corrected_once(site):
    states = [site.presence.state for _ in site.stream(KNOCKS)]
    assert site.feed == [("new", "out"), ("corrected", "fault")]
    assert (states[-1], site.presence.state) == ("out", "unknown")


def test_crash_while_judging_loses_and_repeats_nothing(site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(passages.stale, "mark", lambda *_: 1 / (not passages.last_change(site.db)))
        site.play(OUT)
    assert site.feed == []
    site.wait(MINUTE_MS)
    site.wait(0)
    assert site.feed == [("new", "out")]


def test_pattern_left_open_by_a_dead_node_becomes_final(site):
    flaps.put_pattern(site.db, "door", Pattern(site.now_ms, (*OUT, (0, 0)), closed=False))
    for wait_ms, feed in ((0, []), (1000, ["new"]), (6 * MINUTE_MS, ["new", "confirmed"])):
        site.wait(wait_ms)
        assert [kind for kind, _ in site.feed] == feed


def test_idle_check_writes_nothing_and_reads_no_history(site):
    def steps_of_idle_check():
        steps, written = [], site.db.connection.total_changes
        site.db.connection.set_progress_handler(lambda: steps.append(1), 1)
        site.wait(250)
        site.db.connection.set_progress_handler(None, 1)
        assert site.db.connection.total_changes == written
        return len(steps)

    site.play(IN)
    early = steps_of_idle_check()
    for _ in range(50):
        site.play(IN)
    assert steps_of_idle_check() <= early


def test_correction_moves_totals_and_presence_and_keeps_the_trace(site):
    site.play(IN)
    pattern = site.play(OUT)
    site.wait(13 * HOUR_MS)
    assert len(site.alarms("cat_out_long")) == 1
    passages.correct(site.db, passages.recent_passages(site.db, 1)[0].id, "peek")
    site.wait(0)
    assert (site.presence.state, site.feed[-1]) == ("in", ("relabelled", "peek"))
    assert site_habits(site.db, site.settings, site.now_ms).passages == 1
    assert flaps.pattern_before(site.db, "door") == pattern
    assert not site.alarms("cat_out_long")


def test_correction_of_a_provisional_verdict_stays(site):
    for _ in site.stream(OUT):
        if site.feed == [("new", "out")]:
            passages.correct(site.db, passages.recent_passages(site.db, 1)[0].id, "in")
    assert site.feed == [("new", "out"), ("relabelled", "in"), ("confirmed", "in")]


def test_flaps_share_one_cat_but_an_inner_one_says_nothing_of_outdoors(db):
    site = Site(db, inner_flaps=("cellar",))
    site.play(OUT, "door")
    site.play(IN, "patio")
    site.play(OUT, "cellar")
    assert [passage.flap for passage in passages.read_passages(db)] == ["door", "patio", "cellar"]
    assert (site.presence.state, site.presence.flap) == ("in", "patio")


def test_flap_whose_rows_are_damaged_stops_no_other(site):
    flaps.put_pattern(site.db, "cellar", Pattern(site.now_ms, IN))
    site.db.execute("UPDATE patterns SET runs = 'torn'")
    site.play(OUT)
    site.wait(13 * HOUR_MS)
    assert (site.feed, len(site.alarms("cat_out_long"))) == ([("new", "out")], 1)
    assert list(failing(site.db)) == [("flap", "cellar"), ("sensor", "cellar")]


def test_swapped_reeds_turn_past_and_future_round(site):
    site.play(OUT)
    site.settings = Settings(timezone="UTC", cat=Cat(swapped_reeds=("door",)))
    site.wait(0)
    assert site.presence.state == "in"
    site.play(IN)
    assert [passage.verdict for passage in passages.read_passages(site.db)] == ["in", "out"]


def test_late_set_clock_moves_patterns_with_their_passages(site):
    first = site.play(OUT)
    second = site.play(IN)
    flaps.move_patterns(site.db, "door", first.start_ms, second.start_ms - first.start_ms)
    assert passages.of_pattern(site.db, "door", second.start_ms)[0].verdict == "out"
    assert next(flaps.read_patterns(site.db, "door")) == Pattern(second.start_ms, OUT)


def test_out_too_long_is_one_alarm_that_ends_at_the_return(site):
    site.play(OUT)
    for hours, count in ((11, 0), (1, 1), (30, 1)):
        site.wait(hours * HOUR_MS)
        assert len(site.alarms("cat_out_long")) == count
    site.play(IN)
    assert [alarm.ended_ms for alarm in site.alarms("cat_out_long")] == [site.presence.since_ms]


@pytest.mark.parametrize(
    ("clock", "is_curfew"),
    [("16:58", False), ("18:00", True), ("00:00", True), ("05:29", True), ("05:31", False)],
)
def test_curfew_crosses_midnight(db, clock, is_curfew):
    site = Site(db, start=f"2027-01-10T{clock}", **NIGHT)
    site.play(OUT)
    assert bool(site.alarms("cat_curfew")) == is_curfew


def test_curfew_follows_the_wall_clock_through_a_change(db):
    site = Site(
        db, "Pacific/Auckland", "2024-04-06T22:00", curfew_start=time(7, 39), curfew_end=time(9)
    )
    site.play(OUT)
    site.go_to("2024-04-07T07:38")
    assert not site.alarms("cat_curfew")
    site.go_to("2024-04-07T07:39")
    (alarm,) = site.alarms("cat_curfew")
    assert iso(alarm.time_ms, site.settings.zone) == "2024-04-07T07:39:00+12:00"


@pytest.mark.parametrize("night", ["2027-03-28", "2027-10-31"])
@pytest.mark.parametrize(("clock", "is_curfew"), [("05:29", True), ("05:31", False)])
def test_curfew_ends_by_the_wall_clock_in_the_night_of_a_change(db, night, clock, is_curfew):
    site = Site(db, "Europe/Berlin", f"{night}T{clock}", **NIGHT)
    site.play(OUT)
    assert bool(site.alarms("cat_curfew")) == is_curfew


@pytest.mark.parametrize("state", [1, 3])
def test_reed_stuck_for_a_day_is_one_fault(site, state):
    start_ms = site.now_ms
    for minutes in (0.5, 1.5, 10, 600, 1440):
        runs = ((state, int(minutes * MINUTE_MS)),)
        flaps.put_pattern(site.db, "door", Pattern(start_ms, runs, closed=False))
        site.wait(start_ms + length_ms(runs) - site.now_ms)
        assert [alarm.ended_ms for alarm in site.alarms("flap_fault")] == [None] * (minutes > 1)
    flaps.put_pattern(site.db, "door", Pattern(start_ms, (*runs, (0, 50), (2, 300))))
    site.wait(11_000)
    assert site.feed == [("new", "fault"), ("confirmed", "fault")]
    assert [alarm.ended_ms for alarm in site.alarms("flap_fault")] == [start_ms + DAY_MS]


def test_chattering_reed_is_one_fault_through_the_nodes_many_patterns(site):
    node = site.enrol()
    node.play_reeds(site.now_ms + 1000, runs_of("1:9 0:1") * 2400)
    with Ingest(site.db) as ingest:
        for tens in range(1, 28):
            visit(node, ingest.open("sim", None), site.now_ms + 10_000)
            site.wait(10_000)
            if 8 <= tens <= 23:
                assert [alarm.ended_ms for alarm in site.alarms("flap_fault")] == [None]
    assert len(list(flaps.read_patterns(site.db, *flaps.list_flaps(site.db)))) > 3
    assert [passage.verdict for passage in passages.read_passages(site.db)] == ["fault"]
    assert [bool(alarm.ended_ms) for alarm in site.alarms("flap_fault")] == [True]


def test_endless_pattern_is_kept_in_bounded_pieces(site):
    runs = runs_of("1:50 0:1") * 3000
    site.play(runs)
    kept = list(flaps.read_patterns(site.db, "door"))
    assert max(len(piece.runs) for piece in kept) == MOST_RUNS
    assert sum((piece.runs for piece in kept), ()) == runs
    assert (site.feed, len(site.alarms("flap_fault"))) == ([("new", "fault")], 1)


@pytest.mark.parametrize("node_lives", [True, False])
def test_days_without_a_passage_are_drift_only_if_the_flap_was_watched(site, node_lives):
    site.play(IN, "a node that has since been replaced")
    node = site.enrol()
    with Ingest(site.db) as ingest:
        visit(node, ingest.open("sim", None), site.now_ms)
    for day in range(26):
        for runs in (OUT, IN) * 4 * (day < 20):
            site.play(runs, node.id)
        if node_lives:
            nodes.note_heard(site.db, node.id, None, site.now_ms + DAY_MS)
        site.wait(DAY_MS)
    assert len(site.alarms("flap_drift")) == node_lives
