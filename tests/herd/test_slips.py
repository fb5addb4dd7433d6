"""Slips that a tired farmer makes, and how they are put right."""

import json
from dataclasses import replace
from datetime import UTC

import numpy as np
import pytest

from byre.records import Alarm, Samples, Shares, SowEvent
from byre.store import activity, alarms, forecasts, herd, raw, tags
from byre.times import HOUR_MS, parse_time
from rig.herd_book import NOW_MS, client_of, day, enrol, lines, rows, stop_clock
from rig.release import unpack_home
from rig.web_site import add_sow, words_of


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    return stop_clock(monkeypatch)


@pytest.fixture
def book(db, byre):
    """`book("record served a", -3)` is that command for three days ago. Returns what it says."""

    def run(words, days=None, fails=False):
        at = [] if days is None else ["--at", day(days)]
        return byre("herd", *words.split(), *at, fails=fails).output

    enrol(db, 1, 2, 3)
    run("add a b c --room 1")
    return run


@pytest.fixture
def api(db):
    return client_of(db)


def due_of(api, sow):
    due = api.get("/api/sow", params={"name": sow}).json()["due"]
    return due and due[:10]


def test_weaning_a_room_passes_over_the_carrying_and_the_overdue(db, book, api):
    book("record farrowed a", -27)
    book("record served b", -112)
    book("record due c", -4)
    book("assign T1 a T2 b T3 c", -30)
    answer = api.post("/api/sows/record", json={"sow": ["a", "b", "c"], "event": "weaned"}).json()
    assert answer["unconfirmed"] == ["b", "c"]
    assert [text[:20] for text in answer["warnings"]] == [
        f"Sow {sow} is passed over" for sow in "bc"
    ]
    assert [tag.sow for tag in tags.worn(db, NOW_MS + HOUR_MS).values()] == ["b", "c"]
    assert "Sow c is passed over" in book("record weaned --in-room 1")
    api.post("/api/sows/record", json={"sow": "c", "event": "weaned", "confirm": True})
    assert [tag.sow for tag in tags.worn(db, NOW_MS + HOUR_MS).values()] == ["b"]


@pytest.mark.parametrize(
    ("entry", "days"),
    [
        *((kind, None) for kind in ("served", "weaned", "aborted", "culled", "died")),
        ("served", -80),
        ("due", 40),
    ],
)
def test_entry_that_would_end_her_watch_waits(db, book, entry, days):
    book("record served a", -113)
    book("record due a", 2)
    book("assign T1 a", -5)
    before = rows(db)
    assert "carrying, due 6 Jan 2027" in book(f"record {entry} a", days, fails=True)
    assert rows(db) == before
    book(f"record {entry} a --yes", days)
    assert rows(db) != before
    book("undo")
    assert rows(db) == before


def test_a_whole_life_needs_no_confirming(db, book):
    for words, days in (
        *(("served a", days) for days in (-320, -319, -298)),
        ("due a", -183),
        ("moved-in a", -189),
        ("farrowed a --born-alive 15 --parity 1", -182),
        ("piglets-died a --piglets 2", -182),
        ("fostered-on a --piglets 1", -181),
        ("weaned a --piglets 14", -155),
        ("served a", -150),
        ("note a --note lame", -100),
        ("farrowed a", -35),
        ("farrowed a --born-alive 12", None),
        ("weaned a", -7),
        ("culled a", -7),
    ):
        book(f"record {words}", days)
    assert len(lines(db, "a")) == 14


@pytest.mark.parametrize("undo", ["undo", "undo farrowed a"])
def test_mistyped_year_does_not_cost_the_old_litter(db, book, undo):
    book("record farrowed a --born-alive 14 --at 2026-01-20")
    book("record weaned a --at 2026-02-17")
    book("record served a", -115)
    before = rows(db)
    slip = "record farrowed a --born-alive 9 --at 2026-01-04"
    assert "replace her farrowing of 20 Jan 2026 (14 alive)" in book(slip, fails=True)
    book(f"{slip} --yes")
    book(undo)
    assert rows(db) == before


