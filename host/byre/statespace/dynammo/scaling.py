"""Bringing a table's channels to a common scale, and leaving out those with nothing to model."""

from dataclasses import dataclass

import numpy as np

from byre.records import Floats
from byre.statespace.recursions import Flags


@dataclass(frozen=True)
class Scaling:
    """Each field has a value for every channel."""

    centre: Floats  # NaN for an empty channel
    spread: Floats
    varies: Flags

    def apply(self, values: Floats) -> Floats:
        """The channels that vary, with mean 0 and variance 1."""
        return (values[:, self.varies] - self.centre[self.varies]) / self.spread[self.varies]

    def undo(self, scaled: Floats) -> Floats:
        return self.widen(scaled) + self.centre

    def widen(self, deviations: Floats) -> Floats:
        """Deviations in each channel's own unit; 0 for a channel that does not vary."""
        whole = np.zeros((len(deviations), len(self.varies)))
        whole[:, self.varies] = deviations * self.spread[self.varies]
        return whole


def find_scaling(values: Floats) -> Scaling:
    least, most = np.fmin.reduce(values), np.fmax.reduce(values)
    varies = most > least
    centre, spread = least.copy(), np.ones(len(least))
    # Measured in units of the range, so that squares neither overflow nor vanish.
    span = (most - least)[varies]
    within = (values[:, varies] - least[varies]) / span
    centre[varies] += np.nanmean(within, axis=0) * span
    spread[varies] = np.nanstd(within, axis=0) * span
    return Scaling(centre, spread, varies)
