import csv
import io
import logging
import re
from datetime import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks import web as benchmark
from byre.monitors.sows import check_sows
from byre.records import SowEvent
from byre.settings.file import load_settings
from byre.store import alarms, herd, nodes, tags
from byre.times import DAY_MS, wall_clock_ms
from byre.transfer.enrolments import export_nodes
from byre.web import table_jobs
from byre.web.app import VIEWS
from byre.web.rendering import link
from byre.web.views import data
from rig.smtp import PASSWORD, MailServer
from rig.web_site import FLAP, ODD_NAMES, add_alarm, add_barn, add_cat, add_sow, add_tag

CALLS = [route for view in VIEWS for route in view.routes if route.path.startswith("/api/")]


@pytest.fixture
def tables_here(monkeypatch):
    """Spares each import and export the start of a process."""
    monkeypatch.setattr(data, "run_apart", lambda db, job: job.run(db, load_settings(db.home)))


def test_every_call_is_documented():
    text = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    documented = set(re.findall(r"`(GET|POST) (/api/[\w/]+)", text))
    assert documented == {(max(route.methods - {"HEAD"}), route.path) for route in CALLS}


def test_every_route_is_timed():
    timed = {("GET", path.partition("?")[0]) for path in benchmark.READS}
    timed |= {("POST", path) for path in benchmark.writes("", 0)}
    routes = [route for view in VIEWS for route in view.routes]
    assert timed == {(max(route.methods - {"HEAD"}), route.path) for route in routes}


def test_alarms_are_the_open_and_recent_ones(db, client):
    now_ms = wall_clock_ms()
    old_open = add_alarm(db, "disk_low", "", 90 * DAY_MS)
    old = add_alarm(db, "farrowing", "A", 30 * DAY_MS, ended_ms=now_ms - 29 * DAY_MS)
    withdrawn = add_alarm(db, "farrowing", "B", 2 * DAY_MS)
    alarms.withdraw(db, withdrawn, "Late data.", now_ms)
    recent = add_alarm(db, "farrowing", "C", expected_ms=0, earliest_ms=0, latest_ms=3_600_000)

    def ids(**query):
        return [each["id"] for each in client.get("/api/alarms", params=query).json()]

    assert ids() == [old_open, recent]
    assert ids(days=40) == [old_open, old, recent]
    assert ids(state="withdrawn") == [withdrawn]
    assert ids(state="all", kind="farrowing") == [withdrawn, recent]
    assert ids(kind="disk_low,farrowing") == [old_open, recent]
    assert ids(animal="C") == [recent]
    wanted = {"type": "alarm", "kind": "farrowing", "animal": "C", "state": "open"}
    wanted["latest"] = "1970-01-01T01:00:00+00:00"
    assert wanted.items() <= client.get(f"/api/alarm?id={recent}").json().items()


def test_alarm_is_snoozed_acknowledged_and_judged(db, client, post):
    number = add_alarm(db, "farrowing", "A")
    assert "no alarm 99" in post("alarms/acknowledge", fails=True, id=[number, 99])
    steps = [client.get("/api/alarms").json()[0]]
    for path, fields in (
        ("snooze", {"hours": 0.5}),
        ("acknowledge", {}),
        ("mark", {"verdict": "wrong"}),
    ):
        post(f"alarms/{path}", id=number, **fields)
        steps += client.get("/api/alarms").json()
    assert [each["state"] for each in steps] == ["open", "snoozed", "acknowledged", "acknowledged"]
    assert client.get("/api/score").json()["judged"] == {"farrowing": [0, 1]}


def test_command_refuses_a_snooze_of_no_length(db, byre):
    number = add_alarm(db, "farrowing", "A")
    assert "above 0" in byre("alarms", "snooze", number, "--hours", "nan", fails=True).stderr


def test_batch_is_recorded_whole_or_not_at_all(db, client, post):
    assert post("sows/add", sow="101\r\n 102 \n\n101", room="2") == "Added 2 sows."
    assert "no sow '103'" in post("sows/record", fails=True, sow=[101, 103], event="served")
    assert herd.all_events(db) == {}
    post("sows/record", sow=[101, 102], event="served", at="2025-03-01", clock="06:30")
    post("sows/move", sow=[101, 102], batch="spring")
    listed = client.get("/api/sows").json()
    assert [(sow["room"], sow["batch"], sow["due"][:10]) for sow in listed] == [
        ("2", "spring", "2025-06-23")
    ] * 2
    (event,) = client.get("/api/sow?name=101").json()["events"]
    assert event["time"] == "2025-03-01T06:30:00+00:00"
    post("sows/undo", sow=101, event="served", time=event["time"])
    assert list(herd.all_events(db)) == ["102"]


