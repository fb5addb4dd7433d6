"""Who gets an update when: the real node code and ingest, with a folder for each node's flash."""

from pathlib import Path

import numpy as np
import pytest

from byre.flash import updates as asking
from byre.ingest.service import Ingest
from byre.monitors.updates import progress
from byre.settings.sections import Settings
from byre.sim.node import SimNode
from byre.sim.radio import Radio, visit
from byre.store import nodes, updates
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS
from byre_node.uplink import Uplink
from rig.sows_with_tags import fit_on_a_sow

START_MS = 1_790_000_000_000
MPY = 12038
IMAGE = f"byre {MPY} 2.0\n".encode() + np.random.default_rng(0).bytes(9000)


class Tag:
    """Its own loader too, which does to the folder what the real one does."""

    def __init__(self, db, folder, name):
        self.db, self.folder, self.mpy, self.on_trial = db, str(folder / name), MPY, False
        self.id, key = nodes.new_identity()
        self.node = SimNode(self.id, key, START_MS, np.full((10_000, 3), 400))
        nodes.enrol(db, nodes.Enrolment(self.id, key, "tag", name, START_MS))
        self.restart()
        self.call(1)

    def keep(self):
        self.on_trial = False

    def restart(self, good="1.0"):
        new = Path(self.folder, "new")
        self.on_trial = new.exists()
        if self.on_trial:
            assert new.read_bytes() == IMAGE
            new.unlink()
        node, version = self.node, "2.0" if self.on_trial else good
        node.cut_power(0)
        node.uplink = Uplink(node.recorder, bytes.fromhex(self.id), node.key, version, self)

    def call(self, minute, **options):
        now_ms = max(START_MS + minute * MINUTE_MS, self.node.now_ms)
        visit(self.node, Ingest(self.db).open("test"), now_ms, **options)
        if self.node.uplink.installed:
            self.node.run_until(self.node.now_ms + 1000)
            self.restart()
        return progress(self.db, Settings(), now_ms).get(self.id)


@pytest.fixture
def tags(db, tmp_path, monkeypatch):
    monkeypatch.setattr(asking, "firmware_version", lambda: "2.0")
    monkeypatch.setattr(asking, "image_for", lambda mpy: IMAGE)
    return [Tag(db, tmp_path, name) for name in "AB"]


def test_one_node_proves_it_and_then_the_others_follow(tags, byre):
    first, second = tags
    assert byre("nodes", "update").stdout.count("waits for its next call") == 2
    assert first.call(2) == "Update sent; restarting"
    assert first.call(3) == "Update on trial"
    assert second.call(4) == "Update held: A tries it first"
    assert first.call(6) == "Update on trial" and first.on_trial
    first.call(9)
    assert not first.on_trial and first.call(10) == "Updated to 2.0"
    assert second.call(11) == "Update sent; restarting"
    again = byre("nodes", "update").stdout
    assert "Up to date" in again and "restarting" in again


def test_a_version_that_fails_twice_goes_no_further_until_asked_again(tags, byre):
    first, second = tags
    byre("nodes", "update")
    for minute in 2, 4:
        assert first.call(minute) == "Update sent; restarting"
        first.restart()
    assert first.call(6).startswith("Update failed")
    assert second.call(7) == "Update held: it failed on A"
    byre("nodes", "update", "a")
    assert second.call(8) == "Update sent; restarting"


def test_a_low_battery_and_a_sow_near_farrowing_are_left_alone(tags, byre, db):
    weak, worn = tags
    weak.node.battery_mv = 3720
    fit_on_a_sow(db, worn.id, "7", START_MS, due_ms=START_MS + DAY_MS)
    byre("nodes", "update")
    assert weak.call(2) == "Update held: its battery is low"
    assert worn.call(2) == "Update held: sow 7 is near farrowing"
    weak.node.battery_mv = 4100
    assert weak.call(3) == "Update sent; restarting"


def test_a_download_gets_through_a_bad_link_in_many_short_visits(tags, byre):
    byre("nodes", "update", "A")
    radio, seen = Radio(23, loss=0.2, corruption=0.005, seed=1), []
    while not tags[0].on_trial:
        seen.append(tags[0].call(2 + len(seen), radio=radio, limit_ms=5000))
        assert len(seen) < 200
    assert sum("% sent" in words for words in seen) > 1
    assert updates.of_node(tags[0].db, tags[0].id).setbacks == 0


def test_a_first_node_that_vanishes_in_mid_download_gives_way(tags, byre, db):
    byre("nodes", "update")
    stalled = updates.Update(tags[0].id, "2.0", MPY, "tag", True, "sending", 40, 0, START_MS)
    updates.save(db, stalled)
    assert tags[1].call(60) == "Update held: A tries it first"
    assert tags[1].call(3 * HOUR_MS // MINUTE_MS) == "Update sent; restarting"


def test_a_cancelled_trial_is_never_accepted(tags, byre, db):
    byre("nodes", "update")
    tags[0].call(2)
    assert "cancelled: 2" in byre("nodes", "update", "--cancel").stderr
    assert tags[0].call(20) is None and tags[0].on_trial
    assert db.execute("SELECT count(*) FROM firmware_images").fetchone() == (0,)


def test_a_node_that_got_other_firmware_meanwhile_is_not_taken_back(tags, byre):
    """By a cable on another machine, or since the backup that this host was restored from."""
    byre("nodes", "update")
    tags[0].restart("3.0")
    assert "run `byre nodes update` again" in tags[0].call(2) and not tags[0].on_trial
    byre("nodes", "update")
    assert tags[0].call(3) == "Update sent; restarting"


def test_nodes_that_cannot_be_updated_are_told_apart(tags, byre, db):
    for node_id in "00000001", "00000002":
        nodes.enrol(db, nodes.Enrolment(node_id, bytes(32), "tag"))
        if node_id.endswith("1"):
            nodes.note_old_frames(db, 1)
    table = byre("nodes", "update", "00000001", "00000002").stdout
    assert "byre flash" in table and "Not heard yet" in table and not updates.of_site(db)
    assert "no node 'C'" in byre("nodes", "update", "C", fails=True).stderr
    byre("nodes", "update")
    byre("nodes", "remove", "A", "--yes")
    assert [update.node for update in updates.of_site(db)] == [tags[1].id]
