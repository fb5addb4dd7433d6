"""A year of one simulated flap and its owner's corrections, for trying self-training."""

from dataclasses import dataclass
from functools import cache
from random import Random

import numpy as np

from byre.flap import decoder
from byre.flap.model import adapt, features_of
from byre.flap.training import Examples, self_train
from byre.sim.flap import random_flap, simulate
from byre.times import DAY_MS

PASSING = ("plain", "dash", "sniff-first", "long-hesitation", "slow-tail")
FAULTY = ("peek", "repeated-peek", "pawing", "wind")

# A year is gone through many times, and outgrows the decoder's own cache.
decode = cache(decoder.decode)


def deep_peek(scene, rng):
    """A cat that looks out just beyond the reed, which the default decoder takes for a passage."""
    scene.move(scene.reed_deg[1] * rng.uniform(1.1, 1.3), rng.uniform(0.4, 0.8))
    scene.hold(rng.uniform(0.6, 1.8), 0)


def year_of_traces(seed, count, faulty_kinds, faulty_share=0.04):
    rng = Random(seed)
    flap = random_flap(rng)
    kinds = [
        rng.choice(faulty_kinds if rng.random() < faulty_share else PASSING) for _ in range(count)
    ]
    return [simulate(kind, rng, flap) for kind in kinds]


def passages_in(runs, model=None):
    return tuple(r.verdict for r in adapt(runs, decode(runs), model) if r.is_passage)


def count_wrong(traces, model):
    return sum(passages_in(trace.runs, model) != trace.passages for trace in traces)


@dataclass(frozen=True)
class Owner:
    notices: float  # the share of wrong verdicts that get corrected
    blunders: float  # the share of right verdicts that get "corrected"


def live_through(traces, owner, retrain_every, seed=0):
    """Yield the model in use after each retraining; None is the default decoder."""
    rng, model, rows = Random(seed), None, []
    for number, trace in enumerate(traces, 1):
        passed = bool(trace.passages)
        if bool(passages_in(trace.runs, model)) == passed:
            said = not passed if rng.random() < owner.blunders else np.nan
        else:
            said = passed if rng.random() < owner.notices else np.nan
        if features := features_of(trace.runs, decode(trace.runs)):
            rows.append((number * DAY_MS // 9, features, float(said)))
        if number % retrain_every == 0:
            trial = self_train(Examples(*map(np.array, zip(*rows, strict=True))), model)
            model = trial.candidate if trial.is_better else model
            yield model
