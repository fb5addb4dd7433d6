"""A message for each coming and going, for owners who ask for that."""

from byre.alarms.life import is_quiet
from byre.alarms.wording import date_words
from byre.flap.passages import Change, headline
from byre.notify.planner import announce
from byre.settings.sections import Settings
from byre.store import passages
from byre.store.cursors import Cursor
from byre.store.database import Database
from byre.store.outbox import Message
from byre.store.subjects import cat_name, node_name

MOVES = ("in", "out")


def plan_passages(db: Database, settings: Settings, cursor: Cursor, now_ms: int) -> None:
    changes = passages.changes_after(db, cursor.position)
    if not changes:
        return
    quiet = is_quiet("passage", settings.notify, settings.zone, now_ms)
    with db.transaction():
        for change in changes if settings.cat.announce_passages and not quiet else ():
            if message := _message(db, settings, change):
                announce(db, settings, message, now_ms, "passage")
        cursor.move_to(changes[-1].number)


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
