"""A board's millisecond ticks, which wrap every 12.4 days. Results never need the heap."""

from byre_shared.viper import Word, const, viper

TICKS_MASK = const(0x3FFFFFFF)
_HALF = const(1 << 29)


@viper
def ticks_diff(later: Word, earlier: Word) -> Word:
    """`later - earlier`, right while the two are less than 6.2 days apart."""
    difference = (later - earlier) & TICKS_MASK
    return difference - _HALF - _HALF if difference >= _HALF else difference


@viper
def ticks_add(ticks: Word, duration_ms: Word) -> Word:
    """`duration_ms` may be negative."""
    if duration_ms > 0:
        return (ticks - _HALF - _HALF + duration_ms) & TICKS_MASK
    return (ticks + duration_ms) & TICKS_MASK
