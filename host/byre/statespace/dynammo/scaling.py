"""Bringing a table's channels to a common scale, and leaving out those with nothing to model."""

from dataclasses import dataclass

import numpy as np

from byre.records import Flags, Floats

# Channels in one unit should keep most of their relative sizes, since errors count in that unit.
# Yet a channel that is small only by its unit must not vanish. Our compromise.
SIZE_POWER, SMALLEST_SIZE = 0.75, 0.02


@dataclass(frozen=True)
class Scaling:
    """Each field has a value for every channel."""

    centre: Floats  # NaN for an empty channel
    sd: Floats
    spread: Floats  # what a channel is divided by
    varies: Flags

    def apply(self, values: Floats) -> Floats:
        """The channels that vary, each with mean 0, and with a variance of 1 on average."""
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
    centre, sd, spread = least.copy(), np.zeros(len(least)), np.ones(len(least))
    # Measured in units of the range, so that squares neither overflow nor vanish.
    span = (most - least)[varies]
    within = (values[:, varies] - least[varies]) / span
    centre[varies] += np.nanmean(within, axis=0) * span
    sd[varies] = np.nanstd(within, axis=0) * span
    if varies.any():
        sizes = (sd[varies] / sd.max()).clip(SMALLEST_SIZE) ** SIZE_POWER
        spread[varies] = sd[varies] / sizes * np.sqrt(np.mean(sizes**2))
    return Scaling(centre, sd, spread, varies)
