"""Import, export and reanalysis, through their commands."""

import io
import json
from datetime import UTC
from random import Random

import numpy as np
import polars as pl
import pytest

from byre.files.writing import sample_columns, write_table
from byre.ingest.service import Ingest
from byre.monitors.flaps import check_flaps
from byre.monitors.sows import check_sows
from byre.notify.planner import plan_alarms
from byre.records import Gap, Pattern, Samples, SowEvent
from byre.settings.sections import Destination, Notify, Settings
from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sim.flap import simulate
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import activity, alarms, flaps, gaps, herd, nodes, outbox, passages, raw, tags
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, wall_clock_ms
from rig.flap_site import IN, KNOCKS, OUT, PEEK_OUT, Site, runs_of

START_MS = 20_000 * DAY_MS
ONSET_MS = START_MS + 5 * DAY_MS + 6 * HOUR_MS
NODE, KEY, NAME = "0a0b0c0d", bytes(32), "=1+1/007"


@pytest.fixture(scope="module")
def sow():
    return SimulatedSow(NAME, START_MS, ONSET_MS, UTC, 3, Truth(onset_ms=ONSET_MS))


@pytest.fixture
def recorded(tmp_path, sow):
    def write(name, start_ms, end_ms, animal="101"):
        write_table(tmp_path / name, sample_columns(animal, sow.samples(start_ms, end_ms), UTC))
        return tmp_path / name

    return write


def table(result):
    return pl.read_csv(io.StringIO(result.stdout), infer_schema=False)


def dump(db):
    return [list(each.connection.iterdump()) for each in (db, raw.raw_database(db))]


def findings(db):
    found = [logged.alarm for logged in alarms.recent(db)]
    return [
        (a.kind, a.subject, a.time_ms, a.expected_ms, a.earliest_ms, a.latest_ms) for a in found
    ]


def stored(db, source):
    chunks = list(raw.read_samples(db, source))
    return np.concatenate([np.column_stack([chunk.time_ms, chunk.mg]) for chunk in chunks])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_export_then_import_gives_the_same_samples_and_findings(
    db, byre, sow, tmp_path, monkeypatch, ending
):
    # Her raw samples were kept only for the last hour, which comes from a tag whose clock drifts.
    live_ms = ONSET_MS - HOUR_MS
    nodes.enrol(db, nodes.Enrolment(NODE, KEY, "tag", enrolled_ms=live_ms))
    herd.save_sow(db, NAME)
    herd.record_event(db, NAME, SowEvent("due", ONSET_MS))
    tags.fit(db, NODE, NAME, START_MS)
    activity.add_summaries(db, NODE, sow.summaries(START_MS, live_ms))
    node = SimNode(NODE, KEY, live_ms, sow.samples(live_ms, ONSET_MS).mg, drift_ppm=900)
    ingest = Ingest(db)
    for now_ms in range(live_ms, ONSET_MS + 11 * MINUTE_MS, 5 * MINUTE_MS):
        visit(node, ingest.open("sim"), now_ms)
    check_sows(db, Settings(timezone="UTC"), ONSET_MS)
    byre("export", "--out", folder := tmp_path / "export", "--format", ending)

    about = json.loads((folder / "about.json").read_text())
    assert "in g" in about["tables"]["samples"]["about"] and "model" in about["model_version"]
    monkeypatch.setenv("BYRE_HOME", str(tmp_path / "other"))
    byre("settings", "timezone=UTC")
    byre("import", folder)
    other, source = Database(tmp_path / "other"), activity.file_source(NAME)
    assert np.array_equal(stored(other, source), stored(db, NODE))
    assert np.array_equal(activity.read_summaries(other, source), activity.read_summaries(db, NODE))
    assert findings(other) == findings(db) and findings(db)[-1][0] == "farrowing"

    phone = Notify((Destination("phone", "json://localhost"),))
    plan_alarms(other, Settings(notify=phone), wall_clock_ms())
    assert not outbox.backlogs(other)


def test_a_second_import_changes_nothing(db, byre, recorded, save):
    shares = save("animal,time,active\nB,2027-01-01 00:00,0.5\nB,2027-01-01 00:15,0.25\n")
    files = recorded("a.csv", START_MS, START_MS + 5 * MINUTE_MS), shares
    first = byre("import", *files)
    assert first.stdout.splitlines() == [
        "101: 1,200 new samples, 0 already stored",
        "B: 2 new shares, 0 already stored",
    ]
    assert "4 Hz in g" in first.stderr and "times in UTC" in first.stderr
    before = dump(db)
    assert (
        "0 new samples, 1,200 already stored\nB: 0 new shares, 2" in byre("import", *files).stdout
    )
    assert "1,200 with other values" in byre("import", files[0], "--counts-per-g", 1.1).stdout
    assert dump(db) == before


