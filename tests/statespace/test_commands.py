import io
import json

import numpy as np
import polars as pl
import pytest

from byre.statespace import integer_check
from rig.levels import draw, sow_like_models

METHODS = ["shewhart", "moving-average", "ewma", "cusum", "v-mask", "ewma-predictor", "dlm"]
DAYS = np.datetime64("2027-01-01") + np.arange(80).astype("timedelta64[D]")


@pytest.fixture
def monitor(byre, tmp_path):
    def run(columns, *arguments, fails=False):
        pl.DataFrame(columns).write_csv(tmp_path / "in.csv")
        result = byre("monitor", tmp_path / "in.csv", "--column", "gain", *arguments, fails=fails)
        return (
            result.stderr
            if fails
            else pl.read_csv(io.StringIO(result.stdout), infer_schema_length=None)
        )

    return run


def gains(seed=4):
    return np.random.default_rng(seed).normal(850, 10, 80) - 60 * (np.arange(80) >= 60)


@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_a_drop_and_not_before(monitor, method):
    table = monitor(
        {"date": DAYS, "gain": gains()}, "--method", method, "--false-alarm-every", 2000
    )
    first = table["alarm"].is_not_null().arg_max()
    assert 60 <= first <= 63
    assert table["alarm"][first] == "low"
    assert table["time"][60] == "2027-03-02T00:00:00+00:00"


@pytest.mark.parametrize("method", ["v-mask", "ewma", "dlm", "mpkf"])
def test_plots_name_the_series_and_the_alarm(monitor, tmp_path, method):
    columns = {"date": DAYS, "herd": "$A$", "gain": gains()}
    monitor(columns, "--method", method, "--by", "herd", "--log", "--plot", tmp_path / "p.svg")
    drawn = (tmp_path / "p.svg").read_text()
    assert f"$A$: gain, by {method}" in drawn
    assert ("level shift" if method == "mpkf" else "<!-- low -->") in drawn
    assert "mathdefault" not in drawn


def test_mpkf_tells_the_outlier_from_the_shift(monitor):
    table = monitor({"gain": gains() + 70 * (np.arange(80) == 30)}, "--method", "mpkf")
    assert table.drop_nulls("alarm").select("time", "alarm").rows() == [
        (31, "outlier"),
        (61, "level_shift"),
    ]
    assert table["outlier_0"][30] < 0.8 < table["outlier_1"][30]
    assert table["outlier_3"].tail(4).null_count() == 3


def test_a_given_target_and_sd_give_plain_scores(monitor):
    table = monitor(
        {"gain": [850, 870, None, 815]},
        "--method",
        "shewhart",
        "--target",
        850,
        "--sd",
        10,
        "--limit",
        3,
    )
    assert table.drop_nulls("value").select("score", "alarm").rows() == [
        (0, None),
        (2, None),
        (-3.5, "low"),
    ]


def test_a_baseline_fixes_the_target(monitor):
    table = monitor({"gain": gains()}, "--method", "shewhart", "--baseline", 40)
    assert table["forecast"].null_count() == 40
    assert table["forecast"][40:].to_numpy() == pytest.approx(gains()[:40].mean(), abs=1e-3)


@pytest.mark.parametrize("method", [["dlm"], ["mpkf", "--sd", 10, "--drift", 0.1]])
def test_shuffled_animals_give_what_each_gives_alone(monitor, method):
    short = pl.DataFrame({"cow": "b", "day": np.arange(50), "gain": gains(5)[:50]})
    rest = [
        pl.DataFrame({"cow": cow, "day": np.arange(n), "gain": gains()[:n]})
        for cow, n in (("a", 60), ("c", 1))
    ]
    mixed = pl.concat([short, *rest]).sample(fraction=1, shuffle=True, seed=0)
    together = monitor(mixed, "--by", "cow", "--time", "day", "--method", *method).filter(
        series="b"
    )
    alone = monitor(short, "--method", *method)
    numbers = alone.drop("alarm").columns
    np.testing.assert_allclose(
        together.select(numbers).to_numpy(), alone.select(numbers).to_numpy(), atol=1e-3
    )


