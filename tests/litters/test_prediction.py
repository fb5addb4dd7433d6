import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from byre.litters.effects import condition, filter_effects
from byre.litters.fit import fit
from byre.litters.history import Farrowing, collect
from byre.litters.model import MAX_PARITY, Variation
from byre.litters.predict import predict

variations = st.builds(Variation, st.floats(0.1, 10), st.floats(1, 20), st.floats(0, 2))

# Worked out separately for these parameters. The lecture's own parameters are not published.
VARIANCES_AT_PARITY_12 = {
    (2.19, 7.67, 0): "9.860 9.374 9.064 8.850 8.692 8.572 8.477 8.400 8.337 8.283 8.238 8.199",
    (2.781, 10.689, 0): "13.470 12.896 12.518 12.251 12.052 11.898 11.775 11.675 11.592 11.521 "
    "11.461 11.409",
    (2.6, 6.1, 0.1): "8.700 8.064 7.788 7.654 7.585 7.549 7.530 7.520 7.514 7.511 7.510 7.509",
    (2.2, 6.5, 0.05): "8.700 8.197 7.927 7.768 7.669 7.606 7.565 7.537 7.519 7.506 7.498 7.492",
    (1.74, 6.96, 0): "8.700 8.352 8.120 7.954 7.830 7.733 7.656 7.593 7.540 7.495 7.457 7.424",
}


@pytest.mark.parametrize(("parameters", "table"), VARIANCES_AT_PARITY_12.items())
def test_conditioning_and_filtering_give_the_known_variances(parameters, table):
    variation, residuals = Variation(*parameters), np.random.default_rng(0).normal(0, 3, 11)
    for memory, expected in enumerate(map(float, table.split())):
        weights, variance = condition(variation, memory)
        remembered = np.where(np.arange(11) >= 11 - memory, residuals, np.nan)
        means, variances = filter_effects(remembered, variation)
        assert variance == pytest.approx(expected, abs=6e-4)
        assert variances[-1] == pytest.approx(variance, abs=1e-9)
        assert means[-1] == pytest.approx(weights @ residuals[11 - memory :], abs=1e-9)


@given(variations, st.lists(st.none() | st.floats(-15, 15), min_size=1, max_size=MAX_PARITY))
def test_filtering_equals_conditioning_with_parities_missing(variation, history):
    residuals = np.array(history, float)
    seen = np.flatnonzero(np.isfinite(residuals))
    covariance = variation.covariance(len(history) + 1)
    weights = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, -1])
    means, variances = filter_effects(residuals, variation)
    assert means[-1] == pytest.approx(weights @ residuals[seen], abs=1e-9)
    assert variances[-1] == pytest.approx(
        variation.total_variance - weights @ covariance[seen, -1], abs=1e-9
    )


def sow(*sizes, farm=""):
    return collect(Farrowing(farm, "a", n + 1, size) for n, size in enumerate(sizes))[0]


@pytest.fixture(scope="module")
def defaults():
    return fit(sow())


def test_memory_counts_the_last_litters_on_record(defaults):
    short = predict(sow(3, 4, 20, np.nan, 21), defaults, memory=2)
    assert short.expected == predict(sow(np.nan, np.nan, 20, np.nan, 21), defaults).expected
    whole = predict(sow(3, 4, 20, np.nan, 21), defaults)
    assert whole.expected < short.expected and whole.sd < short.sd
    assert predict(sow(3, 4), defaults, memory=0).expected == defaults.curve.means()[2]


def test_oldest_and_poorest_sow_is_not_predicted_below_nothing(defaults):
    steep = replace(defaults.unknown_farm, means=(*defaults.unknown_farm.means[:-1], 1.0))
    following = predict(sow(*[0] * MAX_PARITY), replace(defaults, unknown_farm=steep))
    assert following.expected == 0 and following.sd > 3


def test_unknown_farm_gets_a_wider_spread():
    model = fit(collect(Farrowing("known", str(n), 1 + n % 4, 10 + n % 11) for n in range(400))[0])
    known, other = (predict(sow(15, farm=farm), model).sd for farm in ("known", "other"))
    assert other > known + 0.2
