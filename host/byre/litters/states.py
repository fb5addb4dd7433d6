"""What the replacement decision remembers of a sow, as a finite Markov chain over parities."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from byre.errors import ByreError
from byre.litters.effects import condition, filter_effects
from byre.litters.history import Whole
from byre.litters.model import MAX_PARITY, Variation
from byre.records import Floats

# From the lecture: each remembered litter falls in one of 15 classes, and 2 or 3 are remembered.
LITTER_CLASSES = 15
MAX_MEMORY = 3
# Our choice: four times as many move no sow's value by a tenth of a piglet.
EFFECT_CLASSES = 61


@dataclass(frozen=True)
class Stage:
    """The states before one parity. State i leads to `successors[i]` with `chances[i]`."""

    effects: Floats  # the litter expected in each state, less the farm's mean
    successors: Whole
    chances: Floats

    def expect(self, next_values: Floats) -> Floats:
        expected: Floats = np.einsum("ij,ij->i", self.chances, next_values[self.successors])
        return expected


class States(Protocol):
    """`stages[n]` follows n litters. A gilt is in the middle state of `stages[0]`."""

    stages: list[Stage]

    def look_up(self, values: Floats, residuals: Floats) -> Floats:
        """Sows' values, from those of one stage and their residuals up to it, NaN if unknown."""


class FilteredEffect:
    """Her whole history in one number: Markov, as the filter's variance follows from the parity."""

    def __init__(self, variation: Variation) -> None:
        self.variation = variation
        self.grid = np.linspace(-4, 4, EFFECT_CLASSES) * math.sqrt(variation.sow_variance)
        variances = filter_effects(np.zeros(MAX_PARITY), variation)[1]
        keep = variation.persistence
        successors = np.tile(np.arange(EFFECT_CLASSES), (EFFECT_CLASSES, 1))
        self.stages = [
            Stage(self.grid, successors, _class_chances(self.grid, keep * self.grid, step))
            for step in keep * (variances - variation.noise_variance) / np.sqrt(variances)
        ]

    def look_up(self, values: Floats, residuals: Floats) -> Floats:
        effects = filter_effects(residuals, self.variation)[0][:, -1]
        return np.asarray(np.interp(effects, self.grid, values))


class LastLitters:
    """The lecture's memory variables: the classes of her last few litters, oldest first."""

    def __init__(self, variation: Variation, memory: int) -> None:
        if memory > MAX_MEMORY:
            raise ByreError(
                f"a memory of {memory} litters needs too many states; the limit is {MAX_MEMORY}. "
                "The default state holds her whole history"
            )
        self.variation, self.memory = variation, memory
        self.grid = np.linspace(-3, 3, LITTER_CLASSES) * math.sqrt(variation.total_variance)
        filling = [self._stage(held) for held in range(memory + 1)]
        self.stages = [filling[min(n, memory)] for n in range(MAX_PARITY + 1)]

    def _stage(self, held: int) -> Stage:
        states = np.arange(LITTER_CLASSES**held)[:, None]
        weights, variance = condition(self.variation, held)
        effects = self.grid[states // _places(held) % LITTER_CLASSES] @ weights
        shifted = states * LITTER_CLASSES + np.arange(LITTER_CLASSES)
        chances = _class_chances(self.grid, effects, math.sqrt(variance))
        return Stage(effects, shifted % LITTER_CLASSES**self.memory, chances)

    def look_up(self, values: Floats, residuals: Floats) -> Floats:
        held = min(self.memory, residuals.shape[1])
        recent = residuals[:, residuals.shape[1] - held :]
        # An unknown litter stands at what the others in memory lead one to expect.
        among_seen = self.variation.covariance_among(np.isfinite(recent))
        weighted = np.linalg.solve(among_seen, np.nan_to_num(recent)[..., None])[..., 0]
        filled = weighted @ self.variation.covariance(held)
        classes = np.searchsorted((self.grid[1:] + self.grid[:-1]) / 2, filled)
        return np.asarray(values[classes @ _places(held)])


def _places(held: int) -> Whole:
    """A state's number has one digit for each litter."""
    return LITTER_CLASSES ** np.arange(held)[::-1]


def _class_chances(grid: Floats, means: Floats, sd: float) -> Floats:
    """Normal densities on the grid, which unlike areas of classes add no variance."""
    exponents = -0.5 * ((grid - means[:, None]) / max(sd, 1e-9)) ** 2
    weights = np.exp(exponents - exponents.max(1, keepdims=True))
    return np.asarray(weights / weights.sum(1, keepdims=True))
