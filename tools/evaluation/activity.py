"""Activity in 10 s windows on real cows, leaving one out, and the five types on simulated sows."""

from datetime import UTC
from pathlib import Path

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from byre.activity.accuracy import MOST_FOLDS, LeftOut, leave_out, score_intervals, scores
from byre.activity.train import Examples, gather
from byre.files.options import ReadOptions, no_progress
from byre.files.recordings import read_recording
from byre.sim.barn import SimulatedSow
from byre.sow.activity_types import MEDIUM, type_chances
from byre.sow.summarise import summarise
from byre.times import DAY_MS
from evaluation._sows import START_MS

WINDOW_MS = 10_000


def random_forest(examples: Examples) -> LeftOut:
    """The usual baseline: simple statistics of each axis and of the vector's length."""
    series = np.dstack([examples.mg, np.linalg.norm(examples.mg, axis=2)])
    measures = [measure(series, axis=1) for measure in (np.mean, np.std, np.min, np.max)]
    features = np.hstack([*measures, np.abs(np.diff(series, axis=1)).mean(axis=1)])
    predicted = examples.label.copy()
    for train, test in examples.folds(MOST_FOLDS):
        forest = RandomForestClassifier(random_state=0).fit(features[train], examples.label[train])
        predicted[test] = forest.predict(features[test])
    return LeftOut(examples, predicted, np.ones(len(predicted)))


def main(data: Path) -> None:
    cows = {}
    for path in sorted((data / "cow-collars").glob("*.csv")):
        cows |= read_recording(path, ReadOptions(UTC)).samples
    examples, _ = gather(cows, WINDOW_MS)
    print(f"{len(cows)} real cows, {len(examples.label)} windows; 95% intervals over cows")
    results = {
        "combined (default)": leave_out(examples, "combined", WINDOW_MS, 0, no_progress),
        "published filter bank": leave_out(examples, "mpkf", WINDOW_MS, 0, no_progress),
        "random forest": random_forest(examples),
    }
    for name, left_out in results.items():
        *_, confusions = left_out.confusions()
        figures = zip(scores(confusions.sum(axis=0)), score_intervals(confusions, 0), strict=True)
        accuracy, f1 = (f"{value:.3f} ({low:.2f}-{high:.2f})" for value, (low, high) in figures)
        worst = scores(confusions)[:, 0].min()
        print(f"{name:22} accuracy {accuracy}  macro-F1 {f1}  worst cow {worst:.2f}")

    sows = [SimulatedSow("sow", START_MS, START_MS + 2 * DAY_MS, UTC, seed) for seed in range(20)]
    found = np.concatenate([type_chances(summarise(sow.samples())).argmax(axis=1) for sow in sows])
    true = np.concatenate([sow.types[::2] for sow in sows])
    print(
        f"Simulated sows, no training: {(found == true).mean():.0%} of windows in the right one of "
        f"five types, {((found <= MEDIUM) == (true <= MEDIUM)).mean():.0%} right as active or lying"
    )
