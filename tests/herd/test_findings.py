"""Findings are a function of the data alone: not of batches, order, restarts or reused tags."""

import json
from dataclasses import replace
from datetime import UTC
from random import Random

import numpy as np
import pytest

from byre.alarms.wording import alarm_json
from byre.files.writing import time_column, write_table
from byre.ingest.service import Ingest
from byre.monitors.sows import check_sows, replay_sows
from byre.records import SowEvent
from byre.settings.sections import Settings
from byre.sim.barn import farrowing_batch
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import activity, alarms, forecasts, herd, nodes, raw, tags
from byre.store.database import Database, scratch_database
from byre.times import DAY_MS, HOUR_MS, iso, parse_time

SETTINGS = Settings(timezone="UTC")
START_MS = parse_time("2026-03-02T09:00", UTC)
TAG, KEY = "0000abcd", bytes(range(32))


def enter(db, sow, tag=TAG):
    herd.save_sow(db, sow.name)
    for event in sow.events:
        herd.record_event(db, sow.name, event)
    tags.fit(db, tag, sow.name, sow.start_ms)


def standing(db):
    found = [logged.alarm for logged in alarms.after(db, 0) if logged.withdrawn_ms is None]
    return sorted(found, key=lambda alarm: (alarm.subject, alarm.time_ms, alarm.kind))


def all_at_once(sow, summaries, now_ms):
    with scratch_database() as db:
        enter(db, sow)
        activity.add_summaries(db, TAG, summaries)
        replay_sows(db, SETTINGS, {sow.name: now_ms})
        return standing(db)


@pytest.mark.parametrize("disorder_h", [0, 9])
def test_late_and_disordered_data_ends_in_the_same_findings(db, disorder_h):
    sows = farrowing_batch(3, START_MS, 8, UTC, seed=3)
    random, arrivals = Random(1), []
    for sow in sows:
        enter(db, sow, sow.name)
        for part in np.array_split(sow.summaries(), 130):
            delay_ms = 120_000 + random.randint(0, disorder_h * HOUR_MS)
            arrivals.append((int(part["start_ms"][-1]) + delay_ms, sow.name, part))
    for now_ms, tag, part in sorted(arrivals, key=lambda arrival: arrival[0]):
        activity.add_summaries(db, tag, part)
        check_sows(db, SETTINGS, now_ms)
    now_ms += 2 * HOUR_MS
    check_sows(db, SETTINGS, now_ms)

    expected = [alarm for sow in sows for alarm in all_at_once(sow, sow.summaries(), now_ms)]
    assert "farrowing" in {alarm.kind for alarm in expected}
    assert [replace(alarm, reason="") for alarm in standing(db)] == [
        replace(alarm, reason="") for alarm in expected
    ]
    if not disorder_h:
        assert len(alarms.recent(db)) == len(expected)


