"""Filling one scaled table. Trial gaps decide whose opinion counts, and how far to trust it."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from byre.records import Flags, Floats
from byre.statespace.dynammo.gaps import Gap, Kind, Round, interpolate
from byre.statespace.dynammo.guides import BENDS, RIDGES, Neighbours, bend, fade, repeats
from byre.statespace.dynammo.learning import learn
from byre.statespace.dynammo.rhythms import rhythm
from byre.statespace.dynammo.smoothing import Estimate, expect

# Our choices. The mean of several sizes of system pays only in black-outs.
STATES = 26  # with one channel, enough to see yesterday in hourly data
BLACK_OUT_STATES = (10, STATES, 40, 56)
TRIAL_EFFORT = 0.2
MOST_SWEEPS, WORTH_A_SWEEP = 6, 0.93
# Weights go as the squared error to minus these powers, so that near-equals are averaged.
BEND_POWER, OPINION_POWER = 8, 2
NINETY = 1.6449  # standard deviations in half a 90% interval
DOUBTED_TRIALS = 1  # the systems' own standard deviation counts as this many trial gaps

Shape = Callable[[Floats, Floats, Gap], Floats]


@dataclass(frozen=True)
class Opinions:
    """On a gap's cells, flat. A long gap has `curves`, (2, bends, cells): guided, and plain."""

    expected: Floats
    sd: Floats
    curves: Floats | None


@dataclass(frozen=True)
class Recipe:
    """For one kind of gap. Without trials, the systems and the guide count alike."""

    bends: Floats = field(default_factory=lambda: np.full((2, len(BENDS)), 1 / len(BENDS)))
    shares: Floats = field(default_factory=lambda: np.array([0.5, 0.5, 0]))
    widening: float = 1.0

    def candidates(self, expected: Floats, curves: Floats) -> Floats:
        return np.vstack([expected, np.einsum("kb,kbc->kc", self.bends, curves)])

    def mix(self, opinions: Opinions) -> tuple[Floats, Floats]:
        """Each cell's value and sd. Disagreement adds to the latter."""
        if opinions.curves is None:
            return opinions.expected, opinions.sd * self.widening
        candidates = self.candidates(opinions.expected, opinions.curves)
        mean = self.shares @ candidates
        variance = opinions.sd**2 + self.shares @ (candidates - mean) ** 2
        return mean, np.sqrt(variance) * self.widening


def blend(
    values: Floats, gaps: list[Gap], rounds: list[Round], period: int | None = None
) -> Estimate:
    """Fill `gaps`. Only their cells of the result mean anything.

    With a `period`, even 0, they are forecasts. Their opinions are then on what its rhythm leaves.
    """
    guess, borrowed = _borrow(values, gaps, [gap for each in rounds for gap in each.gaps])
    sizes = [STATES]
    if any(gap.kind == "black-out" for gap in gaps):
        sizes = [n for n in BLACK_OUT_STATES if n <= max(STATES, 2 * values.shape[1])][-3:]

    def ask(table: Floats, wanted: list[Gap], effort: float) -> Iterator[tuple[Gap, Opinions]]:
        usual, doubt = rhythm(table, period or 0)
        table, ticks = table - usual, np.zeros(len(table), bool)
        rough = interpolate(table) if period else guess[: len(table)].copy()
        for gap in wanted:
            ticks[gap.start : gap.end] = True
            if gap in borrowed and not period:  # keeps a trial's truth out of the start
                rough[gap.cells] = borrowed[gap].mean(axis=0)
        found = expect([learn(table, rough, states, effort) for states in sizes], table, ticks)
        seen, sd = ~np.isnan(values[: len(table)]), found.sd * doubt
        for gap in wanted:
            back, curves = usual[gap.cells].ravel(), None
            if gap.kind != "short":
                shape = bend if period is None else fade
                curves = back + _curves(rough, seen, gap, borrowed.get(gap), shape)
            yield (
                gap,
                Opinions(back + found.values[gap.cells].ravel(), sd[gap.cells].ravel(), curves),
            )

    trials: dict[Kind, list[tuple[Floats, Opinions]]] = defaultdict(list)
    for each in rounds:
        hidden = values[: each.ticks].copy()
        for gap in each.gaps:
            hidden[gap.cells] = np.nan
        for gap, opinions in ask(hidden, each.gaps, TRIAL_EFFORT):
            trials[gap.kind].append((values[gap.cells].ravel(), opinions))

    recipes = {kind: _recipe(trials[kind]) for kind in {gap.kind for gap in gaps}}
    filled = Estimate(guess.copy(), np.zeros_like(guess))
    for gap, opinions in ask(values, gaps, 1):
        mixed = np.reshape(recipes[gap.kind].mix(opinions), (2, -1, len(gap.channels)))
        filled.values[gap.cells], filled.sd[gap.cells] = mixed
    return filled


