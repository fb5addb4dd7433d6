"""The site's clock against power cuts and people who set it, with a real node as witness."""

from random import Random

import numpy as np
import pytest

from byre.clock import HARMLESS_MS, Reading, SiteClock, Trust, read_machine
from byre.ingest.service import Ingest
from byre.records import Pattern, Samples
from byre.settings.sections import Settings, Storage
from byre.sim.radio import visit
from byre.sow.summarise import summarise
from byre.store import activity, clock, documents, flaps, raw
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, wall_clock_ms
from byre.transfer.upkeep import upkeep

YEAR_MS = 365 * DAY_MS


class Pi:
    """The pen's host. Its clock is `wrong_ms` off, unless it is synchronised."""

    refused = None

    def __init__(self, pen, synchronised=True, wrong_ms=0):
        self.pen, self.synchronised, self.wrong_ms = pen, synchronised, wrong_ms
        self.boot(0)

    def read(self):
        system_ms = self.true_ms + self.wrong_ms * (not self.synchronised)
        return Reading(system_ms, self.true_ms - self.booted_ms, self.synchronised)

    def boot(self, minute):
        self.true_ms = self.pen.at(minute)
        self.booted_ms = self.true_ms - 20_000
        self.clock, self.ingest = clock.keep_time(self.pen.db, self.read), Ingest(self.pen.db)

    def boot_offline(self, minute, wrong_ms):
        self.synchronised, self.wrong_ms = False, wrong_ms
        self.boot(minute)

    def visit(self, *minutes):
        for minute in minutes:
            self._talk = self.ingest.open("test")
            assert visit(self.pen.node, self, self.pen.at(minute))
            clock.save(self.pen.db)

    def poll(self, now_ms):
        self.true_ms = now_ms
        return self._talk.poll(self.clock.now_ms())

    def feed(self, chunk, now_ms):
        self.true_ms = now_ms
        return self._talk.feed(chunk, self.clock.now_ms())

    @property
    def error_ms(self):
        return self.clock.now_ms() - self.true_ms


@pytest.mark.parametrize("wrong_ms", [-40 * MINUTE_MS, -1_800_000_000_000, 3 * DAY_MS, YEAR_MS])
def test_a_node_that_ran_through_a_power_cut_tells_the_host_the_time(make_pen, wrong_ms):
    pen = make_pen(minutes=60)
    pi = Pi(pen)
    pi.visit(0, 10)
    pi.boot_offline(50, wrong_ms)
    assert "The host" in clock.doubt(pen.db)
    pi.visit(51, 63)
    assert abs(pi.error_ms) < 1000 and clock.trust(pen.db) == Trust.SURE
    assert ("behind" if wrong_ms < 0 else "ahead") in clock.doubt(pen.db)
    assert np.array_equal(pen.stored().mg, pen.mg) and abs(pen.time_errors_ms()).max() < 1000
    pi.synchronised = True
    assert (pi.error_ms, clock.doubt(pen.db)) == (0, None)


def test_a_short_cut_is_not_taken_for_the_drift_of_a_long_unheard_node(make_pen):
    pi = Pi(make_pen("flap", minutes=0, drift_ppm=40))
    pi.visit(0, 10, 20)
    pi.boot_offline(600, -4 * MINUTE_MS)
    pi.visit(600)
    assert abs(pi.error_ms) < 5000


def test_a_clock_with_a_battery_is_confirmed_by_a_node(make_pen):
    pi = Pi(make_pen(minutes=1))
    pi.visit(0)
    pi.boot_offline(50, 0)
    pi.visit(51)
    assert (pi.error_ms, clock.doubt(pi.pen.db)) == (0, None)