@pytest.mark.parametrize("kind", ["farrowed", "weaned", "moved-in"])
def test_entry_that_last_years_date_leaves_without_effect_says_so(book, api, kind):
    book("record served a", -114)
    assert "Check the year" not in book("record weaned a", -119)
    assert "before her service of 12 Sep 2026" in book(f"record {kind} a", -365)
    assert due_of(api, "a") == day(1)


def test_service_on_the_day_of_her_culling_says_that_she_is_still_gone(book):
    book("record culled a b")
    assert "stays out of the herd" in book("record served a")
    assert "stays out of the herd" not in book("record weaned b")


def test_entry_is_taken_back_one_correction_at_a_time(db, book):
    book("record farrowed a --born-alive 14", -31)
    first = herd.events_of(db, "a")
    assert "It was the farrowing of 4 Dec 2026" in book("record farrowed a", 0)
    book("undo farrowed a")
    assert herd.events_of(db, "a") == first
    book("undo farrowed a")
    assert herd.events_of(db, "a") == ()


def test_time_alone_on_the_morning_round_may_be_last_nights(book, api, clock):
    clock[0] = parse_time(f"{day(1)}T06:00", UTC)
    answers = [
        api.post("/api/sows/record", json={"sow": sow, "event": "farrowed", "clock": time}).text
        for sow, time in zip("abc", ("23:30", "03:30", "15:30"), strict=True)
    ]
    wanted = "4 Jan 2027 23:30", "5 Jan 2027 03:30", "in the future"
    assert all(words in answer for words, answer in zip(wanted, answers, strict=True)), answers


def test_moving_in_again_is_a_second_move_unless_its_date_is_given(db, book):
    for days in -30, -3, None:
        book("record moved-in a", days)
    assert lines(db, "a") == [("moved_in", day(-3)), ("moved_in", "None")]


def test_entry_is_edited_by_its_id(db, book, api):
    book("record farrowed a --born-alive 14 --stillborn 2 --at 2026-01-03T03:20")
    (event,) = api.get("/api/sow?name=a").json()["events"]
    book(f"edit {event['id']} --at 2027-01-03T03:20")
    assert herd.events_of(db, "a") == (
        SowEvent("farrowed", parse_time("2027-01-03T03:20", UTC), None, 14, 2),
    )
    fields = {"id": event["id"], "at": "2027-01-03", "born_alive": 13, "clear": True}
    api.post("/api/entries/edit", json=fields).raise_for_status()
    (edited,) = api.get("/api/sow?name=a").json()["events"]
    assert [edited[key] for key in ("id", "timed", "born_alive", "stillborn")] == [
        event["id"],
        False,
        13,
        None,
    ]
    assert "born alive is 99" in book(f"edit {event['id']} --born-alive 99", fails=True)
    book(f"edit {event['id']} --remove")
    assert lines(db, "a") == []


def test_older_change_is_undone_unless_a_later_one_builds_on_it(db, book, api):
    book("record served a b", -30)
    served = api.get("/api/changes").json()[0]["change"]
    book("record note c --note thin")
    book("record served a", -31)
    before = rows(db)
    assert f"first undo change {served + 2}" in book(f"undo --change {served}", fails=True)
    assert rows(db) == before
    book("undo")
    book(f"undo --change {served}")
    assert list(herd.all_events(db)) == ["c"]


@pytest.mark.parametrize("true_time", ["08:00", "09:00", "09:30", "16:00"])
def test_tag_taken_off_the_wrong_sow_stays_on_the_right_one(db, book, true_time):
    book(f"assign T1 a --at {day(-2)}T09:00")
    book("unassign a")
    assert "Tag T1 is on sow b" in book(f"assign T1 b --at {day(-2)}T{true_time}")
    (tag,) = tags.of_sow(db, "b")
    assert (tag.start_ms, tag.end_ms) == (parse_time(f"{day(-2)}T{true_time}", UTC), None)


