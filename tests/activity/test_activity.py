"""The five types, the simulator's views of one sow, and trained models."""

import json
from dataclasses import replace
from datetime import UTC

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import accuracy_score, f1_score

from byre import api
from byre.activity import train
from byre.activity.classify import TREE_DEPTH, Trees, classify_samples
from byre.activity.examples import Examples, gather
from byre.activity.features import TURNED, describe
from byre.activity.model import load_model
from byre.files.writing import sample_columns
from byre.records import Samples
from byre.sim.barn import SimulatedSow
from byre.sow.activity_types import (
    SIDE_1,
    SIDE_2,
    TYPES,
    UNKNOWN,
    classify_types,
    minutes_per_hour,
    type_chances,
)
from byre.sow.summarise import summarise
from byre.times import DAY_MS, HOUR_MS
from byre_shared.summary import Summary
from rig.acting import POSES, START_MS, acted, rows_of, saved


@given(st.lists(st.tuples(*[st.integers(-16_000, 16_000)] * 3), min_size=1, max_size=30))
def test_the_host_s_summary_is_the_node_s(rows):
    summary = Summary()
    for row in rows:
        summary.add(*row)
    (found,) = summarise(Samples(START_MS + 250 * np.arange(len(rows)), np.array(rows, np.int16)))
    assert found.tolist()[1:] == summary.fields()
    assert abs(found["length_dmg"] / 10 - np.linalg.norm(rows, axis=1).mean()) < 2


@pytest.mark.parametrize("turn", [0, 70, 180, -120])
def test_the_five_types_need_no_training_however_the_collar_sits(turn):
    assert classify_types(acted(list(POSES), 120, turn=turn)).label.tolist() == list(POSES)


def test_the_sides_follow_a_collar_that_slips():
    story = ["high_active"] * 8 + ["lying_side_1", "lying_sternal", "lying_side_2"]
    turn = np.repeat([0, 90], 480 * len(story))
    assert classify_types(acted(story * 2, 120, turn=turn)).label.tolist() == story * 2


def test_lying_is_unknown_until_she_has_stood_with_this_tag():
    summaries = summarise(
        acted(["lying_side_1", "high_active", "lying_side_1", "lying_side_1"], 120)
    )
    found = type_chances(summaries, [START_MS + 360_000]).argmax(axis=1)
    assert found[[0, 2, 3]].tolist() == [UNKNOWN, SIDE_1, UNKNOWN]


def test_the_simulator_s_views_agree():
    sow = SimulatedSow("a", START_MS, START_MS + DAY_MS, UTC, 4)
    samples = sow.samples()
    part = sow.samples(START_MS + HOUR_MS - 700, START_MS + 2 * HOUR_MS + 1)
    assert np.array_equal(part.mg, samples.mg[np.isin(samples.time_ms, part.time_ms)])
    drawn, quick = summarise(samples), sow.summaries()
    assert np.abs(drawn["moving"] - quick["moving"]).mean() < 15
    assert np.median(np.abs(drawn["movement_mg"] / quick["movement_mg"] - 1)) < 0.06

    hours_ms, minutes = minutes_per_hour(drawn)
    assert len(hours_ms) == 24 and (minutes.sum(axis=1) == 60).all()
    found, true = type_chances(drawn).argmax(axis=1), sow.types[::2]
    on_side = np.isin(true, (SIDE_1, SIDE_2)) & (found != UNKNOWN)
    assert (found == true)[on_side].mean() > 0.75
    assert np.allclose(type_chances(drawn).sum(axis=1), 1)


@given(st.integers(0, 1000))
def test_features_along_gravity_do_not_depend_on_the_mounting(seed):
    random = np.random.default_rng(seed)
    mg = random.normal([100, 200, 950], [40, 90, 20], (2, 40, 3))
    mg[1, random.random(40) < 0.3] = np.nan
    plain, turned = describe(mg), describe(mg @ Rotation.random(rng=random).as_matrix())
    assert np.isfinite(plain).all()
    assert np.isclose(plain, turned)[:, TURNED].all(axis=0).sum() == 53


