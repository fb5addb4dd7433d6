"""Training an activity model, its file, and its scores on left-out animals."""

import json
import logging
from collections import defaultdict
from dataclasses import dataclass
from datetime import tzinfo
from importlib.metadata import version
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np
import polars as pl

from byre.activity import model as model_file
from byre.activity import scores
from byre.activity.accuracy import leave_out
from byre.activity.examples import Examples, gather
from byre.activity.model import LONGEST_WINDOW_S, SHORTEST_WINDOW_S, ActivityModel, Method
from byre.activity.train import fit_model, with_integer_check
from byre.api.frames import existing
from byre.api.reading import Data, Loaded, samples_of
from byre.errors import ByreError
from byre.files.manifest import join_samples
from byre.files.options import Progress, no_progress
from byre.files.writing import replacing, time_column, write_table
from byre.records import Samples

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Report:
    """How a method does on windows that were left out of its training."""

    scores: pl.DataFrame  # by animal, then for all
    labels: pl.DataFrame
    confusion: pl.DataFrame
    predictions: pl.DataFrame
    run: dict[str, Any]  # the settings; `left_out` is "animal" or "stretch of time"

    def matrix(self) -> tuple[list[str], np.ndarray]:
        """The labels, and all animals' windows by true and predicted label."""
        names = self.labels["label"].to_list()
        return names, self.confusion["windows"].to_numpy().reshape(-1, *[len(names)] * 2).sum(0)

    def save(self, folder: str | Path) -> None:
        from byre.activity.plots import plot_confusion

        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for name in "scores", "labels", "confusion", "predictions":
            write_table(folder / f"{name}.csv", getattr(self, name).to_dict())
        plot_confusion(folder / "confusion.png", *self.matrix())
        (folder / "run.json").write_text(json.dumps(self.run, indent=2) + "\n", "utf-8")


def train(
    data: Data | list[Data] | list[Loaded],
    *,
    window: float = 10,
    method: Method = "combined",
    seed: int = 0,
) -> ActivityModel:
    """Learn from samples with a `label`, in windows of that many seconds."""
    examples, others, _ = _examples(data, window, method, seed)
    log.info(
        f"{len(examples.label):,} windows of {window:g} s to learn from; {others:,} more were "
        "unlabelled, mixed or less than half there."
    )
    model = fit_model(examples, method, seed)
    return _checked(model, examples) if method == "mpkf" else model


def score(
    data: Data | list[Data] | list[Loaded],
    *,
    window: float = 10,
    method: Method = "combined",
    seed: int = 0,
    progress: Progress = no_progress,
) -> Report | None:
    """Train as `train` does, with each animal left out in turn; of one animal, stretches of time.

    None if the rest would always have a single label.
    """
    examples, _, zone = _examples(data, window, method, seed)
    left_out = leave_out(examples, method, seed, progress)
    if left_out is None:
        return None
    predictions = {
        "animal": left_out.examples.animal,
        "start": time_column(left_out.examples.start_ms, zone),
        "true": left_out.examples.label,
        "predicted": left_out.predicted,
        "probability": left_out.probability.round(4),
    }
    unit = "animal" if len(set(examples.animal)) > 1 else "stretch of time"
    run = {"left_out": unit, "window_s": window, "method": method, "seed": seed}
    return Report(
        pl.DataFrame(scores.by_animal(left_out, seed)),
        pl.DataFrame(scores.by_label(left_out)),
        pl.DataFrame(scores.confusion_cells(left_out)),
        pl.DataFrame(predictions),
        run | {"byre_version": version("byre")},
    )


def load_model(path: str | Path) -> ActivityModel:
    return model_file.load_model(existing(path))


def save_model(model: ActivityModel, path: str | Path) -> None:
    with replacing(Path(path)) as file:
        file.write(msgspec.json.encode(model))


def check_window(window: float) -> None:
    if not SHORTEST_WINDOW_S <= window <= LONGEST_WINDOW_S or window * 4 % 1:
        raise ByreError(
            f"--window {window:g}: give {SHORTEST_WINDOW_S} to {LONGEST_WINDOW_S} seconds, "
            "in steps of 0.25"
        )


def _examples(
    data: Data | list[Data] | list[Loaded], window: float, method: Method, seed: int
) -> tuple[Examples, int, tzinfo]:
    check_window(window)
    if method not in get_args(Method):
        raise ByreError(f"there is no method {method!r}; choose {' or '.join(get_args(Method))}")
    if not 0 <= seed < 2**32:
        raise ByreError(f"the seed {seed} is not from 0 to {2**32 - 1}")
    sources = data if isinstance(data, list) else [data]
    if not sources:
        raise ByreError("there is nothing to train on")
    parts: defaultdict[str, list[Samples]] = defaultdict(list)
    for each in sources:
        animals, zone = samples_of(each, labels=True)
        for animal, samples in animals.items():
            parts[animal].append(samples)
    joined = {animal: join_samples(parts[animal]) for animal in sorted(parts)}
    return *gather(joined, round(window * 1000)), zone


def _checked(model: ActivityModel, examples: Examples) -> ActivityModel:
    try:
        model = with_integer_check(model, examples)
    except ByreError as error:
        log.warning(f"This model is for the host only: {error}.")
    if check := model.integer_check:
        log.info(
            f"In integers the bank is within {check.max_state_error_mg:.3f} milli-g and agrees on "
            f"{check.class_agreement:.1%} of the windows: "
            + ("fit for a node." if model.fit_for_node else "NOT fit for a node.")
        )
    return model
