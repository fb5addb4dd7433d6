"""The herd book's pages in a browser, with the slips that are made on a phone."""
# ruff: noqa: F811

from datetime import UTC, date, timedelta

import pytest
from playwright.sync_api import expect

from byre.herd.status import SowStatus, tonight
from byre.records import Forecast, SowEvent
from byre.sow.calendar import Stage
from byre.store import herd, tags
from byre.times import DAY_MS, parse_time, to_local, wall_clock_ms
from rig.herd_book import rows
from rig.web_site import add_sow
from web.test_browser import browser, size, tab, tap, url  # noqa: F401


def days_ago(days):
    return str(to_local(wall_clock_ms(), UTC).date() - timedelta(days))


def kinds(db, sow):
    return [event.kind for event in herd.events_of(db, sow)]


def test_weaning_all_passes_over_the_carrying_and_is_undone_in_one_tap(db, tab, url):
    add_sow(db, "Rosa", 1, chance=0.96)
    herd.save_sow(db, "Dam", "1")
    herd.record_event(db, "Dam", SowEvent("farrowed", wall_clock_ms() - 26 * DAY_MS))
    before, dialog = rows(db), tab.locator("dialog")
    tab.goto(f"{url}/herd")
    tab.get_by_label("Choose all shown").check()
    tab.get_by_text("Record", exact=True).click()
    expect(tab.get_by_label("What happened")).to_have_value("")
    tab.get_by_label("What happened").select_option("weaned")
    tap(tab, "Record for all chosen")
    expect(dialog).to_contain_text("Sow Rosa is passed over")
    assert (kinds(db, "Dam"), kinds(db, "Rosa")) == (["farrowed", "weaned"], ["due"])
    tap(dialog, "Undo")
    expect(tab.locator("#toast")).to_contain_text("Undone")
    assert rows(db) == before

    expect(tab.locator("#batch")).to_contain_text("1 chosen")
    tab.get_by_label("What happened").select_option("served")
    for answer in "Leave it", "Record it anyway":
        assert rows(db) == before
        tap(tab, "Record for all chosen")
        expect(dialog).to_contain_text("She is carrying")
        tap(dialog, answer)
    expect(tab.locator("#sows")).not_to_contain_text("96%")
    tap(tab.locator("#toast"), "Undo")
    expect(tab.locator("#sows")).to_contain_text("96%")


def test_farrowing_a_month_out_is_corrected_in_the_same_form_and_edited(db, tab, url):
    herd.save_sow(db, "Rosa")
    tab.goto(f"{url}/sow?name=Rosa")
    form, book = tab.locator("#record"), tab.locator("#book")
    form.get_by_label("What happened").select_option("farrowed")
    form.get_by_label("Born alive").fill("1e99")
    tap(form, "Record")
    expect(form.get_by_role("alert")).to_contain_text("Born alive")
    form.get_by_label("Born alive").fill("14")
    for days, told in (31, "Recorded"), (1, "Corrected"):
        form.get_by_label("Date").fill(days_ago(days))
        tap(form, "Record")
        expect(tab.locator("#toast")).to_contain_text(told)
        expect(book.locator(".entry")).to_have_count(1)
    form.get_by_label("What happened").select_option("piglets_died")
    form.get_by_label("Piglets", exact=True).fill("22")
    tap(form, "Record")
    expect(tab.locator("dialog")).to_contain_text("8 more piglets than she had")
    assert tab.locator("#toast").inner_text() == "", "its Undo would be of the entry before"
    tap(tab.locator("dialog"), "Undo")
    expect(tab.locator("#toast")).to_contain_text("Undone")
    tab.reload()
    expect(form.get_by_label("What happened")).to_have_value("farrowed")
    book.get_by_text("Edit").click()
    book.get_by_label("Time").fill("03:20")
    book.get_by_label("Note").fill("<b>slow</b>")
    tap(book.locator(".entry"), "Save")
    expect(book).to_contain_text("Yesterday 03:20, 14 alive, <b>slow</b>")
    tap(book.locator(".entry"), "Undo")
    expect(book.locator(".entry")).to_contain_text("Yesterday, 14 alive")
    assert [event.day for event in herd.events_of(db, "Rosa")] == [date.fromisoformat(days_ago(1))]


def test_gilts_are_added_and_one_gets_the_tag_of_the_wrong_sow(db, tab, url):
    node = add_sow(db, "Rosa", 1)
    (fitted,) = tags.of_sow(db, "Rosa")
    herd.save_sow(db, "501")
    herd.record_event(db, "501", SowEvent("culled", wall_clock_ms() - 9 * DAY_MS))
    tab.goto(f"{url}/herd#add")
    tab.get_by_label("Ear numbers or names").fill("501, 502")
    tab.get_by_label("Due date").fill(days_ago(-60))
    tap(tab, "Add")
    expect(tab.locator("dialog")).to_contain_text("501 is a new sow")
    expect(tab.locator("#sows tbody tr")).to_contain_text(["Rosa", "Due", "Due"])
    tab.goto(f"{url}/sow?name=Rosa#wrong-sow")
    tab.get_by_label("The sow who really wears it").fill("501")
    tap(tab, "Move the tag")
    expect(tab.locator("dialog")).to_contain_text("Tag T1 is on sow 501")
    assert tags.assignment_cells(db) == [("501", node, fitted.start_ms, None)]


def test_card_is_printed_with_her_litters_and_dates_that_stay_true(db, tab, url):
    add_sow(db, "Rosa", 7)
    born_ms = parse_time("2025-03-01T06:00", UTC)
    herd.record_event(db, "Rosa", SowEvent("farrowed", born_ms, 3, 15, 1, note="needed help"))
    herd.record_event(db, "Rosa", SowEvent("weaned", born_ms + 27 * DAY_MS, piglets=13))
    tab.goto(f"{url}/sow?name=Rosa")
    tab.get_by_role("link", name="Card").click()
    tab.emulate_media(media="print")
    card, due = tab.locator(".sow-card"), date.fromisoformat(days_ago(-1))
    expect(card.locator("dd")).to_have_text(["4", "", f"{due.day} {due:%b %Y}", *[""] * 6])
    expect(card.locator("tbody td")).to_have_text(["3", "", "15", "1", "", "2", "13", ""])
    expect(card).to_contain_text("needed help")
    expect(tab.get_by_role("button", name="Print")).to_be_hidden()


@pytest.mark.parametrize(
    ("now", "expected", "is_tonight"),
    [
        ("04T09:00", "04T15:00", True),
        ("04T09:00", "05T07:00", True),
        ("04T09:00", "06T10:00", False),
        ("04T20:00", "05T13:00", False),
        ("05T02:00", "05T05:00", True),
        ("05T02:00", "05T22:00", False),
    ],
)
def test_tonight_holds_only_those_expected_by_the_morning(now, expected, is_tonight):
    now_ms, expected_ms = (parse_time(f"2027-01-{text}", UTC) for text in (now, expected))
    forecast = Forecast(now_ms, "watching", 0.3, 0.3, 0.3, expected_ms)
    status = SowStatus(herd.Sow("a"), Stage("", 0, 1), "tag", "watching", forecast, None)
    night = tonight([status], now_ms, UTC)
    assert (len(night.likely), len(night.later)) == (is_tonight, not is_tonight)
