"""Small named documents, stored as JSON and read back into their type."""

from typing import TypeVar

import msgspec

from byre.store.database import Database

T = TypeVar("T")


def save(db: Database, name: str, document: object) -> None:
    text = msgspec.json.encode(document).decode()
    db.execute("REPLACE INTO documents (name, json) VALUES (?, ?)", name, text)


def load(db: Database, name: str, shape: type[T]) -> T | None:
    row = db.execute("SELECT json FROM documents WHERE name = ?", name).fetchone()
    return msgspec.json.decode(row[0], type=shape) if row else None


def remove(db: Database, name: str) -> None:
    db.execute("DELETE FROM documents WHERE name = ?", name)
