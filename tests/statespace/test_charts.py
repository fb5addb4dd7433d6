import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from byre import statespace as ss
from byre.errors import ByreError

SCORES = st.lists(st.integers(-40, 40), min_size=1, max_size=60).map(lambda n: np.array(n) / 16)
CHARTS = [ss.shewhart, ss.moving_average, ss.ewma, ss.cusum, ss.v_mask]


def simulated_run_length(chart, ticks=400_000):
    return ticks / np.count_nonzero(chart(np.random.default_rng(0).normal(size=ticks)).signal)


@pytest.mark.parametrize(("limit", "textbook"), [(4, 168), (5, 465)])
def test_cusum_run_lengths_are_the_textbooks(limit, textbook):
    assert round(ss.cusum_run_length(limit)) == textbook
    simulated = simulated_run_length(lambda scores: ss.cusum(scores, 0.5, limit), 1_000_000)
    assert simulated == pytest.approx(textbook, rel=0.05)


def test_charts_set_by_run_length_keep_to_it():
    scores = np.random.default_rng(1).normal(size=(1500, 800))
    for chart in (
        ss.shewhart(scores, ss.shewhart_limit(100)),
        ss.ewma(scores, 0.3, ss.ewma_limit(100, 0.3)),
        ss.moving_average(scores, 4, ss.moving_average_limit(100, 4)),
        ss.cusum(scores, 0.25, ss.cusum_limit(100, 0.25)),
    ):
        assert (chart.signal != 0).argmax(axis=1).mean() + 1 == pytest.approx(100, rel=0.08)


def test_run_lengths_after_a_shift_match_simulation():
    scores = np.random.default_rng(2).normal(1, 1, (3000, 100))
    first = (ss.cusum(scores).signal != 0).argmax(axis=1) + 1
    assert first.mean() == pytest.approx(ss.cusum_run_length(5, shift=1), rel=0.03)
    first = (ss.ewma(scores).statistic > 1).argmax(axis=1) + 1
    assert first.mean() == pytest.approx(ss.ewma_run_length(3, shift=1), rel=0.03)


@given(SCORES)
def test_v_mask_signals_when_an_earlier_point_lies_outside_its_arms(scores):
    total = np.append(0, scores.cumsum())
    outside = [
        any(abs(total[now] - total[then]) > 0.5 * (4 + now - then) for then in range(now))
        for now in range(1, len(total))
    ]
    assert (ss.v_mask(scores, 4, 0.5, restart=False).signal != 0).tolist() == outside


@pytest.mark.parametrize("chart", CHARTS)
@given(scores=SCORES)
def test_missing_scores_change_nothing_and_never_signal(chart, scores):
    gappy = np.column_stack([np.full(len(scores), np.nan), 2 * scores]).ravel()
    assert np.array_equal(chart(gappy).signal[1::2], chart(2 * scores).signal)
    assert not chart(gappy).signal[::2].any()


def test_cusum_restarts_and_dates_the_change():
    sums = ss.cusum([0, 0, -2.5, -2.5, -2.5, -1, 3], limit=5)
    assert sums.low.tolist() == [0, 0, 2, 4, 6, 0.5, 0]
    assert (sums.signal.tolist(), sums.run[4]) == ([0, 0, 0, 0, -1, 0, 0], 3)


def test_averages_are_these():
    values = [np.nan, 4, 8, np.nan, 0]
    assert_allclose(ss.moving_average(values, 2).statistic, [0, 4, 6, 6, 4])
    assert_allclose(ss.ewma(values, 0.5).statistic, [0, 2, 5, 5, 2.5])
    assert_allclose(ss.ewma_forecast(values, 0.5), [np.nan, np.nan, 4, 6, 6])


def test_the_ewma_of_a_constant_leaves_no_rounding_for_a_chart_to_judge():
    assert (ss.ewma_forecast(np.full(500, 3.0))[1:] == 3).all()


@pytest.mark.parametrize("chart", CHARTS)
def test_no_scores_give_no_signals(chart):
    assert chart([]).signal.shape == (0,)


def test_an_impossible_run_length_is_refused():
    with pytest.raises(ByreError, match="from 10 to"):
        ss.cusum_limit(1)


@pytest.mark.parametrize("shape", [(0,), (3, 0), (0, 5)])
def test_no_values_give_no_forecasts(shape):
    assert ss.ewma_forecast(np.zeros(shape)).shape == shape
