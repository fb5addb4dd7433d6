import numpy as np
import pytest
from msgspec.structs import replace

from byre.litters import states
from byre.litters.fit import fit
from byre.litters.history import Farrowing, collect
from byre.litters.model import MAX_PARITY, PARITIES
from byre.litters.ranking import rank
from byre.litters.replacement import solve
from byre.settings.sections import Prices
from byre.sim.litters import decisions, draw_lives, simulate_margin

PRICES = Prices()


@pytest.fixture(scope="module")
def model():
    return fit(collect([])[0])


@pytest.fixture(scope="module")
def lives(model):
    return draw_lives(20_000, model.variation, np.random.default_rng(3))


def simulated(model, lives, keep, prices=PRICES):
    return simulate_margin(lives, np.array(model.unknown_farm.means), prices, keep)


@pytest.mark.parametrize("prices", [PRICES, Prices(interest=0, gilt=600, forced_culling=(0.3, 0))])
def test_computed_margin_matches_simulation(model, lives, prices):
    policy = solve(model, "", prices)
    margin = simulated(model, lives, decisions(policy, lives), prices)
    assert margin == pytest.approx(policy.margin, abs=0.6)


def test_filtered_effect_beats_memory_variables_and_every_fixed_parity(model, lives):
    policies = [solve(model, "", PRICES, memory) for memory in (0, 1, 2, 3, None)]
    margins = [simulated(model, lives, decisions(policy, lives)) for policy in policies]
    assert margins == sorted(margins)
    assert margins == pytest.approx([policy.margin for policy in policies], abs=1)
    every = np.ones((len(lives.effects), 1), bool)
    fixed = [simulated(model, lives, every & (PARITIES[:-1] < last)) for last in PARITIES]
    assert max(fixed) == pytest.approx(margins[0])
    assert margins[-1] > max(fixed) + 1


def test_values_agree_with_plain_value_iteration(model):
    prices = Prices(interest=0.5, piglet_mortality=(0.1,), forced_culling=(0.2,))
    discount, incomes = 1.5 ** (-150 / 365), 35 * 0.9 * model.curve.means() - 300
    kept = np.zeros(len(PARITIES))
    for _ in range(300):
        replaced = 180 - 350 + kept[0]
        best = np.append(np.maximum(kept[1:], replaced), replaced)
        kept = incomes + discount * (0.8 * best + 0.2 * replaced)
    advantages = np.concatenate(solve(model, "", prices, memory=0).advantages)
    assert advantages == pytest.approx(kept - replaced, abs=1e-6)


def test_finer_classes_change_no_value_by_a_tenth_of_a_piglet(model, lives, monkeypatch):
    coarse = solve(model, "", PRICES)
    monkeypatch.setattr(states, "EFFECT_CLASSES", 4 * states.EFFECT_CLASSES + 1)
    fine = solve(model, "", PRICES)
    for parity in (1, 3, 6, 10):
        residuals = lives.residuals[:500, :parity]
        difference = coarse.value_over_gilt(residuals) - fine.value_over_gilt(residuals)
        assert abs(difference).max() < PRICES.piglet / 10


def test_dearer_gilts_keep_sows_longer(model):
    dear = solve(model, "", replace(PRICES, gilt=900))
    assert dear.litters_per_sow > solve(model, "", PRICES).litters_per_sow + 0.5


def test_prices_that_make_every_choice_equal_still_give_an_answer(model):
    assert solve(model, "", Prices(0, 0, 0, 0)).margin == 0


@pytest.mark.parametrize("memory", [None, 1, 2, 3])
def test_ranking_runs_from_old_and_poor_to_young_and_good(model, memory):
    sizes = {
        "good": {1: 19, 2: 21},
        "ancient": {MAX_PARITY: 10},
        "poor": {1: 6, 2: 7, 3: 6, 4: 8, 5: 6},
        "patchy": {1: 15, 4: 16},
    }
    litters, _ = collect(Farrowing("", sow, *pair) for sow in sizes for pair in sizes[sow].items())
    ranked = rank(litters, model, {"": solve(model, "", PRICES, memory)}, litters.present)
    assert [(sow.sow, sow.parity, sow.keep) for sow in ranked] == [
        ("ancient", MAX_PARITY + 1, False),
        ("poor", 6, False),
        ("patchy", 5, True),
        ("good", 3, True),
    ]
