"""The scalar Kalman filter of a wandering level, in integers, for node and host alike.

It keeps the precision V / Q of the next forecast, where Q is that forecast's variance. Unlike a
variance this lies between 0 and 1, so a gap of any length cannot overflow it. The level stays
within 0.5 milli-g of the float filter's; for full-scale jumps that needs W / V of 0.0001 or more.
"""

from byre_shared.fixed_point import ONE, divide, scale

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

LEVEL_BITS = 12  # values are milli-g, shifted left by this
FULL_SCALE_MG = 16384  # on each of three axes, so a value in any direction is below 2^27
MAX_RATIO = 100  # of W to V; above it the division loses digits


class LevelFilter:
    """`steadiness` is ONE x V / (V + W). The first sample sets the level, with variance V."""

    def __init__(self, steadiness: int) -> None:
        self._steadiness = steadiness
        self.reset()

    def reset(self) -> None:
        self.level: Any = 0
        self.precision: Any = 0

    def add(self, value: "Any", present: "Any" = 1) -> "Any":
        """Take one tick and return its forecast error. `present` is 0 if the sample is missing."""
        error = (value - self.level) * present
        self.level = self.level + error - scale(error, self.precision)
        # In units of V, the next Q is W + 1 + gain after a sample, and W + Q without one.
        steadiness = self._steadiness
        kept = scale(self.precision, steadiness)
        seen = ONE + steadiness - kept
        unseen = steadiness + self.precision - kept
        self.precision = divide(
            kept + (steadiness - kept) * present, unseen + (seen - unseen) * present
        )
        return error
