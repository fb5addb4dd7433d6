"""Filling one scaled table. Trial gaps decide whose opinion counts, and how far to trust it."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from byre.records import Floats
from byre.statespace.dynammo.gaps import Gap, Kind, Round, interpolate
from byre.statespace.dynammo.guides import BENDS, RIDGES, Neighbours, bend, repeats
from byre.statespace.dynammo.learning import learn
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


@dataclass(frozen=True)
class Trial:
    """A trial gap's observed cells, flat. `bent` is (bends, cells), or None without a guide."""

    truth: Floats
    expected: Floats
    sd: Floats
    bent: Floats | None


@dataclass(frozen=True)
class Recipe:
    """For one kind of gap: a weight for each bend, the guide's share, and a factor on the sd."""

    bends: Floats
    share: float = 0.0
    widening: float = 1.0

    def mix(self, expected: Floats, sd: Floats, bent: Floats | None) -> tuple[Floats, Floats]:
        if bent is None:
            return expected, sd * self.widening
        apart = np.tensordot(self.bends, bent, 1) - expected
        variance = sd**2 + self.share * (1 - self.share) * apart**2
        return expected + self.share * apart, np.sqrt(variance) * self.widening


def blend(values: Floats, gaps: list[Gap], rounds: list[Round]) -> Estimate:
    """Fill `gaps`. Only their cells of the result mean anything."""
    seen = ~np.isnan(values)
    guess, bent = _borrow(values, gaps, [gap for each in rounds for gap in each.gaps])
    sizes = [STATES]
    if any(gap.kind == "black-out" for gap in gaps):
        sizes = [n for n in BLACK_OUT_STATES if n <= max(STATES, 2 * values.shape[1])][-3:]

    def opinions(table: Floats, wanted: list[Gap], effort: float) -> Estimate:
        ticks, rough = np.zeros(len(table), bool), guess[: len(table)].copy()
        for gap in wanted:
            ticks[gap.start : gap.end] = True
            if gap.kind == "occlusion" and gap in bent:  # keeps a trial's truth out of the start
                rough[gap.cells] = bent[gap].mean(axis=0)
            if (
                gap.kind == "black-out"
                and (guide := repeats(rough, seen[: len(table)], gap)) is not None
            ):
                bent[gap] = bend(guide, rough, gap)
        return expect([learn(table, rough, states, effort) for states in sizes], table, ticks)

    trials: dict[Kind, list[Trial]] = defaultdict(list)
    for each in rounds:
        hidden = values[: each.ticks].copy()
        for gap in each.gaps:
            hidden[gap.cells] = np.nan
        tried = opinions(hidden, each.gaps, TRIAL_EFFORT)
        for gap in each.gaps:
            known = seen[gap.cells]
            truth, mean, sd = (part[gap.cells][known] for part in (values, tried.values, tried.sd))
            trials[gap.kind].append(
                Trial(truth, mean, sd, bent[gap][:, known] if gap in bent else None)
            )

    recipes = {kind: _recipe(trials[kind]) for kind in {gap.kind for gap in gaps}}
    found = opinions(values, gaps, 1)
    for gap in gaps:
        cells = gap.cells
        mixed = recipes[gap.kind].mix(found.values[cells], found.sd[cells], bent.get(gap))
        found.values[cells], found.sd[cells] = mixed
    return found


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


def _recipe(trials: list[Trial]) -> Recipe:
    recipe = Recipe(np.full(len(BENDS), 1 / len(BENDS)))
    if guided := [(trial, trial.bent) for trial in trials if trial.bent is not None]:
        errors = np.hstack([bent - trial.truth for trial, bent in guided])
        own = np.hstack([trial.expected - trial.truth for trial, _ in guided])
        bends = _weights(errors, BEND_POWER)
        recipe = Recipe(bends, _weights(np.array([bends @ errors, own]), OPINION_POWER)[0])
    if not trials:
        return recipe
    mixed = [recipe.mix(trial.expected, trial.sd, trial.bent) for trial in trials]
    scores = [(mean - trial.truth) / sd for trial, (mean, sd) in zip(trials, mixed, strict=True)]
    widening = np.quantile(np.abs(np.hstack(scores)), 0.9) / NINETY
    # Few trials have chosen the recipe that they score, and so flatter it.
    doubt = 1 + DOUBTED_TRIALS / len(trials)
    return Recipe(recipe.bends, recipe.share, widening ** (1 / doubt) * doubt**0.75)


def _weights(errors: Floats, power: float) -> Floats:
    squares = np.square(errors).mean(axis=1) + 1e-18
    weights: Floats = (squares.min() / squares) ** power
    return weights / weights.sum()
