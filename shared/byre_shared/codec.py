"""The lossless sample codec: each axis less its running mean, in an adaptive Rice code.

At 4 Hz one sample says little about the next, so a mean predicts better than the last value.
Both sides keep, for each axis, that `level` and the `spread` of recent errors, in sixteenths.
`decoding` is the other half.
"""

from byre_shared.viper import const, ptr8, ptr32, viper, word, words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

STEP_MG = const(4)
LIMIT_MG = const(16_000)

# An error that would need this many leading ones is written out in full instead.
ESCAPE_ONES = const(8)
FULL_BITS = const(14)
FIRST_SPREAD = const(8 << 4)
# The low bits of an error are sent as they are: log2 of the spread, and at most this many.
MOST_LOW_BITS = const(7)

# The encoder's state. Levels are raised by _ZERO steps, so that none is negative.
_LEVELS = const(0)
_SPREADS = const(3)
_STARTED = const(6)
_END = const(7)
_BITS = const(8)  # those that do not fill a byte yet
_BIT_COUNT = const(9)
_ZERO = const(4096)


class Encoder:
    """Codes up to `most` samples as they come, allocating nothing."""

    def __init__(self, most: int) -> None:
        self._buffer = bytearray(most * 3 * (ESCAPE_ONES + FULL_BITS) // 8 + 1)
        self._state = words(_BIT_COUNT + 1)
        self.reset()

    def reset(self) -> None:
        state = self._state
        for axis in range(3):
            state[_LEVELS + axis] = _ZERO << 4
            state[_SPREADS + axis] = FIRST_SPREAD
        state[_STARTED] = state[_END] = state[_BITS] = state[_BIT_COUNT] = 0

    @viper
    def add(self, mg: "Sequence[int]") -> None:
        """x, y and z must be multiples of STEP_MG, within LIMIT_MG."""
        state = ptr32(self._state)
        buffer = ptr8(self._buffer)
        end = state[_END]
        bits = state[_BITS]
        bit_count = state[_BIT_COUNT]
        for axis in range(3):
            steps = (word(mg[axis]) >> 2) + _ZERO
            level = state[_LEVELS + axis]
            spread = state[_SPREADS + axis]
            error = steps - (level + 8 >> 4)
            folded = error << 1 ^ error >> 31
            low_bits = 0
            while low_bits < MOST_LOW_BITS and spread + 8 >> 5 + low_bits:
                low_bits += 1
            ones = folded >> low_bits
            if ones < ESCAPE_ONES:
                length = ones + 1 + low_bits
                code = (2 << ones) - 2 << low_bits | folded & (1 << low_bits) - 1
            else:
                length = ESCAPE_ONES + FULL_BITS
                code = 0xFF << FULL_BITS | folded

            bits = bits << length | code
            bit_count += length
            while bit_count >= 8:
                bit_count -= 8
                buffer[end] = bits >> bit_count & 0xFF
                end += 1
            bits &= (1 << bit_count) - 1

            if state[_STARTED]:
                state[_LEVELS + axis] = level + ((steps << 4) - level >> 2)
                state[_SPREADS + axis] = spread + ((folded << 4) - spread >> 3)
            else:
                state[_LEVELS + axis] = steps << 4
        state[_STARTED] = 1
        state[_END] = end
        state[_BITS] = bits
        state[_BIT_COUNT] = bit_count

    def coded(self) -> memoryview:
        """Good until the next sample is added."""
        end, bit_count = self._state[_END], self._state[_BIT_COUNT]
        self._buffer[end] = self._state[_BITS] << 8 - bit_count
        return memoryview(self._buffer)[: end + (bit_count > 0)]