def test_tag_goes_to_the_right_sow_in_one_step(db, book):
    book(f"assign T1 a T2 b --at {day(-3)}T09:00")
    before, (first, second) = rows(db), (tags.of_sow(db, sow)[0] for sow in "ab")
    book("assign T1 b T2 a --instead")
    assert tags.of_sow(db, "a") == [tags.Assignment("a", second.node, first.start_ms, None)]
    assert tags.of_sow(db, "b") == [tags.Assignment("b", first.node, first.start_ms, None)]
    book("undo")
    assert rows(db) == before


def test_tag_of_a_carrying_sow_goes_to_another_only_when_confirmed(db, book, api):
    book("record due a b c", 2)
    book("assign T1 a T2 b", -5)
    before = rows(db)
    assert "due 6 Jan 2027. This would give her tag to c" in book("assign T1 c", fails=True)
    answer = api.post("/api/tags/assign", json={"tag": "T1", "sow": "c", "at": day(-1)})
    assert (answer.status_code, answer.json()["unconfirmed"]) == (400, ["a"])
    assert rows(db) == before
    # Neither a swap nor putting a fitting right leaves a sow unwatched by a slip.
    for words in "T1 b T2 a", "T1 c --instead", f"T1 c --at {day(-5)}T13:00", "T1 c --yes":
        book(f"assign {words}")
        assert rows(db) != before
        book("undo")


def test_deaths_of_one_day_from_two_causes_are_both_kept(db, byre, book, tmp_path):
    book("record farrowed a --born-alive 5", -3)
    for words in "2 --note weak", "3", "1 --note crushed":
        assert "more" not in book(f"record piglets-died a --piglets {words}", -1)
    lost = {event.note: event.piglets for event in herd.events_of(db, "a")[1:]}
    assert lost == {"weak": 3, "crushed": 1}
    byre("herd", "export", tmp_path / "book.csv")
    assert "Changed: nothing" in byre("herd", "import", tmp_path / "book.csv").output
    assert "has lost 11 more piglets than she had" in book("record piglets-died a --piglets 12")


def test_tag_that_a_later_entry_takes_off_is_not_said_to_be_on(book):
    book("assign T1 a", -2)
    assert "was on sow b until" in book("assign T1 b", -9)


@pytest.mark.parametrize("days", [0, -1])
def test_fitting_with_only_a_date_leaves_the_last_sow_her_afternoon(db, book, days):
    book("assign T1 a", -9)
    book(f"unassign a --at {day(days)}T16:00")
    book("assign T1 b", days)
    off_ms = parse_time(f"{day(days)}T16:00", UTC)
    assert tags.of_sow(db, "a")[0].end_ms == off_ms <= tags.of_sow(db, "b")[0].start_ms


def test_tags_stay_on_the_watched_when_a_room_is_untagged(db, book):
    book("record farrowed a", -20)
    book("record due b", 2)
    book("assign T1 a T2 b", -5)
    assert "Sow b is passed over" in book("unassign --in-room 1")
    assert [tag.sow for tag in tags.worn(db, NOW_MS + HOUR_MS).values()] == ["b"]


@pytest.mark.parametrize(
    ("entries", "due"),
    [
        ([("due a", 112)], 112),
        ([("served a", -76), ("due a", 41)], 41),
        ([("served a", -76), ("due a --yes", 4)], 4),
        ([("served a", -76), ("served a", -106)], 9),
        ([("served a", -76), ("due a", 39), ("served a --yes", -106)], 9),
        ([("served a", -30), ("due a", 85), ("served a", -9)], 106),
        ([("due a --yes", 360), ("due a", -5)], -5),
        ([("due a", 50), ("farrowed a --yes", 0)], None),
        ([("served a", -60), ("due a", 55), ("aborted a --yes", 0)], None),
    ],
)
def test_date_that_is_recorded_takes_effect(book, api, entries, due):
    for words, days in entries:
        book(f"record {words}", days)
    assert due_of(api, "a") == (due and day(due))
    assert api.get("/herd").text.count("No dates yet") == 2


