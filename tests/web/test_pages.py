import html
import json
import re
import subprocess
import sys
from datetime import UTC

import pytest

from byre.herd.status import hours_to_morning
from byre.records import Gap, SowEvent
from byre.settings.keys import change_settings
from byre.store import gaps, herd, links, nodes, outbox, recipients
from byre.times import DAY_MS, HOUR_MS, wall_clock_ms
from byre.web.app import VIEWS
from byre.web.words import Clock
from rig.web_site import FLAP, add_alarm, add_barn, add_cat, add_days, add_sow, words_of

PAGES = [
    route.path
    for view in VIEWS
    for route in view.routes
    if not route.path.startswith("/api/")
    and route.path not in ("/sow", "/node", "/login", "/answer")
]


def charts_of(page):
    found = [
        json.loads(html.unescape(text)) for text in re.findall('data-chart="(.*?)"', page.text)
    ]
    return {chart["title"]: chart for chart in found}


@pytest.mark.parametrize("fill", [(), (add_cat,), (add_barn,), (add_cat, add_barn)])
def test_every_page_opens_and_is_marked_when_simulated(db, home, client, fill):
    for add in fill:
        add(db)
    assert "Simulated" not in client.get("/").text
    change_settings(home, {"simulated": "true"})
    for path in PAGES + [f"/node?id={node.id}" for node in nodes.list_nodes(db)]:
        page = client.get(path)
        assert page.status_code == 200, path
        assert "Simulated data" in page.text, path
        assert "None" not in words_of(page).replace("None yet", "").replace("hours None", ""), path


def test_first_run_welcomes_and_warns(client):
    assert "Welcome to byre" in (words := words_of(client.get("/")))
    assert "Alarms reach nobody" in words
    assert "Days to keep raw samples" in words


def test_home_with_a_flap_sees_only_the_cat(db, client):
    add_cat(db)
    add_alarm(db, "battery_low", FLAP)
    assert "Mika is out" in (words := words_of(client.get("/")))
    assert "Battery is low" in words
    for path in "/", "/habits", "/alarms", "/nodes", "/data":
        assert not re.search("sow|herd|farrow", words_of(client.get(path)), re.IGNORECASE), path


def test_habits_show_the_pace_and_mark_days_without_data(db, client):
    add_cat(db)
    charts = charts_of(client.get("/habits"))
    assert all(any(series["values"]) for series in charts["Seconds at the flap"]["series"])
    days = charts["Passages a day"]
    unknown = [at for at, count in enumerate(days["series"][0]["values"]) if count is None]
    assert [band["start"] for band in days["bands"] if band["label"] == "No data"] == unknown != []


def test_removed_flap_keeps_its_swapped_reeds_in_the_form(db, client, post):
    add_cat(db)
    post("settings", **{"cat.swapped_reeds": FLAP})
    post("nodes/remove", node=FLAP)
    assert f'name="cat.swapped_reeds" value="{FLAP}" checked' in client.get("/settings").text


def test_round_starts_with_the_receiver_and_follows_the_pens(db, client):
    add_barn(db)
    add_alarm(db, "link_down", "ble")
    attention = words_of(client.get("/"), "attention")
    assert re.findall(r"Bluetooth|Sow \w+", attention) == ["Bluetooth", "Sow Tilly", "Sow Rosa"]


def test_not_knowing_never_looks_like_low_risk(db, client):
    add_barn(db)
    herd.save_sow(db, "Untagged", "1", "7")
    herd.record_event(db, "Untagged", SowEvent("due", wall_clock_ms() + DAY_MS))
    page = client.get("/")
    assert re.findall(r"Sow \w+", words_of(page, "tonight")) == ["Sow Rosa"]
    assert "2 other sows" in words_of(page, "tonight")
    said = {"New": "Still learning", "Silent": "No data", "Forgotten": "Out of date"}
    for name, words in (said | {"Untagged": "No tag"}).items():
        assert re.search(f"Sow {name} Room 1 Due [^S]* {words}", words_of(page, "unknown"))
        hers = words_of(client.get("/sow", params={"name": name}))
        assert words in hers
        assert "%" not in hers
        assert client.get("/api/sow", params={"name": name}).json()["chance_24h"] is None


def test_tonight_is_the_coming_night_on_the_first_round():
    assert [hours_to_morning(hour) for hour in (5, 17, 18, 23, 0, 3)] == [24, 24, 12, 12, 6, 6]


def test_site_without_a_receiver_is_told_so(db, client):
    add_barn(db)
    links.set_state(db, "broker", None, wall_clock_ms())
    assert "No receiver is switched on" in words_of(client.get("/"))
    links.set_state(db, "ble", None, wall_clock_ms())
    assert "No receiver" not in words_of(client.get("/"))