def test_live_restarted_summary_only_and_replayed_runs_agree(db, byre, tmp_path, monkeypatch):
    """The host restarts every six hours, and for the last day has no room for raw samples."""
    sows = farrowing_batch(40, START_MS, 4, UTC, seed=5)
    sow = next(
        sow
        for sow in sorted(sows, key=lambda sow: sow.truth.onset_ms)
        if any(a.kind == "farrowing" for a in all_at_once(sow, sow.summaries(), sow.truth.onset_ms))
    )
    end_ms = sow.truth.onset_ms // HOUR_MS * HOUR_MS + HOUR_MS
    samples = sow.samples(0, end_ms)
    nodes.enrol(db, nodes.Enrolment(TAG, KEY, "tag", enrolled_ms=START_MS))
    enter(db, sow)
    node = SimNode(TAG, KEY, START_MS, samples.mg // 4 * 4)
    for now_ms in [*range(START_MS, end_ms, 6 * HOUR_MS), end_ms + 1000]:
        if now_ms > end_ms - DAY_MS:
            monkeypatch.setattr(raw, "room_bytes", lambda _: 0)
        restarted = Database(db.home, durable=False)
        with Ingest(restarted, tmp_path / "capture") as ingest:
            assert visit(node, ingest.open("sim"), now_ms)
        check_sows(restarted, SETTINGS, now_ms)
    assert raw.span(db, TAG)[1] < end_ms - 12 * HOUR_MS

    def farrowing(objects):
        keys = "kind", "animal", "time", "expected", "earliest", "latest"
        return [[each[key] for key in keys] for each in objects if "farrow" in each.get("kind", "")]

    def replayed(*arguments):
        return farrowing(map(json.loads, byre("replay", *arguments, "--json").stdout.splitlines()))

    columns = dict(zip("xyz", (samples.mg // 4 * 4 / 1000).T, strict=True))
    write_table(tmp_path / "her.parquet", {"time": time_column(samples.time_ms, UTC), **columns})
    moved_in, due = (iso(event.time_ms, UTC) for event in sow.events)
    (tmp_path / "sows.csv").write_text(f"animal,moved_in,due\n{sow.name},{moved_in},{due}\n")

    live = farrowing(alarm_json(alarm, UTC) for alarm in standing(db))
    assert live and live == replayed(tmp_path / "capture")
    assert live == replayed(
        tmp_path / "her.parquet", "--animal", sow.name, "--sows", tmp_path / "sows.csv"
    )


def test_nothing_carries_over_between_batches_and_weaning_raises_nothing(db):
    expected = []
    for batch in range(3):
        move_in_ms = START_MS + batch * 36 * DAY_MS
        sows = farrowing_batch(2, move_in_ms, 36, UTC, seed=batch)
        weaned_ms = move_in_ms + 33 * DAY_MS
        for tag, sow in zip(("tag1", "tag2"), sows, strict=True):
            enter(db, sow, tag)
            sow.events += (SowEvent("farrowed", sow.truth.onset_ms), SowEvent("weaned", weaned_ms))
        for now_ms in range(move_in_ms, move_in_ms + 36 * DAY_MS + 1, DAY_MS):
            for tag, sow in zip(("tag1", "tag2"), sows, strict=True):
                day = sow.summaries(now_ms - DAY_MS, now_ms)
                if now_ms > weaned_ms:
                    day["moving"] = day["movement_mg"] = 0  # it lies on a shelf
                activity.add_summaries(db, tag, day)
                for event in sow.events[2:]:
                    if now_ms - DAY_MS < event.time_ms <= now_ms:
                        herd.record_event(db, sow.name, event)
            check_sows(db, SETTINGS, now_ms)
            if now_ms == move_in_ms:
                assert {forecasts.of_sow(db, sow.name).chance_24h for sow in sows} == {None}
        for sow in sows:
            alone = all_at_once(sow, sow.summaries(0, weaned_ms), now_ms)
            assert all(alarm.time_ms < weaned_ms and alarm.ended_ms for alarm in alone)
            expected += alone
    assert expected and standing(db) == expected


def test_imported_history_is_logged_and_sends_nothing(db):
    (sow,) = farrowing_batch(1, START_MS, 8, UTC, seed=3)
    activity.add_shares(db, activity.file_source(herd.ensure_sow(db, sow.name)), sow.shares())
    check_sows(db, SETTINGS, sow.end_ms + HOUR_MS)
    assert standing(db) and alarms.to_tell(db) == []


@pytest.mark.parametrize("command", ["replay", "import"])
def test_daily_shares_are_refused(db, byre, tmp_path, command):
    rows = "".join(f"7,2026-03-0{day}T00:00,0.2\n" for day in range(1, 9))
    (tmp_path / "days.csv").write_text("animal,time,active\n" + rows)
    assert "too coarse" in byre(command, tmp_path / "days.csv", fails=True).stderr
    assert not herd.has_sows(db)
