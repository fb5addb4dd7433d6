"""The activity in each window of a recording. A model predicts from its stored numbers alone."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np

from byre.activity.features import describe
from byre.activity.model import ActivityModel, Forest, Linear, Vote
from byre.activity.windows import cut_windows, judgeable
from byre.records import UNKNOWN_LABEL, Classified, Flags, Floats, Samples, Times
from byre_shared.bank import UNKNOWN

THREADS = min(os.cpu_count() or 1, 4)
TREE_DEPTH = 14
WALKED_AT_ONCE = 200  # windows; all trees' places for them fit in the processor's cache
# The bank takes samples to be independent and so is always sure; its vote is that of this many.
BANK_SAMPLES = 10


def classify_samples(samples: Samples, model: ActivityModel) -> Classified:
    """A row for each clock-aligned window that holds a sample."""
    return Predictor(model).classify(samples)


class Predictor:
    def __init__(self, model: ActivityModel) -> None:
        self.model = model
        self._trees = Trees(model.forest) if model.forest else None
        if model.linear and model.forest:
            weighed = np.flatnonzero(np.any(model.linear.weights, axis=0)).tolist()
            self._wanted = slice(min(weighed + model.forest.feature), len(model.linear.weights[0]))
        self.names = np.array([*model.labels, UNKNOWN_LABEL])

    def classify(self, samples: Samples) -> Classified:
        chunks = cut_windows(samples, self.model.window_ms)
        parts: list[Classified] = []
        # A few chunks at a time, so that a long recording is never all in windows at once.
        with ThreadPoolExecutor(THREADS) as pool:
            while some := list(islice(chunks, THREADS)):
                parts += pool.map(lambda each: self.judge(each.start_ms, each.mg), some)
        return joined(parts) if parts else self.judge(samples.time_ms, np.zeros((0, 1, 3)))

    def judge(self, start_ms: Times, mg: Floats) -> Classified:
        """Each window alone. `mg` is (windows, samples, 3), with NaN for missing."""
        chances, judged = np.ones((len(mg), len(self.names))), judgeable(mg)
        if len(rows := np.flatnonzero(judged)):
            chances[rows, :-1], judged[rows] = self._vote(mg[rows])
            chances[rows, -1] = 0
        return Classified(start_ms, self.model.window_ms, self.names, chances, judged)

    def _vote(self, mg: Floats) -> tuple[Floats, Flags]:
        """The labels' chances, and whether each window is like anything that was trained on."""
        model = self.model
        familiar = spread_mg(mg) < model.familiar_spread_mg
        bank = np.zeros((len(mg), len(model.labels)))
        asked = slice(None) if model.vote.bank else np.flatnonzero(~familiar)
        if len(mg[asked]):
            classes = model.bank.classify(mg[asked])
            bank[asked] = classes.probability
            familiar[asked] |= classes.best != UNKNOWN
        if not (model.linear and self._trees):
            return bank, familiar
        features = describe(mg, self._wanted)
        votes = [
            linear_chances(model.linear, features),
            self._trees.chances(features),
            bank_vote(bank, mg.shape[1]) if model.vote.bank else bank,
        ]
        return count_votes(np.array(votes), model.vote), familiar


def joined(parts: Sequence[Classified]) -> Classified:
    columns = zip(*((part.start_ms, part.chances, part.judged) for part in parts), strict=True)
    start_ms, chances, judged = map(np.concatenate, columns)
    return replace(parts[0], start_ms=start_ms, chances=chances, judged=judged)


def spread_mg(mg: Floats) -> Floats:
    return np.asarray(
        np.sqrt(np.nanvar(np.ascontiguousarray(mg.transpose(0, 2, 1)), axis=-1).sum(axis=1))
    )


def bank_vote(chances: Floats, window_samples: int) -> Floats:
    return _shares(chances ** (BANK_SAMPLES / window_samples))


def count_votes(votes: Floats, vote: Vote) -> Floats:
    """`votes` is (3, windows, labels): those of the regression, the forest and the bank."""
    return _shares(np.tensordot([vote.linear, vote.forest, vote.bank], votes, 1) ** vote.sharpness)


def linear_chances(linear: Linear, features: Floats) -> Floats:
    scores = features @ np.transpose(linear.weights) + linear.offsets
    return _shares(np.exp(scores - scores.max(axis=1, keepdims=True)))


def _shares(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


class Trees:
    def __init__(self, forest: Forest) -> None:
        self._roots, self._feature = np.array(forest.roots), np.array(forest.feature)
        self._threshold, self._children = np.array(forest.threshold), np.array(forest.children)
        self._chances = np.zeros((len(self._feature), len(forest.chances[0])))
        self._chances[self._children[:, 0] == np.arange(len(self._feature))] = forest.chances

    def chances(self, features: Floats) -> Floats:
        firsts = range(0, len(features), WALKED_AT_ONCE)
        return np.vstack([self._walk(features[at : at + WALKED_AT_ONCE]) for at in firsts])

    def _walk(self, features: Floats) -> Floats:
        """All trees with all windows, a level at a time."""
        flat, rows = features.ravel(), np.arange(len(features)) * features.shape[1]
        nodes = self._roots[:, None].repeat(len(features), axis=1)
        for _ in range(TREE_DEPTH):
            above = flat.take(rows + self._feature.take(nodes)) > self._threshold.take(nodes)
            nodes = self._children.take(2 * nodes + above)
        return _shares(self._chances.take(nodes, axis=0).sum(axis=0))
