"""From a file's values to milli-g. Gravity tells the unit, and shows when that is wrong."""

import numpy as np
from numpy.typing import NDArray

from byre.files.options import ReadOptions, Units
from byre.records import Floats
from byre_shared.codec import LIMIT_MG

MG_PER: dict[Units, float] = {"g": 1000, "mg": 1, "m/s2": 1000 / 9.80665}
PLAUSIBLE_MG = (750, 1300)
BLOCK_ROWS, MOST_BLOCKS = 10, 200


class Scale:
    def __init__(self, options: ReadOptions, units: Units | None, counts: str | None) -> None:
        self.counts = options.counts_per_g or (None if options.units else counts and float(counts))
        self.units, self.zero, self.clipped = options.units or units, options.zero_count, 0
        self._guessed = not (self.units or self.counts or self.zero)
        self._lengths: list[float] = []
        self._least, self._middle = np.inf, 0.0

    def __str__(self) -> str:
        return f"counts, {self.counts:g} to 1 g" if self.counts else self.units or "g"

    def to_mg(self, axes: Floats, animals: NDArray[np.int32]) -> NDArray[np.int16]:
        """`axes` is (3, n), and is spoilt."""
        if self.zero:
            axes -= self.zero
        size = min(axes.shape[1], BLOCK_ROWS)
        firsts = np.arange(0, axes.shape[1] - size + 1, axes.shape[1] // MOST_BLOCKS + 1)
        rows = firsts[:, None] + np.arange(size)
        if animals.min() < animals.max():
            rows = np.argsort(animals, kind="stable")[rows]
        blocks = axes[:, rows].clip(-1e9, 1e9)
        low, length, high = np.sort(np.linalg.norm(blocks, axis=0), None)[
            np.array([1, 2, 3]) * rows.size // 4
        ]
        self.units = self.units or ("g" if length < 4 else "m/s2" if length < 40 else "mg")
        if high - low > length / 4:
            # Movement evens out over a few rows, and gravity does not.
            length = np.median(np.linalg.norm(blocks.mean(axis=2), axis=0))
        self._lengths.append(length)
        self._least, self._middle = min(self._least, blocks.min()), float(np.median(blocks))
        axes *= self._mg_per_value()
        if max(axes.max(), -axes.min()) > LIMIT_MG:
            self.clipped += int((np.abs(axes) > LIMIT_MG).sum())
            axes.clip(-LIMIT_MG, LIMIT_MG, out=axes)
        return np.stack(list(np.rint(axes, out=axes).astype(np.int16)), axis=1)

    def doubt(self) -> str | None:
        """What is wrong with gravity, and what would settle it."""
        length = float(np.median(self._lengths))
        gravity_mg, counted = length * self._mg_per_value(), length > 40
        if self._guessed and counted and self._least > self._middle / 2:
            return (
                "all three axes stay far above zero, as raw counts do; give --counts-per-g, and "
                f"--zero-count for 0 g (perhaps {2 ** round(np.log2(self._middle))}), or --units mg"
            )
        if PLAUSIBLE_MG[0] <= gravity_mg <= PLAUSIBLE_MG[1]:
            return None
        return f"gravity comes out as {gravity_mg / 1000:.3g} g; check --units, or " + (
            f"for raw counts give --counts-per-g (about {length:.0f}) and any --zero-count"
            if counted
            else "if gravity was taken out, export the total acceleration, which posture needs"
        )

    def _mg_per_value(self) -> float:
        return 1000 / self.counts if self.counts else MG_PER[self.units or "g"]
