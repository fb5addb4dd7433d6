"""Learn activity types from labelled samples."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from byre.activity.classify import TREE_DEPTH, linear_chances
from byre.activity.features import DIRECTION_FEATURES, FEATURES, describe
from byre.activity.model import ActivityModel, Forest, Linear, Method
from byre.activity.windows import CHUNK_SAMPLES, cut_windows
from byre.errors import ByreError
from byre.records import Floats, Labels, Samples, Times
from byre.statespace import check_integers, fit_bank

MAX_LABELS = 30
# More windows of one label than this add time and little else, so a seeded sample is taken.
MOST_WINDOWS, MOST_BANK_SAMPLES = 4000, 40_000
TREES, TREE_LEAVES = 120, 400
PENALTY = 5.0  # on the regression's weights; chosen on the cow collars
# Gravity's direction is used only if it lifts the share right on left-out animals by this much.
DIRECTION_GAIN, DIRECTION_FOLDS = 0.03, 4

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Examples:
    """Labelled windows. `mg` is (windows, samples, 3)."""

    animal: Labels
    start_ms: Times
    label: Labels
    mg: NDArray[np.float32]

    def take(self, rows: Rows) -> "Examples":
        return Examples(self.animal[rows], self.start_ms[rows], self.label[rows], self.mg[rows])

    def folds(self, most: int) -> Iterator[tuple[Rows, Rows]]:
        """Yield rows to train on and rows to test on, where the former hold two labels.

        Whole animals are left out, or with only one animal, stretches of time.
        """
        animals, group = np.unique(self.animal, return_inverse=True)
        if len(animals) == 1:
            group = np.arange(len(group)) * min(most, 4) // len(group)
        for fold in np.unique(group % most):
            left_out = group % most == fold
            if len(set(self.label[~left_out])) > 1:
                yield np.flatnonzero(~left_out), np.flatnonzero(left_out)


def gather(recordings: Mapping[str, Samples], window_ms: int) -> tuple[Examples, int]:
    """The windows that have one label and half of their samples, and how many others there were."""
    parts, others = [], 0
    for animal, samples in recordings.items():
        for windows in cut_windows(samples, window_ms):
            usable = windows.judgeable & (windows.labels != "")
            mg = windows.mg[usable].astype(np.float32)
            parts.append(
                (np.full(len(mg), animal), windows.start_ms[usable], windows.labels[usable], mg)
            )
            others += len(usable) - len(mg)
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    labels = sorted(set(examples.label.tolist()))
    if len(labels) < 2:
        raise ByreError(
            f"training needs two labels that each fill a window of {window_ms / 1000:g} s; found "
            f"{labels[0] if labels else 'none'}. Label more, or try a shorter --window"
        )
    if len(labels) > MAX_LABELS:
        raise ByreError(f"found {len(labels)} different labels; the limit is {MAX_LABELS}")
    return examples, others


def fit_model(examples: Examples, method: Method, window_ms: int, seed: int) -> ActivityModel:
    random = np.random.default_rng(seed)
    shuffled = {
        label: random.permutation(np.flatnonzero(examples.label == label))[:MOST_WINDOWS]
        for label in np.unique(examples.label).tolist()
    }
    bank_windows = MOST_BANK_SAMPLES // examples.mg.shape[1]
    bank = fit_bank(
        {
            label: list(examples.mg[rows[:bank_windows]].astype(float))
            for label, rows in shuffled.items()
        }
    )
    linear = forest = None
    if method == "combined":
        examples = examples.take(np.sort(np.concatenate(list(shuffled.values()))))
        features = np.vstack([describe(mg) for mg in in_chunks(examples)])
        if not _direction_helps(examples, features):
            features = features[:, :-DIRECTION_FEATURES]
        linear = _fit_linear(features, examples.label)
        forest = _fit_forest(features, examples.label, seed)
    return ActivityModel(
        byre_version=version("byre"),
        method=method,
        seed=seed,
        window_ms=window_ms,
        bank=bank,
        linear=linear,
        forest=forest,
    )


def with_integer_check(model: ActivityModel, examples: Examples) -> ActivityModel:
    """Raises ByreError if the bank cannot be put in integers at all."""
    first, *others = (check_integers(model.bank, mg) for mg in in_chunks(examples))
    for other in others:
        first = first.join(other)
    return replace(model, integer_check=first)


def in_chunks(examples: Examples) -> Iterator[Floats]:
    step = CHUNK_SAMPLES // examples.mg.shape[1]
    return (examples.mg[at : at + step].astype(float) for at in range(0, len(examples.mg), step))


def _direction_helps(examples: Examples, features: Floats) -> bool:
    gained = 0
    for train, test in examples.folds(DIRECTION_FOLDS):
        names = np.unique(examples.label[train])
        for sign, columns in ((1, FEATURES), (-1, FEATURES - DIRECTION_FEATURES)):
            linear = _fit_linear(features[train, :columns], examples.label[train])
            found = names[linear_chances(linear, features[test]).argmax(axis=1)]
            gained += sign * int((found == examples.label[test]).sum())
    return gained > DIRECTION_GAIN * len(features)


def _fit_linear(features: Floats, labels: Labels) -> Linear:
    from sklearn.linear_model import LogisticRegression

    mean, sd = features.mean(axis=0), features.std(axis=0).clip(1e-3)
    fit = LogisticRegression(class_weight="balanced", max_iter=1000)
    # The penalty's parameter has different names in the scikit-learn releases that we support.
    fit.fit((features - mean) / sd, labels, sample_weight=np.full(len(labels), 1 / PENALTY))
    # With two labels there is one row, for the second, against a score of 0 for the first.
    weights, offsets = np.zeros((len(fit.classes_), FEATURES)), np.zeros(len(fit.classes_))
    weights[-len(fit.coef_) :, : len(sd)] = fit.coef_ / sd
    offsets[-len(fit.coef_) :] = fit.intercept_ - fit.coef_ @ (mean / sd)
    return Linear(weights.tolist(), offsets.tolist())


def _fit_forest(features: Floats, labels: Labels, seed: int) -> Forest:
    from sklearn.ensemble import ExtraTreesClassifier

    # Its class weights fail on labels that are digits, so it is given their places.
    places = np.unique(labels, return_inverse=True)[1]
    fit = ExtraTreesClassifier(
        TREES,
        max_depth=TREE_DEPTH,
        max_leaf_nodes=TREE_LEAVES,
        min_samples_leaf=2,
        class_weight="balanced",
        random_state=seed,
    ).fit(features, places)
    forest = Forest([], [], [], [], [])
    for tree in (estimator.tree_ for estimator in fit.estimators_):
        root, leaf = len(forest.feature), tree.children_left < 0
        children = np.where(leaf, np.arange(len(leaf)), [tree.children_left, tree.children_right])
        forest.roots.append(root)
        forest.feature.extend(tree.feature.clip(0).tolist())
        forest.threshold.extend(tree.threshold.round(5).tolist())
        forest.children.extend(zip(*(children + root).tolist(), strict=True))
        forest.chances.extend(tree.value[leaf, 0].round(3).tolist())
    return forest
