"""Whose data the store holds: sows, and tags for the time that they were on no sow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from byre.errors import ByreError
from byre.files.manifest import join_samples
from byre.records import Samples, SowHistory
from byre.store import activity, herd, history, nodes, raw, tags
from byre.store.activity import END_OF_TIME_MS
from byre.store.database import Database
from byre.times import DAY_MS


@dataclass(frozen=True)
class Selection:
    animals: Sequence[str] = ()  # sows or tags; none means all
    start_ms: int = 0
    end_ms: int = END_OF_TIME_MS


@dataclass(frozen=True)
class Subject:
    name: str
    parts: list[tuple[str, int, int]]  # source, start and end; the earlier counts in an overlap
    is_sow: bool

    def within(self, start_ms: int, end_ms: int) -> "Subject":
        cut = [(source, max(a, start_ms), min(b, end_ms)) for source, a, b in self.parts]
        return replace(self, parts=[part for part in cut if part[1] < part[2]])

    def history(self, db: Database, start_ms: int, end_ms: int) -> SowHistory:
        if self.is_sow:
            return history.sow_history(db, self.name, start_ms, end_ms)
        parts = self.within(start_ms, end_ms).parts or [("", 0, 0)]
        summaries = np.concatenate([activity.read_summaries(db, *part) for part in parts])
        return SowHistory(self.name, (), summaries)

    def raw_span(self, db: Database) -> tuple[int, int]:
        """From the first of her raw samples to just after the last; empty if there are none."""
        spans = [
            (max(span[0], start_ms), min(span[1], end_ms))
            for source, start_ms, end_ms in self.parts
            if (span := raw.span(db, source)) and span[0] < end_ms and start_ms < span[1]
        ]
        return min((a for a, _ in spans), default=0), max((b for _, b in spans), default=0)

    def samples(self, db: Database, start_ms: int, end_ms: int) -> Samples | None:
        parts = self.within(start_ms, end_ms).parts
        chunks = [chunk for part in parts for chunk in raw.read_samples(db, *part)]
        return join_samples(chunks) if chunks else None

    def days(self, db: Database, piece_ms: int = DAY_MS) -> Iterator[tuple[Samples, float]]:
        """Her samples in clock-aligned pieces, each with the share of her span that is done."""
        first_ms, end_ms = self.raw_span(db)
        for start_ms in range(first_ms - first_ms % piece_ms, end_ms, piece_ms):
            if samples := self.samples(db, start_ms, start_ms + piece_ms):
                yield samples, min((start_ms + piece_ms - first_ms) / (end_ms - first_ms), 1)


def find_subjects(db: Database, selection: Selection) -> list[Subject]:
    """Each with her whole history. A tag that is asked for by name comes with all its time."""
    if selection.animals:
        return [_named(db, name) for name in dict.fromkeys(selection.animals)]
    subjects = [_sow(db, sow.name) for sow in herd.list_sows(db, departed=True)]
    taken = {subject.name.casefold() for subject in subjects}
    for node in nodes.list_nodes(db):
        worn = tags.of_node(db, node.id)
        starts_ms = [0, *(tag.end_ms or END_OF_TIME_MS for tag in worn)]
        ends_ms = [*(tag.start_ms for tag in worn), END_OF_TIME_MS]
        parts = [(node.id, a, b) for a, b in zip(starts_ms, ends_ms, strict=True) if a < b]
        name = node.name if node.name and node.name.casefold() not in taken else node.id
        if node.role != "flap":
            subjects.append(Subject(name, parts, is_sow=False))
    return subjects


def _sow(db: Database, name: str) -> Subject:
    return Subject(name, history.sources_of(db, name), is_sow=True)


def _named(db: Database, name: str) -> Subject:
    if sow := herd.find_sow(db, name):
        return _sow(db, sow.name)
    if node := nodes.find_node(db, name):
        return Subject(node.name or node.id, [(node.id, 0, END_OF_TIME_MS)], is_sow=False)
    raise ByreError(f"there is no animal or tag {name!r}; see `byre herd` and `byre nodes`")
