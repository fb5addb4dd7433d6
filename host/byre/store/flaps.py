"""Reed patterns, as the nodes sent them."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from byre.flap.runs import Runs, length_ms, pieces
from byre.records import Pattern
from byre.store import stale
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database

_RUNS = msgspec.json.Decoder(Runs)


class Unjudged(NamedTuple):
    flap: str
    pattern: Pattern
    seen_ms: int | None


def put_pattern(db: Database, flap: str, pattern: Pattern) -> None:
    """Store a pattern, or a later state of it. An earlier state, sent again, changes nothing."""
    with db.transaction():
        for piece in pieces(pattern):
            changed = db.execute(
                "INSERT INTO patterns (flap, start_ms, end_ms, runs, closed) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT DO UPDATE SET end_ms = excluded.end_ms, runs = excluded.runs,"
                " closed = excluded.closed, seen_ms = NULL, judged = 0"
                " WHERE NOT closed AND (excluded.closed OR excluded.end_ms > end_ms)",
                flap,
                piece.start_ms,
                piece.start_ms + length_ms(piece.runs),
                msgspec.json.encode(piece.runs).decode(),
                piece.closed,
            )
            if changed.rowcount:
                stale.mark(db, "flap", flap, piece.start_ms)


def close_open_patterns(db: Database) -> None:
    """No more data will come, as at the end of a recording."""
    db.execute("UPDATE patterns SET closed = 1, seen_ms = NULL WHERE NOT judged")


def move_patterns(
    db: Database, flap: str, since_ms: int, by_ms: int, end_ms: int = END_OF_TIME_MS
) -> None:
    """The host's clock was wrong: what began in the span belongs `by_ms` later."""
    with db.transaction():
        for pattern in list(read_patterns(db, flap, since_ms, end_ms))[:: -1 if by_ms > 0 else 1]:
            db.execute(
                "UPDATE patterns SET start_ms = start_ms + ?1, end_ms = end_ms + ?1"
                " WHERE flap = ?2 AND start_ms = ?3",
                by_ms,
                flap,
                pattern.start_ms,
            )
        moved = db.execute(
            "UPDATE passages SET pattern_ms = pattern_ms + ?1, time_ms = time_ms + ?1,"
            " end_ms = end_ms + ?1 WHERE flap = ?2 AND pattern_ms >= ?3 AND pattern_ms < ?4",
            by_ms,
            flap,
            since_ms,
            end_ms,
        )
        if moved.rowcount:
            stale.mark(db, "flap", flap, since_ms + min(by_ms, 0))


def retire(db: Database, flap: str) -> None:
    """A node is about to be removed. Keep the time for which it watched, if it is a flap."""
    db.execute(
        "REPLACE INTO retired_flaps (flap, enrolled_ms, heard_ms) SELECT id, enrolled_ms,"
        " coalesce(heard_ms, enrolled_ms) FROM nodes WHERE id = ? AND role != 'tag'",
        flap,
    )
    if latest := pattern_before(db, flap):
        stale.mark(db, "flap", flap, latest.start_ms + length_ms(latest.runs))


def retired_spans(db: Database, flap: str) -> list[tuple[int, int]]:
    """From each enrolment that has ended to the last time that the flap was heard in it."""
    sql = "SELECT enrolled_ms, heard_ms FROM retired_flaps WHERE flap = ?"
    return db.execute(sql, flap).fetchall()


def first_pattern_ms(db: Database, flap: str) -> int:
    return int(db.execute("SELECT min(start_ms) FROM patterns WHERE flap = ?", flap).fetchone()[0])


def flap_node_ids(db: Database) -> list[str]:
    """Of the enrolled nodes that have reeds."""
    return [id for (id,) in db.execute("SELECT id FROM nodes WHERE role != 'tag' ORDER BY id")]


def list_flaps(db: Database) -> list[str]:
    flaps = [""]
    # Hops from one name to the next, where DISTINCT would read every pattern.
    following = "SELECT min(flap) FROM patterns WHERE flap > ?"
    while flap := db.execute(following, flaps[-1]).fetchone()[0]:
        flaps.append(flap)
    return flaps[1:]


def read_patterns(
    db: Database, flap: str, start_ms: int = 0, end_ms: int = END_OF_TIME_MS
) -> Iterator[Pattern]:
    rows = db.execute(
        "SELECT start_ms, runs, closed FROM patterns"
        " WHERE flap = ? AND start_ms >= ? AND start_ms < ? ORDER BY start_ms",
        flap,
        start_ms,
        end_ms,
    )
    return (_pattern(*row) for row in rows)


def pattern_before(db: Database, flap: str, before_ms: int = END_OF_TIME_MS) -> Pattern | None:
    row = db.execute(
        "SELECT start_ms, runs, closed FROM patterns WHERE flap = ? AND start_ms < ?"
        " ORDER BY start_ms DESC LIMIT 1",
        flap,
        before_ms,
    ).fetchone()
    return _pattern(*row) if row else None


def with_unjudged(db: Database) -> list[str]:
    rows = db.execute("SELECT flap FROM patterns INDEXED BY patterns_to_judge WHERE NOT judged")
    return sorted({flap for (flap,) in rows})


def has_unread_pattern(db: Database, flap: str) -> bool:
    """Whether runs have been stored that the monitor has yet to see."""
    return any(waiting.seen_ms is None for waiting in unjudged(db, flap))


def unjudged(db: Database, flap: str) -> list[Unjudged]:
    """The patterns without final verdicts, oldest first."""
    rows = db.execute(
        "SELECT seen_ms, start_ms, runs, closed FROM patterns INDEXED BY patterns_to_judge"
        " WHERE NOT judged AND flap = ? ORDER BY start_ms",
        flap,
    )
    return [Unjudged(flap, _pattern(*row), seen_ms) for seen_ms, *row in rows]


def note_seen(db: Database, flap: str, start_ms: int, now_ms: int) -> None:
    db.execute(
        "UPDATE patterns SET seen_ms = ? WHERE flap = ? AND start_ms = ?", now_ms, flap, start_ms
    )


def note_judged(db: Database, flap: str, start_ms: int, features: list[float] | None) -> None:
    db.execute(
        "UPDATE patterns SET judged = 1, features = ? WHERE flap = ? AND start_ms = ?",
        features and msgspec.json.encode(features).decode(),
        flap,
        start_ms,
    )


def _pattern(start_ms: int, runs: str, closed: int) -> Pattern:
    return Pattern(start_ms, _RUNS.decode(runs), bool(closed))
