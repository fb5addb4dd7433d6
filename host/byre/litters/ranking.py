"""The sows of a herd, from the first to cull to the best to keep."""

from dataclasses import dataclass

import numpy as np

from byre.litters.history import Litters
from byre.litters.model import LitterModel
from byre.litters.predict import INTERVAL_SDS, predict, residuals_of
from byre.litters.replacement import Policy
from byre.records import Flags


@dataclass(frozen=True)
class RankedSow:
    sow: str
    farm: str
    parity: int  # of her next litter
    expected: float
    sd: float
    effect: float
    value_over_gilt: float  # at her last weaning; below zero, a gilt would earn more

    @property
    def keep(self) -> bool:
        return self.value_over_gilt >= 0

    @property
    def interval(self) -> tuple[int, int]:
        """Four litters in five fall in it."""
        reach = INTERVAL_SDS * self.sd
        return max(0, round(self.expected - reach)), round(self.expected + reach)


def rank(
    litters: Litters, model: LitterModel, policies: dict[str, Policy], chosen: Flags
) -> list[RankedSow]:
    """The chosen rows of the litters, each valued by her farm's policy."""
    residuals = residuals_of(litters, model)
    values = np.zeros(len(residuals))
    for index, farm in enumerate(litters.farms):
        on_farm = chosen & (litters.farm_index == index)
        for parity in np.unique(litters.last_parity[on_farm]):
            rows = on_farm & (litters.last_parity == parity)
            values[rows] = policies[farm].value_over_gilt(residuals[rows, :parity])
    following = predict(litters, model)
    figures = np.column_stack([following.expected, following.sd, following.effect, values]).tolist()
    parities = (litters.last_parity + 1).tolist()
    order = np.argsort(values, kind="stable")
    return [
        RankedSow(litters.sows[row], litters.farm_of(row), parities[row], *figures[row])
        for row in order[chosen[order]].tolist()
    ]
