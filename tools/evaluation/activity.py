"""Activity on real cows and storks beside plain forests, a real leg's bouts, the five types."""

from dataclasses import replace
from datetime import UTC
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier

from byre import api
from byre.activity.accuracy import MOST_FOLDS, LeftOut, leave_out
from byre.activity.examples import Examples, gather
from byre.activity.scores import by_animal, by_label
from byre.files.options import ReadOptions, no_progress
from byre.files.recordings import read_recording
from byre.sim.barn import SimulatedSow
from byre.sow.activity_types import MEDIUM, type_chances
from byre.sow.summarise import summarise
from byre.times import DAY_MS
from evaluation._sows import START_MS

PLAIN = {"extra trees": ExtraTreesClassifier, "random forest": RandomForestClassifier}
CALIBRATION_EDGES = 0, 0.6, 0.8, 0.9, 0.97


def plain_forest(ours: LeftOut, forest_type: type) -> LeftOut:
    """The usual baseline: each axis's mean, spread, extremes and mean step."""
    examples = ours.examples
    measures = [each(examples.mg, axis=1) for each in (np.nanmean, np.nanstd, np.nanmin, np.nanmax)]
    features = np.hstack([*measures, np.nanmean(np.abs(np.diff(examples.mg, axis=1)), axis=1)])
    predicted, probability = examples.label.copy(), np.zeros(len(features))
    for train, test in examples.folds(MOST_FOLDS):
        forest = forest_type(random_state=0).fit(features[train], examples.label[train])
        predicted[test] = forest.predict(features[test])
        probability[test] = forest.predict_proba(features[test]).max(axis=1)
    return replace(ours, predicted=predicted, probability=probability)


def compare(title: str, paths: list[Path], window_ms: int) -> Examples:
    animals = {}
    for path in paths:
        animals |= read_recording(path, ReadOptions(UTC)).samples
    examples, _ = gather(animals, window_ms)
    print(f"{title}, {len(examples.label)} windows of {window_ms // 1000} s")
    ours = leave_out(examples, "combined", 0, no_progress)
    results = {"default": ours, "filter bank": leave_out(examples, "mpkf", 0, no_progress)}
    results |= {name: plain_forest(ours, forest) for name, forest in PLAIN.items()}
    results["commonest label"] = replace(ours, predicted=ours.majority)
    for name, left_out in results.items():
        table, labels = by_animal(left_out, 0), by_label(left_out)
        shares = zip(labels["label"], labels["true_share"], labels["predicted_share"], strict=True)
        bias = ", ".join(
            f"{label} {found / true - 1:+.0%}" for label, true, found in shares if true
        )
        low, high = table["accuracy_low95"][-1], table["accuracy_high95"][-1]
        print(
            f"  {name:16}accuracy {table['accuracy'][-1]:.3f}{f' ({low}-{high})' if low else ''}"
            f"  macro-F1 {table['macro_f1'][-1]:.3f}  worst {min(table['accuracy']):.2f}  {bias}"
        )
    band, right = np.digitize(ours.probability, CALIBRATION_EDGES), ours.predicted == examples.label
    for rows in (band == each for each in np.unique(band)):
        said = ours.probability[rows].mean()
        print(f"  said {said:.2f}, right {right[rows].mean():.2f} of {rows.sum()}")
    return examples


def stillest_walking(cows: Examples) -> None:
    """Why one cow stays low: windows labelled walking that move less than resting often does."""
    movement = np.nanmean(np.abs(np.diff(cows.mg, axis=1)), axis=(1, 2))
    limit = np.quantile(movement[cows.label == "resting"], 0.9)
    still = (cows.label == "walking") & (movement < limit)
    for cow in np.unique(cows.animal[still]):
        hers = cows.animal == cow
        print(f"  {cow}: {(still & hers).sum()} of {hers.sum()} windows walk as still as rest")


def leg_bouts(folder: Path) -> None:
    samples = api.read(folder / "cow01.csv", zone="UTC")
    truth = pl.read_csv(folder / "triact-bouts.csv", try_parse_dates=True)
    half = len(truth) // 2
    for taught, tested in (truth[:half], truth[half:]), (truth[half:], truth[:half]):
        model = api.train(api.label(samples, taught, zone="UTC"))
        rest = samples.filter(
            pl.col("time").is_between(tested["start"][0], tested["end"][-1], "left")
        )
        found = api.bouts(rest, model)
        line = f"Real leg: {len(found)} bouts for triact's {len(tested)}"
        line += f" ({len(api.bouts(rest, model, smooth=False))} unsmoothed)"
        if found["label"].to_list() == tested["label"].to_list():
            off_ms = found["start"].dt.epoch("ms") - tested["start"].dt.epoch("ms")
            line += f", the same labels, starts within {off_ms.abs().max() / 1000:.0f} s"
        print(line)


def main(data: Path) -> None:
    cows = sorted((data / "cow-collars").glob("*.csv"))
    stillest_walking(compare("Real cows, each left out", cows, 10_000))
    compare("Real storks, five folds", [data / "storks/bursts.csv"], 4000)
    leg_bouts(data / "cow-leg")

    sows = [SimulatedSow("sow", START_MS, START_MS + 2 * DAY_MS, UTC, seed) for seed in range(20)]
    found = np.concatenate([type_chances(summarise(sow.samples())).argmax(axis=1) for sow in sows])
    true = np.concatenate([sow.types[::2] for sow in sows])
    print(
        f"Simulated sows, no training: {(found == true).mean():.0%} of windows in the right one of "
        f"five types, {((found <= MEDIUM) == (true <= MEDIUM)).mean():.0%} right as active or lying"
    )
