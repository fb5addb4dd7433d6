"""The scalar Kalman filter of a wandering level, in integers, for node and host alike.

It keeps the precision V / Q of the next forecast, where Q is that forecast's variance. Unlike a
variance this lies between 0 and 1, so a gap of any length cannot overflow it. The level stays
within 0.5 milli-g of the float filter's; for full-scale jumps that needs W / V of 0.0001 or more.
"""

from byre_shared.fixed_point import ONE, divide, scale
from byre_shared.viper import Word, viper, word

LEVEL_BITS = 12  # values are milli-g, shifted left by this
FULL_SCALE_MG = 16384  # on each of three axes, so a value in any direction is below 2^27
MAX_RATIO = 100  # of W to V; above it the division loses digits


class LevelFilter:
    """`steadiness` is ONE x V / (V + W). The first sample sets the level, with variance V."""

    def __init__(self, steadiness: int) -> None:
        self._steadiness = steadiness
        self.reset()

    def reset(self) -> None:
        self.level: Word = 0
        self.precision: Word = 0

    @viper
    def add(self, value: Word, present: Word) -> Word:
        """Take one tick and return its forecast error. `present` is 0 if the sample is missing."""
        level = word(self.level)
        precision = word(self.precision)
        error = (value - level) * present
        self.level = level + error - word(scale(error, precision))
        # In units of V, the next Q is W + 1 + gain after a sample, and W + Q without one.
        steadiness = word(self._steadiness)
        kept = word(scale(precision, steadiness))
        seen = word(ONE) + steadiness - kept
        unseen = steadiness + precision - kept
        self.precision = divide(
            kept + (steadiness - kept) * present, unseen + (seen - unseen) * present
        )
        return error