def test_files_that_split_or_overlap_a_window_give_what_one_file_gives(db, byre, recorded):
    minutes = [(3, 7), (0, 3), (5, 9)]
    for index, (first, end) in enumerate(minutes):
        byre("import", recorded(f"{index}.csv", *(START_MS + MINUTE_MS * np.array([first, end]))))
    byre("import", recorded("all.csv", START_MS, START_MS + 9 * MINUTE_MS, "whole"))
    assert np.array_equal(stored(db, "file:101"), stored(db, "file:whole"))
    summaries = [activity.read_summaries(db, source) for source in ("file:101", "file:whole")]
    assert np.array_equal(*summaries)


def test_a_file_with_a_bad_name_in_it_stores_nothing(db, byre, save):
    path = save(f"animal,time,active\nA,2027-01-01 00:00,1\n{'B' * 999},2027-01-01 00:00,1\n")
    assert "table.csv" in byre("import", path, fails=True).stderr and not herd.has_sows(db)


def test_exports_show_gaps_and_never_rest(byre, recorded):
    byre("import", recorded("a.csv", START_MS, START_MS + HOUR_MS))
    byre("import", recorded("b.csv", START_MS + 2 * HOUR_MS, START_MS + 150 * MINUTE_MS))
    hours = table(byre("export", "hours"))
    assert hours["coverage"].to_list() == ["1.0", "0.0", "0.5"]
    assert hours["active"].is_null().to_list() == [False, True, False]
    assert table(byre("export", "gaps")).rows() == [
        ("101", iso(START_MS + HOUR_MS, UTC), iso(START_MS + 2 * HOUR_MS, UTC), "no_data")
    ]
    since = iso(START_MS + 2 * HOUR_MS, UTC)
    assert table(byre("export", "hours", "--from", since)).equals(hours[2:])
    assert len(table(byre("export", "--from", since, "--animal", "101"))) == 30 * 240
    assert "no animal or tag '9'" in byre("export", "--animal", 9, fails=True).stderr
    assert "no samples" in byre("export", "--to", "2020-01-01", fails=True).stderr


def test_a_tag_is_exported_under_its_sow_and_otherwise_its_own_name(db, byre, tmp_path):
    nodes.enrol(db, nodes.Enrolment(NODE, KEY, "tag", "blue"))
    herd.save_sow(db, "101")
    tags.fit(db, NODE, "101", START_MS + 500)
    raw.add_samples(db, NODE, Samples(START_MS + 250 * np.arange(4), np.ones((4, 3), np.int16)))
    gaps.add_gap(db, NODE, Gap(START_MS + 750, START_MS + 900, "uncertain"))
    rows = table(byre("export")).select("animal", "x", "unit", "time_uncertain").rows()
    assert (
        rows == [("101", "0.001", "g", mark) for mark in "01"] + [("blue", "0.001", "g", "0")] * 2
    )

    # Gravity would suggest nothing here, so the unit column has to be heeded.
    byre("export", "--animal", "blue", "--out", tmp_path / "blue.csv.gz")
    assert "in g" in byre("import", tmp_path / "blue.csv.gz", "--animal", "copy").stderr
    assert np.array_equal(stored(db, "file:copy"), stored(db, NODE))
    assert "not an empty folder" in byre("export", "--out", tmp_path, fails=True).stderr


