import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from byre.statespace.dynammo import filling
from byre.statespace.dynammo.blend import NINETY
from byre.statespace.dynammo.filling import fill, forecast
from byre.statespace.dynammo.gaps import interpolate
from byre.statespace.dynammo.learning import first_system, improve
from byre.statespace.kalman import kalman_filter
from rig.series import hide, waves


def rmse(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.mark.parametrize(
    ("channels", "length", "width", "of_linear"),
    [(10, 20, 1, 0.2), (10, 12, 10, 0.7), (10, 1, 1, 0.7), (1, 8, 1, 0.8)],
    ids=["occlusions", "black-outs", "scattered", "one channel"],
)
def test_fill_beats_straight_lines_and_its_intervals_hold(channels, length, width, of_linear):
    truth = waves(800, channels, seed=3)
    hidden = hide(truth.shape, length, seed=1, width=width)
    values = np.where(hidden, np.nan, truth)
    found = fill(values)
    errors = (found.values - truth)[hidden]
    assert rmse(errors) < of_linear * rmse((interpolate(values) - truth)[hidden])
    assert 0.78 < np.mean(np.abs(errors) < NINETY * found.sd[hidden]) < 0.98
    assert (found.values == truth)[~hidden].all() and not found.sd[~hidden].any()


def test_em_raises_the_likelihood():
    values = waves(300, 6, seed=1, noise=0.5)
    values[hide(values.shape, 10, seed=2, share=0.3)] = np.nan
    system, logliks = first_system(values, interpolate(values), states=8), []
    for _ in range(4):
        logliks.append(kalman_filter(system.dlm, values - system.offset, system.start).loglik.sum())
        system = improve(system, values)
    assert (np.diff(logliks) > 0).all()


def test_a_channel_in_a_far_smaller_unit_is_filled_as_well():
    truth = waves(300, 6, seed=4) * [1e-6, 1, 1, 1, 1e6, 1] + [0, 0, 0, 0, 1e9, 0]
    values = truth.copy()
    values[100:130, 0] = np.nan
    assert rmse((fill(values).values - truth)[100:130, 0]) < 0.3 * truth[:, 0].std()


def test_gaps_at_either_end_are_filled_and_grow_less_sure():
    truth = np.sin(np.arange(300)[:, None] / 4 + [0, 1]) + waves(300, 2, seed=1) / 20
    values = truth.copy()
    values[:20] = values[-20:] = np.nan
    found = fill(values)
    assert np.abs(found.values - truth).max() < 0.4
    assert (found.sd[0] > found.sd[19]).all() and (found.sd[-1] > found.sd[-20]).all()


def test_a_channel_that_is_dead_for_whole_blocks_follows_the_others(monkeypatch):
    monkeypatch.setattr(filling, "BLOCK_TICKS", 200)
    monkeypatch.setattr(filling, "MARGIN_TICKS", 100)
    truth = waves(800, 8, seed=5, pairs=1)
    values = truth.copy()
    values[200:, 0] = np.nan
    assert rmse((fill(values).values - truth)[200:, 0]) < 0.14  # its noise is 0.1


def test_forecast_carries_a_rhythm_on():
    noise = np.random.default_rng(0).normal(0, 0.1, (330, 1))
    truth = 5 + np.sin(np.arange(330)[:, None] * 2 * np.pi / 24) + noise
    found = forecast(truth[:300], 30)
    assert rmse(found.values - truth[300:]) < 0.16
    assert 0.08 < found.sd.mean() < 0.2


def test_counts_are_never_filled_below_zero():
    values = np.maximum(waves(200, 3, seed=2), 0)
    values[hide(values.shape, 8, seed=1, share=0.2)] = np.nan
    assert fill(values).values.min() == 0


@settings(max_examples=20)
@given(st.integers(1, 40), st.integers(1, 4), st.floats(0, 0.9), st.integers(0, 10**6))
@pytest.mark.filterwarnings("error")
def test_any_small_table_gives_sane_numbers(ticks, channels, share, seed):
    rng = np.random.default_rng(seed)
    ramp = np.arange(ticks, dtype=float)
    kinds = np.array([rng.normal(size=ticks), ramp, ramp, ramp % 2, ramp * 0 + 7, ramp * np.nan])
    values = kinds[rng.integers(len(kinds), size=channels)].T
    values[rng.random(values.shape) < share] = np.nan
    some = ~np.isnan(values).all(axis=0)
    for found in (fill(values), forecast(values, 3)):
        assert np.isnan(found.values[:, ~some]).all()
        assert (np.abs(found.values[:, some]) < 100).all()