def test_stored_trees_predict_as_scikit_learn_does():
    random = np.random.default_rng(1)
    features, labels = random.normal(size=(300, 6)), random.integers(3, size=300)
    limits = {"max_depth": TREE_DEPTH, "max_leaf_nodes": train.TREE_LEAVES}
    theirs = ExtraTreesClassifier(10, random_state=5, **limits).fit(features[:, 2:], labels)
    sample = train._Sample(Examples(None, None, labels, None), np.ones(300), features)
    found = Trees(train._fit_forest(sample, slice(2, 6), 10, 5)).chances(features)
    assert np.allclose(found, theirs.predict_proba(features[:, 2:]), atol=2e-3)


def test_own_values_are_the_plain_statistics_of_what_is_there():
    mg = np.random.default_rng(2).normal([100, 200, 950], 50, (1, 13, 3))
    mg[0, [0, 5, 6, 12]] = np.nan
    there = mg[0][~np.isnan(mg[0, :, 0])]
    series = np.c_[there, np.linalg.norm(there, axis=1)]
    own = describe(mg)[0, 65:]
    assert np.allclose(own[:4] * 1000, series.mean(axis=0))
    assert np.allclose(own[4:24] * 1000, np.quantile(series, [0, 0.25, 0.5, 0.75, 1], 0).T.ravel())
    assert np.allclose(np.exp(own[24:28]) - 2, series.std(axis=0))