def test_service_that_a_due_date_overrules_is_kept_as_a_note(db, book):
    book("record served a --at 2026-10-20")
    before = rows(db)
    assert "80 days after her service" in book("record due a --at 2027-01-08", fails=True)
    book("record due a --at 2027-01-08 --yes")
    assert "service of 20 Oct 2026, set aside" in book("show a")
    book("undo due a")
    assert rows(db) == before


@pytest.mark.parametrize(
    ("words", "days", "cause"),
    [
        ("farrowed a", 0, "11 days after her service"),
        ("piglets-died a --piglets 1", 0, "11 days after her service"),
        ("due a --yes", -20, "is before her service"),
        ("due b", 200, "No sow carries until"),
        ("piglets-died b", 0, "needs the number of piglets"),
        ("served b --born-alive 3", 0, "no count of born alive"),
    ],
)
def test_entry_that_cannot_be_right_is_not_stored(db, book, words, days, cause):
    book("record served a", -11)
    before = rows(db)
    assert cause in book(f"record {words}", days, fails=True)
    assert rows(db) == before


def test_gilt_takes_a_culled_sows_number_and_none_of_her_past(db, book, api):
    book("record farrowed a --born-alive 6 --parity 7", -40)
    book("record culled a", -10)
    source, start_ms = activity.file_source("a"), NOW_MS - 999 * HOUR_MS
    activity.add_shares(db, source, Shares(np.array([start_ms]), np.array([0.5]), HOUR_MS))
    raw.add_samples(db, source, Samples(np.array([start_ms]), np.ones((1, 3), np.int16)))
    alarms.add(db, Alarm("farrowing", "a", start_ms, "", ended_ms=start_ms), NOW_MS)
    alarms.add(db, Alarm("gateway_down", "a", start_ms, ""), NOW_MS)
    before, old = rows(db), api.get("/api/sow?name=a").json()

    def owners():
        names = "a", "a (left 2026-12-25)"
        return [
            [name for name in names if found(name)]
            for found in (
                lambda name: activity.span(db, activity.file_source(name)),
                lambda name: raw.span(db, activity.file_source(name)),
                lambda name: alarms.of_subject(db, "sow", name),
                lambda name: alarms.of_subject(db, "host", name),
            )
        ]

    assert "new sow with her number" in book("record served a", fails=True)
    book(f"add a --due {day(2)}")
    new = api.get("/api/sow?name=a").json()
    assert (new["alarms"], len(new["events"]), new["room"]) == ([], 1, "") and new["id"] != old[
        "id"
    ]
    assert "Sow a" in api.get("/").text and api.get("/api/replacement").json() == []
    assert owners() == [["a (left 2026-12-25)"]] * 3 + [["a"]]
    book("undo")
    assert rows(db) == before and owners() == [["a"]] * 4


def test_sow_keeps_her_book_and_tag_under_a_new_number(db, book):
    book("record served a", -100)
    book("assign T1 a", -2)
    assert "there is a sow b already" in book("rename a B", fails=True)
    book("rename a 77")
    assert (
        lines(db, "77") == [("served", day(-100))] and tags.wearer(db, f"{1:08x}", NOW_MS) == "77"
    )


def test_gilt_that_the_release_hid_behind_a_culled_sow_is_listed(db, book, api):
    for kind, days in ("culled", -200), ("served", -112):
        herd.record_event(db, "a", SowEvent(kind, parse_time(day(days), UTC)))
    assert "a" in [sow["animal"] for sow in api.get("/api/sows").json()]


@pytest.mark.parametrize(
    ("typed", "names"),
    [
        ("501, 502", ["501", "502"]),
        ("501 502;503,", ["501", "502", "503"]),
        ("Big Bertha", ["Big Bertha"]),
    ],
)
def test_sows_are_added_as_a_list_with_a_due_date(db, api, typed, names):
    api.post("/api/sows/add", json={"sow": typed, "due": day(60)}).raise_for_status()
    assert {sow["animal"]: sow["due"][:10] for sow in api.get("/api/sows").json()} == dict.fromkeys(
        names, day(60)
    )


