"""What released nodes saved and sent."""

import json

import numpy as np

from byre.flash.node_file import NODE_FILE, read_node_file
from byre.ingest.replay import replay_capture
from byre.ingest.service import Ingest
from byre.sim.flash_memory import SimFlash
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import flaps, nodes, raw
from rig.release import RELEASE, SAVED_MS

TAG, KEY = "0a0b0c0d", bytes(range(32))


def test_spool_is_sent_whole(db):
    flash = SimFlash()
    flash.files = {
        path.name: bytearray(path.read_bytes()) for path in (RELEASE / "spool").iterdir()
    }
    nodes.enrol(db, nodes.Enrolment(TAG, KEY, "both", "", SAVED_MS))
    now_ms = SAVED_MS + 15 * 60_000
    assert visit(SimNode(TAG, KEY, now_ms, flash=flash), Ingest(db).open("test"), now_ms)
    stored = np.concatenate([part.mg for part in raw.read_samples(db, TAG)])
    wanted = np.loadtxt(RELEASE / "expected" / "spool-samples.csv.gz", int, delimiter=",")
    # A node stores steps of 4 mg.
    assert stored.shape == wanted.shape and np.abs(stored - wanted).max() <= 2
    (pattern,) = flaps.read_patterns(db, TAG)
    assert pattern.runs == ((1, 500), (0, 1200), (1, 100), (0, 30), (2, 100))


def test_capture_replays(byre, db):
    byre("settings", "timezone=Europe/Copenhagen")
    found = byre("replay", RELEASE / "link.capture", "--json").stdout.splitlines()
    wanted = (RELEASE / "expected" / "replay.jsonl").read_text().splitlines()
    for line, released in zip(map(json.loads, found), map(json.loads, wanted), strict=True):
        assert released.items() <= (line | {"source": "link.capture"}).items()
    assert replay_capture(RELEASE / "link.capture", db).damage is None
    assert sum(len(part.mg) for part in raw.read_samples(db, TAG)) == 2400


def test_node_file_keeps_its_identity_and_pins():
    class Board:
        port = "test"

        def names(self):
            return [NODE_FILE]

        def read(self, name):
            return (RELEASE / name).read_bytes()

    node = read_node_file(Board())
    assert (node.id, node.key, node.role, node.chosen_pins) == (TAG, KEY.hex(), "tag", {"sda": 4})
