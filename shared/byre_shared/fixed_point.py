"""Arithmetic on fractions of ONE that never reaches 2^30, where a 32-bit MicroPython allocates.

Nothing here branches on a value, so the host runs the same lines on arrays of integers.
"""

from byre_shared.viper import Word, const, viper

ONE = const(1 << 28)
_DIGIT = const((1 << 14) - 1)
_HALF_DIGIT = const(1 << 13)
_LN_2 = const(45426)  # in 16 bits


@viper
def scale(value: Word, fraction: Word) -> Word:
    """value x fraction / ONE, rounded. Neither may be larger than ONE."""
    high = value >> 14
    low = value & _DIGIT
    upper = fraction >> 14
    lower = fraction & _DIGIT
    return high * upper + ((high * lower + low * upper + (low * lower >> 14) + _HALF_DIGIT) >> 14)


@viper
def divide(part: Word, whole: Word) -> Word:
    """ONE x part / whole, by long division in two digits. 0 <= part <= whole <= 2 ONE."""
    upper = whole >> 14
    high = part // upper
    rest = ((part - high * upper) << 14) - high * (whole & _DIGIT)
    return (high << 14) + (rest + (upper >> 1)) // upper


@viper
def minus_log(fraction: Word) -> Word:
    """-ln(fraction / ONE), in 16 bits. A fraction of 0 counts as the smallest there is."""
    fraction = fraction - (fraction - 1 >> 31)
    doublings = 0
    shift = 16
    while shift:
        by = shift & fraction - (ONE >> shift) >> 31
        fraction = fraction << by
        doublings = doublings + by
        shift >>= 1
    # Now between a half and one, where the series of 2 atanh(z) is short.
    z = (ONE - fraction + 2048) // ((ONE + fraction + 65536) >> 17)  # in 17 bits
    square = (z >> 1) * (z >> 1) >> 17
    series = 10923 + (square * (6554 + (square * 4681 >> 15)) >> 15)
    return doublings * _LN_2 + z + ((z * square >> 15) * series >> 15)


@viper
def at_most(value: Word, limit: Word) -> Word:
    under = value - limit
    return limit + (under & under >> 31)


def clip(value: Word, limit: int) -> Word:
    return 0 - at_most(0 - at_most(value, limit), limit)
