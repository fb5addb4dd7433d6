"""A board's millisecond ticks, which wrap every 12.4 days. Results never need the heap."""

TICKS_MASK = 0x3FFFFFFF
_HALF = 1 << 29


def ticks_diff(later: int, earlier: int) -> int:
    """`later - earlier`, right while the two are less than 6.2 days apart."""
    difference = (later - earlier) & TICKS_MASK
    return difference - _HALF - _HALF if difference >= _HALF else difference


def ticks_add(ticks: int, duration_ms: int) -> int:
    """`duration_ms` may be negative."""
    if duration_ms > 0:
        return (ticks - _HALF - _HALF + duration_ms) & TICKS_MASK
    return (ticks + duration_ms) & TICKS_MASK
