import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

from byre.errors import ByreError
from byre.statespace import Dlm, bank_loglik, compose, fit_em, fit_local_level, trend
from rig.levels import draw, sow_like_models, with_gaps

V, W = sow_like_models()


def oracle(samples, V, W):
    scores = np.zeros((len(samples), len(V)))
    seen = np.flatnonzero(~np.isnan(samples).all(axis=1))
    for model in range(len(V) * (len(seen) > 1)):
        peer = KalmanFilter(3, 3, tolerance=0)
        peer.bind(samples[seen[0] + 1 :].copy())
        peer["design"] = peer["transition"] = peer["selection"] = np.eye(3)
        peer["obs_cov"], peer["state_cov"] = V[model], W[model]
        peer.initialize_known(samples[seen[0]], V[model] + W[model])
        scores[seen[0] + 1 :, model] = peer.loglikeobs()
    return scores


@pytest.mark.parametrize(
    ("shape", "drift"),
    [
        ((300,), 1),
        ((16_500,), 0),
        ((33_000,), 30),
        ((3, 2, 1500), 30),
        ((90, 31), 1),
        ((170, 100), 0),
    ],
)
@pytest.mark.parametrize(("missing", "gap_length"), [(0, 1), (0.1, 1), (0.1, 40)])
def test_bank_agrees_with_statsmodels(shape, drift, missing, gap_length):
    rng = np.random.default_rng(1)
    samples = with_gaps(rng, draw(rng, V[1], W[1], *shape), missing, gap_length)
    samples.reshape(-1, 3)[: 5 if missing else 0] = np.nan
    theirs = [oracle(one, V, drift * W) for one in samples.reshape(-1, shape[-1], 3)]
    assert_allclose(bank_loglik(samples, V, drift * W), np.reshape(theirs, (*shape, 5)), atol=1e-7)


def test_single_missing_axes_are_exact():
    rng = np.random.default_rng(2)
    samples = with_gaps(rng, draw(rng, V[1], W[1], 3, 400))
    samples[1, 4:][rng.random((396, 3)) < 0.1] = np.nan
    samples[1, :3] = np.nan
    theirs = [oracle(one, V, W) for one in samples]
    assert_allclose(bank_loglik(samples, V, W), theirs, rtol=0, atol=1e-7)


@pytest.mark.parametrize("samples", [np.ones((0, 3)), np.ones((1, 3)), np.full((2, 9, 3), np.nan)])
def test_nothing_to_forecast_scores_zero(samples):
    assert np.array_equal(bank_loglik(samples, V, W), np.zeros((*samples.shape[:-1], 5)))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((np.ones((9, 2)), V, W), "do not fit"),
        ((np.ones((9, 3)), V, W[:2]), "every model"),
        ((np.ones((9, 3)), 0 * V, W), "positive definite"),
        ((np.full((9, 3), np.inf), V, W), "infinite"),
    ],
)
def test_bad_banks_and_samples_are_refused(arguments, words):
    with pytest.raises(ByreError, match=words):
        bank_loglik(*arguments)


def relative_error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("missing", [0, 0.1])
def test_em_climbs_the_banks_likelihood_and_recovers_the_parameters(missing):
    rng = np.random.default_rng(3)
    series = [with_gaps(rng, draw(rng, V[0], W[0], n), missing, 5) for n in (4000, 2500, 2500, 1)]
    fit = fit_local_level(series)
    assert (np.diff(fit.logliks) > 0).all()
    scored = sum(bank_loglik(one, [fit.model.V], [fit.model.W]).sum() for one in series)
    assert_allclose(scored, fit.logliks[-1], atol=1e-2)
    assert relative_error(fit.model.V, V[0]) < 0.06
    assert relative_error(fit.model.W, W[0]) < 0.12


def test_the_quick_em_takes_the_same_steps_as_the_general_one():
    series = list(draw(np.random.default_rng(4), V[0], W[0], 2, 150))
    start, quick = (fit_local_level(series, iterations).model for iterations in (0, 8))
    general = fit_em(start, series, 8).model
    assert_allclose([quick.V, quick.W], [general.V, general.W], rtol=1e-5)


def test_em_with_single_axes_missing_climbs_and_recovers():
    rng = np.random.default_rng(5)
    samples = draw(rng, V[0], 5 * W[0], 30, 60)
    samples[rng.random(samples.shape) < 0.2] = np.nan
    fit = fit_local_level(list(samples), iterations=25)
    assert (np.diff(fit.logliks) > 0).all()
    assert relative_error(fit.model.V, V[0]) < 0.15
    assert relative_error(fit.model.W, 5 * W[0]) < 0.2


def test_em_keeps_the_models_structure():
    rng = np.random.default_rng(6)
    series = 0.3 * rng.normal(size=(40, 80)).cumsum(axis=1).cumsum(axis=1)
    series += 2 * rng.normal(size=series.shape)
    series[rng.random(series.shape) < 0.1] = np.nan
    fit = fit_em(compose(trend(0, 0.3), V=1), [series], iterations=40)
    assert (np.diff(fit.logliks) > 0).all()
    assert_allclose([*fit.model.V, *fit.model.W.ravel()], [4, 0, 0, 0, 0.09], rtol=0.2)


def test_em_keeps_a_diagonal_v_diagonal():
    rng = np.random.default_rng(7)
    series = rng.normal(size=(20, 100, 1)).cumsum(axis=1) + rng.normal(size=(20, 100, 2)) * [1, 3]
    series[rng.random(series.shape) < 0.2] = np.nan
    fit = fit_em(Dlm([[1], [1]], 1, [2, 2], 2), [series], iterations=20)
    assert_allclose(fit.model.V, [1, 9], rtol=0.15)


def test_a_constant_axis_needs_a_least_variance():
    samples = draw(np.random.default_rng(8), V[0], W[0], 200) * [1, 1, 0]
    with pytest.raises(ByreError, match="constant"):
        fit_local_level([samples])
    fit = fit_local_level([samples], least_variance=4)
    assert_allclose(fit.model.V[2, 2], 4)
    assert (np.diff(fit.logliks) > 0).all()
