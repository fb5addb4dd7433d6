"""Self-training, after slides 19 and 20 of the cat-flap talk, with a gate before it takes over."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from byre.flap.clusters import Clusters, find_clusters, k_means, scale_of
from byre.flap.decoder import SURE_FROM, UNSURE_FROM
from byre.flap.model import FORMAT, TALK_FEATURES, FlapModel, chance_of
from byre.records import Floats, Times
from byre.times import DAY_MS

Mask = NDArray[np.bool_]

FEWEST_PATTERNS = 30
# The rest are our choices.
CLUSTERS = 8
CENTRES = 32
# A cluster lends its label where this share of it agrees; a prediction is added at this chance.
PURE = 0.8
CONFIDENT = 0.95
ROUNDS = 3
FOLDS = 3
# One correction counts as much as ten of the model's own labels.
CORRECTION_WEIGHT = 10.0
HALF_LIFE_MS = 365 * DAY_MS
RIDGE = 0.5
# Owners correct only some errors, so a verdict left alone is a quarter of a vote for it.
SILENCE_WEIGHT = 0.25
# A candidate that changes verdicts must put this many more right than wrong.
LEAD = 3


@dataclass(frozen=True)
class Examples:
    """One flap's patterns. `said` is 1 or 0 where the owner said whether a cat passed, else NaN."""

    time_ms: Times
    features: Floats
    said: Floats

    def take(self, rows: Mask) -> "Examples":
        return Examples(self.time_ms[rows], self.features[rows], self.said[rows])

    @property
    def passed(self) -> Mask:
        """By the owner's word, or else the decoder's."""
        return np.where(np.isnan(self.said), self.features[:, 0] > 0, self.said == 1)


@dataclass(frozen=True)
class Trial:
    """How a candidate did, against the model in use, on patterns that it was not fitted to."""

    candidate: FlapModel
    put_right: int  # corrected patterns that only the candidate gets right
    put_wrong: int
    overturned: int  # verdicts that the owner left alone, and the candidate would change
    settled: int  # unsure patterns in which it finds no passage

    @property
    def is_better(self) -> bool:
        harm = self.put_wrong + SILENCE_WEIGHT * self.overturned
        return self.put_right - harm >= LEAD or (harm == 0 and self.settled > 0)


@dataclass(frozen=True)
class Group:
    size: int
    lengths_s: list[float]  # the medians of the talk's three features
    passing: float  # the share with a passage; the rest are the talk's faulty patterns


def describe_clusters(examples: Examples) -> tuple[Clusters, list[Group]]:
    clusters = _cluster(examples)
    groups = []
    for number in np.unique(clusters.members):
        group = examples.take(clusters.members == number)
        lengths_s = np.exp(np.median(group.features[:, TALK_FEATURES], axis=0)) / 1000
        groups.append(Group(len(group.said), lengths_s.tolist(), float(group.passed.mean())))
    return clusters, sorted(groups, key=lambda group: -group.passing)


def self_train(examples: Examples, in_use: FlapModel | None) -> Trial:
    """Fit a candidate, and try it by cross-validation."""
    rng = np.random.default_rng(0)
    seeds = _seeds(examples)
    folds = rng.permutation(len(seeds)) % FOLDS
    held_out = np.empty(len(seeds))
    for fold in range(FOLDS):
        model = _fit(examples.take(folds != fold), seeds[folds != fold], rng)
        held_out[folds == fold] = model.log_odds(examples.features[folds == fold])
    candidate = _fit(examples, seeds, rng)

    before = _verdicts(examples, in_use.log_odds(examples.features) if in_use else None)
    after = _verdicts(examples, held_out)
    in_sample = _verdicts(examples, candidate.log_odds(examples.features))
    said, left_alone = examples.said, np.isnan(examples.said)
    changed = left_alone & ((after != before) | (in_sample != before))
    # Its own labels repeat the decoder's mistakes, so only the owner can vouch for a new passage.
    harmless = (before == 0.5) & (after < 1) & (in_sample < 1)
    return Trial(
        candidate,
        put_right=int(((after == said) & (before != said)).sum()),
        put_wrong=int(((after != said) & (before == said)).sum()),
        overturned=int((changed & ~harmless).sum()),
        settled=int((changed & harmless & (after == in_sample)).sum()),
    )


