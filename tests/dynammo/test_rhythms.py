import io

import numpy as np
import polars as pl
import pytest

from byre.statespace.dynammo import filling
from byre.statespace.dynammo.rhythms import rhythm
from rig.series import hide, waves


def meals(ticks, period):
    """The mean of a count with two sharp peaks a day."""
    return 0.3 + 3.0 * np.isin(np.arange(ticks) % period, [period // 4, period // 4 * 3 + 1])


@pytest.mark.parametrize(("step", "period"), [("1h", 24), ("15m", 96), ("1d", 7)])
def test_a_forecast_keeps_the_rhythm_that_its_times_imply(byre, tmp_path, step, period):
    expected = meals(23 * period, period)
    counts = np.random.default_rng(0).poisson(expected[: 21 * period])
    first, last = pl.datetime(2026, 1, 1), pl.datetime(2026, 12, 1)
    times = pl.datetime_range(first, last, step, eager=True)[: len(counts)]
    pl.DataFrame({"time": times, "visits": counts}).write_csv(tmp_path / "in.csv")

    def error(*options):
        done = byre("forecast", tmp_path / "in.csv", "--steps", 2 * period, *options)
        found = pl.read_csv(io.StringIO(done.stdout))["visits"].to_numpy()
        return np.std(found - expected[21 * period :])

    assert error() < min(0.45 * expected.std(), error("--season", 0))


def test_noise_and_a_trend_show_next_to_no_rhythm():
    noise = np.random.default_rng(1).normal(size=(240, 50))
    found = rhythm(noise + np.arange(240)[:, None] / 20, 24)[0]
    assert found.std() < 0.5 * noise.reshape(10, 24, 50).mean(axis=0).std()


def test_one_odd_last_value_is_not_carried_on_as_a_slope():
    counts = np.zeros((600, 1))
    counts[[100, 140, 230, 599]] = 1
    assert filling.forecast(counts, 48).values[3:].max() < 0.3


def test_a_wide_table_is_filled_in_shorter_blocks(monkeypatch):
    truth = waves(400, 20, seed=0)
    values = np.where(hidden := hide(truth.shape, 10, seed=1), np.nan, truth)
    whole = filling.fill(values).values
    monkeypatch.setattr(filling, "BLOCK_CELLS", 4000)
    assert len(filling.blocks(values)) == 2
    errors = [np.std((found - truth)[hidden]) for found in (whole, filling.fill(values).values)]
    assert errors[1] < 1.5 * errors[0]
