"""Learn activity types from labelled windows."""

import math
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from msgspec.structs import replace
from threadpoolctl import threadpool_limits

from byre.activity.classify import (
    TREE_DEPTH,
    Trees,
    bank_vote,
    count_votes,
    linear_chances,
    spread_mg,
)
from byre.activity.examples import Examples
from byre.activity.features import FEATURES, OWN, TURNED, describe
from byre.activity.model import ActivityModel, Forest, Linear, Method, Vote
from byre.records import Floats, Indices
from byre.statespace import Bank, check_integers, fit_bank

# More windows than this add time and little else, so a seeded sample is taken.
MOST_WINDOWS, MOST_TRIAL_WINDOWS, MOST_BANK_SAMPLES = 15_000, 2000, 40_000
# The sample keeps the labels' shares, on which time budgets rest, but a rare one gets this much.
LEAST_SHARE = 0.01
TREES, TRIAL_TREES, TREE_LEAVES = 150, 20, 400
TRIAL_FOLDS = 4
PENALTY = 5.0  # on the regression's weights; chosen on the cow collars
# The features to choose from, each with its vote. Votes fitted to a few animals did worse on the
# next one than these, which were chosen on the cow collars and the storks.
CHOICES = (
    (TURNED, Vote(0.35, 0.35, 0.3)),
    (OWN, Vote(0.2, 0.8, 0)),
    (slice(0, FEATURES), Vote(0.2, 0.8, 0)),
)
# Our choice: a collar's own axes mislead on the next animal, so where there are several they
# must cut the loss by a third.
OWN_HANDICAP = 1.5
# Keeps the loss of a wrong label finite.
LEAST_CHANCE = 0.0001
# Our choice: the voters are trusted up to this many times the liveliest window trained on.
FAMILIAR = 2
SHARPNESSES = 1, 0.7, 0.85, 1.2, 1.4, 1.7, 2


@dataclass(frozen=True)
class _Sample:
    """Some of the examples. Each weighs as many as it stands for."""

    examples: Examples
    weight: Floats
    features: Floats

    def take(self, rows: Indices) -> "_Sample":
        return _Sample(self.examples.take(rows), self.weight[rows], self.features[rows])


def fit_model(examples: Examples, method: Method, seed: int) -> ActivityModel:
    model = ActivityModel(
        byre_version=version("byre"),
        method="mpkf",
        seed=seed,
        window_ms=examples.window_ms,
        bank=_fit_bank(examples, seed),
        bout_windows=round(examples.bout_windows, 2),
    )
    if method == "mpkf":
        return model
    # The matrices are small, and threads would only wait for each other.
    with threadpool_limits(1, "blas"):
        columns, vote = _try_out(_sample(examples, MOST_TRIAL_WINDOWS, seed), model.bank, seed)
        sample = _sample(examples, MOST_WINDOWS, seed)
        linear, forest = _fit_linear(sample, columns), _fit_forest(sample, columns, TREES, seed)
    familiar_mg = FAMILIAR * max(float(spread_mg(mg).max()) for _, mg in examples.chunks())
    return replace(
        model,
        method=method,
        linear=linear,
        forest=forest,
        vote=vote,
        familiar_spread_mg=round(familiar_mg),
    )


def with_integer_check(model: ActivityModel, examples: Examples) -> ActivityModel:
    """Raises ByreError if the bank cannot be put in integers at all."""
    first, *others = (check_integers(model.bank, mg) for _, mg in examples.chunks())
    for other in others:
        first = first.join(other)
    return replace(model, integer_check=first)


def _shuffled(examples: Examples, seed: int) -> dict[str, Indices]:
    random = np.random.default_rng(seed)
    return {
        label: random.permutation(np.flatnonzero(examples.label == label))
        for label in np.unique(examples.label).tolist()
    }


def _sample(examples: Examples, most: int, seed: int) -> _Sample:
    weight = np.zeros(len(examples.label))
    for rows in _shuffled(examples, seed).values():
        kept = rows[: math.ceil(most * max(len(rows) / len(weight), LEAST_SHARE))]
        weight[kept] = len(rows) / len(kept)
    rows = np.flatnonzero(weight)
    taken = examples.take(rows)
    features = np.vstack([describe(mg) for _, mg in taken.chunks()])
    return _Sample(taken, weight[rows] / weight[rows].mean(), features)


