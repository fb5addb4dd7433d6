"""Two-minute summaries and activity shares, by source."""

from itertools import repeat

import numpy as np

from byre.records import SUMMARY_DTYPE, Floats, Shares, Summaries, Times
from byre.store import stale
from byre.store.database import Database
from byre.times import HOUR_MS
from byre_shared.summary import WINDOW_MS

FILE_PREFIX = "file:"
END_OF_TIME_MS = 2**62


def file_source(animal: str) -> str:
    """The source under which an animal's imported or posted data is kept."""
    return FILE_PREFIX + animal


def add_summaries(db: Database, source: str, summaries: Summaries) -> None:
    """Store summaries. Of two with the same start, the one with more samples stays."""
    if not len(summaries):
        return
    starts_ms = summaries["start_ms"]
    first_hour_ms, end_ms = _hour_of(int(starts_ms.min())), _hour_of(int(starts_ms.max())) + HOUR_MS
    with db.transaction():
        before = read_summaries(db, source, first_hour_ms, end_ms)
        merged = np.frombuffer(before.tobytes() + summaries.tobytes(), SUMMARY_DTYPE)
        merged = merged[np.lexsort((-merged["count"], merged["start_ms"]))]
        merged = merged[np.diff(merged["start_ms"], prepend=-1) != 0]
        if merged.tobytes() != before.tobytes():
            _write_hours(db, source, merged)
            stale.mark(db, "source", source, int(starts_ms.min()))


def remove_summaries(db: Database, source: str, start_ms: int, end_ms: int) -> None:
    """Drop summaries so that they can be stored again at corrected times."""
    first_hour_ms = _hour_of(start_ms)
    with db.transaction():
        rows = read_summaries(db, source, first_hour_ms, _hour_of(end_ms) + HOUR_MS)
        db.execute(
            "DELETE FROM summaries WHERE source = ? AND hour_ms BETWEEN ? AND ?",
            source,
            first_hour_ms,
            end_ms,
        )
        _write_hours(db, source, rows[(rows["start_ms"] < start_ms) | (rows["start_ms"] >= end_ms)])
        stale.mark(db, "source", source, start_ms)


def read_summaries(
    db: Database, source: str, start_ms: int = 0, end_ms: int = END_OF_TIME_MS
) -> Summaries:
    hours = db.execute(
        "SELECT packed FROM summaries WHERE source = ? AND hour_ms >= ? AND hour_ms < ?"
        " ORDER BY hour_ms",
        source,
        _hour_of(start_ms),
        end_ms,
    )
    rows = np.frombuffer(b"".join([packed for (packed,) in hours]), SUMMARY_DTYPE)
    first, last = np.searchsorted(rows["start_ms"], [start_ms, end_ms])
    return rows[first:last]


def add_shares(db: Database, source: str, shares: Shares) -> None:
    """Store activity shares. An interval that is already stored stays as it is."""
    rows = zip(
        repeat(source), shares.start_ms.tolist(), repeat(shares.interval_ms), shares.active.tolist()
    )
    with db.transaction():
        if db.execute_many("INSERT OR IGNORE INTO shares VALUES (?, ?, ?, ?)", rows).rowcount > 0:
            stale.mark(db, "source", source, int(shares.start_ms[0]))


def read_shares(
    db: Database, source: str, start_ms: int = 0, end_ms: int = END_OF_TIME_MS
) -> Shares | None:
    starts_ms, active, intervals_ms = _share_rows(db, source, start_ms, end_ms)
    return Shares(starts_ms, active, int(intervals_ms.min())) if len(active) else None


def read_even_shares(db: Database, source: str, start_ms: int, end_ms: int) -> Shares | None:
    """With longer intervals cut to the shortest, so that they do not read as mostly gap."""
    starts_ms, active, intervals_ms = _share_rows(db, source, start_ms, end_ms)
    if not len(active):
        return None
    step_ms = int(intervals_ms.min())
    pieces = (np.diff(starts_ms, append=END_OF_TIME_MS).clip(0, intervals_ms) // step_ms).clip(1)
    place = np.arange(pieces.sum()) - (pieces.cumsum() - pieces).repeat(pieces)
    return Shares(starts_ms.repeat(pieces) + place * step_ms, active.repeat(pieces), step_ms)


def span(db: Database, source: str) -> tuple[int, int] | None:
    """The start of the first hour or interval with data, and the end of the last data."""
    packed, *ends = db.execute(
        "SELECT (SELECT packed FROM summaries WHERE source = ?1 ORDER BY hour_ms DESC),"
        " (SELECT min(hour_ms) FROM summaries WHERE source = ?1),"
        " (SELECT min(start_ms) FROM shares WHERE source = ?1),"
        " (SELECT start_ms + interval_ms FROM shares WHERE source = ?1 ORDER BY start_ms DESC)",
        source,
    ).fetchone()
    if packed:
        ends.append(int(np.frombuffer(packed, SUMMARY_DTYPE)["start_ms"][-1]) + WINDOW_MS)
    known = [time_ms for time_ms in ends if time_ms is not None]
    return (min(known), max(known)) if known else None


def _share_rows(
    db: Database, source: str, start_ms: int, end_ms: int
) -> tuple[Times, Floats, Times]:
    rows = db.execute(
        "SELECT start_ms, active, interval_ms FROM shares"
        " WHERE source = ? AND start_ms >= ? AND start_ms < ? ORDER BY start_ms",
        source,
        start_ms,
        end_ms,
    )
    table = np.fromiter(rows, [("start", "i8"), ("active", "f8"), ("interval", "i8")])
    return table["start"].copy(), table["active"].copy(), table["interval"]


def _hour_of(time_ms: int) -> int:
    return time_ms - time_ms % HOUR_MS


def _write_hours(db: Database, source: str, rows: Summaries) -> None:
    hours, firsts = np.unique(rows["start_ms"] // HOUR_MS, return_index=True)
    packed = [part.tobytes() for part in np.split(rows, firsts[1:])]
    db.execute_many(
        "REPLACE INTO summaries VALUES (?, ?, ?)",
        zip(repeat(source), (hours * HOUR_MS).tolist(), packed),
    )
