"""Runs the node's integer bank beside the float one, and measures how far they part."""

import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from byre.records import Floats
from byre.statespace.arrays import as_floats
from byre.statespace.bank import Bank
from byre_shared.bank import IntegerBank
from byre_shared.level_filter import LEVEL_BITS

MAX_STATE_ERROR_MG = 0.5
LEAST_AGREEMENT = 0.995
SMALL_INT_LIMIT = 1 << 30  # from here on a 32-bit MicroPython allocates


@dataclass(frozen=True)
class IntegerCheck:
    max_state_error_mg: float
    class_agreement: float
    max_abs_integer: int
    windows: int

    @property
    def passed(self) -> bool:
        return (
            self.max_state_error_mg <= MAX_STATE_ERROR_MG
            and self.class_agreement >= LEAST_AGREEMENT
            and self.max_abs_integer < SMALL_INT_LIMIT
        )

    def join(self, other: "IntegerCheck") -> "IntegerCheck":
        """The check of both sets of windows."""
        windows = self.windows + other.windows
        agreed = self.class_agreement * self.windows + other.class_agreement * other.windows
        return IntegerCheck(
            max(self.max_state_error_mg, other.max_state_error_mg),
            agreed / windows,
            max(self.max_abs_integer, other.max_abs_integer),
            windows,
        )


class Watched:
    """Integers, one for each window, that note in `peak` the largest result of any operation."""

    __slots__ = ("peak", "values")

    def __init__(self, values: Any, peak: list[int]) -> None:
        self.values, self.peak = values, peak

    def __abs__(self) -> "Watched":
        return Watched(np.abs(self.values), self.peak)


def _watch(name: str, can_grow: bool) -> None:
    operation = getattr(operator, f"__{name}__")

    def noted(result: Any, peak: list[int]) -> Watched:
        if can_grow:
            size = abs(result)
            peak[0] = max(peak[0], size if isinstance(size, int) else size[size.argmax()])
        return Watched(result, peak)

    def forward(self: Watched, other: Any) -> Watched:
        return noted(operation(self.values, getattr(other, "values", other)), self.peak)

    def backward(self: Watched, other: int) -> Watched:
        return noted(operation(other, self.values), self.peak)

    setattr(Watched, f"__{name}__", forward)
    setattr(Watched, f"__r{name}__", backward)


for _name in ("add", "sub", "mul", "lshift"):
    _watch(_name, can_grow=True)
for _name in ("rshift", "and", "floordiv", "lt", "gt"):
    _watch(_name, can_grow=False)


def check_integers(bank: Bank, windows: Floats) -> IntegerCheck:
    """Compare on `windows`, (windows, ticks, 3) in milli-g. A sample with a NaN is missing.

    The state error is the largest on the sensor's own axes, over all models and ticks.
    """
    whole = as_floats(windows).round()
    present = ~np.isnan(whole.sum(axis=2)).T
    readings = np.nan_to_num(whole).astype(np.int64).transpose(1, 2, 0).copy()
    basis = bank.diagonal().basis
    per_count = np.linalg.norm(basis, axis=2, keepdims=True) / (1 << LEVEL_BITS)
    back = np.linalg.inv(basis)
    node = IntegerBank(bank.tables())
    peak, worst = [0], 0.0
    for sample, seen, step in zip(readings, present, bank.steps(whole), strict=True):
        # While all windows have the same gaps they have the same gains, worked out once.
        shared = int(seen[0]) if (seen == seen[0]).all() else seen.astype(np.int64)
        x, y, z, flag = (Watched(part, peak) for part in (*sample, shared))
        node.add(x, y, z, flag)
        levels = np.array([[axis.level.values for axis in model.axes] for model in node.models])
        worst = max(worst, np.abs(back @ (levels * per_count - step.level)).max())
    agreement = (node.best().values == bank.classify(whole).best).mean()
    return IntegerCheck(float(worst), float(agreement), int(peak[0]), len(windows))
