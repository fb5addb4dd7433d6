"""Somewhere to put arrays by while a long file is read, so that they need not fit in memory."""

import pickle
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import IO, Generic, TypeVar

MOST_HELD_BYTES = 50_000_000

K = TypeVar("K", bound=Hashable)
T = TypeVar("T")


class Shelf(Generic[K, T]):
    """With a `folder`, what is past the limit goes to a nameless file there."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self._held_bytes = folder, 0
        self.items: defaultdict[K, list[T | int]] = defaultdict(list)  # or places in the file
        self._file: IO[bytes] | None = None

    def put(self, key: K, item: T, size_bytes: int) -> None:
        self._held_bytes += size_bytes
        if self.folder is None or self._held_bytes <= MOST_HELD_BYTES:
            self.items[key].append(item)
            return
        self._file = self._file or tempfile.TemporaryFile(dir=self.folder)  # noqa: SIM115
        self.items[key].append(self._file.seek(0, 2))
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def take(self, key: K) -> Iterator[T]:
        for item in self.items.pop(key):
            if not isinstance(item, int):
                yield item
            elif self._file:
                self._file.seek(item)
                yield pickle.load(self._file)
        if self._file and not self.items:
            self._file.close()
