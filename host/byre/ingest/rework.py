"""The rare work on data that is already stored: summarising it again, and moving it in time."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from byre.errors import ByreError
from byre.ingest.timeline import Move
from byre.records import SUMMARY_DTYPE, Gap, Samples, Summaries
from byre.sow.summarise import summarise
from byre.store import activity, flaps, gaps, node_model, raw
from byre.store.database import Database
from byre_shared.summary import WINDOW_MS, Summary


def window_of(time_ms: int) -> int:
    return time_ms - time_ms % WINDOW_MS


def summarise_stored(
    db: Database, source: str, start_ms: int, end_ms: int, now_ms: int
) -> Summaries:
    """Of the windows that the span touches. For so few, plain integers beat `sow.summarise`."""
    windows: dict[int, Summary] = {}
    for samples in _stored(db, source, start_ms, end_ms, now_ms):
        starts_ms = samples.time_ms - samples.time_ms % WINDOW_MS
        for window_ms, mg in zip(starts_ms.tolist(), samples.mg.tolist(), strict=True):
            if window_ms not in windows:
                windows[window_ms] = Summary()
            windows[window_ms].add(*mg)
    rows = [(window_ms, *summary.fields()) for window_ms, summary in windows.items()]
    return np.array(rows, SUMMARY_DTYPE)


def move_data(db: Database, source: str, boot: bytes, move: Move, now_ms: int) -> None:
    """Move what a wrong host clock misplaced. Nothing that another boot placed is touched."""
    since_ms, until_ms, by_ms, _ = move
    flaps.move_patterns(db, source, since_ms, by_ms, until_ms + 1)
    gaps.move_gaps(db, source, since_ms, until_ms, by_ms)
    first_ms, end_ms = window_of(since_ms), window_of(until_ms - 1) + WINDOW_MS
    summaries = activity.read_summaries(db, source, first_ms, end_ms).copy()
    if not len(summaries):
        return
    if by_ms > 0:
        gaps.add_gap(db, source, Gap(since_ms, since_ms + by_ms, "restart"))
    activity.remove_summaries(db, source, first_ms, end_ms)
    if move.first_row:
        position, start_ms = move.first_row
        with raw.set_aside_if_damaged(db, now_ms):
            raw.move_segments(db, source, boot, position, start_ms + by_ms)

    # The first window may be shared with the boot before, whose samples have stayed.
    left_behind = summarise_stored(db, source, first_ms, first_ms + WINDOW_MS, now_ms)
    activity.add_summaries(db, source, left_behind)
    span_ms = window_of(since_ms + by_ms), window_of(until_ms + by_ms - 1) + WINDOW_MS
    for from_ms in range(*span_ms, raw.CHUNK_MS):
        to_ms = min(from_ms + raw.CHUNK_MS, span_ms[1])
        for samples in _stored(db, source, from_ms, to_ms, now_ms):
            activity.add_summaries(db, source, summarise(samples))

    # What has no samples behind it can only go to the nearest window.
    by_windows_ms = round(by_ms / WINDOW_MS) * WINDOW_MS
    node_model.move_classes(db, source, first_ms, end_ms, by_windows_ms)
    summaries = summaries[~np.isin(summaries["start_ms"], left_behind["start_ms"])]
    summaries["start_ms"] += by_windows_ms
    stored_ms = activity.read_summaries(db, source, *span_ms)["start_ms"]
    lacking = ~np.isin(summaries["start_ms"], stored_ms)
    # A part of a window, at either end, may have its samples in the window next to it.
    for end in 0, -1:
        if len(summaries) and (abs(stored_ms - summaries["start_ms"][end]) <= WINDOW_MS).any():
            lacking[end] = False
    for gap in gaps.read_gaps(db, source, *span_ms):
        if gap.reason == "summary_only":
            # At its edges the fuller of the two summaries stays.
            starts_ms = summaries["start_ms"]
            lacking |= (gap.start_ms - WINDOW_MS <= starts_ms) & (starts_ms <= gap.end_ms)
    activity.add_summaries(db, source, summaries[lacking])


def _stored(
    db: Database, source: str, start_ms: int, end_ms: int, now_ms: int
) -> Iterator[Samples]:
    """What can be read of the windows that the span touches."""
    with suppress(ByreError), raw.set_aside_if_damaged(db, now_ms):
        yield from raw.read_samples(
            db, source, window_of(start_ms), window_of(end_ms - 1) + WINDOW_MS
        )
