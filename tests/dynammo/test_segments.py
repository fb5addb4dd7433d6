import numpy as np
import pytest

from byre.statespace.dynammo.segments import find_segments
from rig.series import hide, waves


def three_spells(channels):
    """The rhythm quickens at 200 with no jump, and the noise grows at 450."""
    phase = np.cumsum(np.where(np.arange(700) < 200, 0.1, 0.4))
    noise = np.random.default_rng(0).normal(0, 0.05, (700, channels))
    noise[450:] *= 4
    return np.sin(phase[:, None] + np.arange(channels)) + noise


@pytest.mark.parametrize("channels", [1, 3, 12])
def test_changes_of_rhythm_and_of_noise_are_found(channels):
    assert find_segments(three_spells(channels)).cuts == pytest.approx([200, 450], abs=15)


def test_a_given_number_of_cuts_is_kept_to():
    for count in (0, 1, 5):
        assert len(find_segments(three_spells(3), count).cuts) == count


def test_neither_a_steady_series_nor_its_gaps_are_cut():
    values = waves(600, 5, seed=1)
    values[hide(values.shape, 40, seed=1, width=5)] = np.nan
    assert not len(find_segments(values).cuts)
