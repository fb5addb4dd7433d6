import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byre.monitors.battery import CURVES, battery_of, battery_percent
from byre.monitors.nodes import check_nodes
from byre.records import Samples
from byre.settings.sections import Nodes, Settings
from byre.sow.summarise import summarise
from byre.store import activity, alarms, herd, links, nodes, tags
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from byre_shared import health, host_side, messages

START_MS = 20_000 * DAY_MS
STEP_MS = 4 * MINUTE_MS


class Site:
    """Every node in `speaking` is heard at each step, through the link that it maps to."""

    def __init__(self, db):
        self.db, self.settings, self.now_ms = db, Settings(), START_MS
        self.speaking, self.health = {}, {}

    def add(self, role="tag", link="ble", worn=True):
        node, key = nodes.new_identity()
        nodes.enrol(self.db, nodes.Enrolment(node, key, role, "", self.now_ms))
        if role == "tag" and worn:
            herd.save_sow(self.db, f"sow {node}")
            tags.fit(self.db, node, f"sow {node}", self.now_ms)
        self.health[node] = health.Health()
        if link:
            self.speaking[node] = link
            self.hear(node)
        return node

    def hear(self, node):
        body = messages.pack_hello(bytes.fromhex(node), bytes(6), 1, 0, 0, self.health[node], "1")
        nodes.note_hello(self.db, host_side.Hello(body), self.speaking[node], self.now_ms)
        nodes.note_heard(self.db, node, -70, self.now_ms)

    def run(self, duration_ms, with_data=True):
        for _ in range(duration_ms // STEP_MS):
            self.now_ms += STEP_MS
            for node in self.speaking:
                self.hear(node)
                if with_data:
                    sample = Samples(np.array([self.now_ms - STEP_MS]), np.ones((1, 3), np.int16))
                    activity.add_summaries(self.db, node, summarise(sample))
            check_nodes(self.db, self.settings, self.now_ms)

    def record(self, node, mg):
        """Let these samples' time pass, with the summaries arriving every 20 minutes."""
        for part in np.split(mg.astype(np.int16), len(mg) // 4800):
            times_ms = self.now_ms + 250 * np.arange(len(part))
            activity.add_summaries(self.db, node, summarise(Samples(times_ms, part)))
            self.run(20 * MINUTE_MS, with_data=False)

    def set_link(self, link, problem):
        links.set_state(self.db, link, problem, self.now_ms)

    def open(self):
        return [(each.alarm.kind, each.alarm.subject) for each in alarms.open_alarms(self.db)]

    def ever(self):
        return [each.alarm for each in reversed(alarms.recent(self.db))]


@pytest.fixture
def site(db):
    return Site(db)


def lying(hours, noise_mg=4, seed=0):
    return np.random.default_rng(seed).normal([0, 980, 170], noise_mg, (hours * 14_400, 3)).round()


def test_a_tag_is_missed_after_two_hours_and_a_flap_after_a_quarter(site):
    tag, flap = site.add(), site.add("flap", "serial:COM3")
    site.speaking = {}
    site.run(HOUR_MS)
    assert site.open() == [("node_silent", flap)]
    site.run(HOUR_MS + 2 * STEP_MS)
    assert site.open() == [("node_silent", flap), ("node_silent", tag)]
    assert site.ever()[1].reason.startswith("Not heard for 2 h")
    site.speaking = {tag: "ble", flap: "ble"}
    site.run(STEP_MS)
    assert site.open() == []


def test_a_spare_tag_raises_nothing_and_its_silence_counts_from_its_fitting(site):
    tag = site.add(worn=False)
    site.health[tag].battery_mv, site.health[tag].faults = 3400, health.SENSOR_ABSENT
    site.record(tag, lying(7))
    site.speaking = {}
    site.run(3 * HOUR_MS)
    assert site.ever() == []
    herd.save_sow(site.db, "Bertha")
    tags.fit(site.db, tag, "Bertha", site.now_ms)
    site.run(HOUR_MS)
    assert sorted(kind for kind, _ in site.open()) == ["battery_low", "sensor_absent"]


@pytest.mark.parametrize(
    ("link", "failed", "expected"),
    [
        ("ble", ["ble"], ("link_down", "ble")),
        ("ble", [], ("link_down", "ble")),
        ("gateway:a/ble", ["gateway:a/ble"], ("link_down", "gateway:a/ble")),
        ("gateway:a/ble", ["gateway:a", "gateway:a/ble"], ("gateway_down", "a")),
        ("gateway:a/ble", ["gateway:a", "broker"], ("link_down", "broker")),
    ],
    ids=["adapter", "deaf adapter", "gateway's adapter", "gateway", "broker"],
)
def test_a_dead_receiver_is_one_alarm_also_while_its_tags_return(site, link, failed, expected):
    herd_tags = [site.add(link=link) for _ in range(8)]
    site.run(8 * STEP_MS)
    site.speaking = {}
    for name in failed:
        site.set_link(name, "it is dead")
    site.run(5 * HOUR_MS)
    assert site.open() == [expected]
    for name in failed:
        site.set_link(name, None)
    for tag in herd_tags[1:]:
        site.speaking[tag] = link
        site.run(STEP_MS)
    assert site.open() == [] and len(site.ever()) == 1
    site.run(2 * HOUR_MS)
    assert site.open() == [("node_silent", herd_tags[0])]


@pytest.mark.parametrize("flaky", ["broker", "gateway:a", "gateway:a/ble"])
def test_a_link_that_drops_for_a_moment_now_and_then_hides_no_dead_tag(site, flaky):
    dead, _ = site.add(link="gateway:a/ble"), site.add(link="gateway:a/ble")
    del site.speaking[dead]
    for _ in range(3):
        site.run(HOUR_MS)
        site.set_link(flaky, "it is dead")
        check_nodes(site.db, site.settings, site.now_ms)
        site.set_link(flaky, None)
    assert [(alarm.kind, alarm.subject) for alarm in site.ever()] == [("node_silent", dead)]


def test_a_tag_that_greets_but_gets_no_data_through_is_missed_too(site):
    tag = site.add()
    site.record(tag, lying(3, noise_mg=200))
    site.run(2 * HOUR_MS, with_data=False)
    assert site.ever() == []
    site.run(HOUR_MS, with_data=False)
    assert site.open() == [("node_silent", tag)]
    assert "none of its data has arrived" in site.ever()[0].reason
    site.record(tag, lying(1, noise_mg=200))
    assert site.open() == [] and len(site.ever()) == 1


def test_three_sows_may_all_lie_on_their_tags_for_an_hour(site):
    for _ in range(3):
        site.add()
    site.speaking = {}
    site.run(HOUR_MS)
    assert site.ever() == []
    site.run(3 * HOUR_MS)
    assert [alarm.kind for alarm in site.ever()] == ["link_down"]


def test_a_link_alarm_names_the_link(site):
    site.set_link("serial:COM3", "node 0a0b0c0d is not enrolled here")
    site.set_link("gateway:room3", "nothing is heard from it")
    site.run(2 * STEP_MS)
    assert sorted(alarm.reason for alarm in site.ever()) == [
        "Gateway room3: nothing is heard from it.",
        "Node 0a0b0c0d is not enrolled here.",
    ]


def test_a_moment_without_a_link_is_no_alarm(site):
    site.run(STEP_MS)
    site.set_link("ble", "it is restarting")
    check_nodes(site.db, site.settings, site.now_ms + MINUTE_MS)
    assert site.ever() == []


def test_tags_that_were_never_heard_are_one_alarm(site):
    for _ in range(10):
        site.add(link=None)
    site.run(4 * HOUR_MS)
    assert [alarm.kind for alarm in site.ever()] == ["link_down"]


@pytest.mark.parametrize("jump_ms", [2 * DAY_MS, -2 * DAY_MS])
def test_no_storm_after_the_host_was_down_or_its_clock_was_set(site, jump_ms):
    lost, *others = [site.add() for _ in range(6)]
    site.now_ms += 3 * DAY_MS
    del site.speaking[lost]
    site.run(3 * HOUR_MS)
    site.speaking = {}
    site.now_ms += jump_ms
    for tag in others:
        site.run(STEP_MS)
        site.speaking[tag] = "ble"
    site.run(3 * HOUR_MS)
    assert site.open() == [("node_silent", lost)]
    assert len(site.ever()) == 1


def test_a_low_battery_is_one_alarm_despite_noise_and_ends_when_charged(site):
    tag = site.add()
    for battery_mv in 3800, 3710, 3690, 3730, 3680, 3720, 4150:
        site.health[tag].battery_mv = battery_mv
        site.run(STEP_MS)
    (alarm,) = site.ever()
    assert alarm.reason == "Its battery is at 14% (3.69 V); charge it."
    assert alarm.ended_ms == site.now_ms


def test_the_same_volts_are_flat_or_full_by_chemistry():
    assert battery_percent(3350, Nodes()) <= 1
    assert battery_percent(3350, Nodes(battery_chemistry="lifepo4")) > 85
    assert battery_percent(4500, Nodes(battery_chemistry="alkaline", battery_cells=3)) > 85


@given(st.sampled_from(sorted(CURVES)), st.integers(1, 20_000), st.integers(0, 500))
def test_percent_rises_with_the_volts_and_stays_within_0_to_100(chemistry, battery_mv, more_mv):
    cells = Nodes(battery_chemistry=chemistry)
    assert (
        0
        <= battery_percent(battery_mv, cells)
        <= battery_percent(battery_mv + more_mv, cells)
        <= 100
    )


def test_days_left_follow_the_fall_since_the_last_charge(site):
    tag = site.add()
    volts, percents = CURVES["lipo"]

    def days_left_after(*levels):
        for percent in levels:
            site.now_ms += 12 * HOUR_MS
            site.health[tag].battery_mv = round(np.interp(percent, percents, volts))
            site.hear(tag)
        node = nodes.get_node(site.db, tag)
        return battery_of(site.db, node, site.settings, site.now_ms).days_left

    assert days_left_after(40, 30, 20) == pytest.approx(1)
    assert days_left_after(100) is None
    assert days_left_after(98, 96, 94, 92) == pytest.approx(23, abs=1)


@pytest.mark.parametrize(
    ("fault", "kind"),
    [(health.SENSOR_ABSENT, "sensor_absent"), (health.FLASH_FAILED, "memory_failed")],
)
def test_a_fault_that_a_node_reports_lasts_while_it_does(site, fault, kind):
    tag = site.add()
    site.health[tag].faults = fault | health.WATCHDOG_RESET
    site.run(3 * HOUR_MS, with_data=False)
    assert site.open() == [(kind, tag)]
    site.health[tag].faults = 0
    site.run(STEP_MS)
    assert site.open() == []


def test_a_tag_on_the_floor_is_one_alarm_though_kicked_and_ends_when_worn(site):
    tag = site.add()
    site.record(tag, lying(1, noise_mg=200))
    site.record(tag, lying(1))
    assert site.open() == []
    kicked = lying(3)
    for at in 30_000, 35_000, 40_000:
        kicked[at : at + 10 : 2] += 900
    site.record(tag, kicked)
    assert site.open() == [("tag_off", tag)]
    site.record(tag, lying(1, noise_mg=200))
    assert site.open() == [] and len(site.ever()) == 1


def test_a_sow_asleep_for_eight_hours_who_only_settles_is_wearing_her_tag(site):
    tag = site.add()
    mg = lying(8)
    mg[:, 0] += 40 * (np.arange(len(mg)) // 21_000 % 2)  # two degrees every hour and a half
    site.record(tag, mg)
    assert site.ever() == []


def test_a_gap_is_not_read_as_stillness(site):
    tag = site.add()
    site.record(tag, lying(1))
    site.run(2 * HOUR_MS, with_data=False)
    site.record(tag, lying(1)[:9600])
    assert site.ever() == []


def test_a_stuck_sensor_is_not_a_fallen_tag(site):
    tag = site.add()
    site.record(tag, lying(1, noise_mg=0))
    assert site.open() == [("sensor_stuck", tag)]
    site.record(tag, lying(7, noise_mg=0))
    site.record(tag, lying(1, noise_mg=200))
    assert site.open() == [] and len(site.ever()) == 1
