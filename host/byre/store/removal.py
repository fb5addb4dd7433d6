"""Takes a mistyped sow out of the herd book."""

from byre.errors import ByreError
from byre.store import activity, alarms, herd, tags
from byre.store.database import Database
from byre.store.renaming import tables_with


def has_history(db: Database, sow: str) -> bool:
    return bool(
        herd.events_of(db, sow)
        or tags.of_sow(db, sow)
        or activity.span(db, activity.file_source(sow))
        or any(each.withdrawn_ms is None for each in alarms.of_subject(db, "sow", sow))
    )


def remove_sow(db: Database, name: str) -> None:
    """Only one of whom nothing is recorded, so that nothing can be lost."""
    with db.transaction():
        sow = herd.get_sow(db, name).name
        if has_history(db, sow):
            raise ByreError(
                f"sow {sow} has entries, data or alarms; undo her entries, or record her as culled"
            )
        for table in tables_with(db, "sow"):
            db.execute(f"DELETE FROM {table} WHERE sow = ?", sow)
        db.execute("DELETE FROM stale WHERE topic = 'sow' AND name = ?", sow)
        db.execute("DELETE FROM sows WHERE name = ?", sow)
