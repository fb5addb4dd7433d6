"""A message for each coming and going, for owners who ask for that."""

from byre.alarms.life import is_quiet
from byre.alarms.wording import date_words
from byre.flap.passages import Change, Passage, headline
from byre.notify.planner import announce
from byre.settings.sections import Settings
from byre.store import passages
from byre.store.cursors import Cursor
from byre.store.database import Database
from byre.store.outbox import Message
from byre.store.subjects import cat_name, node_name
from byre.times import HOUR_MS

MOVES = ("in", "out")
# Our choices: after an outage, passages this old are announced only if none of the latest follows.
LATE_MS = 3 * HOUR_MS
LOOKED_AT = 20


def plan_passages(db: Database, settings: Settings, cursor: Cursor, now_ms: int) -> None:
    changes = passages.changes_after(db, cursor.position)
    if not changes:
        return
    quiet = is_quiet("passage", settings.notify, settings.zone, now_ms)
    with db.transaction():
        for change in changes if settings.cat.announce_passages and not quiet else ():
            message = _message(db, settings, change)
            if message and not _is_overtaken(db, settings, change.passage, now_ms):
                announce(db, settings, message, now_ms, "passage")
        cursor.move_to(changes[-1].number)


def _is_overtaken(db: Database, settings: Settings, passage: Passage, now_ms: int) -> bool:
    return now_ms - passage.time_ms > LATE_MS and any(
        later.verdict in MOVES and later.flap not in settings.cat.inner_flaps
        for later in passages.recent_passages(db, LOOKED_AT)
        if later.time_ms > passage.time_ms
    )


def _message(db: Database, settings: Settings, change: Change) -> Message | None:
    passage = change.passage
    who = cat_name(settings) if len(settings.cat.names) < 2 else "A cat"
    body = f"At {node_name(db, passage.flap)}, {date_words(passage.time_ms, settings.zone)}."
    if passage.flap in settings.cat.inner_flaps:
        return None
    if change.kind == "new" and passage.verdict in MOVES:
        return Message(f"{who}: {headline(passage)}", body)
    if change.kind == "corrected" and {change.was, passage.verdict} & set(MOVES):
        return Message(f"Correction. {who}: {headline(passage)}", body)
    if change.kind == "withdrawn" and passage.verdict in MOVES:
        return Message(f"Correction. {who} did not pass", body)
    return None
