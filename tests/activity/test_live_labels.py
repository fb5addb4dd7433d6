"""A trained model on arriving samples."""

from datetime import UTC

import numpy as np
import pytest

from byre.daemon.labelling import label_new_samples
from byre.errors import ByreError
from byre.ingest.service import Ingest
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import nodes
from byre.times import MINUTE_MS, to_local
from rig.acting import START_MS, acted, rows_of, saved
from rig.daemon import Running

TAG, KEY = "0a0b0c0d", bytes(range(32))
STORY = ["high_active"] * 2 + ["lying_sternal"] * 5 + ["high_active"] * 2  # ten minutes each


@pytest.fixture
def model(byre, tmp_path):
    samples = acted(["high_active", "lying_sternal"] * 2, 60, seed=1)
    samples.labels[:] = np.where(samples.labels == "high_active", "<b>up", "down")
    path = tmp_path / "model.json"
    byre("train", saved(tmp_path / "a.csv", samples), "--out", path, "--no-scores", "--method=mpkf")
    return path


def minutes(byre):
    rows = rows_of(byre("export", "hours").stdout)
    return [
        [float(row[f"label_{name}_min"] or "nan") for name in ("<b>up", "down")] for row in rows
    ]


def test_a_tag_s_hours_are_labelled_as_they_fill_and_then_stay(byre, db, model, tmp_path):
    nodes.enrol(db, nodes.Enrolment(TAG, KEY, "tag", "T1", START_MS))
    node, ingest = SimNode(TAG, KEY, START_MS, acted(STORY, 600).mg), Ingest(db)
    seen = []
    for minute in 30, 34, 90:
        now_ms = START_MS + minute * MINUTE_MS + 100
        visit(node, ingest.open("test"), now_ms)
        label_new_samples(db, str(model), now_ms)
        seen.append(np.round(minutes(byre)).tolist())
    assert seen == [[[20, 10]], [[20, 10]], [[20, 40], [20, 10]]]

    other = tmp_path / "other.json"
    other.write_text(model.read_text().replace("down", "asleep"))
    label_new_samples(db, str(other), now_ms + 60 * MINUTE_MS)
    assert np.round(minutes(byre)).tolist() == seen[-1]
    assert len(list((db.home / "models").iterdir())) == 2


def test_labels_go_with_the_samples_that_are_removed(byre, db, model, tmp_path):
    file = saved(tmp_path / "101.csv", acted(STORY, 600))
    byre("import", file)
    label_new_samples(db, str(model), START_MS)
    byre("unimport", "101", "--to", str(to_local(START_MS + 20 * MINUTE_MS, UTC)), "--yes")
    assert np.isnan(minutes(byre)[0]).all()
    label_new_samples(db, str(model), START_MS)
    assert minutes(byre) == [[0, 40], [20, 10]]

    byre("unimport", "101", "--yes")
    byre("import", file)
    assert np.isnan(minutes(byre)).all()


def test_a_model_that_is_missing_or_no_model_is_named(byre, db, model, tmp_path):
    typo = byre("settings", f"herd.activity_model={tmp_path / 'modle.json'}", fails=True)
    assert "modle.json" in typo.stderr
    with pytest.raises(ByreError, match="not a model"):
        label_new_samples(db, str(tmp_path / "a.csv"), START_MS)
    with pytest.raises(ByreError, match="is missing"):
        label_new_samples(db, str(tmp_path / "gone.json"), START_MS)


def test_with_one_setting_the_daemon_labels_and_her_page_shows_it(
    byre, model, tmp_path, monkeypatch
):
    import httpx2

    byre("import", saved(tmp_path / "101.csv", acted(STORY, 600)))
    monkeypatch.chdir(tmp_path)
    byre("settings", "herd.activity_model=model.json")
    monkeypatch.chdir("/")
    with Running("run", "--port", 0) as daemon:
        address = f"{daemon.url().rstrip('/')}/sow?name=101&until=2026-01-16"
        daemon.wait_for(lambda: "by your model" in httpx2.get(address).text)
        assert "&lt;b&gt;up" in httpx2.get(address).text
        daemon.stop()
    assert minutes(byre) == [[20, 40], [20, 10]]