def _curves(guess: Floats, seen: Flags, gap: Gap, guided: Floats | None, shape: Shape) -> Floats:
    """The plain curve is the channel's mean, bent to its edges: much like a spline."""
    plain = shape(np.zeros_like(guess[gap.span, gap.channels]), guess, gap)
    if guided is None:
        guide = repeats(guess, seen, gap)
        guided = plain if guide is None else shape(guide, guess, gap)
    return np.reshape([guided, plain], (2, len(BENDS), -1))


def _borrow(values: Floats, gaps: list[Gap], trials: list[Gap]) -> tuple[Floats, dict[Gap, Floats]]:
    """The table roughly filled, and the bent guide of each occlusion, trials included.

    Neighbours have gaps of their own, so the sweep is repeated for as long as that pays.
    """
    seen, guess = ~np.isnan(values), interpolate(values)
    gaps, trials = ([gap for gap in some if gap.kind == "occlusion"] for some in (gaps, trials))
    bent: dict[Gap, Floats] = {}
    least, ridges = np.inf, RIDGES
    for _ in range(MOST_SWEEPS if trials else 0):
        neighbours = Neighbours(guess, seen)
        tried = {
            gap: np.array([bend(guide, guess, gap) for guide in neighbours.guides(gap, ridges)])
            for gap in trials
        }
        errors = np.sum([_squares(tried[gap] - values[gap.cells]) for gap in trials], axis=0)
        if errors.min() > WORTH_A_SWEEP * least:
            break
        least, ridge = errors.min(), int(errors.min(axis=1).argmin())
        bent = {gap: tried[gap][ridge] for gap in trials}
        for gap in gaps:
            bent[gap] = bend(neighbours.guides(gap, ridges[ridge : ridge + 1])[0], guess, gap)
        for gap in gaps:
            guess[gap.cells] = bent[gap][errors[ridge].argmin()]
        ridges = ridges[ridge:]  # cleaner inputs never call for more
    return guess, bent


def _squares(errors: Floats) -> Floats:
    return np.asarray(np.nansum(np.square(errors), axis=(-2, -1)))


def _recipe(trials: list[tuple[Floats, Opinions]]) -> Recipe:
    """From the true values of each trial gap, and the opinions on it."""
    if not trials:
        return Recipe()
    truth, said = np.hstack([truth for truth, _ in trials]), [each for _, each in trials]
    known = ~np.isnan(truth)
    expected, sd = np.hstack([(each.expected, each.sd) for each in said])
    recipe, curves = Recipe(), None
    if parts := [each.curves for each in said if each.curves is not None]:
        curves = np.concatenate(parts, axis=-1)
        recipe = Recipe(_weights((curves - truth)[..., known], BEND_POWER))
        errors = recipe.candidates(expected, curves) - truth
        recipe = replace(recipe, shares=_weights(errors[:, known], OPINION_POWER))
    mean, sd = recipe.mix(Opinions(expected, sd, curves))
    widening = np.quantile((np.abs(mean - truth) / sd)[known], 0.9) / NINETY
    # Few trials have chosen the recipe that they score, and so flatter it.
    doubt = 1 + DOUBTED_TRIALS / len(trials)
    return replace(recipe, widening=widening ** (1 / doubt) * doubt**0.75)


def _weights(errors: Floats, power: float) -> Floats:
    squares = np.square(errors).mean(axis=-1) + 1e-18
    weights: Floats = (squares.min(axis=-1, keepdims=True) / squares) ** power
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
