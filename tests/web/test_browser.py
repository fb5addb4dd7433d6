"""The pages in real Chromium. Every test also fails on a script error or a request elsewhere."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from byre.settings.file import load_settings
from byre.settings.keys import change_settings
from byre.settings.sections import Broker, Web
from byre.store import alarms, herd, passages, tags
from byre.times import wall_clock_ms
from byre.web.passwords import set_password
from byre.web.server import serving
from rig.web_site import ODD_NAMES, add_alarm, add_barn, add_cat, add_sow

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1280, "height": 800}
both_widths = pytest.mark.parametrize("size", [PHONE, DESKTOP], ids=["phone", "desktop"])
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    program = next(filter(None, map(shutil.which, names)), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "browser tests need chromium on PATH"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def size():
    return PHONE


@pytest.fixture
def tab(browser, size):
    faults = []
    with browser.new_context(viewport=size) as context:
        context.set_default_timeout(60_000)
        page = context.new_page()
        own = "http://127.0.0.1:", "blob:http://127.0.0.1:"
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("dialog", lambda box: box.accept() if box.type == "confirm" else faults.append(box))
        yield page
    assert faults == []


@pytest.fixture
def url(db):
    with serving(db, Web(port=0)) as address:
        yield address


def tap(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def states(db):
    return [logged.state(wall_clock_ms()) for logged in alarms.open_alarms(db)]


@both_widths
def test_morning_round(db, tab, url):
    add_barn(db)
    tab.goto(url)
    cards = tab.locator("article")
    expect(cards).to_contain_text(["Sow Tilly", "Sow Rosa"])
    expect(tab.locator("#tonight")).to_contain_text("90%")

    tap(cards.first, "Snooze")
    expect(cards.first).to_contain_text("Snoozed until")
    tap(cards.last, "Seen")
    tap(cards.last, "Was right")
    expect(cards.last.locator("[aria-pressed=true]")).to_have_text("Was right")
    assert states(db) == ["acknowledged", "snoozed"]

    cards.last.get_by_role("link", name="Farrowed").click()
    expect(tab.locator("canvas")).to_have_count(3)
    tab.get_by_label("Born alive").fill("99")
    tap(tab, "Record")
    expect(tab.locator("#record").get_by_role("alert")).to_contain_text("0 to 50")
    tab.get_by_label("Born alive").fill("14")
    tap(tab, "Record")
    expect(tab.locator("#book")).to_contain_text("14 alive")
    expect(tab.get_by_label("What happened")).to_have_value("farrowed")
    tap(tab.locator("#book .entry", has_text="14 alive"), "Undo")
    expect(tab.locator("#book")).not_to_contain_text("14 alive")
    assert [event.kind for event in herd.events_of(db, "Rosa")] == ["due"]


@both_widths
def test_cat_correction(db, home, tab, url):
    add_cat(db)
    tab.goto(url)
    expect(tab.locator("#where")).to_contain_text("Mika is out")
    latest = tab.locator(".passage").first
    assert latest.locator("path.out").bounding_box()["width"] > 0
    tap(latest, "Peek")
    expect(tab.locator("#where")).to_contain_text("Mika is home")
    assert passages.presence(db, load_settings(home).cat).state == "in"
    tap(latest, "Undo")
    expect(tab).to_have_title("Mika is out · byre")
    tab.get_by_role("link", name="Habits").click()
    expect(tab.locator("canvas").first).to_be_visible()


def test_update_keeps_ticks_and_typing_and_the_batch_is_recorded(db, tab, url):
    add_barn(db)
    tab.goto(f"{url}/herd")
    for name in "Rosa", "Quiet":
        tab.get_by_label(f"Choose {name}").check()
    tab.get_by_text("Move", exact=True).click()
    room = tab.locator("#batch").get_by_label("Room")
    room.press_sequentially("Ba")
    add_sow(db, "Arrival", 1)
    expect(tab.locator("#sows")).to_contain_text("Arrival")
    tab.keyboard.type("rn")
    expect(tab.locator("#batch")).to_contain_text("2 chosen")
    tap(tab, "Move all chosen")
    expect(tab.locator("#toast")).to_contain_text("Moved sows Quiet, Rosa.")
    assert [sow.name for sow in herd.list_sows(db) if sow.room == "Barn"] == ["Quiet", "Rosa"]


def test_page_says_when_the_daemon_is_lost_and_recovers(db, tab):
    add_barn(db)
    with serving(db, Web(port=0)) as url:
        tab.goto(url)
    expect(tab.locator("#lost")).to_be_visible()
    tap(tab.locator("article").first, "Seen")
    expect(tab.locator("dialog")).to_contain_text("may not have been saved")
    add_alarm(db, "overdue", "Quiet")
    with serving(db, Web(port=int(url.rpartition(":")[2]))):
        expect(tab.locator("#attention")).to_contain_text("Overdue")
        expect(tab.locator("#lost")).to_be_hidden()


def test_shaken_tag_is_found_and_put_on_a_sow(db, tab, url):
    add_barn(db)
    tab.goto(f"{url}/nodes")
    db.execute("UPDATE nodes SET shaken_ms = ? WHERE name = 'T30'", wall_clock_ms())
    tab.get_by_text("T30 was shaken").click()
    tab.get_by_label("Her ear number or name").fill("Silent")
    tap(tab, "Put it on")
    expect(tab.locator(".heading")).to_contain_text("On sow Silent")
    assert tags.wearer(db, f"{30:08x}", wall_clock_ms()) == "Silent"


def test_first_run_stays_put_when_a_node_is_enrolled(db, home, tab, url):
    tab.goto(url)
    tab.get_by_label("Time zone").fill("Europe/Dublin")
    add_cat(db)
    expect(tab.get_by_role("link", name="Finish")).to_be_visible()
    tap(tab.locator("#place"), "Save")
    expect(tab.locator("#toast")).to_have_text("Saved.")
    assert load_settings(home).timezone == "Europe/Dublin"


def test_oddly_named_sows_pages_open(db, tab, url):
    for pen, name in enumerate(ODD_NAMES, 1):
        add_sow(db, name, pen)
        add_alarm(db, "farrowing", name)
    for index, name in enumerate(ODD_NAMES):
        tab.goto(url)
        tab.locator("article .who").nth(index).click()
        expect(tab.locator("h1")).to_have_text(f"Sow {name}")


def test_sign_in_keep_a_secret_upload_and_download(db, home, tab, url):
    change_settings(home, {"mqtt.password": "kept"})
    set_password(home, "straw bed 12")
    tab.goto(f"{url}/settings")
    tab.get_by_label("Password").fill("straw bed 12")
    tap(tab, "Sign in")
    tab.get_by_text("MQTT and Home Assistant").click()
    tab.locator("#mqtt").get_by_label("User name").fill("barn")
    tap(tab.locator("#mqtt"), "Save")
    expect(tab.locator("#toast")).to_have_text("Saved.")
    assert load_settings(home).mqtt == Broker(username="barn", password="kept")

    tab.get_by_role("link", name="Import and export").click()
    table = {"name": "sows.csv", "mimeType": "text/csv", "buffer": b"sow;pen\n007;4\n"}
    tab.get_by_label("CSV or Excel file").set_input_files(table)
    tap(tab, "Import herd book")
    expect(tab.locator("#toast")).to_contain_text("Read 1 sow")
    with tab.expect_download() as download:
        tap(tab, "Download")
    assert "007,,4" in download.value.path().read_text().replace('""', "")


def test_refused_setting_is_named_as_its_form_names_it(tab, url):
    tab.goto(f"{url}/settings#quiet")
    tab.get_by_label("Quiet from").fill("22:00")
    tap(tab.locator("#quiet"), "Save")
    expect(tab.locator("#quiet .outcome")).to_contain_text("Give both “Quiet from” and “Until”")


def test_pages_fit_a_phone_with_big_enough_buttons_and_today_prints(db, tab, url):
    add_barn(db)
    add_cat(db)
    add_alarm(db, "farrowing", name := "x" * 60)
    add_sow(db, name, 1, chance=0.9)
    small = """[...document.querySelectorAll("button, .button, nav a, select, summary")]
        .filter((each) => each.checkVisibility() && each.offsetHeight < 44)
        .map((each) => each.outerHTML)"""
    cut_off = """[...document.querySelectorAll(".table")]
        .some((each) => each.scrollWidth > each.clientWidth)"""
    paths = f"herd sow?name=Rosa sow?name={name} score alarms cat habits nodes settings setup data"
    for path in *paths.split(), "":
        tab.goto(f"{url}/{path}")
        assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], path
        assert tab.evaluate(small) == [], path
        assert not tab.evaluate(cut_off), path
    tab.emulate_media(media="print")
    expect(tab.locator("#tonight")).to_be_visible()
    expect(tab.locator("button:visible, nav:visible")).to_have_count(0)
