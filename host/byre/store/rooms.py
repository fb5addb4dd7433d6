"""The unrest of each sow in a room, from which the room's stir follows."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from byre.records import Floats
from byre.sow.room import LOOK_BACK_H, UNSEEN, Unrest, stir_of
from byre.store import herd
from byre.store.database import Database

BLOCK_H = 8 * 24
# More say nothing new of a quartile, and would make the work grow as the square of the room.
MOST_COMPARED = 100


@dataclass
class Room:
    """The sows with one `room` or, having none, one `batch`. Those who have left still count.

    It remembers what it has read, so make a new one for each round of looks.
    """

    db: Database
    room: str
    batch: str
    _read: dict[range, dict[str, Unrest]] = field(default_factory=dict)
    _stirs: dict[int, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, db: Database, sow: herd.Sow) -> "Room":
        return cls(db, *place_of(sow))

    @property
    def is_named(self) -> bool:
        """Sows with neither room nor batch have no mates."""
        return bool(self.room or self.batch)

    def stir(self, first: int, end: int) -> Floats:
        """In each hour from `first` up to `end`."""
        if not self.is_named:
            return np.zeros(end - first)
        blocks = _blocks(first, end)
        for block in set(blocks) - self._stirs.keys():
            unrests = self._unrests(block - LOOK_BACK_H, block + BLOCK_H).values()
            self._stirs[block] = stir_of([*unrests], block, block + BLOCK_H)
        whole = np.concatenate([self._stirs[block] for block in blocks])
        return whole[first - blocks[0] : end - blocks[0]]

    def others_end(self, sow: str, first: int, end: int) -> int:
        """How far the data of half her mates reaches, of as many as were ever seen at once.

        It is `first` if none has data in those hours.
        """
        others = (each for name, each in self._unrests(first, end).items() if name != sow)
        seen = sum((each.during(first, end) != UNSEEN for each in others), np.zeros(end - first))
        return first + int(np.flatnonzero(2 * seen >= max(seen.max(), 1)).max(initial=-1)) + 1

    def update(self, unrests: dict[str, Unrest]) -> dict[str, int]:
        """Store these. Returns the sows whose stir that changes, each with its first such hour."""
        rows = [row for sow, unrest in unrests.items() for row in self._changed_rows(sow, unrest)]
        # A block's stir also depends on the end of the block before.
        blocks = sorted({block + later for _, block, _ in rows for later in (0, BLOCK_H)})
        before = {block: self.stir(block, block + BLOCK_H) for block in blocks}
        self.db.execute_many(
            "REPLACE INTO unrest (sow, first_hour, percent) VALUES (?, ?, ?)", rows
        )
        self._stirs.clear()
        self._read.clear()
        touched: dict[str, int] = {}
        for block in blocks:
            changed = np.flatnonzero(self.stir(block, block + BLOCK_H) != before[block])
            present = self._read_blocks(_blocks(block, block + 1)) if len(changed) else {}
            for sow, unrest in present.items():
                if len(hers := changed[unrest.percent[changed] != UNSEEN]):
                    touched.setdefault(sow, block + int(hers[0]))
        return touched

    def _changed_rows(self, sow: str, unrest: Unrest) -> Iterable[tuple[str, int, bytes]]:
        end = unrest.first + len(unrest.percent)
        sql = "SELECT first_hour, percent FROM unrest WHERE sow = ? AND first_hour > ?"
        stored = dict(self.db.execute(sql, sow, unrest.first - BLOCK_H))
        for block in _blocks(unrest.first, end):
            old = stored.get(block, bytes([UNSEEN]) * BLOCK_H)
            start, stop = max(unrest.first, block), min(end, block + BLOCK_H)
            new = old[: start - block] + unrest.during(start, stop).tobytes() + old[stop - block :]
            if new != old:
                yield sow, block, new

    def _unrests(self, first: int, end: int) -> dict[str, Unrest]:
        blocks = _blocks(first, end)
        if blocks not in self._read:
            self._read[blocks] = self._read_blocks(blocks, MOST_COMPARED)
        return self._read[blocks]

    def _read_blocks(self, blocks: range, most: int = -1) -> dict[str, Unrest]:
        rows = self.db.execute(
            "SELECT sow, first_hour, percent FROM unrest WHERE first_hour BETWEEN ?3 AND ?4"
            " AND sow IN (SELECT name FROM sows WHERE room = ?1 AND (?1 != '' OR batch = ?2) AND"
            " EXISTS (SELECT 1 FROM unrest WHERE sow = name AND first_hour BETWEEN ?3 AND ?4)"
            " ORDER BY name LIMIT ?5)",
            *(self.room, self.batch, blocks[0], blocks[-1], most),
        )
        found: dict[str, bytearray] = {}
        for sow, block, percent in rows:
            hers = found.setdefault(sow, bytearray([UNSEEN]) * (len(blocks) * BLOCK_H))
            hers[block - blocks[0] : block - blocks[0] + BLOCK_H] = percent
        return {
            sow: Unrest(blocks[0], np.frombuffer(hers, np.uint8)) for sow, hers in found.items()
        }


def place_of(sow: herd.Sow) -> tuple[str, str]:
    """The same for room-mates."""
    return (sow.room, "") if sow.room else ("", sow.batch)


def _blocks(first: int, end: int) -> range:
    return range(first - first % BLOCK_H, end, BLOCK_H)
