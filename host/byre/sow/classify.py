"""The activity in each window of a recording."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.records import Floats, Samples, Times
from byre.sow.activity_model import ActivityModel
from byre.sow.activity_types import TYPES, type_chances
from byre.sow.summarise import summarise


@dataclass(frozen=True)
class Classified:
    start_ms: Times
    label: NDArray[np.str_]
    probability: Floats


def classify_samples(samples: Samples, model: ActivityModel | None = None) -> Classified:
    """One row for each clock-aligned window that holds a sample. Without a model: the five types."""
    summaries = summarise(samples)
    chances = type_chances(summaries)
    return Classified(
        summaries["start_ms"], np.array(TYPES)[chances.argmax(axis=1)], chances.max(axis=1)
    )
