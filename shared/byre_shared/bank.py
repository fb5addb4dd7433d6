"""The bank of activity models in integers: which one made the samples since the last reset?

The host turns each 3-axis model so that it becomes three scalar filters, and sends the tables.
Adding a sample allocates nothing. As in `fixed_point`, nothing branches on a value.

Tables are a version byte, a count byte, and for each model 16 little-endian int32: its cost a
sample, then for each axis the direction's x, y and z, ONE / noise sd, and the steadiness.
"""

import struct

from byre_shared.fixed_point import at_most, clip, minus_log, scale
from byre_shared.level_filter import FULL_SCALE_MG, LEVEL_BITS, LevelFilter
from byre_shared.viper import Word, const, viper, word

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

TABLES_VERSION = 1
MAX_MODELS = 32
UNKNOWN = -1
ROW_BITS = const(22)
COST_BITS = const(12)  # a cost is -2 log-likelihood

# Our choice: an error counts as at most this many noise sd, which keeps its square in range.
CLIP_SD = const(128)
# Our choice: when even the best model's errors average 3 sd, no model fits.
MAX_MISFIT = 9

_MODEL = "<16i"
_MODEL_BYTES = 64
_MISFIT_BITS = const(6)
_SATURATED = const(1 << 29)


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

    @viper
    def misfit(self, x: Word, y: Word, z: Word, present: Word) -> Word:
        """Take one tick and return the squared standardised error, as a cost."""
        along_x = word(self._x)
        along_y = word(self._y)
        along_z = word(self._z)
        high = x * (along_x >> 8) + y * (along_y >> 8) + z * (along_z >> 8)
        low = x * (along_x & 255) + y * (along_y & 255) + z * (along_z & 255)
        level_bits = word(LEVEL_BITS)
        precision = self.precision
        error = word(self.add((high + (low >> 8) + 2) >> (ROW_BITS - 8 - level_bits), present))
        in_sd = scale(error - 2 * (error & error >> 31), self._inverse_sd)
        size = word(at_most(in_sd, CLIP_SD << level_bits)) << 8
        return word(scale(size, scale(size, precision)))


class Model:
    def __init__(self, row: "Sequence[int]") -> None:
        self._offset = row[0]
        self.axes = [Axis(*row[first : first + 5]) for first in (1, 6, 11)]
        self.reset()

    def reset(self) -> None:
        self.cost: Word = 0
        self.misfit: Word = 0
        for axis in self.axes:
            axis.reset()

    @viper
    def add(self, x: "Word", y: "Word", z: "Word", present: "Word", scored: Word) -> None:
        spread = misfit = 0
        for axis in self.axes:
            spread = spread + word(minus_log(axis.precision))
            misfit = misfit + word(axis.misfit(x, y, z, present))
        self.cost = word(self.cost) + misfit + (word(self._offset) + ((spread + 8) >> 4)) * scored
        coarse = (misfit + 32) >> (COST_BITS - _MISFIT_BITS)
        self.misfit = at_most(word(self.misfit) + coarse, _SATURATED)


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
        self._count: Word = 0
        for model in self.models:
            model.reset()

    def add(self, x_mg: Word, y_mg: Word, z_mg: Word, present: Word = 1) -> None:
        self._add(x_mg, y_mg, z_mg, present)

    @viper
    def _add(self, x: "Word", y: "Word", z: "Word", present: Word) -> None:
        x = clip(x, FULL_SCALE_MG)
        y = clip(y, FULL_SCALE_MG)
        z = clip(z, FULL_SCALE_MG)
        count = word(self._count)
        scored = present & 0 - count >> 31
        self._count = count + present
        lowest = _SATURATED
        for model in self.models:
            model.add(x, y, z, present, scored)
            lowest = word(at_most(model.cost, lowest))
        # Only differences matter, so the leader is kept at 0.
        for model in self.models:
            model.cost = at_most(word(model.cost) - lowest, _SATURATED)

    def skip(self) -> None:
        """A sample was missed."""
        self.add(0, 0, 0, 0)

    def best(self) -> Word:
        """The index of the likeliest model, or UNKNOWN if it does not fit."""
        allowed = (self._count - 1) * (3 * MAX_MISFIT << _MISFIT_BITS)
        best = UNKNOWN
        for index in range(len(self.models) - 1, -1, -1):
            model = self.models[index]
            verdict = UNKNOWN + (index - UNKNOWN) * (model.misfit < allowed)
            best = best + (verdict - best) * (model.cost < 1)
        return best