def test_counting_the_piglets_later_keeps_the_time_of_the_farrowing(db, post):
    post("sows/add", sow="Rosa")
    night_ms = wall_clock_ms() - DAY_MS
    herd.record_event(db, "Rosa", SowEvent("farrowed", night_ms))
    post("sows/record", sow="Rosa", event="farrowed", born_alive=14)
    assert herd.events_of(db, "Rosa") == (SowEvent("farrowed", night_ms, born_alive=14),)


@pytest.mark.parametrize(("event", "at"), [("served", "0026-09-10"), ("due", "2207-01-01")])
def test_mistyped_year_is_refused(db, post, event, at):
    post("sows/add", sow="Rosa")
    assert "check its year" in post("sows/record", fails=True, sow="Rosa", event=event, at=at)
    assert "needs its date" in post("sows/record", fails=True, sow="Rosa", event="due", at=" ")
    assert herd.all_events(db) == {}


def test_mistyped_sow_can_be_removed_but_not_one_with_a_history(db, home, post, byre):
    post("sows/add", sow=["1001", "1O02", "1O03"])
    post("sows/record", sow=["1001", "1O02"], event="served")
    assert "culled" in post("sows/remove", fails=True, sow="1001")
    check_sows(db, load_settings(home), wall_clock_ms())
    byre("herd", "undo", "served", "1O02")
    post("sows/remove", sow="1O02")
    byre("herd", "remove", "1O03")
    assert check_sows(db, load_settings(home), wall_clock_ms()) == 0
    assert [sow.name for sow in herd.list_sows(db)] == ["1001"]


def test_tag_is_moved_with_a_warning_and_the_move_undone(db, client, post):
    node = add_sow(db, "Rosa", 1)
    post("sows/add", sow="Tilly")
    fields = {"tag": "T1", "sow": "Tilly", "confirm": True}
    answer = client.post("/api/tags/assign", json=fields).json()
    assert "was on Rosa" in answer["warnings"][0]
    post("tags/undo", sow="Tilly", time=client.get("/api/sow?name=Tilly").json()["tags"][0]["on"])
    assert tags.wearer(db, node, wall_clock_ms()) == "Rosa"
    post("tags/unassign", sow="Rosa")
    assert client.get("/api/nodes").json()[0]["sow"] is None


def test_commands_call_a_tag_by_its_name(db, byre):
    add_sow(db, "Rosa", 7)
    assert " T7 " in byre("herd").stdout
    assert "tag T7 on" in byre("herd", "show", "Rosa").stdout


def test_nodes_are_enrolled_from_a_file_named_and_removed(db, client, post):
    nodes.note_stranger(db, "0000000a", "ble", -80, wall_clock_ms())
    assert "0000000a" in client.get("/nodes").text
    content = export_nodes([nodes.Enrolment("0000000a", bytes(32), "tag")])
    assert "x.json" in client.post("/api/nodes/import", files={"file": ("x.json", b"?")}).text
    client.post("/api/nodes/import", files={"file": ("x.json", content)})
    post("nodes/name", node="0000000a", name="Blue")
    assert [(each["name"], each["enrolled"]) for each in client.get("/api/nodes").json()] == [
        ("Blue", True)
    ]
    post("nodes/remove", node="Blue")
    assert client.get("/api/nodes").json() == []


def test_correction_moves_the_cat_and_can_be_undone(db, client, post):
    add_cat(db)
    latest, places = client.get("/api/passages").json()[-1]["id"], []
    for verdict in "peek", "undo":
        post("passages/correct", id=latest, verdict=verdict)
        places.append(client.get("/api/cat").json()["state"])
    post("cat/set", state="in")
    assert [*places, client.get("/api/cat").json()["state"]] == ["in", "out", "in"]
    assert client.get("/api/habits").json()["passages"] == 2


