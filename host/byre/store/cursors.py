"""How far each reader has got in the alarm log or the feed of passages."""

from byre.store import documents
from byre.store.database import Database


class Cursor:
    """A position that survives a restart. A new one begins at `start`."""

    def __init__(self, db: Database, name: str, start: int) -> None:
        self._db = db
        self._name = f"cursor of {name}"
        saved = documents.load(db, self._name, int)
        if saved is None:
            documents.save(db, self._name, start)
        self.position = start if saved is None else saved

    def move_to(self, position: int) -> None:
        documents.save(self._db, self._name, position)
        self.position = position