def test_absent_days_keep_a_rhythm_in_step_and_inputs_explain_the_rest(monitor):
    rng = np.random.default_rng(6)
    feed = rng.normal(size=80)
    values = 50 * (np.arange(80) % 7 == 0) + 30 * feed + rng.normal(size=80)
    rows = pl.DataFrame({"date": DAYS, "gain": values, "feed": feed}).filter(
        np.arange(80) // 3 != 13
    )
    table = monitor(rows, "--season", 7, "--input", "feed")
    assert (table["value"] - table["forecast"]).tail(40).abs().max() < 5


def test_rows_of_one_time_are_averaged_by_weight(monitor):
    table = monitor(
        {"week": [1, 1, 2], "gain": [10, 40, 5], "pigs": [2, 1, 3]}, "--weights", "pigs"
    )
    assert table["value"].to_list() == [20, 5]


def test_rows_stay_in_the_files_order_when_asked_or_named_in_words(monitor):
    named = monitor({"month": ["Nov", "Dec", "Jan"], "gain": [3.0, 1.0, 1234567.8]})
    asked = monitor({"week": [51, 52, 1], "gain": [3.0, 1.0, 1234567.8]}, "--time", "none")
    assert named["value"].to_list() == asked["value"].to_list() == [3.0, 1.0, 1234567.8]


def test_zeros_survive_the_log_scale(monitor):
    table = monitor({"gain": [3, 0, 5, 2, 0, 4]}, "--log")
    assert table["value"].to_list() == [3, 0, 5, 2, 0, 4]


@pytest.mark.parametrize(
    ("columns", "arguments", "words"),
    [
        ({"milk": [1]}, [], "no column 'gain'"),
        ({"gain": ["1", "x", "2"]}, [], "line 3"),
        ({"gain": ["NA"], "pen": [1]}, [], "no usable number"),
        ({"gain": [1, -1]}, ["--log"], "line 3: gain '-1' is negative"),
        ({"gain": [1] * 20}, ["--method", "mpkf"], "give --sd"),
        ({"gain": [1, 2]}, ["--method", "cusum", "--season", 7], "--season has no effect"),
        ({"gain": [1, 2]}, ["--slack", "nan"], "ordinary number"),
        ({"gain": [1, 2, 3], "week": [51, 52, 1]}, [], "line 4: week '1' goes back"),
        ({"gain": [1, 2, 3, 4], "day": [1, 2, 3, 9_000_000]}, [], "line 5: this comes"),
    ],
)
def test_bad_input_gets_one_clear_message(monitor, columns, arguments, words):
    assert words in monitor(columns, *arguments, fails=True)


def test_the_input_is_never_replaced(monitor, tmp_path):
    assert "replace the input" in monitor({"gain": [1]}, "--out", tmp_path / "in.csv", fails=True)


@pytest.fixture
def recording(tmp_path):
    rng = np.random.default_rng(0)
    parts = [draw(rng, *model, 400) for model in zip(*sow_like_models(), strict=True)]
    x, y, z = np.concatenate(parts).round().T / 1000
    time = np.datetime64("2027-01-01T00:00:00.000") + np.timedelta64(250, "ms") * np.arange(2000)
    columns = {"time": time, "x": x, "y": y, "z": z, "label": np.repeat(list("abcde"), 400)}
    pl.DataFrame(columns)[7:].write_csv(tmp_path / "sow.csv")
    return tmp_path / "sow.csv"


def test_validate_passes_with_its_own_bank_and_a_trained_one(byre, recording, tmp_path):
    byre("train", recording, "--method", "mpkf", "--window", 5, "--out", tmp_path / "model")
    for arguments, windows in (([], 50), (["--model", tmp_path / "model"], 100)):
        found = json.loads(byre("validate", recording, "--json", *arguments).stdout)
        assert 0 < found["max_state_error_mg"] < 0.5
        assert 1 << 28 < found["max_abs_integer"] < 1 << 30
        assert (found["class_agreement"], found["windows"]) == (1, windows)


def test_validate_passes_on_one_activity_at_full_scale(byre, recording):
    jumps = np.random.default_rng(0).choice([-16.0, 16.0], (3, 1993))
    pl.read_csv(recording).with_columns(**dict(zip("xyz", jumps, strict=True))).write_csv(recording)
    assert "Passed" in byre("validate", recording, "--units", "g").stdout


def test_a_failed_validation_exits_with_an_error(byre, recording, monkeypatch):
    monkeypatch.setattr(integer_check, "MAX_STATE_ERROR_MG", 1e-6)
    assert "Failed" in byre("validate", recording, fails=True).stdout
