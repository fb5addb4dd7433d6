import subprocess
import sys
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal

from byre import statespace as ss
from byre.errors import ByreError

REGIMES = ss.standard_regimes(V=4)


def test_one_regime_is_the_kalman_filter():
    observed = np.random.default_rng(0).normal(size=(3, 40)).cumsum(axis=1)
    observed[0, :3] = observed[1, 20] = np.nan
    mixed, plain = (
        ss.multiprocess_filter(REGIMES[:1], observed),
        ss.kalman_filter(REGIMES[0].model, observed),
    )
    assert_allclose(mixed.mean, plain.mean, atol=1e-5)
    assert_allclose(mixed.loglik, plain.loglik, atol=1e-5)


def test_probabilities_are_those_over_every_history():
    observed, regimes = np.array([0.5, 7, 6, 6.5]), ss.standard_regimes(1, slope=False)
    exact = np.zeros((4, 3))
    for history in product(range(3), repeat=4):
        chosen = [regimes[one] for one in history]
        wander = 0.2 + np.cumsum([regime.model.W[0, 0] for regime in chosen])
        cov = np.minimum.outer(wander, wander) + np.diag([regime.model.V[0] for regime in chosen])
        prior = np.prod([regime.prior for regime in chosen])
        exact[range(4), history] += prior * multivariate_normal(cov=cov).pdf(observed)
    mixed = ss.multiprocess_filter(regimes, observed, ss.Belief(np.zeros(1), np.array([[0.2]])))
    ours = [mixed.probability[3 - tick, tick] for tick in range(4)]
    assert_allclose(ours, exact / exact.sum(axis=1, keepdims=True), atol=1e-9)


def test_hindsight_tells_an_outlier_from_a_shift():
    observed = np.random.default_rng(1).normal(100, 2, (2, 40))
    observed[0, 30] += 16
    observed[1, 30:] += 16
    mixed = ss.multiprocess_filter(REGIMES, observed)
    assert (mixed.chance_of("outlier")[:, 30] > 0.5).all()
    for back in (1, 2, 3):
        assert mixed.chance_of("outlier", back)[0, 30] > 0.9
        assert mixed.chance_of("level_shift", back)[1, 30] > 0.9
        assert np.isnan(mixed.probability[back, :, -back:]).all()


def test_a_change_of_slope_is_found_and_followed():
    observed = 5.0 * np.maximum(np.arange(60) - 30, 0)
    mixed = ss.multiprocess_filter(REGIMES, observed)
    assert mixed.chance_of("slope_change")[31] < 0.2 < 0.5 < mixed.chance_of("slope_change", 3)[31]
    assert mixed.mean[-1, 1] == pytest.approx(5, abs=0.2)


def test_intervals_hold_on_series_drawn_from_the_regimes():
    rng, regimes = np.random.default_rng(2), ss.standard_regimes(1, slope=False)
    prior = np.array([regime.prior for regime in regimes])
    drawn = rng.choice(3, (200, 50), p=prior / prior.sum())
    observed = rng.normal(0, np.sqrt([0.02, 0.02, 20.02])[drawn]).cumsum(axis=1)
    observed += rng.normal(0, np.array([1, 10, 1])[drawn])
    mixed = ss.multiprocess_filter(regimes, observed)
    for share in (0.05, 0.25, 0.95):
        assert (observed < mixed.quantile(share))[:, 1:].mean() == pytest.approx(share, abs=0.015)


def test_wild_values_and_long_gaps_leave_finite_beliefs():
    observed = np.concatenate([np.zeros(10), [1e9], np.zeros(5), np.full(300, np.nan), np.ones(9)])
    mixed = ss.multiprocess_filter(REGIMES, observed)
    assert_allclose(mixed.probability[0].sum(axis=-1), 1)
    assert mixed.mean[-1, 0] == pytest.approx(1, abs=0.5)


@pytest.mark.parametrize(
    ("run", "result"),
    [
        (lambda *given: ss.kalman_filter(REGIMES[0].model, *given), "scores"),
        (lambda *given: ss.filter_unknown_variance(REGIMES[0].model, *given), "scores"),
        (lambda *given: ss.multiprocess_filter(REGIMES, *given), "loglik"),
    ],
)
def test_a_saved_belief_carries_on_where_it_stopped(run, result):
    observed = np.random.default_rng(3).normal(size=30)
    saved = ss.dump_belief(run(observed[:12]).last)
    resumed = run(observed[12:], ss.load_belief(saved))
    assert_allclose(getattr(resumed, result), getattr(run(observed), result)[12:], atol=1e-9)


@pytest.mark.parametrize(("text", "words"), [('{"version": 2}', "upgrade"), ("[", "not a saved")])
def test_newer_and_broken_beliefs_are_refused(text, words):
    with pytest.raises(ByreError, match=words):
        ss.load_belief(text)


def test_what_the_daemon_uses_loads_no_scipy():
    script = """
import sys
from byre.statespace import *
y = [1, 2, 4, 3, 5]
cusum(filter_unknown_variance(compose(level()), y).scores, limit=cusum_limit(200))
multiprocess_filter(standard_regimes(1), y)
assert "scipy" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
