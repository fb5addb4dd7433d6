"""The lossless sample codec: each axis less its running mean, in an adaptive Rice code.

At 4 Hz one sample says little about the next, so a mean predicts better than the last value.
Both sides keep, for each axis, that `level` and the `spread` of recent errors, in sixteenths.
"""

from array import array

STEP_MG = 4
LIMIT_MG = 16_000

# An error that would need this many leading ones is written out in full instead.
_ESCAPE_ONES = 8
_FULL_BITS = 14
_LIMIT_STEPS = LIMIT_MG // STEP_MG
_FIRST_SPREAD = 8 << 4


def _log2(value: int) -> int:
    return len(bin(value)) - 3


# How many low bits are sent as they are, by the spread in steps; a larger spread counts as 255.
_LOW_BITS = bytes([_log2(max(spread, 1)) for spread in range(256)])
_LEADING_ONES = bytes([7 - _log2(255 - byte) if byte < 255 else 8 for byte in range(256)])


def most_bytes(count: int) -> int:
    return count * 3 * (_ESCAPE_ONES + _FULL_BITS) // 8 + 1


def on_step(value_mg: int) -> int:
    """The nearest value that the codec holds."""
    return max(-LIMIT_MG, min(LIMIT_MG, (value_mg + STEP_MG // 2) // STEP_MG * STEP_MG))


class Encoder:
    """Codes up to `most` samples as they come, allocating nothing."""

    def __init__(self, most: int) -> None:
        self._buffer = bytearray(most_bytes(most))
        self._levels = [0, 0, 0]
        self._spreads = [0, 0, 0]
        self.reset()

    def reset(self) -> None:
        for axis in range(3):
            self._levels[axis] = 0
            self._spreads[axis] = _FIRST_SPREAD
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

    def coded(self) -> bytes:
        last = bytes((self._bits << 8 - self._bit_count,)) if self._bit_count else b""
        return bytes(memoryview(self._buffer)[: self._end]) + last

    def _add(self, axis: int, steps: int) -> None:
        level, spread = self._levels[axis], self._spreads[axis]
        error = steps - (level + 8 >> 4)
        folded = -2 * error - 1 if error < 0 else 2 * error
        low_bits = _LOW_BITS[spread + 8 >> 4] if spread < 4080 else 7
        ones = folded >> low_bits
        if ones < _ESCAPE_ONES:
            length = ones + 1 + low_bits
            code = (2 << ones) - 2 << low_bits | folded & (1 << low_bits) - 1
        else:
            length = _ESCAPE_ONES + _FULL_BITS
            code = 0xFF << _FULL_BITS | folded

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


def decode(coded: bytes, count: int) -> "array[int]":
    """x, y, z of each sample in turn, in milli-g. Raises ValueError unless exactly that is held."""
    if not 3 * count <= 8 * len(coded):
        raise ValueError("samples are cut off")
    values = array("h")
    levels = [0, 0, 0]
    spreads = [_FIRST_SPREAD] * 3
    padded = coded + bytes(3)
    at = bits = bit_count = 0
    for sample in range(count):
        for axis in (0, 1, 2):
            while bit_count < _ESCAPE_ONES + _FULL_BITS:
                if at == len(padded):
                    raise ValueError("samples are cut off")
                bits = bits << 8 | padded[at]
                bit_count += 8
                at += 1
            level, spread = levels[axis], spreads[axis]
            ones = _LEADING_ONES[bits >> bit_count - 8]
            if ones < _ESCAPE_ONES:
                low_bits = _LOW_BITS[spread + 8 >> 4] if spread < 4080 else 7
                bit_count -= ones + 1 + low_bits
                folded = ones << low_bits | bits >> bit_count & (1 << low_bits) - 1
            else:
                bit_count -= _ESCAPE_ONES + _FULL_BITS
                folded = bits >> bit_count & (1 << _FULL_BITS) - 1
            bits &= (1 << bit_count) - 1

            steps = (level + 8 >> 4) + (folded >> 1 ^ -(folded & 1))
            if not -_LIMIT_STEPS <= steps <= _LIMIT_STEPS:
                raise ValueError("a sample is out of range")
            values.append(steps * STEP_MG)
            if sample:
                levels[axis] = level + ((steps << 4) - level >> 2)
                spreads[axis] = spread + ((folded << 4) - spread >> 3)
            else:
                levels[axis] = steps << 4
    if (8 * at - bit_count + 7) // 8 != len(coded):
        raise ValueError("samples do not match their count")
    return values
