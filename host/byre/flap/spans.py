"""Stretches of time as (start_ms, end_ms), and the local days that they touch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from datetime import date, timedelta, tzinfo

from byre.times import day_start_ms, to_local

Span = tuple[int, int]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch joined and empty ones left out."""
    joined: list[Span] = []
    for start_ms, end_ms in sorted(spans):
        if joined and start_ms <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end_ms, joined[-1][1])
        elif start_ms < end_ms:
            joined.append((start_ms, end_ms))
    return joined


def within(spans: Sequence[Span], start_ms: int, end_ms: int) -> list[Span]:
    """The parts of merged spans that lie between these times."""
    first = bisect_right(spans, start_ms, key=lambda span: span[1])
    last = bisect_left(spans, end_ms, key=lambda span: span[0])
    return [(max(start, start_ms), min(end, end_ms)) for start, end in spans[first:last]]


def without(spans: Iterable[Span], holes: Sequence[Span]) -> list[Span]:
    """What merged holes leave of the spans."""
    left = []
    for start_ms, end_ms in spans:
        edges = [start_ms, *(ms for hole in within(holes, start_ms, end_ms) for ms in hole), end_ms]
        left += [span for span in zip(edges[::2], edges[1::2], strict=True) if span[0] < span[1]]
    return left


def days_of(spans: Iterable[Span], zone: tzinfo) -> set[date]:
    return {
        date.fromordinal(day)
        for start_ms, end_ms in spans
        for day in range(
            to_local(start_ms, zone).toordinal(), to_local(end_ms - 1, zone).toordinal() + 1
        )
    }


def span_of(day: date, zone: tzinfo) -> Span:
    return day_start_ms(day, zone), day_start_ms(day + timedelta(days=1), zone)
