"""The firmware images that wait for nodes, and how far each node has come."""

from dataclasses import astuple, dataclass, fields
from typing import Literal

from byre.store.database import Database

State = Literal["waiting", "sending", "trial", "done", "failed"]


@dataclass(frozen=True)
class Update:
    node: str
    version: str
    mpy: int
    role: str
    needs_data: bool  # its sensor worked before, so the new version must deliver samples
    state: State = "waiting"
    percent: int = 0  # of the image that has been sent
    setbacks: int = 0  # how often the node has refused it, or gone back
    changed_ms: int = 0
    replaces: str | None = None  # what it ran when this was asked for


_COLUMNS = ", ".join(column.name for column in fields(Update))
_SELECT = f"SELECT {_COLUMNS} FROM node_updates"


def save(db: Database, update: Update) -> None:
    marks = ", ".join("?" * len(fields(Update)))
    db.execute(f"REPLACE INTO node_updates ({_COLUMNS}) VALUES ({marks})", *astuple(update))


def of_node(db: Database, node: str) -> Update | None:
    row = db.execute(f"{_SELECT} WHERE node = ?", node).fetchone()
    return Update(*row) if row else None


def of_site(db: Database) -> list[Update]:
    return [Update(*row) for row in db.execute(f"{_SELECT} ORDER BY node")]


def latest_alike(db: Database, update: Update, state: State) -> Update | None:
    """Another node's, for the same version, kind of board and role."""
    row = db.execute(
        f"{_SELECT} WHERE version = ? AND mpy = ? AND role = ? AND state = ? AND node != ?"
        " ORDER BY changed_ms DESC LIMIT 1",
        *(update.version, update.mpy, update.role, state, update.node),
    ).fetchone()
    return Update(*row) if row else None


def remove(db: Database, node: str) -> None:
    db.execute("DELETE FROM node_updates WHERE node = ?", node)


def add_image(db: Database, version: str, mpy: int, image: bytes) -> None:
    sql = "REPLACE INTO firmware_images (version, mpy, image) VALUES (?, ?, ?)"
    db.execute(sql, version, mpy, image)


def image_of(db: Database, update: Update) -> bytes:
    sql = "SELECT image FROM firmware_images WHERE version = ? AND mpy = ?"
    return bytes(db.execute(sql, update.version, update.mpy).fetchone()[0])


def drop_unused_images(db: Database) -> None:
    db.execute(
        "DELETE FROM firmware_images"
        " WHERE (version, mpy) NOT IN (SELECT version, mpy FROM node_updates)"
    )
