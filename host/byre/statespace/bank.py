"""The multi-process Kalman filter of class I: which local-level model made this window?

This is the float twin of `byre_shared.bank`, with the same clipping and the same rule for
"unknown". Samples are in milli-g. Each window starts its filters afresh and with equal priors, so
a window's class depends on nothing outside it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import ArrayLike

from byre.errors import ByreError
from byre.records import Flags, Floats, Indices
from byre.statespace.arrays import as_floats
from byre.statespace.diagonal import Diagonal, diagonalise
from byre.statespace.local_level_em import fit_local_level
from byre.statespace.model import check_noise, symmetric
from byre_shared.bank import (
    CLIP_SD,
    COST_BITS,
    MAX_MISFIT,
    MAX_MODELS,
    ROW_BITS,
    UNKNOWN,
    pack_tables,
)
from byre_shared.fixed_point import ONE
from byre_shared.level_filter import FULL_SCALE_MG, MAX_RATIO

LEAST_VARIANCE = 4.0  # of 2 milli-g: a tag at rest may repeat one reading, but is no finer

Matrices = list[list[list[float]]]


@dataclass(frozen=True)
class Classes:
    best: Indices  # (windows,), into the bank's labels, or UNKNOWN
    probability: Floats  # (windows, models), given that one of the models is right


class Bank(msgspec.Struct, frozen=True):
    """One V and W, (3, 3) in milli-g squared, for each label."""

    labels: list[str]
    V: Matrices
    W: Matrices

    def __post_init__(self) -> None:
        shape = (len(self.labels), 3, 3)
        V, W = self.arrays()
        if not V.shape == W.shape == shape or not np.isfinite(V + W).all():
            raise ByreError("a bank needs a finite 3 x 3 V and W for each label")
        check_noise(V, W)

    def arrays(self) -> tuple[Floats, Floats]:
        return np.array(self.V, float), np.array(self.W, float)

    def diagonal(self) -> Diagonal:
        return diagonalise(*self.arrays())

    def classify(self, windows: Floats) -> Classes:
        """`windows` is (windows, ticks, 3). A sample with a NaN is missing."""
        if np.shape(windows)[2:] != (3,):
            raise ByreError(f"the windows are {np.shape(windows)}; give (windows, ticks, 3)")
        cost, misfit = np.zeros((2, len(self.labels), len(windows)))
        count = np.zeros(len(windows))
        for step in self.steps(windows):
            cost += step.cost
            misfit += step.misfit
            count += step.scored
        probability = np.exp(-0.5 * (cost - cost.min(axis=0)))
        best = cost.argmin(axis=0)
        fits = misfit[best, np.arange(len(windows))] < 3 * MAX_MISFIT * count
        return Classes(np.where(fits, best, UNKNOWN), (probability / probability.sum(axis=0)).T)

    def steps(self, windows: Floats) -> Iterator["Step"]:
        """Filter all windows side by side, tick by tick."""
        models = self.diagonal()
        ratio, log_det_V = models.ratio[:, :, None], models.log_det_V[:, None]
        level, variance = np.zeros((2, len(self.labels), 3, len(windows)))
        started = np.zeros(len(windows), bool)
        for sample in np.clip(as_floats(windows), -FULL_SCALE_MG, FULL_SCALE_MG).transpose(1, 2, 0):
            seen = ~np.isnan(sample).any(axis=0)
            error = (models.basis @ np.where(seen, sample, 0) - level) * seen
            variance = variance + ratio
            precision = started / (1 + variance)
            level = level + error * (1 - precision)
            variance = np.where(seen, 1 - precision, variance)
            scored = seen & started
            started = started | seen
            misfit = (np.minimum(error * error, CLIP_SD**2) * precision).sum(axis=1)
            spread = log_det_V - np.log(np.where(scored, precision.prod(axis=1), 1))
            yield Step(level, misfit, (misfit + spread) * scored, scored)

    def tables(self) -> bytes:
        """What `byre_shared.bank.IntegerBank` runs on."""
        models = self.diagonal()
        inverse_sd = np.linalg.norm(models.basis, axis=2)
        if len(self.labels) > MAX_MODELS or inverse_sd.max() > 1 or models.ratio.max() > MAX_RATIO:
            raise ByreError(
                f"a node's bank holds up to {MAX_MODELS} models, with noise of at least 1 milli-g "
                f"and W at most {MAX_RATIO} times V"
            )
        axes = np.dstack(
            [
                models.basis / inverse_sd[:, :, None] * (1 << ROW_BITS),
                inverse_sd * ONE,
                ONE / (1 + models.ratio),
            ]
        )
        offset = (models.log_det_V - models.log_det_V.min()) * (1 << COST_BITS)
        rows = np.column_stack([offset, axes.reshape(len(offset), -1)])
        return pack_tables(rows.round().astype(int).tolist())


@dataclass(frozen=True)
class Step:
    """One tick. Windows are the last axis, and models the first."""

    level: Floats  # (models, 3, windows), in each model's diagonal basis
    misfit: Floats  # the squared standardised error, summed over the axes
    cost: Floats  # -2 log-likelihood, but for a constant
    scored: Flags


def fit_bank(examples: Mapping[str, Sequence[ArrayLike]]) -> Bank:
    """Fit each label's model by EM to its series, each (ticks, 3) with NaN for missing."""
    noises, drifts = [], []
    for label, series in examples.items():
        try:
            model = fit_local_level(series, least_variance=LEAST_VARIANCE).model
        except ByreError as error:
            raise ByreError(f"label {label!r}: {error}") from None
        # Where the noise is next to nothing beside the drift, more of it changes no forecast.
        found = diagonalise(model.V, model.W)
        back = np.linalg.inv(found.basis)
        noises.append(
            symmetric(back * np.maximum(1, 2 * found.ratio / MAX_RATIO) @ back.T).tolist()
        )
        drifts.append(model.W.tolist())
    return Bank(list(examples), noises, drifts)
