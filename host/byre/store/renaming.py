"""Gives a sow another name, in everything that knows her by it."""

from byre.errors import ByreError
from byre.kinds import kinds_about
from byre.store import herd, raw
from byre.store.activity import file_source
from byre.store.database import RAW_FILE, Database


def tables_with(db: Database, column: str) -> list[str]:
    """By convention a column `sow` holds her name, and `source` may hold her `file_source`."""
    rows = db.execute(
        "SELECT tables.name FROM sqlite_schema AS tables, pragma_table_info(tables.name) AS columns"
        " WHERE tables.type = 'table' AND columns.name = ?",
        column,
    )
    return [table for (table,) in rows]


def rename_sow(db: Database, sow: herd.Sow, name: str) -> None:
    """Her raw samples are in another database: call `rename_raw` once this is committed."""
    herd.check_names(name)
    if (other := herd.find_sow(db, name)) and other.id != sow.id:
        raise ByreError(f"there is a sow {other.name} already")
    kinds = kinds_about("sow")
    with db.transaction():
        db.execute("PRAGMA defer_foreign_keys = ON")
        db.execute("UPDATE sows SET name = ? WHERE id = ?", name, sow.id)
        db.execute(
            "UPDATE alarms SET subject = ? WHERE subject = ?"
            f" AND kind IN ({', '.join('?' * len(kinds))})",
            *(name, sow.name, *kinds),
        )
        for column, new, old in (
            ("sow", name, sow.name),
            ("source", file_source(name), file_source(sow.name)),
        ):
            for table in tables_with(db, column):
                db.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", new, old)
            sql = "UPDATE OR REPLACE stale SET name = ? WHERE topic = ? AND name = ?"
            db.execute(sql, new, column, old)


def rename_raw(db: Database, old: str, new: str) -> None:
    if (db.home / RAW_FILE).exists():
        sql = "UPDATE segments SET source = ? WHERE source = ?"
        raw.raw_database(db).execute(sql, file_source(new), file_source(old))
