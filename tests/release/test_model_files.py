"""Released models, beliefs and compressed series give the results that they gave."""

import io

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from byre import statespace as ss
from rig.release import RELEASE


def assert_as_released(text, name):
    wanted = pl.read_csv(RELEASE / "expected" / name)
    assert_frame_equal(pl.read_csv(io.StringIO(text)).select(wanted.columns), wanted)


@pytest.mark.parametrize("method", ["combined", "mpkf"])
def test_activity_model(byre, method):
    byre("settings", "timezone=Europe/Copenhagen")
    result = byre(
        "classify", RELEASE / "samples.csv", "--model", RELEASE / f"activity-{method}.json"
    )
    assert_as_released(result.stdout, f"classify-{method}.csv")


def test_litter_model(byre):
    model = RELEASE / "litter-model.json"
    result = byre("litters", "predict", RELEASE / "litters.csv", "--model", model)
    assert_as_released(result.stdout, "litters.csv")


def test_compressed_series(byre, tmp_path):
    byre("settings", "timezone=Europe/Copenhagen")
    byre("decompress", RELEASE / "pens.byre", "--out", tmp_path / "pens.csv")
    assert_as_released((tmp_path / "pens.csv").read_text(), "pens.csv")


@pytest.mark.parametrize("kind", ["plain", "scaled", "mixed"])
def test_belief_carries_on(kind):
    regimes, observed = ss.standard_regimes(V=4), np.array([0.5, 7, 6, 6.5, 8, 5])
    run, model = {
        "plain": (ss.kalman_filter, regimes[0].model),
        "scaled": (ss.filter_unknown_variance, regimes[0].model),
        "mixed": (ss.multiprocess_filter, regimes),
    }[kind]
    resumed = run(
        model, observed[4:], ss.load_belief((RELEASE / f"belief-{kind}.json").read_text())
    )
    np.testing.assert_allclose(resumed.last.mean, run(model, observed).last.mean, atol=1e-6)