def _try_out(sample: _Sample, bank: Bank, seed: int) -> tuple[slice, Vote]:
    """The features and the sharpness that give left-out windows their true labels most surely."""
    names, true = np.unique(sample.examples.label, return_inverse=True)
    votes = np.zeros((len(CHOICES), 3, len(true), len(names)))
    # The bank has too few numbers to learn an animal, and is the slowest to fit, so one serves all.
    mg = sample.examples.mg.astype(float)
    votes[:, 2] = bank_vote(bank.classify(mg).probability, mg.shape[1])
    for train, test in sample.examples.folds(TRIAL_FOLDS):
        seen, features = sample.take(train), sample.features[test]
        cells = np.ix_(test, np.unique(true[train]))
        for (linear, forest, _), (columns, _) in zip(votes, CHOICES, strict=True):
            linear[cells] = linear_chances(_fit_linear(seen, columns), features[:, : columns.stop])
            forest[cells] = Trees(_fit_forest(seen, columns, TRIAL_TREES, seed)).chances(features)
    # A label that the rest lacked says nothing about the choice.
    tried = np.flatnonzero(votes[0, 0, np.arange(len(true)), true])
    if not len(tried):
        return CHOICES[-1]
    trials, handicap = [], OWN_HANDICAP if len(set(sample.examples.animal)) > 1 else 1
    for (columns, says), each in zip(CHOICES, votes[:, :, tried], strict=True):
        for sharpness in SHARPNESSES:
            vote = replace(says, sharpness=sharpness)
            chance = count_votes(each, vote)[np.arange(len(tried)), true[tried]]
            loss = -sample.weight[tried] @ np.log(LEAST_CHANCE + (1 - LEAST_CHANCE) * chance)
            trials.append((loss * (1 if columns == TURNED else handicap), columns, vote))
    return min(trials, key=lambda trial: trial[0])[1:]


def _fit_bank(examples: Examples, seed: int) -> Bank:
    most = MOST_BANK_SAMPLES // examples.mg.shape[1]
    shuffled = _shuffled(examples, seed).items()
    return fit_bank({name: list(examples.mg[rows[:most]].astype(float)) for name, rows in shuffled})


def _fit_linear(sample: _Sample, columns: slice) -> Linear:
    from sklearn.linear_model import LogisticRegression

    features = sample.features[:, columns]
    mean, sd = features.mean(axis=0), features.std(axis=0).clip(1e-3)
    fit = LogisticRegression(C=1 / PENALTY, max_iter=1000, tol=1e-3)
    fit.fit((features - mean) / sd, sample.examples.label, sample.weight)
    # With two labels there is one row, for the second, against a score of 0 for the first.
    weights, offsets = np.zeros((len(fit.classes_), columns.stop)), np.zeros(len(fit.classes_))
    weights[-len(fit.coef_) :, columns] = fit.coef_ / sd
    offsets[-len(fit.coef_) :] = fit.intercept_ - fit.coef_ @ (mean / sd)
    return Linear(weights.tolist(), offsets.tolist())


def _fit_forest(sample: _Sample, columns: slice, trees: int, seed: int) -> Forest:
    from sklearn.ensemble import ExtraTreesClassifier

    fit = ExtraTreesClassifier(
        trees,
        max_depth=TREE_DEPTH,
        max_leaf_nodes=TREE_LEAVES,
        random_state=seed,
    ).fit(sample.features[:, columns], sample.examples.label, sample.weight)
    forest = Forest([], [], [], [], [])
    for tree in (estimator.tree_ for estimator in fit.estimators_):
        root, leaf = len(forest.feature), tree.children_left < 0
        children = np.where(leaf, np.arange(len(leaf)), [tree.children_left, tree.children_right])
        forest.roots.append(root)
        forest.feature.extend((tree.feature.clip(0) + columns.start).tolist())
        forest.threshold.extend(tree.threshold.round(5).tolist())
        forest.children.extend(zip(*(children + root).tolist(), strict=True))
        forest.chances.extend(tree.value[leaf, 0].round(3).tolist())
    return forest
