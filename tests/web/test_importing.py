"""The import page: a file is tried first, and its columns can be named."""

import io

import pytest
import xlsxwriter
from playwright.sync_api import expect

from byre.store import herd
from byre.transfer.unimporting import spans
from web.test_api import tables_here  # noqa: F401
from web.test_browser import browser, size, tab, tap, url  # noqa: F401

pytestmark = pytest.mark.usefixtures("tables_here")
DANISH = "Sonr.;Løbet;Sti\n1201;18-09-2025;<b>4</b>\n1202;19-09-2025;5\nSide 1 af 1;;\n"
SHARES = "gris,time,active\n" + "".join(
    f"{pig},2025-03-0{day}T{hour:02}:00,0.{pig}\n"
    for pig in (1, 2)
    for day in (1, 2)
    for hour in range(24)
)


def upload(text):
    return {"name": "farm.csv", "mimeType": "text/csv", "buffer": text.encode()}


def test_columns_are_chosen_before_anything_is_stored_and_then_remembered(db, tab, url):  # noqa: F811
    tab.goto(f"{url}/data")
    form = tab.locator("#import-herd")
    form.locator("[name=file]").set_input_files(upload(DANISH))
    expect(form).to_contain_text("has no column 'sow'")
    expect(form).to_contain_text("<b>4</b>")
    expect(form.get_by_role("button", name="Import herd book")).to_be_disabled()
    form.get_by_label("Take Sonr. as").select_option("sow")
    expect(form).to_contain_text("needs a column of dates")
    form.get_by_label("Take Løbet as").select_option("served")
    expect(form).to_contain_text("It would change: 2 new sows")
    expect(form).to_contain_text("'Side 1 af 1'")
    assert not herd.has_sows(db)
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")
    tap(form, "Import herd book")
    expect(tab.locator("dialog")).to_contain_text("Changed: 2 new sows")
    tap(tab.locator("dialog"), "OK")
    assert [event.kind for event in herd.events_of(db, "1202")] == ["served"]
    expect(form.locator("table")).to_have_count(0)

    form.locator("[name=file]").set_input_files(upload(DANISH.replace("1202", "1203")))
    expect(form).to_contain_text("It would change: 1 new sow")
    expect(form.get_by_label("Take Løbet as")).to_have_value("served")


def test_hidden_animals_are_named_imported_and_removed_again(db, tab, url):  # noqa: F811
    tab.goto(f"{url}/data")
    form = tab.locator("#import-recording")
    form.locator("[name=file]").set_input_files(upload(SHARES))
    expect(form).to_contain_text("'gris' shows that the rows are of several animals")
    form.get_by_label("Take gris as").select_option("animal")
    expect(form).to_contain_text("2: 48 new shares")
    assert not herd.has_sows(db)
    tap(form, "Import recording")
    tap(tab.locator("dialog"), "OK")

    removal = tab.locator("#unimport")
    removal.get_by_label("Sow").select_option("2")
    tap(removal, "Remove")
    expect(tab.locator("#toast")).to_have_text("Removed 48 shares of 2.")
    assert list(spans(db)) == ["1"]


def test_a_sheet_is_chosen_and_an_encoding_is_asked_for(db, tab, url):  # noqa: F811
    with xlsxwriter.Workbook(packed := io.BytesIO()) as book:
        for name, sows in ("Room 1", ["101"]), ("Room 2", ["201", "202"]):
            book.add_worksheet(name).write_column(0, 0, ["Sow", *sows])
    tab.goto(f"{url}/data")
    form = tab.locator("#import-herd")
    form.locator("[name=file]").set_input_files(upload("") | {"buffer": packed.getvalue()})
    expect(form).to_contain_text("not read: 'Room 2' (same columns)")
    form.get_by_label("Sheet").select_option("Room 2")
    expect(form).to_contain_text("It would change: 2 new sows")
    form.get_by_label("Sheet").select_option("Room 1")
    expect(form).to_contain_text("It would change: 1 new sow")

    form.locator("[name=file]").set_input_files(
        upload("") | {"buffer": "sow\nSøs\n".encode("cp1252")}
    )
    expect(form).to_contain_text("is not utf-8 text")
    form.get_by_label("Encoding").select_option("cp1252")
    expect(form.locator("table")).to_contain_text("Søs")
    tap(form, "Import herd book")
    expect(tab.locator("#toast")).to_contain_text("1 new sow")
    assert [sow.name for sow in herd.list_sows(db)] == ["Søs"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"colums": "animal=gris"}, "no field 'colums'"),
        ({"columns": "gris"}, "takes pairs"),
        ({"rate": "fast"}, "rate must be a number"),
        ({"zone": "Mars"}, "Mars"),
    ],
)
def test_a_slip_in_a_box_is_named(db, client, fields, cause):
    answer = client.post("/api/import/recording", data=fields, files={"file": ("a.csv", SHARES)})
    assert answer.status_code == 400 and cause in answer.json()["error"]
    assert not herd.has_sows(db)
