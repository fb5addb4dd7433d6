"""Each sow's next litter."""

from dataclasses import dataclass

import numpy as np

from byre.litters.effects import filter_effects
from byre.litters.history import Litters
from byre.litters.model import PARITIES, LitterModel
from byre.records import Floats

# An 80% interval reaches this many standard deviations to each side.
INTERVAL_SDS = 1.2816


@dataclass(frozen=True)
class NextLitters:
    """Born alive at the parity after her last, one row for each row of the litters."""

    expected: Floats
    sd: Floats
    effect: Floats  # how far her own litters move her from the farm's mean for that parity


def residuals_of(litters: Litters, model: LitterModel) -> Floats:
    means = np.array([model.farm(name).means for name in litters.farms]).reshape(-1, len(PARITIES))
    return np.asarray(litters.born_alive - means[litters.farm_index, : litters.parities])


def predict(litters: Litters, model: LitterModel, memory: int | None = None) -> NextLitters:
    """From all her litters, or from the last `memory` that are on record."""
    residuals = residuals_of(litters, model)
    if memory is not None:
        residuals[np.isfinite(residuals)[:, ::-1].cumsum(1)[:, ::-1] > memory] = np.nan
    effects, variances = filter_effects(residuals, model.variation)
    following = np.arange(len(residuals)), litters.last_parity
    effect, variance = effects[following], variances[following]
    expected = effect.copy()
    for index, farm in enumerate(map(model.farm, litters.farms)):
        rows = litters.farm_index == index
        parity = litters.last_parity[rows]
        expected[rows] += np.take(farm.means, parity)
        variance[rows] = (
            variance[rows] * farm.variance_factor + np.take(farm.mean_errors, parity) ** 2
        )
    return NextLitters(np.maximum(expected, 0), np.sqrt(variance), effect)
