import msgspec
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax

from byre.errors import ByreError
from byre.statespace import Bank, bank_loglik, check_integers, fit_bank
from byre.statespace.integer_check import Watched
from byre_shared import level_filter
from byre_shared.bank import COST_BITS, UNKNOWN, IntegerBank
from rig.levels import draw, sow_like_models, with_gaps

V, W = sow_like_models()
BANK = Bank(list("abcde"), V.tolist(), W.tolist())


def windows_of_each(count, ticks, seed=0):
    rng = np.random.default_rng(seed)
    windows = np.concatenate([draw(rng, *model, count, ticks) for model in zip(V, W, strict=True)])
    return with_gaps(rng, windows.round(), mean_length=5)


def test_probabilities_are_those_of_the_exact_likelihood():
    windows = windows_of_each(40, 6)[80:]
    exact = softmax(bank_loglik(windows, V, W).sum(axis=1), axis=1)
    assert_allclose(BANK.classify(windows).probability, exact, atol=1e-9)


def test_a_fitted_bank_survives_json_and_classifies_new_windows():
    examples = dict(zip("abcde", windows_of_each(10, 120).reshape(5, 10, 120, 3), strict=True))
    bank = msgspec.json.decode(msgspec.json.encode(fit_bank(examples)), type=Bank)
    best = bank.classify(windows_of_each(40, 40, seed=1)).best
    assert (best == np.arange(5).repeat(40)).mean() > 0.97


def test_what_fits_no_model_or_is_empty_is_unknown():
    windows = np.random.default_rng(0).normal(0, 3000, (3, 40, 3))
    windows[1], windows[2, 1:] = np.nan, np.nan
    assert BANK.classify(windows).best.tolist() == [UNKNOWN] * 3
    assert check_integers(BANK, windows).class_agreement == 1


def test_integers_follow_floats():
    check = check_integers(BANK, windows_of_each(60, 20))
    assert check.passed
    assert check.max_state_error_mg < 0.05
    assert check.max_abs_integer >= 1 << 28


@pytest.mark.parametrize("ratio", [0, 1e-4, 1, 99])
def test_full_scale_jumps_stay_in_range_and_in_step(ratio):
    rng = np.random.default_rng(1)
    noise = np.array([1.01 * np.eye(3) + 0.001, V[0]])
    bank = Bank(["fine", "coarse"], noise.tolist(), (ratio * noise).tolist())
    jumps = rng.choice([-32768.0, 32767.0], (24, 60, 3))
    jumps[12:] = jumps[12:, ::20].repeat(20, axis=1)
    assert check_integers(bank, with_gaps(rng, jumps, 0.2, 20)).passed


def test_plain_integers_give_the_float_costs_and_classes():
    windows = windows_of_each(2, 30)
    node, found = IntegerBank(BANK.tables()), []
    costs = sum(step.cost for step in BANK.steps(windows)).T
    for window, cost in zip(windows, costs, strict=True):
        node.reset()
        for sample in window:
            node.skip() if np.isnan(sample[0]) else node.add(*map(int, sample))
        found.append(node.best())
        ours = [model.cost / (1 << COST_BITS) for model in node.models]
        assert_allclose(ours, cost - cost.min(), atol=0.02, rtol=1e-4)
    assert found == BANK.classify(windows).best.tolist()


def test_the_check_catches_coarse_arithmetic(monkeypatch):
    exact = level_filter.divide
    monkeypatch.setattr(level_filter, "divide", lambda part, whole: exact(part, whole) >> 20 << 20)
    assert not check_integers(BANK, windows_of_each(4, 30)).passed


def test_the_check_sees_an_intermediate_that_is_shifted_away():
    peak = [0]
    assert (-3 * Watched(np.array([1, 1 << 29]), peak) >> 20).values[1] == -1536
    assert peak == [3 << 29]


def test_still_and_smooth_examples_still_give_a_bank_for_a_node():
    smooth = 900 * np.sin(np.arange(600)[:, None] / [5, 7, 11])
    bank = fit_bank({"still": [np.full((100, 3), 500.0)], "smooth": [smooth]})
    assert check_integers(bank, smooth.reshape(-1, 40, 3)).passed


def test_banks_beyond_the_integer_formats_get_no_tables():
    with pytest.raises(ByreError, match="at least 1 milli-g"):
        Bank(BANK.labels, (V / 1e6).tolist(), (W / 1e6).tolist()).tables()


@pytest.mark.parametrize("shape", [(40, 3), (2, 3, 40)])
def test_windows_of_another_shape_are_refused(shape):
    bank = Bank(["calm"], [np.eye(3).tolist()], [np.eye(3).tolist()])
    with pytest.raises(ByreError, match=r"give \(windows, ticks, 3\)"):
        bank.classify(np.zeros(shape))
