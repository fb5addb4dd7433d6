"""The activity in each window of a recording. A model predicts from its stored numbers alone."""

import numpy as np

from byre.activity.features import describe
from byre.activity.model import ActivityModel, Forest, Linear
from byre.activity.windows import cut_windows
from byre.records import UNKNOWN_LABEL, Classified, Floats, Labels, Samples
from byre_shared.bank import UNKNOWN

TREE_DEPTH = 14
# The combined method is a vote. The bank takes samples to be independent and so is always sure;
# its say is that of this many samples. Chosen on the cow collars.
LINEAR_VOTE, FOREST_VOTE, BANK_VOTE = 0.4, 0.4, 0.2
BANK_SAMPLES = 10


def classify_samples(samples: Samples, model: ActivityModel) -> Classified:
    """A row for each clock-aligned window that holds a sample."""
    if not len(samples.time_ms):
        return Classified(samples.time_ms, np.array([], str), np.array([]))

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