def _verdicts(examples: Examples, log_odds: Floats | None) -> Floats:
    """1 for a passage, 0 for none and 0.5 for unsure, as `adapt` decides."""
    physics = chance_of(examples.features[:, 0])
    decoded = np.select([physics >= SURE_FROM, physics < UNSURE_FROM], [1, 0], 0.5)
    if log_odds is None:
        return decoded
    chance = chance_of(log_odds)
    return np.select([chance >= SURE_FROM, 1 - chance >= SURE_FROM], [1, 0], decoded)


def _cluster(examples: Examples) -> Clusters:
    return find_clusters(examples.features[:, TALK_FEATURES], CLUSTERS, np.random.default_rng(0))


def _seeds(examples: Examples) -> Mask:
    """The first labels: those that the decoder is sure of, and that their cluster agrees with."""
    sure = np.abs(chance_of(examples.features[:, 0]) - 0.5) >= CONFIDENT - 0.5
    clusters = _cluster(examples)
    if not clusters.are_real:
        return sure
    passing = _share_in_group(examples.passed, clusters.members)
    return np.asarray(sure & (np.where(examples.passed, passing, 1 - passing) >= PURE))


def _fit(examples: Examples, seeds: Mask, rng: "np.random.Generator") -> FlapModel:
    features, corrected = examples.features, ~np.isnan(examples.said)
    scale = scale_of(features)
    # Corrected patterns get centres of their own: they are rare, and where the lessons lie.
    groups = [points / scale for points in (features, features[corrected]) if len(points)]
    centres = np.concatenate([k_means(group, min(CENTRES, len(group)), rng) for group in groups])
    model = FlapModel(scale.tolist(), centres.round(3).tolist(), [], FORMAT)
    nearness = model.nearness(features)
    youth = 0.5 ** ((examples.time_ms.max() - examples.time_ms) / HALF_LIFE_MS)

    chosen, labels, weights = seeds, examples.passed, np.zeros(len(centres))
    for _ in range(ROUNDS):
        # Where nearly every pattern gets chosen, each says little that is new.
        propensity = _share_in_group(chosen, nearness.argmax(axis=1))
        trust = np.where(corrected, CORRECTION_WEIGHT, chosen * youth * (1 - propensity / 2))
        weights = _logistic(nearness, features[:, 0], labels, trust, weights)
        chance = chance_of(features[:, 0] + nearness @ weights)
        chosen = np.abs(chance - 0.5) >= CONFIDENT - 0.5
        labels = np.where(corrected, labels, chance > 0.5)
        # A seed stays for as long as the model does not contradict it.
        chosen |= seeds & (labels == examples.passed)
    return replace(model, weights=weights.round(4).tolist())


def _logistic(inputs: Floats, offset: Floats, labels: Mask, trust: Floats, start: Floats) -> Floats:
    """Weighted ridge logistic regression on top of given log odds, by damped Newton steps."""
    weights = start
    for _ in range(30):
        chance = chance_of(offset + inputs @ weights)
        slope = inputs.T @ (trust * (labels - chance)) - RIDGE * weights
        curve = (inputs.T * (trust * chance * (1 - chance))) @ inputs + RIDGE * np.eye(len(start))
        step = np.linalg.solve(curve, slope)
        shift = np.abs(inputs @ step).max()
        weights = weights + step / max(1, shift / 2)
        if shift < 0.05:
            break
    return weights


def _share_in_group(flags: Mask, groups: NDArray[np.intp]) -> Floats:
    return np.bincount(groups, flags)[groups] / np.bincount(groups)[groups]
