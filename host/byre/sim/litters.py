"""Simulated sows whose litters follow the litter model, with culling."""

from dataclasses import dataclass

import numpy as np

from byre.litters.history import Farrowing
from byre.litters.model import MAX_PARITY, PARITIES, Curve, Variation
from byre.litters.replacement import Policy, at_parity, discount_per_cycle, litter_income
from byre.records import Flags, Floats
from byre.settings.sections import Prices


@dataclass(frozen=True)
class Lives:
    """What each sow would give at each parity if she were never culled: (sows, parities)."""

    effects: Floats
    residuals: Floats


def draw_lives(sows: int, variation: Variation, rng: np.random.Generator) -> Lives:
    keep = variation.persistence
    effects = rng.normal(0, variation.sow_variance**0.5, (sows, len(PARITIES)))
    for n in range(1, len(PARITIES)):
        effects[:, n] = keep * effects[:, n - 1] + (1 - keep**2) ** 0.5 * effects[:, n]
    return Lives(effects, effects + rng.normal(0, variation.noise_variance**0.5, effects.shape))


def simulate_records(
    sows: int,
    curve: Curve,
    variation: Variation,
    farm_effects: dict[str, float],
    rng: np.random.Generator,
    unrecorded: float = 0,
) -> list[Farrowing]:
    """Whole lives, in which a poor litter often ends in culling, as does one weaning in ten."""
    residuals = draw_lives(sows, variation, rng).residuals[:, :MAX_PARITY]
    names = list(farm_effects)
    farms = rng.integers(len(names), size=sows)
    means = curve.means()[:MAX_PARITY] + np.array(list(farm_effects.values()))[farms, None]
    born_alive = np.maximum(np.rint(means + residuals), 0)
    risk = np.where((residuals < -2) | (PARITIES[:-1] >= 8), 0.6, 0.1)
    culled = rng.random(risk.shape) < risk
    recorded = (culled.cumsum(1) - culled == 0) & (rng.random(risk.shape) >= unrecorded)
    return [
        Farrowing(names[farms[sow]], f"sow{sow}", n + 1, float(born_alive[sow, n]))
        for sow, n in np.argwhere(recorded).tolist()
    ]


def decisions(policy: Policy, lives: Lives) -> Flags:
    """Whether the policy keeps each sow after each litter."""
    values = [policy.value_over_gilt(lives.residuals[:, :parity]) for parity in PARITIES[:-1]]
    return np.column_stack(values) >= 0


def simulate_margin(lives: Lives, means: Floats, prices: Prices, keep: Flags) -> float:
    """The margin per cycle when sow i is kept after litter n + 1 if `keep[i, n]`.

    Noise and forced culling enter by their expectations, so that close policies can be told apart.
    """
    weight = np.ones(len(keep))
    earned, lasted = prices.cull_sow - prices.gilt, 0.0
    for n, parity in enumerate(PARITIES.tolist()):
        earned += np.mean(weight * litter_income(means[n] + lives.effects[:, n], parity, prices))
        lasted += weight.mean()
        stays = 1 - at_parity(prices.forced_culling, parity)
        weight *= discount_per_cycle(prices) * stays * (keep[:, n] if n < MAX_PARITY else 0)
    return float(earned / lasted)
