"""A sow's data, joined across the tags that she has worn and the files imported for her."""

import numpy as np

from byre.records import SUMMARY_DTYPE, SowHistory
from byre.store import activity, herd, tags
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database
from byre_shared.summary import WINDOW_MS


def sources_of(
    db: Database, sow: str, start_ms: int = 0, end_ms: int = END_OF_TIME_MS
) -> list[tuple[str, int, int]]:
    """Each source of hers in that span, with the start and end of the part that is hers."""
    worn = [
        (tag.node, max(tag.start_ms, start_ms), min(tag.end_ms or end_ms, end_ms))
        for tag in tags.of_sow(db, sow)
    ]
    parts = [*worn, (activity.file_source(sow), start_ms, end_ms)]
    return [(source, start, end) for source, start, end in parts if start < end]


def data_end_of(db: Database, sow: str) -> int:
    """Where her data ends, or 0 if she has none."""
    parts = [(activity.span(db, source), end_ms) for source, _, end_ms in sources_of(db, sow)]
    return max((min(span[1], end_ms) for span, end_ms in parts if span), default=0)


def sow_history(
    db: Database, sow: str, start_ms: int = 0, end_ms: int = END_OF_TIME_MS
) -> SowHistory:
    """All her events, and her data in that span. Her tag's data outranks a file's."""
    parts = [activity.read_summaries(db, *part) for part in sources_of(db, sow, start_ms, end_ms)]
    summaries = np.frombuffer(b"".join(part.tobytes() for part in parts), SUMMARY_DTYPE)
    if sum(len(part) > 0 for part in parts) > 1:
        summaries = summaries[np.unique(summaries["start_ms"] // WINDOW_MS, return_index=True)[1]]
    return SowHistory(
        sow,
        herd.events_of(db, sow),
        summaries,
        activity.read_even_shares(db, activity.file_source(sow), start_ms, end_ms),
        tuple(assignment.start_ms for assignment in tags.of_sow(db, sow)),
    )
