"""The bank of activity models in integers: which one made the samples since the last reset?

The host turns each 3-axis model so that it becomes three scalar filters, and sends the tables.
Adding a sample allocates nothing. As in `fixed_point`, nothing branches on a value.

Tables are a version byte, a count byte, and for each model 16 little-endian int32: its cost a
sample, then for each axis the direction's x, y and z, ONE / noise sd, and the steadiness.
"""

import struct

from byre_shared.fixed_point import at_most, clip, minus_log, scale
from byre_shared.level_filter import FULL_SCALE_MG, LEVEL_BITS, LevelFilter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

TABLES_VERSION = 1
MAX_MODELS = 32
UNKNOWN = -1
ROW_BITS = 22
COST_BITS = 12  # a cost is -2 log-likelihood

# Our choice: an error counts as at most this many noise sd, which keeps its square in range.
CLIP_SD = 128
# Our choice: when even the best model's errors average 3 sd, no model fits.
MAX_MISFIT = 9

_MODEL = "<16i"
_MODEL_BYTES = 64
_MISFIT_BITS = 6
_SATURATED = 1 << 29


def pack_tables(models: "Sequence[Sequence[int]]") -> bytes:
    packed = [struct.pack(_MODEL, *model) for model in models]
    return bytes([TABLES_VERSION, len(models)]) + b"".join(packed)


class Axis(LevelFilter):
    """A filter along one direction."""

    def __init__(self, x: int, y: int, z: int, inverse_sd: int, steadiness: int) -> None:
        super().__init__(steadiness)
        self._x = x
        self._y = y
        self._z = z
        self._inverse_sd = inverse_sd

    def misfit(self, x: "Any", y: "Any", z: "Any", present: "Any") -> "Any":
        """Take one tick and return the squared standardised error, as a cost."""
        high = x * (self._x >> 8) + y * (self._y >> 8) + z * (self._z >> 8)
        low = x * (self._x & 255) + y * (self._y & 255) + z * (self._z & 255)
        precision = self.precision
        error = self.add((high + (low >> 8) + 2) >> (ROW_BITS - 8 - LEVEL_BITS), present)
        size = at_most(scale(abs(error), self._inverse_sd), CLIP_SD << LEVEL_BITS) << 8
        return scale(size, scale(size, precision))


class Model:
    def __init__(self, row: "Sequence[int]") -> None:
        self._offset = row[0]
        self.axes = [Axis(*row[first : first + 5]) for first in (1, 6, 11)]
        self.reset()

    def reset(self) -> None:
        self.cost: Any = 0
        self.misfit: Any = 0
        for axis in self.axes:
            axis.reset()

    def add(self, x: "Any", y: "Any", z: "Any", present: "Any", scored: "Any") -> None:
        spread = misfit = 0
        for axis in self.axes:
            spread = spread + minus_log(axis.precision)
            misfit = misfit + axis.misfit(x, y, z, present)
        self.cost = self.cost + misfit + (self._offset + ((spread + 8) >> 4)) * scored
        coarse = (misfit + 32) >> (COST_BITS - _MISFIT_BITS)
        self.misfit = at_most(self.misfit + coarse, _SATURATED)


class IntegerBank:
    """Reset it for each window, which may hold up to 300,000 samples."""

    def __init__(self, tables: bytes) -> None:
        count = (len(tables) - 2) // _MODEL_BYTES
        if count < 1 or len(tables) != 2 + count * _MODEL_BYTES or tables[1] != count:
            raise ValueError("bank tables are damaged")
        if tables[0] != TABLES_VERSION:
            raise ValueError("bank tables have another version")
        self.models = [
            Model(struct.unpack_from(_MODEL, tables, 2 + index * _MODEL_BYTES))
            for index in range(count)
        ]
        self.reset()

    def reset(self) -> None:
        self._count: Any = 0
        for model in self.models:
            model.reset()

    def add(self, x_mg: "Any", y_mg: "Any", z_mg: "Any", present: "Any" = 1) -> None:
        x = clip(x_mg, FULL_SCALE_MG)
        y = clip(y_mg, FULL_SCALE_MG)
        z = clip(z_mg, FULL_SCALE_MG)
        scored = present * (self._count > 0)
        self._count = self._count + present
        lowest = _SATURATED
        for model in self.models:
            model.add(x, y, z, present, scored)
            lowest = at_most(model.cost, lowest)
        # Only differences matter, so the leader is kept at 0.
        for model in self.models:
            model.cost = at_most(model.cost - lowest, _SATURATED)

    def skip(self) -> None:
        """A sample was missed."""
        self.add(0, 0, 0, 0)

    def best(self) -> "Any":
        """The index of the likeliest model, or UNKNOWN if it does not fit."""
        allowed = (self._count - 1) * (3 * MAX_MISFIT << _MISFIT_BITS)
        best = UNKNOWN
        for index in range(len(self.models) - 1, -1, -1):
            model = self.models[index]
            verdict = UNKNOWN + (index - UNKNOWN) * (model.misfit < allowed)
            best = best + (verdict - best) * (model.cost < 1)
        return best
