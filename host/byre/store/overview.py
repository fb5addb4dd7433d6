"""Quick questions about the whole site, which pages ask at every refresh."""

from byre.store.database import Database


def node_roles(db: Database) -> set[str]:
    return {role for (role,) in db.execute("SELECT DISTINCT role FROM nodes")}


def litters_stamp(db: Database) -> int:
    """Changes when a farrowing, death or culling is entered, corrected or removed."""
    rows = db.execute("SELECT * FROM sow_events WHERE kind IN ('farrowed', 'died', 'culled')")
    return hash(tuple(rows))
