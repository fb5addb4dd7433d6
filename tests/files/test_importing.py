"""What an import refuses, how it copes with size, and taking it out again."""

from datetime import UTC
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from byre.errors import ByreError
from byre.files import samples as reader
from byre.files import shelf, sources
from byre.files.options import ReadOptions
from byre.files.recordings import read_recording
from byre.records import Shares
from byre.store import activity, feeds, herd, raw
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, iso, parse_time, to_local, wall_clock_ms
from byre.transfer.unimporting import remove_imported

START_MS = parse_time("2026-03-26T06:00", UTC)


def table(time_ms, cell=str, scale=1):
    return "time,x,y,z\n" + "".join(
        f"{cell(ms)},{n % 90},0,{1000 * scale}\n" for n, ms in enumerate(time_ms.tolist())
    )


def stored_ms(db, animal="table"):
    return [
        ms for each in raw.read_samples(db, activity.file_source(animal)) for ms in each.time_ms
    ]


def test_one_row_in_the_future_stores_nothing(byre, db, save):
    ahead = iso(wall_clock_ms() + HOUR_MS, UTC)
    path = save(table(START_MS + 250 * np.arange(20)) + f"{ahead},0,0,1000\n")
    assert "in the future" in byre("import", path, fails=True).stderr
    assert not herd.has_sows(db)


def test_wrong_gravity_is_refused_by_import_and_train_and_told_by_replay(byre, db, save, tmp_path):
    path = save(table(START_MS + 250 * np.arange(20), scale=2))
    assert "--counts-per-g (about 2000)" in byre("import", path, fails=True).stderr
    assert "gravity" in byre("train", path, "--out", tmp_path / "m.json", fails=True).stderr
    assert "warning: gravity" in byre("replay", path).stderr and not herd.has_sows(db)
    assert "20 new samples" in byre("import", path, "--counts-per-g", 2000).stdout


def test_an_export_always_loads(byre, db, save):
    time_ms = wall_clock_ms() // 250 * 250 + DAY_MS + 250 * np.arange(9)
    rows = "".join(
        f"Page 3,{iso(ms, UTC)},0,0,{n // 8 * 5},g,0\n" for n, ms in enumerate(time_ms.tolist())
    )
    assert "future" in byre("import", save("animal,time,x,y,z,unit,time_uncertain\n" + rows)).stderr
    assert stored_ms(db, "Page 3") == time_ms.tolist()


@pytest.mark.parametrize("step_ms", [250, 100, 30_000])
@pytest.mark.parametrize("order", [1, -1])
def test_a_shelved_recording_is_the_same_as_one_in_memory(
    save, tmp_path, monkeypatch, step_ms, order
):
    zone, hours = ZoneInfo("Europe/Oslo"), np.arange(6, 120, 24)[:, None] * HOUR_MS
    time_ms = (START_MS - HOUR_MS + hours + step_ms * np.arange(-40, 40)).ravel()
    path = save(table(time_ms[::order], lambda ms: f"{to_local(ms, zone):%F %X.%f}"))
    whole = read_recording(path, ReadOptions(zone)).samples["table"]
    monkeypatch.setattr(reader, "STRETCH_MS", DAY_MS)
    monkeypatch.setattr(shelf, "MOST_HELD_BYTES", 1000)
    monkeypatch.setattr(sources, "PIECE_CHARS", 5000)
    parts = list(read_recording(path, ReadOptions(zone), shelve_in=tmp_path).take_samples("table"))
    assert len(parts) > 3 and list(tmp_path.iterdir()) == [path]
    assert np.array_equal(np.concatenate([part.time_ms for part in parts]), whole.time_ms)
    # A slow recording's ticks take the two rows around them in turn, starting with either.
    apart = np.abs(np.concatenate([part.mg for part in parts]) - whole.mg)[:, 0] % 88
    assert apart.max() <= (step_ms > 250)


@pytest.mark.parametrize("step_ms", [250, 1000])
def test_a_file_far_past_the_limit_is_refused_after_its_first_piece(save, monkeypatch, step_ms):
    monkeypatch.setattr(sources, "PIECE_CHARS", 20_000)
    monkeypatch.setattr(reader, "MAX_SAMPLES", 20 * step_ms)
    path, shares = save(table(START_MS + step_ms * np.arange(20_000))), []
    with pytest.raises(ByreError, match="over the limit"):
        read_recording(path, ReadOptions(UTC), progress=shares.append)
    assert not shares


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(0, 28), st.integers(1, 40))
def test_exactly_the_chosen_time_is_removed_and_can_be_imported_again(
    byre, db, save, first, windows
):
    time_ms = START_MS + (np.arange(0, HOUR_MS, MINUTE_MS)[:, None] + 250 * np.arange(8)).ravel()
    byre("import", save(table(time_ms)))
    start_ms, end_ms = START_MS + 2 * MINUTE_MS * np.array([first, first + windows])
    byre("unimport", "TABLE", "--from", iso(start_ms, UTC), "--to", iso(end_ms, UTC), "--yes")
    left_ms = time_ms[(time_ms < start_ms) | (time_ms >= end_ms)]
    assert stored_ms(db) == left_ms.tolist()
    assert activity.read_summaries(db, activity.file_source("table"))["count"].sum() == len(left_ms)


def test_removal_asks_first_and_spares_others_and_what_was_posted(byre, db, save):
    byre("import", save("animal,time,active\nA,2026-01-01 00:00,0.5\nB,2026-01-01 00:00,0.5\n"))
    feeds.add(db, "A", Shares(np.array([START_MS]), np.array([0.25]), 15 * MINUTE_MS))
    assert "Remove 1 shares of A?" in byre("unimport", "A", input="n\n", fails=True).stderr
    byre("unimport", "A", input="y\n")
    assert activity.read_shares(db, activity.file_source("A")).active.tolist() == [0.25]
    assert [line.split()[0] for line in byre("unimport").stdout.splitlines()] == ["animal", "B"]
    with pytest.raises(ByreError, match="no imported data"):
        remove_imported(db, "A")