def test_exported_passages_can_be_read_by_habits(db, byre, tmp_path):
    runs = tuple(simulate("plain", Random(0)).runs)
    flaps.put_pattern(db, NODE, Pattern(START_MS, runs))
    check_flaps(db, Settings(), START_MS + MINUTE_MS)
    assert table(byre("export", "reeds"))["duration_ms"].to_list() == [str(ms) for _, ms in runs]
    byre("export", "passages", "--out", path := tmp_path / "passages.csv")
    assert json.loads(byre("habits", path, "--json").stdout)["passages"] == 1


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("swapped_there", ["", "door"])
def test_export_then_import_gives_the_same_passages_and_presence(
    db, byre, tmp_path, monkeypatch, ending, swapped_there
):
    byre("settings", "timezone=UTC", "cat.swapped_reeds=door")
    site = Site(db, start="2024-01-10T12:00", swapped_reeds=("door",))
    for runs in (IN, OUT, PEEK_OUT, runs_of("1:9000"), KNOCKS, IN):
        site.play(runs)
        site.wait(13 * HOUR_MS)
    passages.correct(db, 3, "out")
    passages.set_presence(db, site.settings.cat, "in", site.now_ms)
    site.wait(1)
    byre("export", "--out", folder := tmp_path / "export", "--format", ending)
    exported = [byre("export", name).stdout for name in ("passages", "reeds", "presence")]

    monkeypatch.setenv("BYRE_HOME", str(tmp_path / "other"))
    byre("settings", "timezone=UTC", f"cat.swapped_reeds={swapped_there}")
    assert "6 new patterns" in byre("import", folder).stdout
    assert "0 new patterns, 6 already" in byre("import", folder).stdout
    other = Database(tmp_path / "other")
    assert passages.read_passages(other) == passages.read_passages(db)
    assert passages.presence(other, site.settings.cat) == site.presence
    assert [byre("export", name).stdout for name in ("passages", "reeds", "presence")] == exported
    assert sorted(findings(other)) == sorted(findings(db)) and len(findings(db)) > 2
    assert not passages.changes_after(other, 0)


def test_the_export_of_a_sow_holds_nothing_of_the_cat(db, byre, tmp_path):
    Site(db).play(OUT)
    herd.save_sow(db, "101")
    byre("export", "--animal", "101", "--out", tmp_path / "export")
    assert {file.stem for file in (tmp_path / "export").iterdir()} == {"about", "herd"}


def test_reanalysis_gives_what_classify_gives_for_the_file(db, byre, recorded, tmp_path):
    path = recorded("a.csv", START_MS + 23 * HOUR_MS, START_MS + 25 * HOUR_MS)
    lesson = recorded("b.csv", START_MS + 7 * HOUR_MS, START_MS + 8 * HOUR_MS)
    model = tmp_path / "model.json"
    byre("train", lesson, "--window", 70, "--method", "mpkf", "--out", model)
    byre("import", path)
    before = dump(db)
    for choice in (), ("--model", model):
        again, direct = table(byre("reanalyse", *choice)), table(byre("classify", path, *choice))
        assert again["animal", "start", "label"].equals(direct["animal", "start", "label"])
    assert dump(db) == before
    fingerprint = again["model"][0].split()[-1]
    assert (db.home / "models" / f"{fingerprint}.json").read_bytes() == model.read_bytes()


def test_reanalysis_of_alarms_follows_the_settings_and_leaves_the_log(db, byre, sow):
    herd.save_sow(db, "101")
    herd.record_event(db, "101", SowEvent("due", ONSET_MS))
    activity.add_summaries(db, "file:101", sow.summaries())
    check_sows(db, Settings(timezone="UTC"), ONSET_MS)
    logged = table(byre("export", "alarms"))
    assert table(byre("reanalyse", "--alarms"))["kind", "time"].equals(logged["kind", "time"])
    byre("settings", "herd.farrowing_method=cusum")
    assert not table(byre("reanalyse", "--alarms"))["reason"].equals(logged["reason"])
    assert table(byre("export", "alarms")).equals(logged)


def test_exported_alarms_follow_the_herd_book_without_a_daemon(db, byre, sow, save):
    herd.save_sow(db, "101")
    activity.add_summaries(db, "file:101", sow.summaries())
    check_sows(db, Settings(timezone="UTC"), wall_clock_ms())
    byre("herd", "import", save(f"sow,due\n101,{iso(START_MS, UTC)}\n"))
    assert "overdue" in table(byre("export", "alarms"))["kind"]


def test_alarms_found_in_removed_data_are_withdrawn(byre, db, recorded, save):
    byre("herd", "import", save(f"sow,due\n101,{iso(ONSET_MS, UTC)}\n"))
    byre("import", recorded("a.parquet", START_MS, ONSET_MS))
    assert any(logged.alarm.kind == "farrowing" for logged in alarms.recent(db))
    byre("unimport", "101", "--from", iso(ONSET_MS - 2 * DAY_MS, UTC), "--yes")
    assert all(each.withdrawn_ms for each in alarms.recent(db) if each.alarm.kind == "farrowing")