@pytest.mark.parametrize(
    ("event", "days_ago", "offered"),
    [("farrowed", 0, "farrowed"), ("farrowed", 25, "weaned"), ("weaned", 5, "served")],
)
def test_form_offers_her_next_event_but_not_at_a_second_tap(db, client, event, days_ago, offered):
    herd.save_sow(db, "Rosa")
    herd.record_event(db, "Rosa", SowEvent(event, wall_clock_ms() - days_ago * DAY_MS))
    assert re.findall(r'value="(\w+)" selected', client.get("/sow?name=Rosa").text) == [offered]


def test_failing_destination_is_shown_on_today(db, client):
    add_barn(db)
    outbox.queue(db, ["phone"], outbox.Letter("text"))
    recipients.save(db, recipients.Recipient("phone", "", "", "wrong password"))
    assert "1 message for phone not delivered: wrong password" in words_of(client.get("/"))


def test_sows_charts_show_gap_window_and_the_alarms_limit(db, client):
    start_ms = (wall_clock_ms() - DAY_MS) // HOUR_MS * HOUR_MS
    node = add_sow(db, "Rosa", 1, chance=0.9)
    add_days(db, node, (start_ms, start_ms + 5 * HOUR_MS))
    gaps.add_gap(db, node, Gap(start_ms, start_ms + 5 * HOUR_MS, "restart"))
    add_alarm(db, "farrowing", "Rosa")
    page = client.get("/sow?name=Rosa")
    assert gaps.REASONS["restart"] in page.text

    charts = charts_of(page)
    activity = charts["Minutes of each hour"]
    bands = {band["label"]: band for band in activity["bands"]}
    gap = range(int(bands["No data"]["start"]), int(bands["No data"]["end"]))
    assert len(gap) == 5
    *measured, filled = activity["series"]
    assert "filled in" in filled["label"]
    assert [column for column, value in enumerate(filled["values"]) if value is not None] == [*gap]
    hours = list(zip(*(series["values"] for series in measured), strict=True))
    assert all(set(hours[column]) == {None} for column in gap)
    assert sum(hours[gap.start - 1]) == sum(hours[gap.stop]) == 60
    assert bands["Likely farrowing"]["end"] - bands["Likely farrowing"]["start"] == pytest.approx(
        7, abs=0.2
    )
    reason = charts["Chance of farrowing within 24 h"]
    assert "Alarm" in [band["label"] for band in reason["bands"]]
    assert reason["series"][1]["label"] == "Limit"


def test_sows_next_litter_follows_the_herd_book(db, client, post):
    add_sow(db, "Rosa", 1)
    assert "Enter a farrowing" in words_of(client.get("/sow?name=Rosa"), "litter")
    expected = []
    for born_alive in 8, 20:
        post("sows/record", sow="Rosa", event="farrowed", parity=3, born_alive=born_alive)
        expected += [each["expected"] for each in client.get("/api/replacement").json()]
    assert expected[0] < expected[1]
    assert "Litter 4: about" in words_of(client.get("/sow?name=Rosa"), "litter")
    assert "Rosa" in words_of(client.get("/replacement"))


def test_long_lists_come_in_pages(db, client, post):
    post("sows/add", sow=[str(number) for number in range(250)])
    assert "201 to 250 of 250" in words_of(client.get("/herd?page=99"))
    assert re.findall('data-sow value="(.*?)"', client.get("/herd?find=249").text) == ["249"]


def test_missing_things_get_a_plain_page(client):
    for path in "/sow?name=Nobody", "/node?id=1", "/nothing":
        assert client.get(path).status_code == 404
    assert "no sow 'Nobody'" in words_of(client.get("/sow?name=Nobody"))


@pytest.mark.parametrize(
    ("hours", "words"),
    [
        (2.2, "today around 14:00"),
        (6, "tonight around 18:00"),
        (14, "tonight around 02:00"),
        (18, "tomorrow around 06:00"),
    ],
)
def test_forecast_is_worded_to_the_hour(hours, words):
    noon_ms = 20_000 * DAY_MS + 12 * HOUR_MS
    assert Clock(UTC, noon_ms).around(noon_ms + round(hours * HOUR_MS)) == words


def test_serving_pages_loads_no_heavy_library(db):
    add_barn(db)
    add_cat(db)
    script = f"""
import sys, urllib.request
from byre.settings.sections import Web
from byre.settings.file import find_home
from byre.store.database import Database
from byre.web.server import serving
with serving(Database(find_home()), Web(port=0)) as url:
    for path in {[*PAGES, "/sow?name=Rosa", "/api/export?table=herd"]}:
        urllib.request.urlopen(url + path).read()
print(sorted({{"scipy", "sklearn", "polars", "matplotlib"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