def test_settings_change_only_what_is_sent(home, client, post):
    post(
        "settings",
        **{"cat.names": ["Mika"], "cat.curfew_start": "22:00", "cat.curfew_end": "06:00"},
    )
    form = {
        "notify.ring_in_quiet_hours": "",
        "cat.swapped_reeds": ["", FLAP],
        "nodes.ble": ["false", "true"],
    }
    assert client.post("/api/settings", data=form).status_code == 200
    saved = load_settings(home)
    assert (saved.cat.names, saved.cat.curfew_start, saved.timezone) == (("Mika",), time(22), "UTC")
    assert (saved.notify.ring_in_quiet_hours, saved.cat.swapped_reeds) == ((), (FLAP,))
    assert saved.nodes.ble
    for bad in (
        {"timezone": "Mars"},
        {"cat.curfew_start": ""},
        {"sight": "x"},
        {"web.listen": "0.0.0.0"},
    ):
        post("settings", fails=True, site="Changed", **bad)
    assert client.post("/api/settings", files={"site": b"a file"}).status_code == 400
    assert load_settings(home) == saved


def test_destination_names_its_server_and_is_tested(post):
    assert "public" in post("destinations/add", fails=True, name="phone", url="ntfy://barn")
    with MailServer() as server:
        assert "mail through 127.0.0.1" in post("destinations/add", name="me", url=server.url())
        post("destinations/test", name="me")
        assert len(server.mails) == 1
        post("destinations/add", name="me", url=server.url("other"), edit="me")
        assert "password" in post("destinations/test", fails=True, name="me")


@pytest.mark.usefixtures("tables_here")
def test_secrets_stay_out_of_pages_answers_logs_and_downloads(db, home, client, post, caplog):
    caplog.set_level(logging.DEBUG, "byre")
    add_barn(db)
    add_cat(db)
    with MailServer() as server:
        said = [post("destinations/add", name="me", url=server.url())]
    said += [
        post(
            "settings",
            **{"mqtt.password": "SECRET", "notify.heartbeat_url": "http://localhost/SECRET"},
        ),
        post("settings", fails=True, **{"notify.heartbeat_url": "SECRET"}),
        post("destinations/add", fails=True, name="bad", url="nothing://SECRET"),
        post("password", password="SECRET words"),
    ]
    reads = [route.path for view in VIEWS for route in view.routes if "GET" in route.methods]
    reads += ["/node?id=T2", *(f"/api/export?table={table}" for table in ("herd", "alarms"))]
    said += [client.get(path).text for path in reads]
    # Only byre's own log is ever printed.
    said += [record.getMessage() for record in caplog.records if record.name.startswith("byre")]
    everything = "".join(said)
    key = nodes.enrolment(db, "00000002").key
    assert "Rosa" in everything
    for secret in "SECRET", PASSWORD, load_settings(home).web.password_hash[-20:], key.hex():
        assert secret not in everything


@pytest.mark.parametrize("name", ODD_NAMES)
@pytest.mark.usefixtures("tables_here")
def test_odd_name_stays_text(db, client, post, name):
    node = add_sow(db, name, 1, chance=0.9)
    post("sows/place", sow=name, room=name, pen=name, batch=name)
    post("nodes/name", node=node, name=name)
    add_alarm(db, "farrowing", name)
    for path in "/", "/herd", "/alarms", "/nodes", f"/node?id={node}", link("/sow", name=name):
        assert "<script>" not in client.get(path).text
    assert client.get("/api/sow", params={"name": name}).json()["animal"] == name
    assert client.get("/api/alarms").json()[0]["animal"] == name

    for table in "alarms", "herd":
        download = client.get("/api/export", params={"table": table})
        cells = [cell for row in csv.reader(io.StringIO(download.text)) for cell in row]
        assert any(name in cell for cell in cells)
        assert not any(cell.startswith("=") for cell in cells)
    before = herd.list_sows(db)
    assert client.post("/api/import/herd", files={"file": ("h.csv", download.content)}).is_success
    assert herd.list_sows(db) == before


@pytest.mark.usefixtures("tables_here")
def test_recording_goes_in_and_comes_out(client, monkeypatch):
    rows = "".join(f"Rosa,2025-03-01T{hour:02}:00,0.25\n" for hour in range(24))
    upload = {"file": ("../day.csv", "animal,time,active\n" + rows)}
    assert "24 new shares" in client.post("/api/import/recording", files=upload).text
    assert "Minutes of each hour" in client.get("/sow?name=Rosa").text
    query = "/api/export?table=shares&animal=Rosa&start=2025-03-01T12:00"
    assert client.get(query).text.count("0.25") == 12
    monkeypatch.setattr(table_jobs, "MAX_ROWS", 11)
    assert "over 11 rows" in client.get(query).json()["error"]


