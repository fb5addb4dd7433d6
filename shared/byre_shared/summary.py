"""The two-minute summary that alarms rest on, in integers, for node and host alike.

The arithmetic has no branch, so the host runs the same lines on numpy arrays, one window a lane.
For samples within 16 g nothing reaches 2^30, so a node allocates nothing.
"""

from byre_shared.viper import Word, const, ptr32, viper, word, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

SAMPLE_MS = 250
WINDOW_MS = 120_000
WINDOW_SAMPLES = WINDOW_MS // SAMPLE_MS

# Our choice: above what sensor noise and breathing give, below a standing animal's sway.
MOVING_MG = const(120)

# The totals. Axes are raised by _ZERO_MG, so that none is negative.
_COUNT = const(0)
_MOVING = const(1)  # samples that changed by more than MOVING_MG
_CHANGE = const(2)
_LENGTH = const(3)
_SUMS = const(4)
_LAST = const(7)
_ZERO_MG = const(1 << 14)


class Summary:
    """Accumulates one window. Values are integers, or on the host arrays of them."""

    def __init__(self) -> None:
        self._totals = words(_LAST + 3)

    def add(self, x_mg: Word, y_mg: Word, z_mg: Word, present: Word = 1) -> None:
        """Add a sample. `present` is 0 in the lanes whose window has run out of samples."""
        self.add_row((x_mg, y_mg, z_mg), present)

    @viper
    def add_row(self, mg: "Sequence[Word]", present: Word) -> Word:
        """The same, and return the sample's change, summed over the axes."""
        totals = ptr32(self._totals)
        change = square = size = 0
        for axis in range(3):
            value = word(mg[axis])
            sign = value >> 31
            size += (value ^ sign) - sign
            square += value * value
            raised = value + _ZERO_MG
            step = raised - totals[_LAST + axis]
            sign = step >> 31
            change += (step ^ sign) - sign
            totals[_LAST + axis] = raised
            totals[_SUMS + axis] += present * raised
        change = present * change & -totals[_COUNT] >> 31

        # Newton's square root. The start is within a factor of 1.3, so three steps are enough.
        length = (size * 3 >> 2) + 1
        for _ in range(3):
            length = (length + square // length + 1) >> 1
        totals[_LENGTH] += present * length
        totals[_CHANGE] += change
        totals[_MOVING] -= MOVING_MG - change >> 31
        totals[_COUNT] += present
        return change

    def fields(self) -> "tuple[Word, ...]":
        """Return count, moving, movement_mg, x_mg, y_mg, z_mg, length_dmg; needs one sample.

        Movement is the mean change between samples, summed over the axes. The axes' means are
        the posture. The mean length of the vector is in tenths of a milli-g.
        """
        totals = self._totals
        count = totals[_COUNT]
        return (
            count,
            totals[_MOVING],
            totals[_CHANGE] // (count - (count > 1)),
            totals[_SUMS] // count - _ZERO_MG,
            totals[_SUMS + 1] // count - _ZERO_MG,
            totals[_SUMS + 2] // count - _ZERO_MG,
            totals[_LENGTH] * 10 // count,
        )
