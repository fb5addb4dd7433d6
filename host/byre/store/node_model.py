"""The activity model that tags run, and the classes that they have found with it."""

import zlib

import msgspec

from byre.store import documents
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database

DOCUMENT = "node model"
UNKNOWN = "unknown"


class NodeModel(msgspec.Struct, frozen=True):
    """Without tables, tags run no model."""

    labels: tuple[str, ...] = ()
    tables: bytes = b""  # of byre_shared.bank

    @property
    def check(self) -> int:
        return zlib.crc32(self.tables)


def current(db: Database) -> NodeModel:
    return documents.load(db, DOCUMENT, NodeModel) or NodeModel()


def choose(db: Database, model: NodeModel) -> None:
    """Each tag gets it at its next visit."""
    documents.save(db, DOCUMENT, model)


def add_class(db: Database, node_id: str, start_ms: int, label: str) -> None:
    db.execute("REPLACE INTO node_classes VALUES (?, ?, ?)", node_id, start_ms, label)


def read_classes(
    db: Database, node_id: str, start_ms: int = 0, end_ms: int = END_OF_TIME_MS
) -> list[tuple[int, str]]:
    """(start_ms, label) of each two-minute window."""
    return db.execute(
        "SELECT start_ms, label FROM node_classes WHERE node = ? AND start_ms >= ?"
        " AND start_ms < ? ORDER BY start_ms",
        node_id,
        start_ms,
        end_ms,
    ).fetchall()


def move_classes(db: Database, node_id: str, since_ms: int, end_ms: int, by_ms: int) -> None:
    with db.transaction():
        moved = read_classes(db, node_id, since_ms, end_ms)
        sql = "DELETE FROM node_classes WHERE node = ? AND start_ms >= ? AND start_ms < ?"
        db.execute(sql, node_id, since_ms, end_ms)
        for start_ms, label in moved:
            add_class(db, node_id, start_ms + by_ms, label)
