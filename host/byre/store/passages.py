"""Verdicts on patterns, the numbered feed of their changes, and where the cat is."""

from dataclasses import replace
from typing import Any

import msgspec

from byre.errors import ByreError
from byre.flap.passages import Change, ChangeKind, Passage
from byre.flap.presence import SEVERAL_CATS, Place, Presence, set_by_hand, timeline
from byre.records import Verdict
from byre.settings.sections import Cat
from byre.store import stale
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database

NEW_ID = 0


def read_passages(db: Database, start_ms: int = 0, end_ms: int = END_OF_TIME_MS) -> list[Passage]:
    """Oldest first, provisional ones included."""
    return _select(db, "time_ms >= ? AND time_ms < ? ORDER BY time_ms, id", start_ms, end_ms)


def recent_passages(db: Database, most: int) -> list[Passage]:
    """Newest first."""
    return _select(db, "1 ORDER BY time_ms DESC, id DESC LIMIT ?", most)


def of_pattern(db: Database, flap: str, pattern_ms: int) -> list[Passage]:
    return _select(db, "flap = ? AND pattern_ms = ? ORDER BY +time_ms", flap, pattern_ms)


def stuck_since(db: Database, flap: str, since_ms: int) -> list[Passage]:
    """The times that a reed was stuck, of those that lasted until `since_ms` or later."""
    return _select(
        db, "cause = 'stuck' AND flap = ? AND end_ms >= ? ORDER BY end_ms", flap, since_ms
    )


def save(db: Database, passage: Passage) -> Passage:
    """Write a passage without announcing it. One with NEW_ID gets a number."""
    _, *fields = vars(passage).values()
    written = db.execute(
        "REPLACE INTO passages VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        passage.id or None,
        *fields,
    )
    return replace(passage, id=written.lastrowid or passage.id)


def record(db: Database, kind: ChangeKind, passage: Passage, was: Verdict | None = None) -> None:
    """Make a change, and put it on the feed."""
    with db.transaction():
        if kind == "withdrawn":
            db.execute("DELETE FROM passages WHERE id = ?", passage.id)
        else:
            passage = save(db, passage)
        db.execute(
            "INSERT INTO passage_changes VALUES (NULL, ?, ?, ?)",
            kind,
            msgspec.json.encode(passage).decode(),
            was,
        )
        stale.mark(db, "flap", passage.flap, passage.time_ms)


def changes_after(db: Database, number: int, most: int = 1000) -> list[Change]:
    rows = db.execute(
        "SELECT * FROM passage_changes WHERE number > ? ORDER BY number LIMIT ?", number, most
    )
    return [
        Change(number, kind, msgspec.json.decode(passage, type=Passage), was)
        for number, kind, passage, was in rows
    ]


def last_change(db: Database) -> int:
    return int(db.execute("SELECT max(number) FROM passage_changes").fetchone()[0] or 0)


def correct(db: Database, passage_id: int, verdict: Verdict | None) -> Passage:
    """The owner's word on a passage; None takes it back. No decoder or model overrules it."""
    with db.transaction():
        found = _select(db, "id = ?", passage_id) if 0 < passage_id < END_OF_TIME_MS else []
        if not found:
            raise ByreError(f"there is no passage {passage_id}; `byre cat passages` lists them")
        passage = replace(found[0], corrected=verdict)
        if passage != found[0]:
            record(db, "relabelled", passage, found[0].verdict)
    return passage


def swap_directions(db: Database, flap: str) -> None:
    """Turn every decoded direction round. What the owner said stays."""
    other = "CASE {0} WHEN 'in' THEN 'out' WHEN 'out' THEN 'in' ELSE {0} END".format
    db.execute(
        f"UPDATE passages SET decoded = {other('decoded')}, side = {other('side')} WHERE flap = ?",
        flap,
    )


def set_presence(db: Database, cat: Cat, state: Place, now_ms: int) -> None:
    if len(cat.names) > 1:
        raise ByreError("with several cats byre does not follow who is home; see cat.names")
    with db.transaction():
        db.execute("REPLACE INTO presence_by_hand VALUES (?, ?)", now_ms, state)
        stale.mark(db, "flap", "", now_ms)


def times_set_by_hand(db: Database) -> list[int]:
    return [time_ms for (time_ms,) in db.execute("SELECT time_ms FROM presence_by_hand")]


def presence(db: Database, cat: Cat) -> Presence:
    return spells_since(db, cat, END_OF_TIME_MS)[-1]


def spells_since(db: Database, cat: Cat, since_ms: int) -> list[Presence]:
    """Where the cat was, from the last time before `since_ms` that it was known."""
    if len(cat.names) > 1:
        return [SEVERAL_CATS]
    to_outdoors = "flap NOT IN (SELECT value FROM json_each(?2))"
    inner = msgspec.json.encode(cat.inner_flaps).decode()
    known = db.execute(
        "SELECT (SELECT max(time_ms) FROM presence_by_hand WHERE time_ms < ?1),"
        f" (SELECT time_ms FROM passages WHERE time_ms < ?1 AND {to_outdoors}"
        " AND coalesce(corrected, decoded) IN ('in', 'out') ORDER BY time_ms DESC LIMIT 1)",
        since_ms,
        inner,
    ).fetchone()
    start_ms = max(time_ms or 0 for time_ms in known)
    said = db.execute("SELECT state, time_ms FROM presence_by_hand WHERE time_ms >= ?", start_ms)
    passages = _select(db, f"time_ms >= ?1 AND {to_outdoors} ORDER BY time_ms, id", start_ms, inner)
    return timeline(passages, [set_by_hand(*row) for row in said])


def _select(db: Database, where: str, *values: Any) -> list[Passage]:
    rows = db.execute(f"SELECT * FROM passages WHERE {where}", *values)
    return [Passage(*fields, bool(final), corrected) for *fields, final, corrected in rows]  # type: ignore[call-arg]
