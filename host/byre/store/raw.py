"""Raw samples, in a database of their own so that their bulk can never hold up an alarm.

A node's segments are kept as it coded them. Imported samples, whose times and values need not
lie on a node's steps, are kept as deflated differences.
"""

import logging
import shutil
import sqlite3
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from byre.errors import ByreError, Damaged, DiskFull
from byre.records import Samples, Times
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import RAW_FILE, Database, is_damage
from byre.times import HOUR_MS, MINUTE_MS, file_stamp
from byre_shared.decoding import decode
from byre_shared.records import presence_bytes

log = logging.getLogger(__name__)

DAMAGED_PREFIX = "raw-damaged-"
# Kept free for summaries and alarms: this much, or a tenth of a smaller disk.
RESERVE_BYTES = 1 << 30

# No row spans more than this, so a range of starts finds all that reach into a span.
ROW_MS = 20 * MINUTE_MS
CHUNK_MS = 6 * HOUR_MS
# Retention runs when the disk is nearly full, so its log must stay small.
REMOVED_AT_ONCE = 20

SCHEMA = """CREATE TABLE segments (
    source TEXT NOT NULL,
    start_ms INTEGER NOT NULL,
    length_ms INTEGER NOT NULL,
    slots INTEGER NOT NULL,
    count INTEGER NOT NULL,
    boot BLOB, -- with position, its place in the node's log; NULL if imported
    position INTEGER,
    coded BLOB NOT NULL
);
CREATE INDEX segments_by_time ON segments (source, start_ms);
"""


class Row(NamedTuple):
    """A node's `slots` are spread evenly over `length_ms`, and `samples` of them are filled."""

    start_ms: int
    length_ms: int
    slots: int
    samples: int
    boot: bytes | None
    position: int | None
    coded: bytes


class RawDatabase(Database):
    def __init__(self, site: Database) -> None:
        self.home = site.home
        self.durable = site.durable
        self.path = site.home / RAW_FILE
        self._local = threading.local()
        try:
            if not self.path.exists():
                self.path.touch(mode=0o600)
                # A page of 4 KiB would hold two or three segments and waste the rest.
                with closing(sqlite3.connect(self.path)) as new:
                    new.executescript("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL;")
        except (sqlite3.DatabaseError, OSError) as error:
            raise ByreError(f"cannot open {self.path}: {error}") from error
        self._open({1: SCHEMA})


_OPEN: WeakKeyDictionary[Database, RawDatabase] = WeakKeyDictionary()
_OPENING = threading.RLock()


def raw_database(db: Database) -> Database:
    with _OPENING:
        if db not in _OPEN:
            _OPEN[db] = RawDatabase(db)
        return _OPEN[db]


def open_or_set_aside(db: Database, now_ms: int) -> None:
    """For a daemon's start. SQLite itself would take an emptied file for a new one."""
    path = db.home / RAW_FILE
    if path.exists() and not path.stat().st_size:
        set_aside(db, now_ms)
    with set_aside_if_damaged(db, now_ms):
        raw_database(db)


@contextmanager
def set_aside_if_damaged(db: Database, now_ms: int) -> Iterator[None]:
    """For work on raw.db alone. If that is damaged the work ends, and later work succeeds."""
    used = _OPEN.get(db)
    try:
        yield
    except (Damaged, sqlite3.DatabaseError) as error:
        if not is_damage(error):
            raise
        with _OPENING:
            # Unless another thread has just done so.
            if used is None or _OPEN.get(db) is used:
                set_aside(db, now_ms)


def set_aside(db: Database, now_ms: int) -> None:
    """Go on with an empty file. The damaged one is kept, for what can still be read of it."""
    aside = db.home / f"{DAMAGED_PREFIX}{file_stamp(now_ms)}.db"
    with _OPENING:
        _OPEN.pop(db, None)
        for suffix in "-wal", "-shm", "":
            if (file := db.home / (RAW_FILE + suffix)).exists():
                file.rename(f"{aside}{suffix}")
        raw_database(db)
    log.error("%s was damaged, and is now %s. A new one has been started.", RAW_FILE, aside)


def damaged_files(db: Database) -> list[Path]:
    """Those set aside, oldest first."""
    return sorted(db.home.glob(f"{DAMAGED_PREFIX}*.db"))