def test_a_common_label_stays_common_when_only_a_sample_of_it_is_used(monkeypatch):
    """Two labels that look alike, nine to one. Balanced weights called half of them rare."""
    monkeypatch.setattr(train, "MOST_WINDOWS", 100)
    monkeypatch.setattr(train, "TREES", 40)
    samples = acted(["medium_active"] * 400, 2)
    labels = np.where(np.arange(len(samples.mg)) // 8 % 10 == 3, "rare", "common")
    examples, _ = gather({"a": replace(samples, labels=labels)}, 2000)
    model = train.fit_model(examples, "combined", 0)
    found = classify_samples(acted(["medium_active"] * 300, 2, seed=1), model)
    assert np.mean(found.label == "rare") < 0.1


@pytest.fixture
def herd_files(tmp_path, monkeypatch):
    monkeypatch.setattr(train, "TREES", 15)
    return [saved(tmp_path / f"sow{n}.csv", acted(list(POSES), 60, n, 5 * n)) for n in range(3)]


def test_a_model_tells_left_from_right_and_its_report_adds_up(byre, herd_files, tmp_path):
    model, report = tmp_path / "model.json", tmp_path / "report"
    printed = byre("train", *herd_files, "--out", model, "--report", report, "--seed", 7).stdout
    assert "sow2" in printed and "lying_side_2" in printed
    predictions, scores, confusion = (
        rows_of((report / f"{name}.csv").read_text())
        for name in ("predictions", "scores", "confusion")
    )
    true, predicted = ([row[column] for row in predictions] for column in ("true", "predicted"))
    assert len(true) == sum(int(row["windows"]) for row in confusion) == 90
    assert float(scores[-1]["accuracy"]) == round(accuracy_score(true, predicted), 3) > 0.9
    assert float(scores[-1]["macro_f1"]) == round(f1_score(true, predicted, average="macro"), 3)
    assert json.loads((report / "run.json").read_text())["seed"] == 7
    assert scores[-1]["accuracy_low95"] == "" and "too few animals" in printed
    assert float(scores[-1]["majority_accuracy"]) == 0.2
    for row in rows_of((report / "labels.csv").read_text()):
        is_true, is_found = (np.array(each) == row["label"] for each in (true, predicted))
        assert float(row["f1"]) == round(f1_score(is_true, is_found), 3)
        assert float(row["predicted_share"]) == round(is_found.mean(), 3)
    assert (report / "confusion.png").read_bytes().startswith(b"\x89PNG")

    new = acted(list(POSES), 20, seed=9)
    gappy = (np.arange(400) % 7 > 0) & (np.arange(400) < 370)
    file = saved(tmp_path / "new.csv", Samples(new.time_ms[gappy], new.mg[gappy]))
    rows = rows_of(byre("classify", file, "--model", model).stdout)
    assert list(rows[0]) == ["animal", "start", "label", "probability"]
    assert [row["label"] for row in rows] == [*new.labels[:360:40], "unknown"]
    assert rows[1]["start"] == "2026-01-15T09:00:10+00:00"


def test_five_animals_get_an_interval():
    animals = [acted(["high_active", "lying_sternal"], 40, seed) for seed in range(5)]
    frames = [pl.DataFrame(sample_columns(f"a{n}", each, UTC)) for n, each in enumerate(animals)]
    everyone = api.score(frames, method="mpkf").scores.row(-1, named=True)
    assert everyone["accuracy_low95"] <= everyone["accuracy"] <= everyone["accuracy_high95"]


def test_labels_may_be_digits(byre, tmp_path, monkeypatch):
    monkeypatch.setattr(train, "TREES", 15)
    samples = acted(["high_active", "lying_sternal"] * 4, 30)
    coded = replace(samples, labels=np.where(samples.labels == "high_active", "10", "2"))
    byre("train", saved(tmp_path / "a.csv", coded), "--out", tmp_path / "m", "--no-scores")
    found = classify_samples(coded, load_model(tmp_path / "m"))
    assert found.label.tolist() == coded.labels[::40].tolist()


def test_a_manifest_trains_the_same_model_as_its_files(byre, herd_files, tmp_path):
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("file,animal\n" + "".join(f"{f.name},{f.stem}\n" for f in herd_files))
    byre("train", *herd_files, "--out", tmp_path / "a", "--no-scores")
    byre("train", manifest, "--out", tmp_path / "b", "--no-scores")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    rows = rows_of(byre("classify", manifest).stdout)
    assert {row["animal"] for row in rows} == {"sow0", "sow1", "sow2"}
    assert {row["label"] for row in rows} <= set(TYPES)


def test_the_bank_records_its_integer_check_and_knows_what_it_does_not_fit(byre, tmp_path):
    samples = acted(["medium_active", "lying_sternal"] * 4, 30)
    byre("train", saved(tmp_path / "a.csv", samples), "--method", "mpkf", "--out", tmp_path / "m")
    model = load_model(tmp_path / "m")
    assert model.fit_for_node and model.forest is None
    assert classify_samples(samples, model).label.tolist() == samples.labels[::40].tolist()
    wild = replace(samples, mg=np.random.default_rng(1).integers(-3000, 3000, (960, 3), np.int16))
    assert set(classify_samples(wild, model).label) == {"unknown"}


def test_a_lively_minority_of_a_label_keeps_it_and_only_the_unheard_of_is_unknown(monkeypatch):
    monkeypatch.setattr(train, "TREES", 15)
    samples = acted((["lying_sternal"] * 30 + ["high_active"] + ["lying_side_1"] * 9) * 2, 10)
    posture = replace(samples, labels=np.where(samples.labels == "lying_side_1", "side", "upright"))
    model = train.fit_model(gather({"a": posture}, 10_000)[0], "combined", 0)
    assert set(classify_samples(acted(["high_active"], 100, seed=3), model).label) == {"upright"}
    wild = replace(samples, mg=np.random.default_rng(1).integers(-3000, 3000, (3200, 3), np.int16))
    assert set(classify_samples(wild, model).label) == {"unknown"}


def test_bad_training_input_gets_one_message(byre, herd_files, tmp_path):
    out, one = tmp_path / "m", acted(["high_active"], 60)
    for arguments, cause in (
        ([saved(tmp_path / "one.csv", one)], "two labels"),
        ([saved(tmp_path / "bare.csv", replace(one, labels=None))], "bare.csv: training needs"),
        ([*herd_files, "--window", 120], "shorter --window"),
        ([*herd_files, "--window", "nan"], "2 to 600 seconds"),
    ):
        assert cause in byre("train", *arguments, "--out", out, fails=True).stderr
    assert not out.exists()


def test_a_newer_or_damaged_model_is_refused(byre, herd_files, tmp_path):
    path = tmp_path / "m.json"
    byre("train", herd_files[0], "--out", path, "--no-scores")
    good = json.loads(path.read_text())
    for text, cause in (
        (json.dumps(good | {"version": 3}), "newer byre"),
        (json.dumps(good)[:500], "not a model"),
        (json.dumps(good | {"forest": good["forest"] | {"roots": [10**6]}}), "not a model"),
        (json.dumps(good | {"bank": good["bank"] | {"V": []}}), "not a model"),
        ("time,x,y,z", "not a model"),
    ):
        path.write_text(text)
        assert cause in byre("classify", herd_files[0], "--model", path, fails=True).stderr
