from datetime import UTC

import pytest

from byre.store import herd, nodes, tags
from byre.store.nodes import Enrolment
from byre.times import parse_time

EXPORT = """Sow No;Pen;Date Served;Date Farrowed;Numbers Born Alive;Sow Parity;Weaning Date
007;10;12-Aug-25;04-Dec-25;11;2;31-Dec-25
007;10;05-Jan-26;;;;
=1+1;2;13-Aug-25;05-Dec-25;18;6;31-Dec-25
"""


def at(text):
    return parse_time(text, UTC)


@pytest.fixture
def stocked(db, byre):
    for number in 1, 2:
        nodes.enrol(db, Enrolment(f"0000000{number}", bytes(32), "tag", f"T{number}"))
    byre("herd", "add", "a", "b", "--room", "1")


def spans(db, sow):
    return [(tag.node[-1], tag.start_ms, tag.end_ms) for tag in tags.of_sow(db, sow)]


def test_swapped_tags_end_each_others_assignments(db, byre, stocked):
    byre("herd", "assign", "T1", "a", "T2", "b", "--at", "2026-01-01T08:00")
    byre("herd", "assign", "T1", "b", "T2", "a", "--at", "2026-01-03T08:00")
    first, second = at("2026-01-01T08:00"), at("2026-01-03T08:00")
    assert spans(db, "a") == [("1", first, second), ("2", second, None)]
    assert spans(db, "b") == [("2", first, second), ("1", second, None)]


def test_assignment_can_be_back_dated(db, byre, stocked):
    byre("herd", "assign", "T1", "a", "--at", "2026-01-05T08:00")
    byre("herd", "assign", "T1", "a", "--at", "2026-01-02T08:00")
    assert spans(db, "a") == [("1", at("2026-01-02T08:00"), None)]


def test_muddled_tags_are_put_right_without_knowing_the_minute(db, byre, stocked):
    byre("herd", "assign", "T1", "a", "T2", "b", "--at", "2026-01-05T09:03")
    byre("herd", "assign", "T1", "b", "T2", "a", "--at", "2026-01-05T09:00")
    assert spans(db, "a") == [("2", at("2026-01-05T09:00"), None)]
    assert spans(db, "b") == [("1", at("2026-01-05T09:00"), None)]
    assert "takes tag T1" in byre("herd", "assign", "T1", "a", "--at", "2026-01-02").stderr


def test_back_dating_leaves_a_later_change_of_tag_alone(db, byre, stocked):
    for tag, clock in ("T1", "08:00"), ("T2", "14:00"), ("T1", "07:00"):
        byre("herd", "assign", tag, "a", "--at", f"2026-01-05T{clock}")
    change = at("2026-01-05T14:00")
    assert spans(db, "a") == [("1", at("2026-01-05T07:00"), change), ("2", change, None)]


def test_assigning_says_when_the_book_rules_farrowing_out(byre, stocked):
    byre("herd", "record", "farrowed", "a")
    told = byre("herd", "assign", "T1", "a", "T2", "b").stderr
    assert "a is not watched for farrowing" in told and "b is not watched" not in told


def test_weaning_a_room_passes_over_the_last_batch_and_those_still_carrying(db, byre, stocked):
    byre("herd", "add", "c", "d", "--room", "1")
    byre("herd", "record", "weaned", "a", "b", "--at", "2026-01-01")
    byre("herd", "record", "served", "b", "--at", "2026-01-06")
    byre("herd", "record", "due", "c", "--at", "2026-02-09")
    byre("herd", "record", "farrowed", "d", "--at", "2026-01-09")
    for day in "2026-02-05", "2026-02-06":
        told = byre("herd", "record", "weaned", "--in-room", "1", "--at", day).stderr
        assert "for sow d:" in told and all(f"Sow {sow} is passed over" in told for sow in "abc")


