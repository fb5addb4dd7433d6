import numpy as np
import pytest
from scipy.stats import multivariate_normal

from byre.litters.fit import DEFAULT_CURVE, DEFAULT_VARIATION, fit
from byre.litters.history import Farrowing, collect
from byre.litters.likelihood import Totals
from byre.litters.markov import check_filtered, check_memory
from byre.litters.model import PARITIES, Curve, Variation
from byre.sim.litters import simulate_records

CURVE, VARIATION = Curve(3.0, 0.25, 17.0, 0.4), Variation(3.5, 7.0, 0.2)
FARMS = {"north": -1.0, "south": 1.0}


def herd(sows, variation=VARIATION, unrecorded=0.1):
    rng = np.random.default_rng(7)
    return collect(simulate_records(sows, CURVE, variation, FARMS, rng, unrecorded))[0]


@pytest.fixture(scope="module")
def large():
    litters = herd(15_000, unrecorded=0)
    return litters, fit(litters)


def test_likelihood_equals_that_of_one_dense_normal():
    litters, means = herd(25, unrecorded=0.3), CURVE.means()
    farm_covariance = 1.5 + 0.2 * np.eye(len(PARITIES))
    evidence = Totals(litters).evidence(VARIATION).about(means).blurred(farm_covariance)
    sows, parities = np.nonzero(np.isfinite(litters.born_alive))
    farms, pairs = litters.farm_index[sows], np.ix_(parities, parities)
    covariance = (sows[:, None] == sows) * VARIATION.covariance(len(PARITIES))[pairs]
    covariance += (farms[:, None] == farms) * farm_covariance[pairs]
    dense = multivariate_normal(means[parities], covariance).logpdf(
        litters.born_alive[sows, parities]
    )
    assert evidence.misfit + len(sows) * np.log(2 * np.pi) == pytest.approx(-2 * dense, abs=1e-8)


def test_known_parameters_are_recovered_despite_culling(large):
    _, model = large
    for name, tightest in (("sow_variance", 0.15), ("noise_variance", 0.15), ("decay", 0.02)):
        error = getattr(model.variation_errors, name)
        assert error < tightest
        assert getattr(model.variation, name) == pytest.approx(
            getattr(VARIATION, name), abs=3 * error
        )
    for name in Curve.__struct_fields__:
        error = getattr(model.curve_errors, name)
        assert getattr(model.curve, name) == pytest.approx(getattr(CURVE, name), abs=2 * error)
    for farm, effect in FARMS.items():
        assert model.farm(farm).means[:8] == pytest.approx(CURVE.means()[:8] + effect, abs=0.25)


def test_plain_averages_of_the_same_herd_are_biased(large):
    averages = np.nanmean(large[0].born_alive[:, 4:8], axis=0)
    assert (averages - CURVE.means()[4:8] > 0.25).all()


def test_no_litters_give_the_defaults():
    model = fit(collect([])[0])
    assert model.unknown_farm.means == pytest.approx(DEFAULT_CURVE.means())
    assert model.variation.covariance(3) == pytest.approx(DEFAULT_VARIATION.covariance(3))


def test_farm_with_few_litters_leans_on_the_others():
    records = simulate_records(300, CURVE, VARIATION, {"large": 0}, np.random.default_rng(1))
    model = fit(
        collect([*records, Farrowing("small", "a", 3, 2), Farrowing("small", "b", 3, 4)])[0]
    )
    large, small = model.farm("large"), model.farm("small")
    assert large.means[2] - 6 < small.means[2] < large.means[2] - 1
    assert small.mean_errors[2] > 3 * large.mean_errors[2]


def test_each_farm_gets_its_own_spread():
    rng = np.random.default_rng(2)
    records = simulate_records(1000, CURVE, VARIATION, {"even": 0}, rng)
    records += simulate_records(1000, CURVE, VARIATION.scaled(2), {"uneven": 0}, rng)
    model = fit(collect(records)[0])
    assert model.variation_on("even").total_variance == pytest.approx(10.5, rel=0.1)
    assert model.variation_on("uneven").total_variance == pytest.approx(21, rel=0.1)


def test_identical_litters_do_not_break_the_fit():
    litters = collect(Farrowing("", str(n // 3), 1 + n % 3, 12) for n in range(900))[0]
    model = fit(litters)
    assert model.farm("").means[:3] == pytest.approx([12] * 3, abs=0.05)
    assert check_filtered(litters, model).p_value is None


def test_short_memories_are_found_not_markov_and_the_filtered_effect_passes(large):
    assert all(check_memory(*large, memory).p_value < 1e-6 for memory in range(4))
    assert check_filtered(*large).p_value > 0.05


def test_last_litter_passes_where_it_is_markov_and_a_wrong_filter_fails(large):
    litters = herd(4000, Variation(10, 1e-6, 0.7))
    model = fit(litters)
    assert check_memory(litters, model, 1).p_value > 0.05
    assert check_filtered(litters, large[1]).p_value < 1e-6
