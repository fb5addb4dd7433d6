"""The activity in each window of a recording. A model predicts from its stored numbers alone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.records import Floats, Samples, Times
from byre.sow.activity_model import ActivityModel, Forest, Linear
from byre.sow.activity_types import TYPES, UNKNOWN_LABEL, type_chances
from byre.sow.features import describe
from byre.sow.summarise import summarise
from byre.sow.windows import cut_windows
from byre_shared.bank import UNKNOWN

TREE_DEPTH = 14
# The combined method is a vote. The bank takes samples to be independent and so is always sure;
# its say is that of this many samples. Chosen on the cow collars.
LINEAR_VOTE, FOREST_VOTE, BANK_VOTE = 0.4, 0.4, 0.2
BANK_SAMPLES = 10

Labels = NDArray[np.str_]


@dataclass(frozen=True)
class Classified:
    start_ms: Times
    label: Labels
    probability: Floats


def classify_samples(samples: Samples, model: ActivityModel | None = None) -> Classified:
    """A row for each clock-aligned window that holds a sample. Without a model: the five types."""
    if model is None or not len(samples.time_ms):
        summaries = summarise(samples)
        chances = type_chances(summaries)
        labels = np.array(TYPES)[chances.argmax(axis=1)]
        return Classified(summaries["start_ms"], labels, chances.max(axis=1))

    predictor, parts = Predictor(model), []
    for windows in cut_windows(samples, model.window_ms):
        labels = np.full(len(windows.mg), UNKNOWN_LABEL, predictor.names.dtype)
        probability = np.ones(len(labels))
        if (enough := windows.judgeable).any():
            labels[enough], probability[enough] = predictor.predict(windows.mg[enough])
        parts.append((windows.start_ms, labels, probability))
    return Classified(*map(np.concatenate, zip(*parts, strict=True)))


class Predictor:
    def __init__(self, model: ActivityModel) -> None:
        self._model = model
        self._trees = _Trees(model.forest) if model.forest else None
        self.names = np.array([*model.labels, UNKNOWN_LABEL])

    def predict(self, mg: Floats) -> tuple[Labels, Floats]:
        """Judge each window alone. One that none of the bank's models fits is unknown."""
        classes = self._model.bank.classify(mg)
        chances = classes.probability
        if self._model.linear and self._trees:
            features = describe(mg)
            chances = (
                LINEAR_VOTE * linear_chances(self._model.linear, features)
                + FOREST_VOTE * self._trees.chances(features)
                + BANK_VOTE * _shares(chances ** (BANK_SAMPLES / mg.shape[1]))
            )
        fits = classes.best != UNKNOWN
        best = np.where(fits, chances.argmax(axis=1), len(self.names) - 1)
        return self.names[best], np.where(fits, chances.max(axis=1), 1)


def linear_chances(linear: Linear, features: Floats) -> Floats:
    scores = features @ np.transpose(linear.weights) + linear.offsets
    return _shares(np.exp(scores - scores.max(axis=1, keepdims=True)))


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class _Trees:
    def __init__(self, forest: Forest) -> None:
        self._roots, self._feature = np.array(forest.roots), np.array(forest.feature)
        self._threshold, self._children = np.array(forest.threshold), np.array(forest.children)
        self._chances = np.zeros((len(self._feature), len(forest.chances[0])))
        self._chances[self._children[:, 0] == np.arange(len(self._feature))] = forest.chances

    def chances(self, features: Floats) -> Floats:
        """Walk each tree with all windows at once."""
        flat, rows = features.ravel(), np.arange(len(features)) * features.shape[1]
        total = np.zeros((len(features), self._chances.shape[1]))
        for root in self._roots:
            nodes = np.full(len(features), root)
            for _ in range(TREE_DEPTH):
                above = flat.take(rows + self._feature.take(nodes)) > self._threshold.take(nodes)
                nodes = self._children.take(2 * nodes + above)
            total += self._chances.take(nodes, axis=0)
        return _shares(total)
