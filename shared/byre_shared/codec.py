"""The lossless sample codec: each axis less its running mean, in an adaptive Rice code.

At 4 Hz one sample says little about the next, so a mean predicts better than the last value.
Both sides keep, for each axis, that `level` and the `spread` of recent errors, in sixteenths.
`decoding` is the other half.
"""

STEP_MG = 4
LIMIT_MG = 16_000

# An error that would need this many leading ones is written out in full instead.
ESCAPE_ONES = 8
FULL_BITS = 14
FIRST_SPREAD = 8 << 4


# How many low bits are sent as they are, by the spread in steps; a larger spread counts as 255.
LOW_BITS = bytes([len(bin(spread)) - 3 for spread in range(256)])


def on_step(value_mg: int) -> int:
    """The nearest value that the codec holds."""
    return max(-LIMIT_MG, min(LIMIT_MG, (value_mg + STEP_MG // 2) // STEP_MG * STEP_MG))


class Encoder:
    """Codes up to `most` samples as they come, allocating nothing."""

    def __init__(self, most: int) -> None:
        self._buffer = bytearray(most * 3 * (ESCAPE_ONES + FULL_BITS) // 8 + 1)
        self._levels = [0, 0, 0]
        self._spreads = [0, 0, 0]
        self.reset()

    def reset(self) -> None:
        for axis in range(3):
            self._levels[axis] = 0
            self._spreads[axis] = FIRST_SPREAD
        self._first = True
        self._end = 0
        self._bits = 0  # those that do not fill a byte yet
        self._bit_count = 0

    def add(self, x_mg: int, y_mg: int, z_mg: int) -> None:
        """Values must have passed through `on_step`."""
        self._add(0, x_mg // STEP_MG)
        self._add(1, y_mg // STEP_MG)
        self._add(2, z_mg // STEP_MG)
        self._first = False

    def coded(self) -> memoryview:
        """Good until the next sample is added."""
        self._buffer[self._end] = self._bits << 8 - self._bit_count
        return memoryview(self._buffer)[: self._end + (self._bit_count > 0)]

    def _add(self, axis: int, steps: int) -> None:
        level, spread = self._levels[axis], self._spreads[axis]
        error = steps - (level + 8 >> 4)
        folded = -2 * error - 1 if error < 0 else 2 * error
        low_bits = LOW_BITS[spread + 8 >> 4] if spread < 4080 else 7
        ones = folded >> low_bits
        if ones < ESCAPE_ONES:
            length = ones + 1 + low_bits
            code = (2 << ones) - 2 << low_bits | folded & (1 << low_bits) - 1
        else:
            length = ESCAPE_ONES + FULL_BITS
            code = 0xFF << FULL_BITS | folded

        bits = self._bits << length | code
        bit_count = self._bit_count + length
        while bit_count >= 8:
            bit_count -= 8
            self._buffer[self._end] = bits >> bit_count & 0xFF
            self._end += 1
        self._bits = bits & (1 << bit_count) - 1
        self._bit_count = bit_count

        if self._first:
            self._levels[axis] = steps << 4
        else:
            self._levels[axis] = level + ((steps << 4) - level >> 2)
            self._spreads[axis] = spread + ((folded << 4) - spread >> 3)