def room_bytes(db: Database) -> int:
    """The free disk space, less the reserve."""
    disk = shutil.disk_usage(db.home)
    return max(disk.free - min(RESERVE_BYTES, disk.total // 10), 0)


def size_bytes(db: Database) -> int:
    """With what is still in its log."""
    files = db.home / RAW_FILE, db.home / f"{RAW_FILE}-wal"
    return sum(file.stat().st_size for file in files if file.exists())


def add_segments(db: Database, source: str, rows: Sequence[Row]) -> None:
    """Store consecutive segments of one boot, in place of any copies that a crash left."""
    _need_room(db, rows)
    raw, first = raw_database(db), rows[0]
    with raw.transaction():
        raw.execute(
            "DELETE FROM segments WHERE source = ? AND start_ms > ? AND boot = ? AND position >= ?",
            source,
            first.start_ms - HOUR_MS,
            first.boot,
            first.position,
        )
        _insert(raw, source, rows)


def move_segments(db: Database, source: str, boot: bytes, position: int, start_ms: int) -> None:
    """Move a boot's segments from `position` on, so that the first starts at `start_ms`."""
    raw = raw_database(db)
    with raw.transaction():
        (was_ms,) = raw.execute(
            "SELECT min(start_ms) FROM segments WHERE source = ? AND boot = ? AND position >= ?",
            source,
            boot,
            position,
        ).fetchone()
        raw.execute(
            "UPDATE segments SET start_ms = start_ms + ? - ?"
            " WHERE source = ? AND boot = ? AND position >= ?",
            start_ms,
            was_ms,
            source,
            boot,
            position,
        )


def add_samples(db: Database, source: str, samples: Samples) -> int:
    """Store those samples whose times are not stored yet; return how many."""
    time_ms, mg = samples.time_ms, samples.mg
    if not len(time_ms):
        return 0
    raw = raw_database(db)
    with raw.transaction():
        new = np.ones(len(time_ms), bool)
        for stored in read_samples(db, source, int(time_ms[0]), int(time_ms[-1]) + 1):
            part = slice(*np.searchsorted(time_ms, [stored.time_ms[0], stored.time_ms[-1] + 1]))
            new[part] = ~np.isin(time_ms[part], stored.time_ms)
        if not new.all():
            time_ms, mg = time_ms[new], mg[new]
        if not len(time_ms):
            return 0
        cuts = np.flatnonzero(np.diff(time_ms // ROW_MS)) + 1
        rows = list(map(_deflate, map(Samples, np.split(time_ms, cuts), np.split(mg, cuts))))
        _need_room(db, rows)
        _insert(raw, source, rows)
    return len(time_ms)


def read_samples(
    db: Database, source: str, start_ms: int = 0, end_ms: int = END_OF_TIME_MS
) -> Iterator[Samples]:
    """In time order, some hours at a time. No chunk is empty."""
    raw = raw_database(db)
    while start_ms < end_ms:
        (next_ms,) = raw.execute(
            "SELECT min(start_ms) FROM segments WHERE source = ? AND start_ms > ?",
            source,
            start_ms - ROW_MS,
        ).fetchone()
        if next_ms is None:
            return
        start_ms = max(start_ms, next_ms)
        until_ms = min(start_ms + CHUNK_MS, end_ms)
        rows = raw.execute(
            "SELECT start_ms, length_ms, slots, count, boot, position, coded FROM segments"
            " WHERE source = ?1 AND start_ms > ?2 - ?4 AND start_ms < ?3"
            " AND start_ms + length_ms > ?2",
            source,
            start_ms,
            until_ms,
            ROW_MS,
        )
        try:
            parts = [_decode(Row(*row)) for row in rows]
        except (ValueError, zlib.error) as error:
            raise ByreError(f"{raw.path}: samples of {source} are damaged: {error}") from None
        if parts:
            time_ms = np.concatenate([part.time_ms for part in parts])
            order = np.argsort(time_ms, kind="stable")
            order = order[slice(*np.searchsorted(time_ms[order], [start_ms, until_ms]))]
            if len(order):
                yield Samples(time_ms[order], np.concatenate([part.mg for part in parts])[order])
        start_ms = until_ms


def sources(db: Database) -> list[str]:
    raw, found = raw_database(db), [""]
    # Hops from one name to the next, where DISTINCT would read the whole index.
    query = "SELECT min(source) FROM segments WHERE source > ?"
    while source := raw.execute(query, found[-1]).fetchone()[0]:
        found.append(source)
    return found[1:]


def span(db: Database, source: str) -> tuple[int, int] | None:
    """The time of the first sample, and a time just after the last."""
    first_ms, end_ms = (
        raw_database(db)
        .execute(
            "SELECT (SELECT min(start_ms) FROM segments WHERE source = ?1), (SELECT start_ms +"
            " length_ms FROM segments WHERE source = ?1 ORDER BY start_ms DESC)",
            source,
        )
        .fetchone()
    )
    return None if first_ms is None else (first_ms, end_ms)


def remove_before(db: Database, time_ms: int) -> None:
    """Delete the samples that are wholly older, and give their space back to the disk."""
    raw, any_removed = raw_database(db), False
    for source in sources(db):
        removed = REMOVED_AT_ONCE
        while removed == REMOVED_AT_ONCE:
            with raw.transaction():
                removed = raw.execute(
                    "DELETE FROM segments WHERE rowid IN (SELECT rowid FROM segments WHERE"
                    " source = ?1 AND start_ms < ?2 AND start_ms + length_ms <= ?2 LIMIT ?3)",
                    source,
                    time_ms,
                    REMOVED_AT_ONCE,
                ).rowcount
            if removed:
                any_removed = True
                raw.connection.executescript("PRAGMA incremental_vacuum")
                if not room_bytes(db):
                    raw.checkpoint()
    if any_removed:
        raw.checkpoint("TRUNCATE")


def filled_slots(slots: int, count: int, coded: bytes) -> Times:
    """Which of a node's slots hold a sample."""
    if count == slots:
        return np.arange(slots)
    presence = np.frombuffer(coded, np.uint8, presence_bytes(slots, count))
    return np.flatnonzero(np.unpackbits(presence, count=slots, bitorder="little"))


def _need_room(db: Database, rows: Sequence[Row]) -> None:
    if room_bytes(db) < sum(len(row.coded) for row in rows):
        raise DiskFull(f"the disk that holds {db.home} has no more room for raw samples")


def _insert(raw: Database, source: str, rows: Sequence[Row]) -> None:
    raw.execute_many(
        "INSERT INTO segments (source, start_ms, length_ms, slots, count, boot, position, coded)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        [(source, *row) for row in rows],
    )


def _deflate(samples: Samples) -> Row:
    start_ms, count = int(samples.time_ms[0]), len(samples.time_ms)
    offsets_ms = samples.time_ms - start_ms
    columns = np.vstack([offsets_ms, samples.mg.T]).astype("<i4")
    steps = np.diff(columns, prepend=0).astype("<i4", order="C")
    folded = (steps << 1) ^ (steps >> 31)
    # Bytes of like weight are put side by side, where they deflate best.
    planes = folded.view(np.uint8).reshape(4, count, 4).transpose(0, 2, 1)
    coded = zlib.compress(planes.tobytes(), 1)
    return Row(start_ms, int(offsets_ms[-1]) + 1, count, count, None, None, coded)


def _decode(row: Row) -> Samples:
    if row.boot is None:
        planes = np.frombuffer(zlib.decompress(row.coded), np.uint8).reshape(4, 4, row.samples)
        folded = np.ascontiguousarray(planes.transpose(0, 2, 1)).view("<i4")[..., 0]
        columns = np.cumsum((folded >> 1) ^ -(folded & 1), axis=1, dtype=np.int64)
        return Samples(row.start_ms + columns[0], columns[1:].T.astype(np.int16))
    slots = filled_slots(row.slots, row.samples, row.coded)
    if len(slots) != row.samples:
        raise ValueError("samples do not match their count")
    values = decode(row.coded[presence_bytes(row.slots, row.samples) :], row.samples)
    time_ms = row.start_ms + slots * row.length_ms // row.slots
    return Samples(time_ms, np.frombuffer(values, np.int16).reshape(-1, 3))
