"""Two cats, and a flap's guided first run, in real Chromium."""

from playwright.sync_api import expect

from byre.flap.runs import length_ms, swapped
from byre.monitors.flaps import check_flaps
from byre.records import Pattern
from byre.settings.file import load_settings
from byre.settings.keys import change_settings
from byre.store import flaps, nodes
from byre.times import wall_clock_ms
from rig.smtp import MailServer
from rig.waiting import wait_until
from rig.web_site import FLAP
from web.test_browser import browser, size, tab, tap, url  # noqa: F401

OUT = ((1, 80), (0, 1200), (1, 50), (0, 20), (2, 60))
IN = swapped(OUT)


def enrol(db):
    nodes.enrol(db, nodes.Enrolment(FLAP, bytes(32), "flap", "Kitchen"))


def move(db, runs, closed=True):
    """Returns when the flap has done so."""
    pattern = Pattern(wall_clock_ms(), runs, closed)
    wait_until(lambda: wall_clock_ms() > pattern.start_ms + length_ms(runs))
    nodes.note_heard(db, FLAP, None, wall_clock_ms())
    flaps.put_pattern(db, FLAP, pattern)
    check_flaps(db, load_settings(db.home), wall_clock_ms())
    return pattern


def test_two_cats_are_counted_and_put_right(db, home, tab, url):  # noqa: F811
    change_settings(home, {"cat.names": "Mika,Isis"})
    enrol(db)
    move(db, OUT)
    tab.goto(url)
    where = tab.locator("#where")
    expect(where).to_contain_text("At most 1 of 2 home")
    tap(where, "2")
    expect(tab).to_have_title("2 of 2 home · byre")
    move(db, OUT)
    expect(tab).to_have_title("1 of 2 home · byre")
    expect(where).to_contain_text("Somebody out since")
    tap(tab.locator("#seen .item", has_text="Set to 2 of 2 home"), "Undo")
    expect(tab).to_have_title("0 of 2 home · byre")


def test_guided_first_run_sets_swapped_reeds_and_sends_a_test(db, home, tab, url):  # noqa: F811
    enrol(db)
    tab.goto(url)
    tab.get_by_role("link", name="Set up the flap").click()
    expect(tab.locator("#reeds")).to_contain_text("has never been heard")
    assert tab.locator(".drawing").evaluate("img => img.decode().then(() => img.naturalWidth)")

    ajar = move(db, ((2, 300),), closed=False)
    expect(tab.locator("#reed-in strong")).to_have_text("Closed")
    expect(tab.locator("#reed-out strong")).to_have_text("Open")
    flaps.put_pattern(db, FLAP, Pattern(ajar.start_ms, ((2, 400),)))
    expect(tab.locator("#reed-in strong")).to_have_text("Open")
    pushes = tab.locator("#pushes")
    tap(pushes, "I pushed it outwards")
    expect(pushes).to_contain_text("did not seem to open past it")

    move(db, IN)
    tap(pushes, "I pushed it outwards")
    tap(pushes, "I pushed it inwards")
    expect(pushes).to_contain_text("No new push")
    move(db, OUT)
    tap(pushes, "I pushed it inwards")
    expect(pushes).to_contain_text("wired the other way round")
    assert load_settings(home).cat.swapped_reeds == (FLAP,)
    check_flaps(db, load_settings(home), wall_clock_ms())
    expect(tab.locator("#where")).to_contain_text("The cat is home")

    with MailServer() as mail:
        destinations = tab.locator("#destinations")
        destinations.get_by_text("Add another service").click()
        form = destinations.locator("form[action$='/add']")
        form.locator("[name=name]").fill("me")
        form.locator("[name=url]").fill(mail.url())
        form.locator("button").click()
        tap(destinations, "Send a test")
        expect(destinations.locator("h2")).to_contain_text("Done")
        assert len(mail.mails) == 1
    tab.get_by_role("link", name="Finish").click()
    expect(tab.locator("main")).not_to_contain_text("right way round")
