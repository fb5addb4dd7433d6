from itertools import combinations

import numpy as np
import pytest

from byre.statespace.dynammo import compression
from byre.statespace.dynammo.compression import best_coder, fixed_hop, optimal, threshold
from rig.series import hide, switching, waves


@pytest.mark.parametrize("seed", range(3))
def test_optimal_equals_brute_force(seed):
    values = waves(11, 4, seed)
    values[5, 1] = np.nan
    coder = best_coder(values, size=300)
    least = np.inf
    for count in range(1, 5):
        choices = (np.array([0, *later]) for later in combinations(range(1, 11), count - 1))
        least = min(least, *map(coder.error, choices))
        assert coder.error(optimal(coder, count)) == pytest.approx(least)


@pytest.mark.parametrize("piece_ticks", [1500, 150], ids=["whole", "in pieces"])
def test_optimal_is_the_best_of_the_three_at_equal_size(piece_ticks, monkeypatch):
    monkeypatch.setattr(compression, "PIECE_TICKS", piece_ticks)
    values = switching([100, 150, 50], 8, seed=1)
    values[hide(values.shape, 2, seed=1)] = np.nan
    coder = best_coder(values, size=2000)
    for count in (1, 3, 20, 90, 300):
        kept = [method(coder, count) for method in (optimal, fixed_hop, threshold)]
        best, *others = map(coder.error, kept)
        assert max(map(len, kept)) <= count
        assert best <= min(others) * (1 + 1e-9)
        assert best < min(others) or count not in (20, 90)


def test_threshold_stores_a_state_at_a_jump():
    values = np.sin(np.arange(200)[:, None] / 5 + np.arange(6))
    values[77:] *= -1
    coder = best_coder(values, size=400)
    assert np.abs(threshold(coder, 6) - 77).min() <= 2
