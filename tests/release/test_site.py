"""A released home, backup and export hold the same site when they are opened today."""

import csv
import gzip
import io
import json
import time

import pytest

from rig.release import RELEASE, SAVED_MS, unpack_home

READ_BACK = ["shares", "reeds", "presence", "summaries", "passages"]


@pytest.fixture(params=["home", "backup", "export"])
def opened(request, byre, home, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: SAVED_MS * 10**6)
    monkeypatch.setattr(time, "time", lambda: SAVED_MS / 1000)
    if request.param == "home":
        unpack_home(home)
    elif request.param == "backup":
        byre("restore", RELEASE / "backup.zip", "--replace")
    else:
        byre("settings", "timezone=Europe/Copenhagen")
        byre("nodes", "import", RELEASE / "nodes.json")
        byre("import", RELEASE / "export")
    return request.param


def assert_holds(text, released, without=()):
    """Today's table may have more columns, but each released cell is there, in its order."""
    with gzip.open(RELEASE / "export" / released, "rt") as file:
        rows = list(csv.DictReader(file))
    wanted = [{name: row[name] for name in row if name not in without} for row in rows]
    found = [{name: row[name] for name in wanted[0]} for row in csv.DictReader(io.StringIO(text))]
    assert found == wanted


def test_site_opens_whole(opened, byre):
    assert_holds(byre("export", "samples").stdout, "samples/101-2026-11.csv.gz")
    # An export files its data under the sows, so it brings no tags.
    tags = ("tag", "tag_on", "tag_off") if opened == "export" else ()
    assert_holds(byre("herd", "export").stdout, "herd.csv.gz", without=tags)
    for table in READ_BACK + ["gaps", "alarms"] * (opened != "export"):
        assert_holds(byre("export", table).stdout, f"{table}.csv.gz")
    nodes = json.loads(byre("nodes", "export", "-").stdout)["nodes"]
    for node, released in zip(
        nodes, json.loads((RELEASE / "nodes.json").read_text())["nodes"], strict=True
    ):
        assert released.items() <= node.items()
