"""The sample codec's decoder. It stands apart so that a node need not hold it in memory."""

from array import array

from byre_shared.codec import ESCAPE_ONES, FIRST_SPREAD, FULL_BITS, LIMIT_MG, MOST_LOW_BITS, STEP_MG

_LIMIT_STEPS = LIMIT_MG // STEP_MG
_LOW_BITS = bytes([len(bin(spread)) - 3 for spread in range(256)])
_LEADING_ONES = bytes([f"{byte:08b}0".index("0") for byte in range(256)])


def decode(coded: bytes, count: int) -> "array[int]":
    """x, y, z of each sample in turn, in milli-g. Raises ValueError unless exactly that is held."""
    if not 3 * count <= 8 * len(coded):
        raise ValueError("samples are cut off")
    values = array("h")
    levels = [0, 0, 0]
    spreads = [FIRST_SPREAD] * 3
    padded = coded + bytes(3)
    at = bits = bit_count = 0
    for sample in range(count):
        for axis in (0, 1, 2):
            while bit_count < ESCAPE_ONES + FULL_BITS:
                if at == len(padded):
                    raise ValueError("samples are cut off")
                bits = bits << 8 | padded[at]
                bit_count += 8
                at += 1
            level, spread = levels[axis], spreads[axis]
            ones = _LEADING_ONES[bits >> bit_count - 8]
            if ones < ESCAPE_ONES:
                low_bits = _LOW_BITS[spread + 8 >> 4] if spread < 4080 else MOST_LOW_BITS
                bit_count -= ones + 1 + low_bits
                folded = ones << low_bits | bits >> bit_count & (1 << low_bits) - 1
            else:
                bit_count -= ESCAPE_ONES + FULL_BITS
                folded = bits >> bit_count & (1 << FULL_BITS) - 1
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
