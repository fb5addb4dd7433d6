"""The rare work on data that is already stored: summarising it again, and moving it in time."""

import numpy as np

from byre.ingest.timeline import Move
from byre.records import SUMMARY_DTYPE, Gap, Summaries
from byre.store import activity, flaps, gaps, node_model, raw
from byre.store.database import Database
from byre_shared.summary import WINDOW_MS, Summary


def window_of(time_ms: int) -> int:
    return time_ms - time_ms % WINDOW_MS


def summarise_stored(db: Database, source: str, start_ms: int, end_ms: int) -> Summaries:
    """Of the windows that the span touches. For so few, plain integers beat `sow.summarise`."""
    windows: dict[int, Summary] = {}
    for samples in raw.read_samples(
        db, source, window_of(start_ms), window_of(end_ms - 1) + WINDOW_MS
    ):
        starts_ms = samples.time_ms - samples.time_ms % WINDOW_MS
        for window_ms, mg in zip(starts_ms.tolist(), samples.mg.tolist(), strict=True):
            if window_ms not in windows:
                windows[window_ms] = Summary()
            windows[window_ms].add(*mg)
    rows = [(window_ms, *summary.fields()) for window_ms, summary in windows.items()]
    return np.array(rows, SUMMARY_DTYPE)


def move_data(db: Database, source: str, boot: bytes, move: Move) -> None:
    """Move what a slow host clock misplaced."""
    flaps.move_patterns(db, source, move.since_ms, move.by_ms)
    gaps.move_gaps(db, source, move.since_ms, move.by_ms)
    first_window_ms = window_of(move.since_ms)
    summaries = activity.read_summaries(db, source, first_window_ms).copy()
    if not len(summaries):
        return
    gaps.add_gap(db, source, Gap(move.since_ms, move.since_ms + move.by_ms, "restart"))
    end_ms = int(summaries["start_ms"][-1]) + WINDOW_MS
    activity.remove_summaries(db, source, first_window_ms, end_ms)
    if move.first_row:
        position, start_ms = move.first_row
        raw.move_segments(db, source, boot, position, start_ms + move.by_ms)
    activity.add_summaries(
        db, source, summarise_stored(db, source, first_window_ms, end_ms + move.by_ms)
    )

    # What has no samples behind it can only go to the nearest window.
    by_windows_ms = round(move.by_ms / WINDOW_MS) * WINDOW_MS
    node_model.move_classes(db, source, first_window_ms, by_windows_ms)
    summaries["start_ms"] += by_windows_ms
    middles_ms = summaries["start_ms"] + WINDOW_MS // 2
    for gap in gaps.read_gaps(db, source, move.since_ms + move.by_ms):
        if gap.reason == "summary_only":
            inside = (gap.start_ms <= middles_ms) & (middles_ms < gap.end_ms)
            activity.add_summaries(db, source, summaries[inside])