def test_dates_stay_when_the_zone_changes_and_noon_can_be_a_time(db, byre, book):
    book("record due a", 3)
    book(f"record farrowed b --at {day(-1)}T12:00")
    book("record due a", 5)
    byre("settings", "timezone=Pacific/Auckland")
    assert day(5) in book("") and f"{day(0)}T01:00:00+13:00" in book("export")
    book("undo")
    assert due_of(client_of(db), "a") == day(3) and f",{day(3)}," in book("export")


def test_noons_of_the_release_become_dates(byre, home):
    unpack_home(home)
    before = byre("herd", "export").stdout
    byre("settings", "timezone=Pacific/Auckland")

    def dates(text):
        return [
            cell for cell in text.replace("\n", ",").split(",") if len(cell) == 10 and "-" in cell
        ]

    assert dates(byre("herd", "export").stdout) == dates(before) != []


def test_untagged_sow_stays_on_today_however_late_she_is(book, api):
    book("record due a", -8)
    book("record due b", -40)
    assert all(f"Sow {sow}" in api.get("/").text for sow in "ab")


def test_replacement_list_says_who_is_carrying_and_that_prices_are_examples(book, api):
    book("record farrowed a --born-alive 5 --parity 8", -120)
    book("record served a", -90)
    page = api.get("/replacement").text
    assert "Carrying" in page and "Room 1" in page
    assert page.index("example prices") < page.index("<table")


def test_report_adds_up_a_batch(db, byre, book, api):
    book("add a b --batch x")
    book("assign T1 a T2 b", -45)
    alarms.add(db, Alarm("farrowing", "a", parse_time(f"{day(-41)}T20:00", UTC), ""), NOW_MS)
    for words, days in (
        ("farrowed a --born-alive 9", -190),
        (f"farrowed a --born-alive 15 --stillborn 1 --at {day(-40)}T06:00", None),
        ("farrowed b --born-alive 11 --stillborn 3", -39),
        ("farrowed c --born-alive 20", -39),
        ("fostered-off a --piglets 2", -39),
        ("fostered-on b --piglets 2", -39),
        ("piglets-died a --piglets 1", -38),
        ("weaned a --piglets 10", -12),
        ("weaned b --piglets 13", -12),
        ("served a", -8),
        ("served a b", -7),
    ):
        book(f"record {words}", days)
    report = json.loads(byre("herd", "report", "--in-batch", "x", "--json").stdout)
    assert report == api.get("/api/report?batch=x").json()
    assert {key: tuple(each.values()) for key, each in report["figures"].items()} == {
        "born_alive": (2, 26, 13, None),
        "stillborn": (2, 4, 2, pytest.approx(4 / 30, abs=1e-4)),
        "deaths": (2, 3, 1.5, pytest.approx(3 / 26, abs=1e-4)),
        "weaned": (2, 23, 11.5, None),
        "suckling_days": (2, None, 27.5, None),
        "days_to_service": (2, None, 4.5, None),
    }
    assert [(each["alarm"], each["warning_h"]) for each in report["litters"]] == [
        ("on time", 10),
        ("missed", None),
    ]
    assert "1 in time" in book("report") and "not watched" in book("report")
    assert "Litters from 2026-06-01 to 2026-06-28: 1." in book("report --to 2026-06-28")
    assert "13.3%" in api.get("/report?batch=x").text


def test_sow_who_has_begun_is_not_also_likely_tonight(db, api):
    add_sow(db, "Rosa", 1, chance=0.99)
    assert "Rosa" in words_of(api.get("/"), "tonight")
    forecasts.save(db, "Rosa", replace(forecasts.of_sow(db, "Rosa"), begun=True), NOW_MS, None)
    page = api.get("/")
    assert "Rosa" in words_of(page, "begun") and "Rosa" not in words_of(page, "tonight")
