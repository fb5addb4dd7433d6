"""Arithmetic on fractions of ONE that never reaches 2^30, where a 32-bit MicroPython allocates.

Nothing here branches on a value, so the host runs the same lines on arrays of integers.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ONE = 1 << 28
_DIGIT = (1 << 14) - 1
_HALF_DIGIT = 1 << 13
_LN_2 = 45426  # in 16 bits
_SHIFTS = (16, 8, 4, 2, 1)


def scale(value: "Any", fraction: "Any") -> "Any":
    """value x fraction / ONE, rounded. Neither may be larger than ONE."""
    high = value >> 14
    low = value & _DIGIT
    upper = fraction >> 14
    lower = fraction & _DIGIT
    return high * upper + ((high * lower + low * upper + (low * lower >> 14) + _HALF_DIGIT) >> 14)


def divide(part: "Any", whole: "Any") -> "Any":
    """ONE x part / whole, by long division in two digits. 0 <= part <= whole <= 2 ONE."""
    upper = whole >> 14
    high = part // upper
    rest = ((part - high * upper) << 14) - high * (whole & _DIGIT)
    return (high << 14) + (rest + (upper >> 1)) // upper


def minus_log(fraction: "Any") -> "Any":
    """-ln(fraction / ONE), in 16 bits. A fraction of 0 counts as the smallest there is."""
    fraction = fraction + (fraction < 1)
    doublings = 0
    for shift in _SHIFTS:
        by = shift * (fraction < ONE >> shift)
        fraction = fraction << by
        doublings = doublings + by
    # Now between a half and one, where the series of 2 atanh(z) is short.
    z = (ONE - fraction + 2048) // ((ONE + fraction + 65536) >> 17)  # in 17 bits
    square = (z >> 1) * (z >> 1) >> 17
    series = 10923 + (square * (6554 + (square * 4681 >> 15)) >> 15)
    return doublings * _LN_2 + z + ((z * square >> 15) * series >> 15)


def at_most(value: "Any", limit: "Any") -> "Any":
    return value + (limit - value) * (value > limit)


def clip(value: "Any", limit: int) -> "Any":
    return at_most(value + (-limit - value) * (value < -limit), limit)
