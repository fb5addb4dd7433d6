"""Samples cut into clock-aligned windows on the 4 Hz grid."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from byre.records import Flags, Floats, Samples, Times
from byre_shared.summary import SAMPLE_MS

CHUNK_SAMPLES = 200_000  # keeps a long recording's working arrays small


@dataclass(frozen=True)
class Windows:
    """`mg` is (windows, samples, 3), with NaN for missing."""

    start_ms: Times
    mg: Floats
    labels: NDArray[np.str_]  # empty unless all of the window's samples have the same label


def judgeable(mg: Floats) -> Flags:
    """Whether each window has at least half of its samples."""
    return np.asarray(np.isnan(mg[..., 0]).mean(axis=1) <= 0.5)


def cut_windows(samples: Samples, window_ms: int) -> Iterator[Windows]:
    """Yield every window that holds a sample, in chunks."""
    numbers = samples.time_ms // window_ms
    edges = np.append(np.flatnonzero(np.diff(numbers, prepend=numbers[:1] - 1)), len(numbers))
    length = window_ms // SAMPLE_MS
    step = CHUNK_SAMPLES // length
    for begin in range(0, len(edges) - 1, step):
        chunk = edges[begin : begin + step + 1]
        rows, firsts = slice(chunk[0], chunk[-1]), chunk[:-1]
        window = np.arange(len(firsts)).repeat(np.diff(chunk))
        mg = np.full((len(firsts), length, 3), np.nan)
        mg[window, samples.time_ms[rows] % window_ms // SAMPLE_MS] = samples.mg[rows]
        labels = np.full(len(firsts), "")
        if samples.labels is not None:
            labels = samples.labels[firsts]
            labels[window[samples.labels[rows] != labels[window]]] = ""
        yield Windows(numbers[firsts] * window_ms, mg, labels)
