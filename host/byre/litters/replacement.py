"""Keep or cull, decided at each weaning: a Markov decision process over one place in the herd."""

from dataclasses import dataclass

import numpy as np

from byre.litters.model import MAX_PARITY, LitterModel
from byre.litters.states import FilteredEffect, LastLitters, States
from byre.records import Flags, Floats
from byre.settings.sections import Prices


@dataclass(frozen=True)
class Policy:
    """`advantages[n]` is, for each state after n litters, what keeping her gains over a gilt."""

    states: States
    advantages: list[Floats]
    margin: float  # the steady income each cycle that is worth as much as the place
    litters_per_sow: float

    def value_over_gilt(self, residuals: Floats) -> Floats:
        """For sows of one parity, given their residuals: (sows, parity)."""
        return self.states.look_up(self.advantages[residuals.shape[1]], residuals)


def discount_per_cycle(prices: Prices) -> float:
    return float((1 + prices.interest) ** (-prices.cycle_days / 365))


def at_parity(shares: tuple[float, ...], parity: int) -> float:
    """The last share holds for all later parities."""
    return shares[min(parity, len(shares)) - 1]


def litter_income(born_alive: Floats, parity: int, prices: Prices) -> Floats:
    weaned = np.maximum(born_alive, 0) * (1 - at_parity(prices.piglet_mortality, parity))
    return prices.piglet * weaned - prices.cycle_cost


def solve(model: LitterModel, farm: str, prices: Prices, memory: int | None = None) -> Policy:
    """Policy iteration. The state is the filtered effect, or else the last `memory` litters.

    Values are relative to replacing her, and each cycle is charged the margin that the place earns
    with gilts and their successors. That form also holds when there is no interest.
    """
    variation = model.variation_on(farm)
    states = FilteredEffect(variation) if memory is None else LastLitters(variation, memory)
    incomes = [
        litter_income(mean + stage.effects, n + 1, prices)
        for n, (mean, stage) in enumerate(zip(model.farm(farm).means, states.stages, strict=True))
    ]
    cycles = [np.ones_like(income) for income in incomes]
    discount, gilt = discount_per_cycle(prices), len(incomes[0]) // 2

    def totals(rewards: list[Floats], keep: list[Flags], discount: float) -> list[Floats]:
        """Summed over the rest of her life, if she is kept now and by the policy afterwards."""
        ahead = list(rewards)
        for n in reversed(range(MAX_PARITY)):
            stays = 1 - at_parity(prices.forced_culling, n + 1)
            later = states.stages[n].expect(ahead[n + 1] * keep[n + 1])
            ahead[n] = rewards[n] + discount * stays * later
        return ahead

    keep = [np.ones(len(income), bool) for income in incomes]
    while True:
        earned, lasted = totals(incomes, keep, discount), totals(cycles, keep, discount)
        margin = (earned[0][gilt] - prices.gilt + prices.cull_sow) / lasted[0][gilt]
        advantages = [money - margin * time for money, time in zip(earned, lasted, strict=True)]
        # A tie keeps the old decision, so the iteration cannot go round in circles.
        better = [
            np.where(abs(gain) < 1e-9 * (1 + abs(margin)), old, gain > 0)
            for gain, old in zip(advantages, keep, strict=True)
        ]
        if all(map(np.array_equal, better, keep)):
            return Policy(
                states, advantages, float(margin), float(totals(cycles, keep, 1)[0][gilt])
            )
        keep = better
