import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from byre.errors import ByreError, DiskFull
from byre.records import Gap, Samples
from byre.store import gaps, nodes, raw
from byre.times import DAY_MS, HOUR_MS

START_MS = 1_800_000_000_000


def recording(first, count):
    rows = first + np.arange(count)
    mg = np.random.default_rng(0).integers(-32768, 32768, (first + count, 3), np.int16)
    return Samples(START_MS + 250 * rows + rows % 7, mg[first:])


def read_all(db, *span):
    chunks = list(raw.read_samples(db, "file:a", *span))
    return np.concatenate([c.time_ms for c in chunks]), np.concatenate([c.mg for c in chunks])


def test_imported_samples_come_back_exactly_and_only_once(db):
    assert raw.add_samples(db, "file:a", recording(50_000, 30_000)) == 30_000
    whole = recording(0, 100_000)
    assert raw.add_samples(db, "file:a", whole) == 70_000
    assert raw.add_samples(db, "file:a", whole) == 0
    time_ms, mg = read_all(db)
    assert np.array_equal(time_ms, whole.time_ms) and np.array_equal(mg, whole.mg)
    assert np.array_equal(read_all(db, *time_ms[[777, 99_000]].tolist())[0], time_ms[777:99_000])
    assert raw.span(db, "file:a") == (time_ms[0], time_ms[-1] + 1)


def test_years_between_two_recordings_are_skipped(db):
    for start_ms in (START_MS, START_MS + 9000 * DAY_MS):
        raw.add_samples(db, "file:a", Samples(np.array([start_ms]), np.ones((1, 3), np.int16)))
    assert [len(chunk.mg) for chunk in raw.read_samples(db, "file:a")] == [1, 1]


def test_retention_gives_the_space_back(db):
    raw.add_samples(db, "file:a", recording(0, 4 * 14_400))
    before = raw.size_bytes(db)
    raw.remove_before(db, START_MS + 3 * HOUR_MS)
    assert len(read_all(db)[0]) == 14_400
    assert raw.raw_database(db).path.stat().st_size < before / 2


def test_import_stops_short_of_the_reserve(db, monkeypatch):
    monkeypatch.setattr(raw, "room_bytes", lambda db: 1000)
    with pytest.raises(DiskFull):
        raw.add_samples(db, "file:a", recording(0, 1000))
    assert raw.sources(db) == []


def test_damaged_samples_are_named(make_pen):
    pen = make_pen(minutes=1)
    pen.drain(2)
    raw.raw_database(pen.db).execute("UPDATE segments SET coded = substr(coded, 1, 99)")
    with pytest.raises(ByreError, match=f"raw.db: samples of {pen.id} are damaged"):
        pen.stored()


def test_gaps_that_touch_become_one(db):
    @given(st.lists(st.tuples(st.integers(0, 40), st.integers(1, 6))))
    def check(spans):
        db.execute("DELETE FROM gaps")
        for start, length in spans:
            gaps.add_gap(db, "a", Gap(start, start + length, "missed"))
        found = gaps.read_gaps(db, "a")
        covered = [ms for gap in found for ms in range(gap.start_ms, gap.end_ms)]
        assert covered == sorted({ms for start, n in spans for ms in range(start, start + n)})
        assert not {gap.end_ms for gap in found} & {gap.start_ms for gap in found}

    check()


def test_enrolling_again_keeps_the_name_and_ends_being_a_stranger(db):
    node_id, key = nodes.new_identity()
    nodes.note_stranger(db, node_id, "ble", -80, START_MS)
    nodes.enrol(db, nodes.Enrolment(node_id, key, "tag", "Red 7"))
    nodes.enrol(db, nodes.Enrolment(node_id, key, "both"))
    node = nodes.get_node(db, "red 7")
    assert (node.id, node.role, nodes.strangers(db)) == (node_id, "both", [])


@pytest.mark.parametrize("name", ["x" * 61, "two\nlines", " padded", "Red 7"])
def test_bad_or_taken_name_is_refused(db, name):
    nodes.enrol(db, nodes.Enrolment("00000001", bytes(32), "tag", "Red 7"))
    nodes.enrol(db, nodes.Enrolment("00000002", bytes(32), "tag"))
    with pytest.raises(ByreError):
        nodes.rename(db, "00000002", name)


def test_only_the_latest_strangers_are_kept(db):
    for number in range(nodes.MOST_STRANGERS + 5):
        nodes.note_stranger(db, f"{number:08x}", "ble", None, number)
    assert [stranger.heard_ms for stranger in nodes.strangers(db)][-1] == 5
