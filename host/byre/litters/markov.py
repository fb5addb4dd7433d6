"""Checking the Markov property: does what a state leaves out still predict the next litter?

Each test is a regression on earlier litters alone, so culling on those does not disturb it.
"""

import math
from dataclasses import dataclass

import numpy as np

from byre.litters.effects import condition, filter_effects
from byre.litters.history import Litters
from byre.litters.model import LitterModel
from byre.litters.predict import residuals_of
from byre.litters.states import EFFECT_CLASSES, LITTER_CLASSES
from byre.records import Floats

# Our choice: with fewer, the normal approximation behind the p-value is poor.
FEWEST_LITTERS = 50
# The lecture charts the variance of this litter.
CHART_PARITY = 12


@dataclass(frozen=True)
class MarkovTest:
    """`slope` is piglets in the next litter for each piglet in what the state leaves out.

    It is 0 if the state is Markov. With too few litters to tell, the figures are None.
    """

    litters: int
    slope: float | None = None
    slope_error: float | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class StateCheck:
    memory: int | None  # how many litters the state holds; None for the filtered effect
    variance: float  # of the litter at CHART_PARITY, given the state
    states: int  # for each parity
    test: MarkovTest


def check_states(litters: Litters, model: LitterModel) -> list[StateCheck]:
    """Each length of memory, and then the filtered effect."""
    checks = [
        StateCheck(
            memory,
            condition(model.variation, memory)[1],
            LITTER_CLASSES**memory,
            check_memory(litters, model, memory),
        )
        for memory in range(CHART_PARITY)
    ]
    variance = float(filter_effects(np.zeros(CHART_PARITY - 1), model.variation)[1][-1])
    return [*checks, StateCheck(None, variance, EFFECT_CLASSES, check_filtered(litters, model))]


def check_memory(litters: Litters, model: LitterModel, memory: int) -> MarkovTest:
    """Given the last `memory` litters, does the mean of those before them matter?"""
    residuals = residuals_of(litters, model)
    earlier_count = np.isfinite(residuals).cumsum(1)
    earlier_mean = np.nancumsum(residuals, 1) / np.where(earlier_count, earlier_count, np.nan)
    state = [_lagged(residuals, lag) for lag in range(1, memory + 1)]
    return _regress(residuals, state, _lagged(earlier_mean, memory + 1))


def check_filtered(litters: Litters, model: LitterModel) -> MarkovTest:
    """Given the filtered effect of two litters or more, does the last of them matter?"""
    residuals = residuals_of(litters, model)
    seen = np.isfinite(residuals)
    effects = filter_effects(residuals, model.variation)[0][:, :-1]
    state = np.where(seen.cumsum(1) - seen >= 2, effects, np.nan)
    return _regress(residuals, [state], _lagged(residuals, 1))


def _lagged(by_parity: Floats, lag: int) -> Floats:
    return np.pad(by_parity, ((0, 0), (lag, 0)), constant_values=np.nan)[:, :-lag]


def _regress(outcome: Floats, state: list[Floats], left_out: Floats) -> MarkovTest:
    usable = np.isfinite(sum(state, outcome + left_out))
    count = int(usable.sum())
    if count < FEWEST_LITTERS:
        return MarkovTest(count)
    known = np.column_stack([np.ones(count), *(column[usable] for column in state)])
    both = np.column_stack([outcome[usable], left_out[usable]])
    unexplained, news = (both - known @ np.linalg.lstsq(known, both)[0]).T
    if news.std() < 1e-6:
        return MarkovTest(count)
    slope = float(news @ unexplained / (news @ news))
    # White's standard error, since litter sizes are skewed and their spread differs by farm.
    error = float(np.linalg.norm(news * (unexplained - slope * news)) / (news @ news))
    return MarkovTest(count, slope, error, math.erfc(abs(slope) / max(error, 1e-12) / math.sqrt(2)))
