"""How well a method does on animals that it was not trained on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.activity.classify import Predictor, joined
from byre.activity.examples import Examples
from byre.activity.model import Method
from byre.activity.train import fit_model
from byre.records import Floats, Labels

MOST_FOLDS = 10  # more animals than this are left out a few at a time
RESAMPLES = 2000

Counts = NDArray[np.intp]


@dataclass(frozen=True)
class LeftOut:
    """Each window's label, as found by a model that had not seen its animal."""

    examples: Examples
    predicted: Labels
    probability: Floats
    majority: Labels  # the baseline: the commonest label among those trained on

    def confusions(self) -> tuple[list[str], list[str], Counts]:
        """The animals, the labels, and the windows by animal, true label and predicted label."""
        animals, animal = np.unique(self.examples.animal, return_inverse=True)
        labels, both = np.unique([self.examples.label, self.predicted], return_inverse=True)
        counts = np.zeros((len(animals), len(labels), len(labels)), np.intp)
        np.add.at(counts, (animal, *both.reshape(2, -1)), 1)
        return animals.tolist(), labels.tolist(), counts


def leave_out(
    examples: Examples, method: Method, seed: int, progress: Callable[[float], None]
) -> LeftOut | None:
    """None if nothing can be left out, since the rest would have a single label."""
    folds, parts = list(examples.folds(MOST_FOLDS)), []
    for train, test in folds:
        predictor = Predictor(fit_model(examples.take(train), method, seed))
        judged = joined([predictor.judge(*chunk) for chunk in examples.take(test).chunks()])
        labels, counts = np.unique(examples.label[train], return_counts=True)
        majority = labels[np.full(len(test), counts.argmax())]
        parts.append((test, judged.label, judged.probability, majority))
        progress(len(parts) / len(folds))
    if not parts:
        return None
    rows, *found = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows)
    return LeftOut(examples.take(rows[order]), *(column[order] for column in found))


def scores(confusion: Counts) -> Floats:
    """Accuracy, and F1 averaged over the true labels, from (..., true, predicted) to (..., 2)."""
    right = np.diagonal(confusion, axis1=-2, axis2=-1)
    true, predicted = confusion.sum(axis=-1), confusion.sum(axis=-2)
    f1 = 2 * right / (true + predicted).clip(1)
    return np.stack([right.sum(-1) / true.sum(-1), f1.sum(-1) / (true > 0).sum(-1)], axis=-1)


def score_intervals(confusions: Counts, seed: int) -> Floats:
    """95% intervals, a row for each of `scores`. Whole animals are resampled, not windows."""
    count = len(confusions)
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return np.asarray(np.quantile(scores(np.tensordot(draws, confusions, 1)), [0.025, 0.975], 0).T)