def test_bad_upload_names_its_file_and_line_and_changes_nothing(db, client):
    upload = {"file": ("sows.csv", "sow,due\n1,2025-03-01\n2,soon\n")}
    assert (
        client.post("/api/import/herd", files=upload).json()["error"].startswith("sows.csv, line 3")
    )
    assert not herd.has_sows(db)


def test_file_from_a_windows_spreadsheet_is_imported_with_the_boxes_on_the_page(db, client):
    upload = {"file": ("sows.csv", "sow;served\r\nSøs;03/04/2025\r\n".encode("cp1252"))}
    boxes = {"encoding": "cp1252"}
    refusal = client.post("/api/import/herd", data=boxes, files=upload).json()["error"]
    assert "give date order dmy" in refusal
    client.post("/api/import/herd", data=boxes | {"date_order": "dmy"}, files=upload)
    assert client.get("/api/sow?name=Søs").json()["events"][0]["time"].startswith("2025-04-03")


def test_oversized_request_is_refused_unread(client):
    for path, limit in ("import/herd", "50 MB"), ("nodes/import", "4 MB"), ("sows/add", "1 MB"):
        answer = client.post(f"/api/{path}", headers={"content-length": str(10**9)})
        assert (answer.status_code, limit in answer.text) == (413, True)


def test_misspelt_or_wrong_field_is_named(db, post):
    add_tag(db, 1)
    assert "born_alve" in post("sows/record", fails=True, sow="A", event="farrowed", born_alve=9)
    assert post("alarms/snooze", fails=True, id=1, hours="long") == "hours must be a number"
    assert "'id' is missing" in post("alarms/snooze", fails=True)
    assert "one of in, out, unknown" in post("cat/set", fails=True, state="away")


@pytest.mark.parametrize(
    ("key", "text", "words"),
    [
        ("herd.gestation_days", "15", "herd.gestation_days must be a number from 105 up to 125"),
        ("notify.digest_at", "06:00:00Z", "must be a time of day such as 06:30"),
        ("notify.heartbeat_url", "example.org", "must be a web address"),
        ("prices.forced_culling", "0.1, x", "each a number from 0 up to 1"),
        ("notify.ring_in_quiet_hours", "farowing", "'farowing' is no kind of alarm"),
        ("notify.quiet_start", "22:00", "give both"),
    ],
)
def test_page_and_command_refuse_a_setting_in_the_same_plain_words(post, byre, key, text, words):
    assert words in post("settings", fails=True, **{key: text})
    assert words in byre("settings", f"{key}={text}", fails=True).stderr


def test_space_that_a_phone_adds_is_dropped_except_from_a_password(home, post):
    post("settings", **{"timezone": "Europe/Oslo ", "mqtt.password": "as typed "})
    saved = load_settings(home)
    assert (saved.timezone, saved.mqtt.password) == ("Europe/Oslo", "as typed ")


VALUES = ["", "1", "-1", "9" * 30, "nan", "Rosa", "T2", "due", "weaned", "0001-01-01", "9999-12-31"]
VALUES += ["1969-12-31", "25:00", "\0", "ü" * 300]


@pytest.mark.usefixtures("tables_here")
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(
        [
            ("GET", "/sow", {"name": "Rosa"}, "name until days"),
            ("GET", "/alarms", {}, "days page kind"),
            ("GET", "/api/alarms", {}, "since days"),
            ("GET", "/api/alarm", {}, "id"),
            ("GET", "/api/export", {"table": "hours"}, "animal start end"),
            ("POST", "/api/alarms/snooze", {"id": 1}, "id hours"),
            ("POST", "/api/passages/correct", {"verdict": "in"}, "id"),
            ("POST", "/api/sows/record", {"sow": "Rosa", "event": "due"}, "at clock event parity"),
            ("POST", "/api/sows/undo", {"sow": "Rosa", "event": "due"}, "time"),
            ("POST", "/api/tags/assign", {"sow": "Rosa", "tag": "T2"}, "at clock sow tag"),
        ]
    ),
    st.data(),
)
def test_bad_input_is_refused_and_leaves_the_pages_working(db, client, call, drawn):
    if not herd.has_sows(db):
        add_sow(db, "Rosa", 2)
    method, path, fields, names = call
    fields = fields | drawn.draw(
        st.dictionaries(
            st.sampled_from(names.split()), st.sampled_from(VALUES), min_size=1, max_size=2
        )
    )
    answer = client.request(method, path, **{"params" if method == "GET" else "json": fields})
    assert answer.status_code in (200, 400, 404)
    if method == "POST" and answer.is_success:
        assert client.get("/sow?name=Rosa").is_success
