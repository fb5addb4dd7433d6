"""Litter size = the farm's mean for the parity + the sow's effect + noise.

The effect fades from one parity to the next, so it is a stationary autoregression.
"""

import math
from typing import Annotated

import msgspec
import numpy as np

from byre.errors import ByreError, refuse_newer
from byre.records import Flags, Floats

MODEL_VERSION = 1

# Our choice: well beyond any commercial sow, so a higher number is a slip or a code for "unknown".
MAX_PARITY = 20
# A sow at the highest parity still has a next litter to predict.
PARITIES = np.arange(1, MAX_PARITY + 2)

Variance = Annotated[float, msgspec.Meta(gt=0)]
ByParity = Annotated[
    tuple[float, ...], msgspec.Meta(min_length=len(PARITIES), max_length=len(PARITIES))
]


class Variation(msgspec.Struct, frozen=True):
    """Litters u parities apart have covariance sow_variance * exp(-decay * u), in piglets²."""

    sow_variance: Variance
    noise_variance: Variance
    decay: Annotated[float, msgspec.Meta(ge=0)]

    @property
    def persistence(self) -> float:
        return math.exp(-self.decay)

    @property
    def total_variance(self) -> float:
        return self.sow_variance + self.noise_variance

    def covariance(self, parities: int) -> Floats:
        """Of that many consecutive litters of one sow."""
        steps = np.arange(parities)
        shared: Floats = self.sow_variance * self.persistence ** abs(steps[:, None] - steps)
        return shared + self.noise_variance * np.eye(parities)

    def covariance_among(self, seen: Flags) -> Floats:
        """For each row of `seen`, with the identity in place of the parities that are not."""
        parities = seen.shape[1]
        both_seen = seen[:, :, None] & seen[:, None, :]
        return np.where(both_seen, self.covariance(parities), np.eye(parities))

    def scaled(self, factor: float) -> "Variation":
        return Variation(self.sow_variance * factor, self.noise_variance * factor, self.decay)


class Curve(msgspec.Struct, frozen=True):
    """The mean at parity n is level - gilt_deficit * exp(-(n² - 1) * maturing) - decline * n."""

    gilt_deficit: float
    maturing: float
    level: float
    decline: float

    def linear_terms(self) -> Floats:
        return np.array([self.gilt_deficit, self.level, self.decline])

    def means(self) -> Floats:
        return np.asarray(curve_terms(self.maturing) @ self.linear_terms())


def curve_terms(maturing: float) -> Floats:
    """What gilt_deficit, level and decline multiply, one row a parity."""
    youth = np.exp(-(PARITIES**2 - 1) * maturing)
    return np.column_stack([-youth, np.ones(len(PARITIES)), -PARITIES])


class Farm(msgspec.Struct, frozen=True):
    """`means[0]` is the mean first litter, had no sow been culled. Errors are standard errors."""

    litters: int
    means: ByParity
    mean_errors: ByParity
    young_mean: float  # over parities 1 to 5, which every herd has, to compare farms by
    young_mean_error: float
    variance_factor: Variance  # how much more its litters vary than those of all farms together


class LitterModel(msgspec.Struct, frozen=True):
    version: int
    curve: Curve
    curve_errors: Curve
    variation: Variation
    variation_errors: Variation
    farms: dict[str, Farm]
    unknown_farm: Farm

    def farm(self, name: str) -> Farm:
        return self.farms.get(name, self.unknown_farm)

    def variation_on(self, farm: str) -> Variation:
        return self.variation.scaled(self.farm(farm).variance_factor)


class _Versioned(msgspec.Struct):
    version: int


def decode_model(content: bytes, place: str) -> LitterModel:
    try:
        refuse_newer(place, msgspec.json.decode(content, type=_Versioned).version, MODEL_VERSION)
        return msgspec.json.decode(content, type=LitterModel)
    except msgspec.DecodeError as error:
        raise ByreError(f"{place}: not a model from `byre litters fit`: {error}") from None
