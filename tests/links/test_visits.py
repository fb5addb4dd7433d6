"""Visits spaced by need: the firmware's logic against the host's station, on virtual time."""

import numpy as np
import pytest

from byre.daemon.station import HostStation
from byre.ingest.service import Ingest
from byre.monitors.nodes import KINDS, check_nodes
from byre.records import Forecast, SowEvent
from byre.settings.sections import Settings
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import activity, alarms, forecasts, herd, nodes, tags
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from byre_shared.summary import WINDOW_MS
from byre_shared.ticks import TICKS_MASK
from rig.device import bluetooth
from rig.live_nodes import RadioNode
from rig.sows_with_tags import fit_on_a_sow

START_MS = 20_700 * DAY_MS + 23 * MINUTE_MS
TAG = "0a0b0c0d"


class Barn:
    def __init__(self, db, mg=None, **options):
        self.db = db
        mg = np.tile([[0, 0, 1000], [0, 200, 900]], (50_000, 1)) if mg is None else mg
        self.node = SimNode(TAG, bytes(32), START_MS, mg, **options)
        nodes.enrol(db, nodes.Enrolment(TAG, bytes(32), "tag", "", START_MS))
        self.station = HostStation(db, Ingest(db).open, print)
        self.due_ms = START_MS + 1000

    def call(self):
        """Returns when, and until when the host then has summaries."""
        talk, now_ms, node = self.station.open("ble"), self.due_ms, self.node
        reset, waits_ms = node.uplink.reset, []
        node.uplink.reset = lambda: (waits_ms.append(node.uplink.next_visit_ms), reset())
        assert visit(node, talk, now_ms)
        node.uplink.reset = reset
        self.due_ms += round(waits_ms[-1] * node.sample_ms / 250)
        starts_ms = activity.read_summaries(self.db, TAG)["start_ms"]
        return now_ms, starts_ms.max(initial=0) + WINDOW_MS

    def spacing_minutes(self, now_ms):
        self.due_ms, self.node = now_ms, SimNode(TAG, bytes(32), now_ms - 1000)
        self.node.recorder.boot = now_ms.to_bytes(6)
        times_ms = [self.call()[0] for _ in range(3)]
        assert nodes.get_node(self.db, TAG).visit_ms == pytest.approx(
            np.diff(times_ms)[1], abs=2000
        )
        return round(np.diff(times_ms)[1] / MINUTE_MS)


def test_a_tag_calls_often_only_around_farrowing(db):
    barn, due_ms = Barn(db), START_MS + 10 * DAY_MS
    fit_on_a_sow(db, TAG, "7", START_MS, due_ms)
    herd.record_event(db, "7", SowEvent("farrowed", due_ms + DAY_MS))
    days = 1, 4, 10, 13, 15, 30
    assert [barn.spacing_minutes(START_MS + day * DAY_MS) for day in days] == [
        60,
        15,
        15,
        15,
        60,
        60,
    ]


def test_signs_of_farrowing_outweigh_a_wrong_due_date(db):
    barn = Barn(db)
    fit_on_a_sow(db, TAG, "7", START_MS, START_MS + 20 * DAY_MS)
    forecasts.save(db, "7", Forecast(START_MS, "watching", 0, 0.1, 0.3), 0, None)
    assert barn.spacing_minutes(START_MS + HOUR_MS) == 15


@pytest.mark.parametrize("drift_ppm", [-3300, 3300])
def test_hourly_visits_bring_each_whole_hour_within_a_minute(db, drift_ppm):
    """A sow is judged when her hour is whole, so no alarm waits for the longer spacing."""
    barn = Barn(db, drift_ppm=drift_ppm)
    fit_on_a_sow(db, TAG, "7", START_MS, START_MS + 20 * DAY_MS)
    barn.call()
    for hour in range(1, 6):
        now_ms, stored_until_ms = barn.call()
        end_ms = (START_MS // HOUR_MS + hour) * HOUR_MS
        assert end_ms <= stored_until_ms and end_ms < now_ms < end_ms + MINUTE_MS


@pytest.mark.parametrize("worn", [False, True])
def test_only_a_spare_tag_dozes_and_only_while_it_lies_still(db, worn):
    mg = np.tile([0, 0, 1000], (6 * 14_400, 1))
    mg[5 * 14_400 :: 2] = (0, 500, 800)
    barn = Barn(db, mg)
    if worn:
        herd.save_sow(db, "7")
        tags.fit(db, TAG, "7", START_MS)
    barn.call()
    recorder = barn.node.recorder
    barn.node.run_until(START_MS + 4 * HOUR_MS)
    backlog_bytes = recorder.report().backlog_bytes
    barn.node.run_until(START_MS + 5 * HOUR_MS - MINUTE_MS)
    assert recorder.dozing() == (recorder.report().backlog_bytes == backlog_bytes) == (not worn)
    assert not recorder.urgent

    barn.node.run_until(START_MS + 5 * HOUR_MS + 3 * MINUTE_MS)
    assert not recorder.dozing() and recorder.urgent == (not worn)
    barn.due_ms = START_MS + 5 * HOUR_MS + 10 * MINUTE_MS
    barn.call()
    moving = activity.read_summaries(db, TAG, START_MS + 5 * HOUR_MS - WINDOW_MS)["moving"]
    assert moving[-4:].tolist() == [479] * 4 and moving[-5] > 0


def test_a_dozing_tag_that_is_fitted_is_missed_until_it_wakes_and_then_dozes_no_more(db):
    mg = np.tile([0, 0, 1000], (10 * 14_400, 1))
    mg[round(6.2 * 14_400)] = (0, 500, 800)
    barn, fitted_ms = Barn(db, mg), START_MS + 4 * HOUR_MS
    barn.call()
    barn.node.run_until(fitted_ms)
    assert barn.node.recorder.dozing()
    fit_on_a_sow(db, TAG, "7", fitted_ms, fitted_ms + DAY_MS)
    for minute in range(0, 125, 4):
        check_nodes(db, Settings(), fitted_ms + minute * MINUTE_MS)
    assert [each.alarm.kind for each in alarms.open_alarms(db, KINDS)] == ["node_silent"]

    barn.due_ms = START_MS + 6 * HOUR_MS + 15 * MINUTE_MS
    barn.node.run_until(barn.due_ms)
    assert barn.node.recorder.urgent
    barn.call()
    barn.node.run_until(START_MS + 10 * HOUR_MS)
    assert not barn.node.recorder.dozing()


def test_a_dozing_tag_leaves_its_radio_off_but_for_one_call_a_day(monkeypatch):
    """No start succeeds here, so each shows as a failure. A drawer of tags all call at once, so
    each tries a few times; but not day after day where there is no host."""
    monkeypatch.setattr(bluetooth.BLE, "failing_starts", 99)
    tag = RadioNode(minutes=0)
    recorder, ticks = tag.node.recorder, tag.node.ticks
    recorder.spare, recorder.urgent, calls_h = True, False, []
    for window in range(50 * 30):
        ticks = ticks + WINDOW_MS & TICKS_MASK
        recorder.add_sample(ticks, [0, 0, 1000])
        recorder.tend(ticks)
        if recorder.dozing():
            tag.link.poll(ticks)
            calls_h += [window // 30] * recorder.radio_failures
            recorder.radio_failures = 0
    assert calls_h == [24] * 6 + [48]
