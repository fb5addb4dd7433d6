"""What the cat's pages and the list of nodes say."""

import pytest

from byre.records import Pattern
from byre.store import flaps, links, nodes, passages, updates
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, to_local, wall_clock_ms
from rig.flap_site import IN, OUT, Site
from rig.web_site import FLAP, add_alarm, add_cat, add_sow, add_tag, words_of


def test_cat_page_of_a_farm_warns_of_a_flap_that_is_cut_off_or_gone(db, client, post):
    add_cat(db)
    add_sow(db, "Rosa", 1)
    nodes.note_heard(db, FLAP, None, wall_clock_ms())
    db.execute("UPDATE nodes SET link = 'serial:/dev/ttyACM0' WHERE id = ?", FLAP)
    assert "may be missing" not in words_of(client.get("/cat"))
    links.set_state(db, "serial:/dev/ttyACM0", "it is unplugged", wall_clock_ms())
    add_alarm(db, "link_down", "serial:/dev/ttyACM0")
    words = words_of(client.get("/cat"))
    assert "Kitchen is cut off" in words
    assert "Receiver is down" in words
    post("nodes/remove", node=FLAP)
    assert "No flap to outdoors is enrolled" in words_of(client.get("/cat"), "where")
    assert "No flap to outdoors is enrolled" in words_of(client.get("/"))


def test_setting_by_hand_is_listed_and_undone(db, client, post):
    add_cat(db)
    post("cat/set", state="in")
    assert "Set to home By hand" in words_of(client.get("/cat"), "seen")
    post("cat/undo", time_ms=passages.hand_settings(db)[0].time_ms)
    assert client.get("/api/cat").json()["state"] == "out"
    assert "no such setting" in post("cat/undo", fails=True)


def test_habits_give_minutes_and_keep_part_days_and_open_questions_apart(db, client, post):
    post("settings", timezone="UTC")
    site = Site(db)
    site.go_to(f"{to_local(wall_clock_ms() - 3 * DAY_MS, site.settings.zone).date()}T20:00")
    node = site.enrol()
    for pause_ms in (12 * HOUR_MS, HOUR_MS, 20 * HOUR_MS, 0):
        for runs, stay_ms in (OUT, 91 * MINUTE_MS - 20_000), (IN, pause_ms):
            site.push(node, runs)
            site.hear(node)
            site.now_ms += stay_ms
    words = words_of(client.get("/habits"))
    assert "1 h 31 min a usual outing" in words
    assert "4.0 passages a day" in words
    assert "Averages are of the 1 whole day" in words
    assert "Too few days to say:" in words
    assert "No pattern found" not in words


def test_first_run_finds_a_reed_that_never_closes(db, client, post):
    assert "No flap is enrolled yet" in words_of(client.get("/flap"))
    add_cat(db)
    assert "outwards first" in post("flap/push", way="in", fails=True)
    assert "no new push" in post("flap/push", way="out", fails=True)
    flaps.put_pattern(db, FLAP, Pattern(wall_clock_ms(), OUT))
    post("flap/push", way="out")
    flaps.put_pattern(db, FLAP, Pattern(wall_clock_ms() + 1, OUT))
    assert "both pushes passed the same reed" in post("flap/push", way="in", fails=True)
    assert "I pushed it outwards" in words_of(client.get("/flap"))


def test_nodes_show_a_flaps_fault_and_a_spare_tags_flat_battery(db, client):
    add_cat(db)
    add_alarm(db, "flap_fault", FLAP)
    db.execute("UPDATE nodes SET battery_mv = 3350 WHERE id = ?", add_tag(db, 7))
    words = words_of(client.get("/nodes"))
    assert "Kitchen Flap Flap fault" in words
    assert "T7 Spare tag Battery is low" in words


def test_nodes_show_how_far_an_update_has_come(db, client):
    tag = add_tag(db, 7)
    updates.add_image(db, "0.2.0", 6, b"image")
    updates.save(db, updates.Update(tag, "0.2.0", 6, "tag", False, "sending", 40))
    for path in "/nodes", f"/node?id={tag}":
        assert "Update 40% sent" in words_of(client.get(path))
    assert client.get("/api/nodes").json()[0]["update"] == "Update 40% sent"


@pytest.mark.parametrize(("search", "found"), [("Sow 1358", "T1"), ("spare", "T7")])
def test_nodes_are_found_by_what_the_list_shows(db, client, search, found):
    add_sow(db, "1358", 1)
    add_sow(db, "1400", 2)
    add_tag(db, 7)
    words = words_of(client.get("/nodes", params={"find": search})).split()
    assert [tag for tag in ("T1", "T2", "T7") if tag in words] == [found]


def test_removing_a_worn_tag_says_that_the_sow_loses_it(db, client, post):
    tag = add_sow(db, "1358", 1)
    assert "Sow 1358 wears it" in client.get("/node", params={"id": tag}).text
    assert "Sow 1358 now has no tag" in str(post("nodes/remove", node=tag))
