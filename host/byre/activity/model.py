"""A trained activity model, and its file: versioned JSON that holds only numbers and labels."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from byre.activity.features import FEATURES
from byre.errors import ByreError
from byre.statespace import Bank
from byre.statespace.integer_check import IntegerCheck
from byre_shared.summary import SAMPLE_MS

FORMAT = "byre activity model"
VERSION = 2
MAX_MODEL_BYTES = 100_000_000
USUAL_BOUT_WINDOWS = 10.0  # our choice, where no labels say how long bouts are
SHORTEST_WINDOW_S, LONGEST_WINDOW_S = 2, 600

Method = Literal["combined", "mpkf"]
Matrix = list[list[float]]
Index = Annotated[int, msgspec.Meta(ge=0)]
Say = Annotated[float, msgspec.Meta(ge=0, le=1)]
WindowMs = Annotated[
    int,
    msgspec.Meta(ge=SHORTEST_WINDOW_S * 1000, le=LONGEST_WINDOW_S * 1000, multiple_of=SAMPLE_MS),
]


class Linear(msgspec.Struct, frozen=True):
    """A logistic regression: each label's score is its weights on the features, plus its offset."""

    weights: Matrix  # as wide as the features that the model reads
    offsets: list[float]


class Forest(msgspec.Struct, frozen=True):
    """All trees' nodes end to end. A leaf leads to itself, and has a row of `chances`."""

    roots: list[Index]
    feature: list[Index]
    threshold: list[float]
    children: list[tuple[Index, Index]]  # at or below the threshold, and above it
    chances: Matrix  # the leaves, in order


class Vote(msgspec.Struct, frozen=True):
    """Each voter's say. The result is raised to `sharpness`, which calibrates it."""

    linear: Say = 0.4
    forest: Say = 0.4
    bank: Say = 0.2
    sharpness: Annotated[float, msgspec.Meta(gt=0, le=10)] = 1


class ActivityModel(msgspec.Struct, frozen=True, kw_only=True):
    """Version 1 lacks the fields from `vote` to `familiar_spread_mg`, and means their defaults."""

    format: str = FORMAT
    version: int = VERSION
    byre_version: str
    method: Method
    seed: int
    window_ms: WindowMs
    bank: Bank
    linear: Linear | None = None  # with the forest, for the combined method
    forest: Forest | None = None
    vote: Vote = Vote()
    bout_windows: Annotated[float, msgspec.Meta(ge=1)] = USUAL_BOUT_WINDOWS  # the labels' mean
    # A window that none of the bank's models fits is unknown, unless its spread is below this.
    familiar_spread_mg: float = 0
    integer_check: IntegerCheck | None = None  # on the training windows, for mpkf

    @property
    def labels(self) -> list[str]:
        return self.bank.labels

    @property
    def fit_for_node(self) -> bool:
        return self.integer_check is not None and self.integer_check.passed

    def __post_init__(self) -> None:
        if self.linear and self.forest:
            count, forest = len(self.labels), self.forest
            nodes = len(forest.feature)
            leaves = sum(low == node for node, (low, _) in enumerate(forest.children))
            rows, features = np.shape(self.linear.weights)
            whole = (
                rows == count
                and self.vote.linear + self.vote.forest + self.vote.bank > 0
                and len(self.linear.offsets) == count
                and nodes == len(forest.threshold) == len(forest.children)
                and np.shape(forest.chances) == (leaves, count)
                and max(forest.feature) < features <= FEATURES
                and max(max(forest.roots), np.max(forest.children)) < nodes
            )
        else:
            whole = self.method == "mpkf"
        if not whole:
            raise ValueError("its parts do not fit together")


class _Header(msgspec.Struct):
    format: Literal["byre activity model"]
    version: int


def load_model(path: Path) -> ActivityModel:
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise ByreError(f"{path}: too large for a model; the limit is {MAX_MODEL_BYTES:,} bytes")
    content = path.read_bytes()
    try:
        if msgspec.json.decode(content, type=_Header).version <= VERSION:
            return msgspec.json.decode(content, type=ActivityModel)
    except (ValueError, ByreError) as error:
        raise ByreError(f"{path}: not a model from `byre train`: {error}") from None
    raise ByreError(f"{path}: written by a newer byre; upgrade to use it")
