"""Names in a column, such as animals or labels, whatever their letter case."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.files.cells import keywords

# Up to this many runs of equal cells, Python is quicker than setting up a query.
FEW_RUNS = 2000


class Spellings:
    """Gives each name a number that holds over all pieces of a file."""

    def __init__(self, as_text: Callable[[pl.Series], pl.Series]) -> None:
        self._as_text = as_text
        self._known: dict[object, tuple[int, str]] = {}  # by cell: its code and its text
        self._codes: dict[str, int] = {}
        self._counts: list[Counter[str]] = []

    def encode(self, cells: pl.Series) -> NDArray[np.int32]:
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        counts, runs = cells.rle().struct.unnest()
        lengths = counts.to_numpy()
        which = np.arange(len(runs))
        if len(runs) > FEW_RUNS:
            distinct = runs.unique(maintain_order=True)
            which = runs.replace_strict(distinct, np.arange(len(distinct))).to_numpy()
            runs = distinct
        values = runs.to_list()
        self._learn([cell for cell in dict.fromkeys(values) if cell not in self._known], runs.dtype)
        known = [self._known[cell] for cell in values]
        for (code, text), rows in zip(known, np.bincount(which, lengths).tolist(), strict=True):
            self._counts[code][text] += int(rows)
        return np.repeat(np.array([code for code, _ in known], np.int32)[which], lengths)

    def names(self) -> NDArray[np.str_]:
        """The most common spelling for each code."""
        return np.array([counts.most_common(1)[0][0] for counts in self._counts], np.str_)

    def _learn(self, cells: list[object], kind: pl.DataType) -> None:
        if not cells:
            return
        texts = self._as_text(pl.Series(cells, dtype=kind))
        for cell, text, key in zip(cells, texts, keywords(texts), strict=True):
            if key not in self._codes:
                self._codes[key] = len(self._counts)
                self._counts.append(Counter())
            self._known[cell] = self._codes[key], text
