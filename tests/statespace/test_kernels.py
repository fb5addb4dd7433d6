"""The kernels give the same compiled or not, and are compiled only when and where they should."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from threadpoolctl import threadpool_info, threadpool_limits

import byre
from byre import statespace as ss
from byre.errors import ByreError
from byre.statespace import covariances
from byre.statespace.dynammo.filling import fill
from byre.statespace.kernels import compiling, kalman, levels, mixture
from rig.levels import draw, sow_like_models
from rig.peer_smoother import oracle

KERNELS = (
    kalman.kalman_filter,
    kalman.smoother,
    mixture.mixture_filter,
    levels.level_bank,
    levels.ragged_bank,
)


@pytest.fixture
def both_ways(monkeypatch):
    """The results of a call with compiled kernels, and with plain ones."""

    def run(call):
        monkeypatch.setattr(compiling._account, "affords", lambda job_s: False)
        compiled = call()
        for kernel in KERNELS:
            monkeypatch.setattr(kernel, "compiled", None)
        monkeypatch.setattr(compiling._account, "affords", lambda job_s: True)
        return compiled, call()

    return run


def dense_case(seed):
    """Sizes on each side of a tile's, channels to collapse, and states that reach none."""
    rng = np.random.default_rng(seed)
    channels, states, ticks = rng.choice([2, 7, 9, 23]), rng.choice([1, 4, 8, 13]), 12
    F = rng.normal(size=(ticks, channels, states) if seed % 4 == 0 else (channels, states))
    F[..., 1 + states // (1 + seed % 2) :] = 0
    noise, drift = (
        rng.normal(size=(channels, channels + 3)),
        rng.normal(size=(states, 1 + seed % 9)),
    )
    V = noise @ noise.T if seed % 3 == 0 else rng.uniform(0.1, 3, channels)
    G = 0.9 * np.linalg.qr(rng.normal(size=(states, states)))[0]
    observed = rng.normal(size=(ticks, channels))
    observed[rng.random(observed.shape) < rng.random((ticks, 1)) * 1.2] = np.nan
    return ss.Dlm(F, G, V, drift @ drift.T), observed, rng.uniform(0.2, 2, observed.shape)


@pytest.mark.parametrize("seed", range(24))
def test_any_shape_agrees_with_statsmodels_compiled_or_not(seed, both_ways):
    model, observed, weights = dense_case(seed)
    start = ss.Belief(np.zeros(model.states), np.eye(model.states))
    theirs = oracle(model, observed, start, weights)
    for ours in both_ways(lambda: ss.smooth(ss.kalman_filter(model, observed, start, weights))):
        assert_allclose(ours.filtered.loglik, theirs.llf_obs, atol=1e-8)
        assert_allclose(ours.mean, theirs.smoothed_state.T, atol=1e-8)
        assert_allclose(ours.cov.dense(), theirs.smoothed_state_cov.T, atol=1e-8)


def test_banks_and_mixtures_are_the_same_compiled_or_not(both_ways):
    rng, (V, W) = np.random.default_rng(0), sow_like_models()
    samples = draw(rng, V[1], W[1], 2, 70)
    samples[0, 20:25] = samples[1, :2, 0] = samples[1, 30, 1:] = np.nan

    def run():
        mixed = ss.multiprocess_filter(ss.standard_regimes(900), samples[0, 15:30, 0], memory=2)
        return ss.bank_loglik(samples, V, W), mixed.probability, mixed.part_variance

    for compiled, plain in zip(*both_ways(run), strict=True):
        assert_allclose(compiled, plain, rtol=1e-6, atol=1e-6)


def test_an_axis_that_begins_late_scores_as_in_the_general_filter():
    rng = np.random.default_rng(1)
    V, W = (root @ root.T for root in rng.normal(size=(2, 5, 9)))
    samples = rng.normal(500, 3, (40, 5))
    samples[rng.random(samples.shape) < 0.2] = samples[:6, 4] = np.nan
    general = ss.kalman_filter(ss.Dlm(np.eye(5), np.eye(5), V, W), samples).loglik
    assert_allclose(ss.bank_loglik(samples, [V], [W])[:, 0], general, atol=1e-4)


def test_a_state_that_is_known_exactly_is_smoothed():
    start = ss.Belief(np.array([0.0, 2.0]), np.diag([1.0, 0.0]))
    observed = np.random.default_rng(2).normal(size=30)
    known = ss.kalman_filter(ss.compose(ss.trend(1)), observed + 2 * np.arange(1, 31), start)
    level = ss.kalman_filter(ss.compose(ss.level(1)), observed, ss.Belief(np.zeros(1), np.eye(1)))
    assert_allclose(ss.smooth(known).mean[:, 0] - 2 * np.arange(1, 31), ss.smooth(level).mean[:, 0])


@pytest.mark.parametrize("late", [0, 40, 200])
def test_a_line_is_smoothed_as_least_squares_has_it_before_its_first_value(late, both_ways):
    ticks = np.arange(late + 300)
    design = np.column_stack([np.ones(len(ticks)), ticks])
    exact = (design @ np.linalg.inv(design[late:].T @ design[late:]) * design).sum(axis=1)
    model, observed = ss.compose(ss.trend()), np.where(ticks < late, np.nan, 0.1 * ticks)
    for ours in both_ways(lambda: ss.smooth(ss.kalman_filter(model, observed))):
        assert_allclose(ours.cov.dense()[:, 0, 0], exact, rtol=1e-4)


@pytest.mark.parametrize("unit", [1e-90, 1e90])
def test_scores_do_not_depend_on_the_unit(unit):
    observed = np.random.default_rng(5).normal(size=40).cumsum()
    model = ss.compose(ss.trend(unit**2, unit**2 / 100), V=unit**2)
    usual = ss.kalman_filter(ss.compose(ss.trend(1, 0.01)), observed).scores
    assert_allclose(ss.kalman_filter(model, unit * observed).scores, usual, atol=1e-5)


def test_tables_grow_when_covariances_do_not_settle(monkeypatch):
    model, observed, _ = dense_case(1)
    whole = ss.smooth(ss.kalman_filter(model, observed))
    monkeypatch.setattr(covariances, "FIRST_TABLE_CELLS", 1)
    grown = ss.smooth(ss.kalman_filter(model, observed))
    assert_allclose(grown.mean, whole.mean, atol=1e-5)
    assert_allclose(grown.lag_one().dense()[3:], whole.lag_one().dense()[3:], atol=1e-5)


LEVEL = ss.compose(ss.level(0.01), V=0.09)
ONE_CHANNEL = [
    lambda y: ss.kalman_filter(LEVEL, y).mean,
    lambda y: ss.filter_unknown_variance(LEVEL, y).scores,
    lambda y: ss.multiprocess_filter(ss.standard_regimes(0.09), y, memory=1).mean,
    lambda y: ss.fit_em(LEVEL, [y], 2).model.V,
    lambda y: ss.cusum(y).high,
    lambda y: ss.v_mask(y).total,
    lambda y: ss.ewma(y).statistic,
    lambda y: ss.moving_average(y).statistic,
    lambda y: ss.shewhart(y).signal,
    ss.ewma_forecast,
]


@pytest.mark.parametrize("call", ONE_CHANNEL)
def test_masks_mean_missing_and_a_column_is_one_series_or_refused(call):
    stored = np.array([20.1, 19.8, -9999, 20.0, 20.4, -9999])
    gappy, masked = np.where(stored < 0, np.nan, stored), np.ma.masked_less(stored, 0)
    for given in masked, pd.DataFrame({"y": gappy}), pd.Series(gappy, dtype="Float64"):
        assert_allclose(call(given), call(gappy), rtol=1e-6)
    assert_allclose(call([masked, masked]), call([gappy, gappy]), rtol=1e-6)
    with pytest.raises(ByreError, match=r"\(6, 1\) is ambiguous"):
        call(gappy[:, None])
    with pytest.raises(ByreError, match="choose a column"):
        call(pd.DataFrame({"y": gappy, "z": gappy}))


def test_masks_mean_missing_in_many_channels():
    V, W = sow_like_models()
    gappy = draw(np.random.default_rng(3), V[1], W[1], 60)
    gappy[20:23] = np.nan
    masked = np.ma.masked_equal(np.nan_to_num(gappy, nan=-9999), -9999)
    bank = ss.Bank(list("abcde"), V.tolist(), W.tolist())
    for call in (
        lambda y: ss.bank_loglik(y, V, W),
        lambda y: ss.fit_local_level([y], 3).model.V,
        lambda y: bank.classify(y[None]).probability,
        lambda y: fill(y).values,
    ):
        assert_allclose(call(masked), call(gappy), rtol=1e-5)


def test_one_tick_of_many_series_follows_on_from_their_beliefs():
    observed = np.random.default_rng(4).normal(size=(3, 5))
    later = ss.kalman_filter(LEVEL, observed[:, 4:], ss.kalman_filter(LEVEL, observed[:, :4]).last)
    assert_allclose(later.last.mean, ss.kalman_filter(LEVEL, observed).last.mean)
    with pytest.raises(ByreError, match="the start has"):
        ss.kalman_filter(LEVEL, observed[:2], later.last)


def test_filling_keeps_blas_to_one_thread_and_then_gives_the_callers_back():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    during = []
    with threadpool_limits(2, "blas"):
        fill(np.ones((9, 2)), lambda share: during.append(threads()))
        assert (during, threads()) == ([{1}], {2})


def python(script, **variables):
    """What a fresh process writes to standard error."""
    start = "import sys, numpy as np; from byre import statespace as ss\n"
    command = [sys.executable, "-c", start + script]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def test_small_jobs_and_a_daemons_occasional_ones_load_no_numba():
    python("""
from byre.statespace.kernels.compiling import compiling_aside
ss.smooth(ss.kalman_filter(ss.compose(ss.trend(1)), np.zeros(300)))
with compiling_aside():
    for _ in range(10):
        ss.filter_unknown_variance(ss.compose(ss.level(0.005)), np.zeros(3650))
assert "numba" not in sys.modules
""")


BANK = "ss.bank_loglik(np.ones((8000, 1)), [[[1.0]]], [[[1.0]]])"


def test_a_read_only_install_compiles_aside_once_and_mends_its_cache(tmp_path):
    site, cache = tmp_path / "site", tmp_path / "cache"
    shutil.copytree(Path(byre.__file__).parent, site / "byre", ignore=lambda *_: ["__pycache__"])
    (site / "byre/statespace/kernels/__pycache__").touch()  # even root cannot write in a file
    places = {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(cache), "NUMBA_CACHE_DIR": ""}
    daemon = f"""
from byre.statespace.kernels import compiling, levels
with compiling.compiling_aside():
    plain = {BANK}
    assert not levels.level_bank.compiled and "numba" not in sys.modules
    levels.level_bank._aside.join()
    assert levels.level_bank.compiled and np.allclose({BANK}, plain)
"""
    assert python(daemon, **places).count("Compiling level_bank") == 1
    (index,) = cache.rglob("*.nbi")
    kept = index.read_bytes()
    index.write_bytes(b"")
    python(BANK, **places)
    assert len(index.read_bytes()) == len(kept)