@pytest.mark.parametrize("event", ["weaned", "died", "culled"])
def test_leaving_ends_the_assignment_until_it_is_undone(db, byre, stocked, event):
    byre("herd", "assign", "T1", "a", "--at", "2026-01-01")
    byre("herd", "record", event, "--in-room", "1", "--at", "2026-02-01", "--yes")
    assert tags.worn(db, at("2026-02-02")) == {}
    byre("herd", "undo", event, "a")
    assert tags.wearer(db, "00000001", at("2026-02-02")) == "a"


def test_recording_again_corrects_and_keeps_the_counts(db, byre, stocked):
    byre("herd", "record", "farrowed", "a", "--at", "2026-01-01T06:00", "--born-alive", 14)
    byre("herd", "record", "farrowed", "A", "--at", "2026-01-01T03:10")
    byre("herd", "record", "farrowed", "a", "--at", "2026-01-01", "--parity", 3)
    (event,) = herd.events_of(db, "a")
    assert (event.time_ms, event.born_alive, event.parity) == (at("2026-01-01T03:10"), 14, 3)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["record", "weaned", "a", "typo"], "no sow 'typo'"),
        (["record", "farrowed", "a", "--at", "2999-01-01"], "in the future"),
        (["record", "farrowed", "a", "--born-alive", "140"], "must be 0 to 50"),
        (["record", "served", "a", "--at", "1/2/26"], "not a time"),
        (["assign", "T1", "a", "T9", "b"], "no node 'T9'"),
    ],
)
def test_bad_entry_changes_nothing(db, byre, stocked, arguments, cause):
    assert cause in byre("herd", *arguments, fails=True).stderr
    assert herd.all_events(db) == {} and spans(db, "a") == []


def test_assigning_warns_of_a_battery_that_will_not_last(db, byre, stocked):
    db.execute("UPDATE nodes SET battery_mv = 3690")
    assert "charge it first" in byre("herd", "assign", "T1", "a").stderr
    db.execute("UPDATE nodes SET battery_mv = 4180")
    assert "charge" not in byre("herd", "assign", "T2", "b").stderr


def test_herd_software_export_is_read_once_however_often_it_is_imported(db, byre, tmp_path):
    (tmp_path / "herd.csv").write_text(EXPORT)
    for _ in range(2):
        byre("herd", "import", tmp_path / "herd.csv")
    assert [sow.name for sow in herd.list_sows(db)] == ["=1+1", "007"]
    events = herd.events_of(db, "007")
    assert [event.kind for event in events] == ["served", "farrowed", "weaned", "served"]
    assert (events[1].time_ms, events[1].parity) == (at("2025-12-04T12:00"), 2)


def test_bad_row_is_named_and_nothing_is_entered(db, byre, tmp_path):
    (tmp_path / "herd.csv").write_text(EXPORT.replace(";18;", ";180;"))
    assert "line 4" in byre("herd", "import", tmp_path / "herd.csv", fails=True).stderr
    assert not herd.has_sows(db)


@pytest.mark.parametrize("name", ["book.csv", "book.xlsx"])
def test_export_then_import_gives_the_same_book(db, byre, stocked, tmp_path, name):
    def book():
        sows = herd.list_sows(db, departed=True)
        return sows, herd.all_events(db), [spans(db, sow.name) for sow in sows]

    (tmp_path / "herd.csv").write_text(EXPORT)
    byre("herd", "import", tmp_path / "herd.csv")
    byre("herd", "assign", "T1", "007", "--at", "2025-12-01T09:15")
    byre("herd", "assign", "T1", "a", "--at", "2026-01-01")
    byre("herd", "unassign", "a", "--at", "2026-01-09")
    byre("herd", "record", "culled", "b", "--at", "2026-01-02T07:30")
    before = book()
    byre("herd", "export", tmp_path / name)
    for table in "fittings", "sow_events", "sows":
        db.execute(f"DELETE FROM {table}")
    byre("herd", "import", tmp_path / name)
    assert book() == before
    assert "\n=1+1" not in byre("herd", "export").stdout
