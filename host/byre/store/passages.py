"""Verdicts on patterns, the numbered feed of their changes, and where the cat is."""

from dataclasses import replace
from typing import Any

import msgspec

from byre.errors import ByreError
from byre.flap.passages import Change, ChangeKind, Passage
from byre.flap.presence import HandSetting, Place, Presence, timeline
from byre.records import Verdict
from byre.settings.sections import Cat
from byre.store import documents, stale
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database

NEW_ID = 0
COLUMNS = (
    "id, flap, pattern_ms, time_ms, end_ms, decoded, confidence, side, cause, hesitation_ms,"
    " final, corrected"
)
COUNT = "head count"


class Count(msgspec.Struct, frozen=True):
    """The last spells before a time. With several cats, any earlier passage can bear on them."""

    time_ms: int = 0
    cat: Cat = Cat()
    spells: tuple[Presence, ...] = ()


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
        f"REPLACE INTO passages ({COLUMNS}) VALUES (?{', ?' * 11})",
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
            "INSERT INTO passage_changes (kind, passage, was) VALUES (?, ?, ?)",
            kind,
            msgspec.json.encode(passage).decode(),
            was,
        )
        stale.mark(db, "flap", passage.flap, passage.time_ms)


def changes_after(db: Database, number: int, most: int = 1000) -> list[Change]:
    rows = db.execute(
        "SELECT number, kind, passage, was FROM passage_changes WHERE number > ?"
        " ORDER BY number LIMIT ?",
        number,
        most,
    )
    return [
        Change(number, kind, msgspec.json.decode(passage, type=Passage), was)
        for number, kind, passage, was in rows
    ]


def last_change(db: Database) -> int:
    return int(db.execute("SELECT max(number) FROM passage_changes").fetchone()[0] or 0)


def correct(db: Database, passage_id: int, verdict: Verdict | None) -> Passage:
    """The owner's word on a passage; None takes it back. No decoder or model overrules it.

    Agreeing with the decoder corrects nothing.
    """
    with db.transaction():
        found = _select(db, "id = ?", passage_id) if 0 < passage_id < END_OF_TIME_MS else []
        if not found:
            raise ByreError(f"there is no passage {passage_id}; `byre cat passages` lists them")
        passage = replace(found[0], corrected=None if verdict == found[0].decoded else verdict)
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


def set_presence(db: Database, cat: Cat, state: Place | int, now_ms: int) -> HandSetting:
    """All of the cats are in or out, or so many are home."""
    cats = len(cat.names) or 1
    home = state if isinstance(state, int) else {"in": cats, "out": 0, "unknown": None}[state]
    if home is not None and not 0 <= home <= cats:
        raise ByreError(f"0 to {cats} can be home, not {home}; cat.names says how many there are")
    said = HandSetting(now_ms, home, cats)
    add_hand_setting(db, said)
    return said


def add_hand_setting(db: Database, said: HandSetting) -> None:
    with db.transaction():
        db.execute(
            "REPLACE INTO presence_by_hand (time_ms, home, cats) VALUES (?, ?, ?)",
            *vars(said).values(),
        )
        stale.mark(db, "flap", "", said.time_ms)


def undo_hand_setting(db: Database, time_ms: int | None = None) -> HandSetting:
    """Take back the one made at that time, or else the latest."""
    with db.transaction():
        found = [said for said in hand_settings(db) if time_ms in (None, said.time_ms)]
        if not found:
            raise ByreError("there is no such setting by hand to take back")
        db.execute("DELETE FROM presence_by_hand WHERE time_ms = ?", found[-1].time_ms)
        stale.mark(db, "flap", "", found[-1].time_ms)
    return found[-1]


def hand_settings(db: Database, since_ms: int = 0) -> list[HandSetting]:
    """Oldest first."""
    sql = "SELECT time_ms, home, cats FROM presence_by_hand WHERE time_ms >= ? ORDER BY time_ms"
    return [HandSetting(*row) for row in db.execute(sql, since_ms)]


def latest_events(db: Database, most: int) -> list[Passage | HandSetting]:
    """Passages and settings by hand, newest first."""
    seen = recent_passages(db, most)
    said = hand_settings(db, seen[-1].time_ms if len(seen) == most else 0)
    events: list[Passage | HandSetting] = [*said, *seen]
    return sorted(events, key=lambda event: -event.time_ms)[:most]


def presence(db: Database, cat: Cat) -> Presence:
    return spells_since(db, cat, END_OF_TIME_MS)[-1]


def spells_since(
    db: Database, cat: Cat, since_ms: int, until_ms: int = END_OF_TIME_MS
) -> list[Presence]:
    """Where the cats were, from the last spell before `since_ms` that a passage began."""
    count = _kept_count(db, cat, since_ms)
    seen = read_passages(db, count.time_ms, until_ms)
    spells = timeline(
        count.spells,
        (passage for passage in seen if passage.flap not in cat.inner_flaps),
        (said for said in hand_settings(db, count.time_ms) if said.time_ms < until_ms),
        len(cat.names) or 1,
    )
    first = (
        index
        for index, spell in enumerate(spells)
        if not spell.by_hand and (spell.since_ms or 0) < since_ms
    )
    return spells[max(first, default=0) :]


def keep_count(db: Database, cat: Cat, time_ms: int) -> None:
    """Spare later readers the passages before this time."""
    with db.transaction():
        if _kept_count(db, cat, time_ms).time_ms != time_ms:
            spells = spells_since(db, cat, time_ms, time_ms)
            documents.save(db, COUNT, Count(time_ms, cat, tuple(spells)))


def forget_count(db: Database, changed_ms: int) -> None:
    """Whoever takes the flaps' stale marks calls this in the same transaction."""
    if changed_ms < (documents.load(db, COUNT, Count) or Count()).time_ms:
        documents.remove(db, COUNT)


def _kept_count(db: Database, cat: Cat, until_ms: int) -> Count:
    """One from that time or earlier, to go on from. Without one, that is the beginning."""
    (changed_ms,) = db.execute(
        "SELECT coalesce(min(since_ms), ?) FROM stale WHERE topic = 'flap'", until_ms
    ).fetchone()
    count = documents.load(db, COUNT, Count) or Count()
    return count if count.cat == cat and count.time_ms <= min(changed_ms, until_ms) else Count()


def _select(db: Database, where: str, *values: Any) -> list[Passage]:
    rows = db.execute(f"SELECT {COLUMNS} FROM passages WHERE {where}", *values)
    return [Passage(*fields, bool(final), corrected) for *fields, final, corrected in rows]  # type: ignore[call-arg]
