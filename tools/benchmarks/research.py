"""The researcher's commands and functions, on a day of samples and on ten."""

import tempfile
import time
from datetime import UTC
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.ensemble import ExtraTreesClassifier

from benchmarks._timing import command_cost
from byre import api
from byre.files.writing import sample_columns, write_table
from byre.sim.barn import SimulatedSow
from byre.times import HOUR_MS

START_MS = 1_768_435_200_000


def simulated(hours: int, seed: int) -> pl.DataFrame:
    sow = SimulatedSow(f"sow{seed}", START_MS, START_MS + hours * HOUR_MS, UTC, seed)
    return pl.DataFrame(dict(sample_columns(sow.name, sow.samples(), UTC)))


def plain_features(frame: pl.DataFrame) -> np.ndarray:
    g = frame.select("x", "y", "z").to_numpy().reshape(-1, 40, 3)
    measures = [measure(g, axis=1) for measure in (np.mean, np.std, np.min, np.max)]
    return np.hstack([*measures, np.abs(np.diff(g, axis=1)).mean(axis=1)])


def timed(name: str, work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    print(f"  {name:34}{time.perf_counter() - start:6.2f} s wall")
    return result


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        file, model_file = Path(scratch, "samples.csv"), Path(scratch, "model.json")
        api.train(simulated(12, 0))  # imports are not the functions' time
        for hours in 24, 240:
            print(f"{hours} h of one simulated sow")
            write_table(file, simulated(hours, 1).to_dict())
            frame = timed("api.read", api.read, file)
            model = timed("api.train", api.train, frame)
            api.save_model(model, model_file)
            timed("api.classify", api.classify, frame, model)
            bouts = timed("api.bouts", api.bouts, frame, model)
            timed("api.budget", api.budget, frame, model)
            timed("api.label", api.label, frame, bouts.drop("seconds"))
            timed("api.replay", api.replay, frame)
            forest = ExtraTreesClassifier(random_state=0)
            labels = frame["label"][::40]
            timed(
                "peer: extra trees, fit",
                lambda f=forest, d=frame, y=labels: f.fit(plain_features(d), y),
            )
            timed(
                "peer: extra trees, predict", lambda f=forest, d=frame: f.predict(plain_features(d))
            )
            for command in "classify", "bouts", "budget":
                print(f"  byre {command:29}{command_cost(command, file, '--model', model_file)}")