@pytest.mark.parametrize("raw_lost", [False, True])
def test_only_what_the_wrong_clock_placed_is_moved(make_pen, raw_lost):
    pen = make_pen("both", minutes=90)
    history = [Pattern(pen.at(-day * 1440), ((1, 500),)) for day in (20, 10, 1)]
    for pattern in history:
        flaps.put_pattern(pen.db, pen.id, pattern)
    pi = Pi(pen)
    pi.visit(0, 10, 20)
    before = pen.summaries().copy()
    pen.cut_power(20, off_s=1800)
    pen.node.play_reeds(pen.at(55), [(2, 500)])
    pi.boot_offline(50, -30 * DAY_MS)
    pi.visit(51, 60, 70)
    assert pen.at(20) < pi.clock.now_ms() < pi.true_ms
    if raw_lost:
        raw.set_aside(pen.db, pi.true_ms)
    count = pen.summaries()["count"].sum()
    pi.synchronised = True
    pi.visit(70.1)

    *old, new = flaps.read_patterns(pen.db, pen.id)
    assert old == history and new.start_ms == pytest.approx(pen.at(55), abs=300)
    assert pen.summaries()[: len(before) - 1].tolist() == before[:-1].tolist()
    assert pen.summaries()["count"].sum() == count
    starts_ms = pen.summaries()["start_ms"]
    assert not ((pen.at(22) < starts_ms) & (starts_ms < pen.at(47))).any()
    if not raw_lost:
        assert pen.summaries().tolist() == summarise(pen.stored()).tolist()


def test_a_wrong_year_on_a_new_site_does_not_stick(make_pen):
    pen = make_pen("both", minutes=30)
    pen.node.play_reeds(pen.at(5), [(1, 500)])
    pi = Pi(pen, synchronised=False, wrong_ms=YEAR_MS)
    pi.visit(0, 10)
    pi.synchronised = True
    pi.visit(20, 33)
    assert np.array_equal(pen.stored().mg, pen.mg) and abs(pen.time_errors_ms()).max() < 1000
    (pattern,) = flaps.read_patterns(pen.db, pen.id)
    assert pattern.start_ms == pytest.approx(pen.at(5), abs=300)
    assert activity.span(pen.db, pen.id)[1] < pen.at(35)


@pytest.mark.parametrize("wrong_ms", [YEAR_MS, 5 * DAY_MS])
def test_a_clock_in_doubt_deletes_nothing(make_pen, wrong_ms):
    pen = make_pen(minutes=0)
    raw.add_samples(pen.db, pen.id, Samples(np.array([pen.at(0)]), np.ones((1, 3), np.int16)))
    pi = Pi(pen)
    clock.save(pen.db)
    pi.boot_offline(10, wrong_ms)
    upkeep(pen.db, Settings(simulated=True, storage=Storage(keep_raw_days=3)), pi.clock.now_ms())
    assert len(pen.stored().mg) == 1


@pytest.mark.parametrize("seed", range(20))
def test_without_a_network_time_never_runs_backwards(seed):
    random, system_ms, steady_ms = Random(seed), 1_800_000_000_000, 0
    site_clock = SiteClock(None, lambda: Reading(system_ms, steady_ms, False))
    for _ in range(200):
        state, passed_ms = site_clock.state(), random.randrange(HOUR_MS * 12)
        system_ms += passed_ms + random.choice([0, 0, 1, -1]) * round(10 ** random.uniform(3.4, 11))
        steady_ms += passed_ms
        if random.random() < 0.2:
            passed_ms, steady_ms = 0, random.randrange(MINUTE_MS)
            site_clock = SiteClock(state, lambda: Reading(system_ms, steady_ms, False))  # noqa: B023
        assert 0 <= site_clock.now_ms() - state.time_ms - passed_ms <= 91 * DAY_MS


def test_commands_go_by_the_sites_time_until_a_person_trusts_the_clock(db, byre, monkeypatch):
    monkeypatch.setattr("byre.clock._is_synchronised", lambda _: False)
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={db.home / 'no-bus'}")
    system_ms, steady_ms, _ = read_machine()
    documents.save(db, clock.DOCUMENT, clock.ClockState(system_ms, steady_ms, 6 * HOUR_MS))
    running = clock.keep_time(db)
    port = "--port", db.home / "no-board"
    assert "PROBLEM  The host's clock is 6 h behind" in byre("doctor", *port, fails=True).stdout
    assert "Nothing is deleted" in byre("disk", "--keep-raw-days", 1).stderr
    assert wall_clock_ms() - system_ms == pytest.approx(6 * HOUR_MS, abs=HARMLESS_MS)

    assert "behind" not in byre("doctor", "--trust-clock", *port, fails=True).stdout
    clock.save(db)
    for now_ms in running.now_ms(), wall_clock_ms():
        assert now_ms == pytest.approx(system_ms, abs=HARMLESS_MS)
