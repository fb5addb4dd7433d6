import json

import numpy as np
import pytest

from byre.ingest.service import Ingest
from byre.sim.radio import visit
from byre.store import herd, links, node_model, nodes, tags
from byre.store.database import Database
from byre.times import wall_clock_ms
from rig.live_nodes import recorded_node, stored_mg


@pytest.fixture
def tag(db):
    node, enrolment, _ = recorded_node(minutes=2)
    nodes.enrol(db, enrolment)
    talk = Ingest(db).open("ble")
    talk.signal_dbm = -71
    assert visit(node, talk, wall_clock_ms())
    herd.save_sow(db, "Bertha")
    tags.fit(db, node.id, "Bertha", enrolment.enrolled_ms)
    return node.id


@pytest.fixture
def barn(tmp_path, monkeypatch):
    """Switches commands over to a second, empty site."""

    def move():
        monkeypatch.setenv("BYRE_HOME", str(tmp_path / "barn"))
        return Database(tmp_path / "barn", durable=False)

    return move


def test_the_list_shows_health_and_strangers_but_no_key(byre, db, tag):
    nodes.note_stranger(db, "0a0b0c0d", "ble", -90, 1_700_000_000_000)
    byre("nodes", "name", tag.upper(), "red 7")
    text = byre("nodes").stdout
    for words in "red 7", "Bertha", "simulated", "-71 dBm", "65% (3.90 V)", "Heard, not enrolled":
        assert words in text
    ours, other = map(json.loads, byre("nodes", "--json").stdout.splitlines())
    assert (ours["id"], ours["battery_volts"], ours["backlog_bytes"]) == (tag, 3.9, 0)
    assert (other["enrolled"], other["heard"]) == (False, "2023-11-14T22:13:20+00:00")
    assert "key" not in ours


def test_an_empty_site_says_how_to_add_a_node(byre):
    assert "byre flash" in byre("nodes").stderr


def test_export_and_import_move_keys_and_keep_names_given_in_the_barn(
    byre, db, tag, barn, tmp_path
):
    file = tmp_path / "tags.json"
    byre("nodes", "name", tag, "Søster")
    for _ in range(2):
        byre("nodes", "export", file)
    assert file.stat().st_mode & 0o777 == 0o600
    there = barn()
    assert "1 new" in byre("nodes", "import", file).stderr
    assert nodes.enrolments(there) == nodes.enrolments(db)
    byre("nodes", "name", "Søster", "blue")
    assert "0 new, 1 known" in byre("nodes", "import", "-", input=file.read_bytes()).stderr
    assert nodes.get_node(there, tag).name == "blue"


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda file: file.update(version=2), "newer byre (format 2)"),
        (lambda file: file.update(format="other"), "not written by `byre nodes export`"),
        (lambda file: file["nodes"][1].update(key="AAAA"), "is damaged"),
        (lambda file: file["nodes"][1].update(role="cow"), "$.nodes[1].role"),
        (lambda file: file["nodes"][1].update(id=file["nodes"][0]["id"]), "with another key"),
        (lambda file: [node.update(name="twin") for node in file["nodes"]], "already names"),
        (lambda file: file.update(padding=4_000_000 * " "), "over the limit of 4 MB"),
    ],
)
def test_a_bad_file_enrols_nobody(byre, db, barn, tmp_path, spoil, words):
    for _ in range(2):
        nodes.enrol(db, nodes.Enrolment(*nodes.new_identity(), "tag"))
    content = json.loads(byre("nodes", "export", "-").stdout)
    spoil(content)
    (tmp_path / "tags.json").write_text(json.dumps(content))
    there = barn()
    message = byre("nodes", "import", tmp_path / "tags.json", fails=True).stderr
    assert words in message and "tags.json" in message
    assert nodes.enrolments(there) == []


def test_export_overwrites_no_other_file(byre, db, tag):
    assert "is not a list of nodes" in byre("nodes", "export", db.path, fails=True).stderr


def test_removing_asks_takes_the_tag_off_its_sow_and_keeps_its_data(byre, db, tag):
    byre("nodes", "remove", tag, input="n\n", fails=True)
    assert nodes.find_node(db, tag)
    byre("nodes", "remove", tag, "--yes")
    assert nodes.list_nodes(db) == [] and tags.worn(db, wall_clock_ms()) == {}
    assert len(stored_mg(db, tag)) == 480
    assert "is enrolled" in byre("nodes", "name", tag, "x", fails=True).stderr


def test_a_retired_gateway_can_be_forgotten(byre, db):
    for link in "ble", "gateway:old", "gateway:old/ble":
        links.set_state(db, link, "it is dead", 0)
    assert "gateway:old/ble" in byre("nodes", "links").stdout
    byre("nodes", "remove", "gateway:older", fails=True)
    byre("nodes", "remove", "gateway:old")
    assert list(links.states(db)) == ["ble"]


def test_a_trained_model_is_chosen_for_the_tags_and_switched_off(byre, db, tmp_path):
    random = np.random.default_rng(0)
    lines = ["time,x,y,z,label"]
    for index in range(9600):
        label, spread_g = ("rest", 0.02) if index // 960 % 2 else ("walk", 0.2)
        x, y, z = random.normal([0, 0, 1], spread_g).round(3)
        lines.append(f"{1_700_000_040 + index / 4},{x},{y},{z},{label}")
    (tmp_path / "labelled.csv").write_text("\n".join(lines))
    byre("train", tmp_path / "labelled.csv", "--method", "mpkf", "--out", tmp_path / "model")
    assert "a model of rest, walk" in byre("nodes", "model", tmp_path / "model").stdout
    assert node_model.current(db).tables
    assert "no model" in byre("nodes", "model", "--off").stdout
    assert not node_model.current(db).tables


def test_a_tags_own_classes_are_printed(byre, db, tag):
    assert "classified nothing" in byre("nodes", "classes", tag, fails=True).stderr
    node_model.add_class(db, tag, 1_700_000_040_000, "rest, flat")
    assert byre("nodes", "classes", tag).stdout.splitlines() == [
        "start,label",
        '2023-11-14T22:14:00+00:00,"rest, flat"',
    ]
