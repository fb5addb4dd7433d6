"""Labelled windows to learn from, and ways to leave some of them out."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.activity.windows import CHUNK_SAMPLES, cut_windows, judgeable
from byre.errors import ByreError
from byre.records import Floats, Indices, Labels, Samples, Times
from byre_shared.summary import SAMPLE_MS

MAX_LABELS = 30
STRETCHES = 5


@dataclass(frozen=True)
class Examples:
    """Labelled windows. `mg` is (windows, samples, 3)."""

    animal: Labels
    start_ms: Times
    label: Labels
    mg: NDArray[np.float32]

    def take(self, rows: Indices) -> "Examples":
        return Examples(self.animal[rows], self.start_ms[rows], self.label[rows], self.mg[rows])

    def chunks(self) -> Iterator[tuple[Times, Floats]]:
        step = CHUNK_SAMPLES // self.mg.shape[1]
        for at in range(0, len(self.mg), step):
            yield self.start_ms[at : at + step], self.mg[at : at + step].astype(float)

    @property
    def window_ms(self) -> int:
        return int(self.mg.shape[1] * SAMPLE_MS)

    @property
    def bout_windows(self) -> float:
        """The mean length of an unbroken run of one label."""
        goes_on = (np.diff(self.start_ms) == self.window_ms) & (self.label[1:] == self.label[:-1])
        return len(self.label) / (len(self.label) - int(goes_on.sum()))

    def folds(self, most: int) -> Iterator[tuple[Indices, Indices]]:
        """Yield rows to train on and rows to test on, where the former hold two labels.

        Whole animals are left out, or with only one animal, stretches of time.
        """
        animals, group = np.unique(self.animal, return_inverse=True)
        if len(animals) == 1:
            group = np.arange(len(group)) * min(most, STRETCHES) // len(group)
        for fold in np.unique(group % most):
            left_out = group % most == fold
            if len(set(self.label[~left_out])) > 1:
                yield np.flatnonzero(~left_out), np.flatnonzero(left_out)


def gather(recordings: Mapping[str, Samples], window_ms: int) -> tuple[Examples, int]:
    """The windows that have one label and half of their samples, and how many others there were."""
    parts, others = [], 0
    for animal, samples in recordings.items():
        for windows in cut_windows(samples, window_ms):
            usable = judgeable(windows.mg) & (windows.labels != "")
            mg = windows.mg[usable].astype(np.float32)
            parts.append(
                (np.full(len(mg), animal), windows.start_ms[usable], windows.labels[usable], mg)
            )
            others += len(usable) - len(mg)
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    labels = sorted(set(examples.label.tolist()))
    if len(labels) < 2:
        raise ByreError(
            f"training needs two labels that each fill a window of {window_ms / 1000:g} s; found "
            f"{labels[0] if labels else 'none'}. Label more, or try a shorter --window"
        )
    if len(labels) > MAX_LABELS:
        raise ByreError(f"found {len(labels)} different labels; the limit is {MAX_LABELS}")
    return examples, others
