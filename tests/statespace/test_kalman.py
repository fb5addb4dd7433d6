import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_discrete_are
from statsmodels.tsa.statespace.kalman_smoother import KalmanSmoother

from byre.errors import ByreError
from byre.statespace import (
    Belief,
    Dlm,
    compose,
    ewma_forecast,
    filter_unknown_variance,
    forecast,
    kalman_filter,
    level,
    regression,
    seasonal,
    smooth,
    trend,
)
from rig.peer_smoother import oracle


def covariance(rng, size):
    root = rng.normal(size=(size, size + 2))
    return root @ root.T / size


def random_case(seed, ticks, missing):
    rng = np.random.default_rng(seed)
    channels, states = rng.integers(1, 6), rng.integers(1, 5)
    G = rng.normal(size=(states, states))
    G *= rng.uniform(0.5, 1) / np.abs(np.linalg.eigvals(G)).max()
    F = rng.normal(size=(ticks, channels, states) if seed % 3 == 0 else (channels, states))
    V = covariance(rng, channels) if seed % 2 else rng.uniform(0.2, 2, channels)
    observed = 2 * rng.normal(size=(ticks, channels))
    observed[rng.random(observed.shape) < missing] = np.nan
    observed[ticks // 2 : ticks // 2 + 7] = np.nan
    start = Belief(rng.normal(size=states), covariance(rng, states))
    return Dlm(F, G, V, covariance(rng, states)), observed, start


def close(ours, theirs):
    assert_allclose(ours, theirs, rtol=0, atol=1e-7)


@pytest.mark.parametrize("F", [1.0, np.linspace(-1, 2, 60).reshape(-1, 1, 1)])
def test_a_constant_agrees_with_statsmodels(F):
    rng = np.random.default_rng(0)
    model, start = Dlm(F, 1, 2, 0), Belief(np.ones(1), np.full((1, 1), 3.0))
    observed, weights = rng.normal(size=(2, 60)), rng.uniform(0.1, 1, (2, 60))
    observed[rng.random(observed.shape) < 0.2] = np.nan
    ours = kalman_filter(model, observed, start, weights)
    for row in range(2):
        theirs = oracle(model, observed[row, :, None], start, weights[row, :, None])
        close(ours.loglik[row], theirs.llf_obs)
        close(ours.cov.dense()[row], theirs.filtered_state_cov.T)
        close(smooth(ours).mean[row], theirs.smoothed_state.T)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize(("ticks", "missing"), [(40, 0.3), (400, 0), (2500, 0.05)])
def test_filter_smoother_and_likelihood_agree_with_statsmodels(seed, ticks, missing):
    model, observed, start = random_case(seed, ticks, missing)
    weights = np.random.default_rng(seed).uniform(0.1 if ticks == 40 else 1, 1, observed.shape)
    theirs = oracle(model, observed, start, weights)
    if model.channels == 1:
        observed, weights = observed[:, 0], weights[:, 0]
    ours = kalman_filter(model, observed, start, weights)
    smoothed = smooth(ours)
    seen = ~np.isnan(observed).reshape(ticks, -1)
    close(ours.loglik, theirs.llf_obs)
    close(ours.mean, theirs.filtered_state.T)
    close(ours.cov.dense(), theirs.filtered_state_cov.T)
    close(ours.variance.reshape(ticks, -1)[seen], np.diagonal(theirs.forecasts_error_cov)[seen])
    close(smoothed.mean, theirs.smoothed_state.T)
    close(smoothed.cov.dense(), theirs.smoothed_state_cov.T)
    close(smoothed.lag_one().dense()[1:], np.moveaxis(theirs.smoothed_state_autocov, -1, 0)[:-1])


def gappy_walks(shape, seed=0):
    rng = np.random.default_rng(seed)
    values = 800 + rng.normal(size=shape).cumsum(axis=-1) + 3 * rng.normal(size=shape)
    return np.where(rng.random(shape) < 0.1, np.nan, values)


def test_vague_start_agrees_with_the_exact_diffuse_filter():
    model, observed = compose(trend(1, 0.01), seasonal(7, 2, 0.01), V=9), gappy_walks(80)
    peer = KalmanSmoother(1, model.states, tolerance=0)
    peer.bind(observed.copy())
    peer["design"], peer["obs_cov"], peer["transition"] = model.F, [model.V], model.G
    peer["state_cov"], peer["selection"] = model.W, np.eye(model.states)
    peer.initialize_diffuse()
    theirs, ours = peer.smooth(), kalman_filter(model, observed)
    begun = theirs.nobs_diffuse
    assert not ours.loglik[:begun].any()
    assert_allclose(ours.loglik[begun:], theirs.llf_obs[begun:], atol=1e-3)
    assert_allclose(smooth(ours).mean, theirs.smoothed_state.T, atol=1e-3)
    assert_allclose(smooth(ours).cov.dense(), theirs.smoothed_state_cov.T, atol=1e-3)


@pytest.mark.parametrize("block", [level(), level(1e-4), trend(discount=0.9)])
def test_a_stack_equals_its_series_filtered_in_pieces(block):
    model, observed = compose(block), gappy_walks((2, 2200))
    whole = kalman_filter(model, observed)
    first = kalman_filter(model, observed[1, :1100])
    second = kalman_filter(model, observed[1, 1100:], first.last)
    assert_allclose(whole.scores[1], np.append(first.scores, second.scores), atol=1e-6)


def test_settled_covariance_solves_the_riccati_equation_and_is_reused():
    model, _, start = random_case(1, 10, 0)
    run = kalman_filter(model, np.zeros((50_000, model.channels)), start)
    prior = model.G @ run.last.cov @ model.G.T + model.W
    close(prior, solve_discrete_are(model.G.T, model.F.T, model.W, model.V))
    assert len(run.covs.table) < 200


@pytest.mark.parametrize("block", [level(0.05), level(discount=0.8)])
def test_simple_dlm_converges_to_the_ewma(block):
    observed = np.random.default_rng(0).normal(size=300)
    close(kalman_filter(compose(block), observed).forecast[150:], ewma_forecast(observed)[150:])


def test_static_blocks_give_least_squares():
    rng = np.random.default_rng(2)
    feed, tick = rng.normal(2000, 500, 200), np.arange(200)
    rhythm = np.array([3.0, -1, 0, -2])[tick % 4]
    observed = 5 + 0.1 * tick + rhythm + 0.01 * feed + rng.normal(size=200)
    run = filter_unknown_variance(compose(trend(), seasonal(4), regression(feed)), observed)
    design = np.column_stack([tick, feed, np.eye(4)[tick % 4]])
    effects, squares, *_ = np.linalg.lstsq(design, observed)
    assert_allclose(run.mean[-1, [1, -1]], effects[:2], rtol=1e-5)
    assert_allclose(run.V[-1], squares[0] / (200 - 6), rtol=1e-5)


def test_reference_start_and_weights_follow_the_textbook_recursion():
    observed = np.array([np.nan, 1.02, 1.05, 0.99, np.nan, 1.01, 1.10])
    weights = np.array([1, 0.5, 1, 0.8, 1, 0.3, 1])
    run = filter_unknown_variance(compose(level()), observed, weights=weights)
    m, dof = (0.5 * 1.02 + 1.05) / 1.5, 1
    S = 0.03**2 / 3
    C = S / 1.5
    for tick in (3, 5, 6):
        Q, e = C + S / weights[tick], observed[tick] - m
        assert_allclose([run.t_values[tick], run.dof[tick]], [e / Q**0.5, dof], rtol=1e-6)
        dof += 1
        factor = 1 + (e * e / Q - 1) / dof
        m, C, S = m + C / Q * e, factor * (C - C * C / Q), S * factor
    assert np.isnan(run.scores[[0, 1, 2, 4]]).all()


def test_early_scores_are_standard_normal_though_the_variance_is_barely_known():
    observed = np.random.default_rng(0).normal(50, 7, (20_000, 5))
    scores = filter_unknown_variance(compose(level()), observed).scores
    assert_allclose(scores[:, 2:].std(axis=0), 1, atol=0.05)


def test_values_that_never_vary_give_no_scores():
    run = filter_unknown_variance(compose(trend(discount=0.9)), np.full(500, 0.1))
    assert np.isnan(run.scores).all()


def test_discounted_blocks_start_up_and_survive_a_long_gap():
    observed = gappy_walks(12_000)
    observed[1000:11_000] = np.nan
    model = compose(trend(discount=0.8), seasonal(12, 2, discount=0.98), V=9)
    scores = kalman_filter(model, observed).scores
    assert 0.7 < np.nanstd(scores[15:1000]) < 1.3
    assert 0.7 < np.nanstd(scores[11_100:]) < 1.3


def test_forecast_variance_grows_by_the_same_amount_each_tick():
    belief = Belief(np.array([[5.0], [7.0]]), np.array([[[2.0]], [[4.0]]]))
    mean, variance = forecast(compose(level(discount=0.8), V=3), belief, 3)
    close(mean, [[5] * 3, [7] * 3])
    close(variance, [[5.5, 6, 6.5], [8, 9, 10]])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: Dlm([[1, 0]], 1, 1, 1), "do not fit"),
        (lambda: Dlm(1, 1, 0, 1), "V must be positive"),
        (lambda: compose(level(-1)), "W must be positive"),
        (lambda: compose(level(discount=1.2)), "discount"),
        (lambda: seasonal(4, 3), "harmonics"),
        (lambda: kalman_filter(compose(level()), []), "not empty"),
        (lambda: kalman_filter(compose(level()), [1, np.inf]), "infinite"),
        (lambda: kalman_filter(compose(level()), [1, 2], weights=[1, -1]), "weights"),
        (lambda: kalman_filter(compose(regression([1, 2, 3])), [1, 2]), "covers 3 ticks"),
    ],
)
def test_bad_input_is_refused(call, words):
    with pytest.raises(ByreError, match=words):
        call()
