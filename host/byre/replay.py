"""Runs a recording through the daemon's store and monitors, in a scratch home."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from byre.files.reeds import read_reeds
from byre.flap.passages import Passage
from byre.ingest.replay import replay_capture
from byre.monitors.flaps import check_flaps
from byre.monitors.sows import HERD_MODEL, herd_model, replay_sows
from byre.records import Alarm
from byre.settings.sections import Settings
from byre.sow.summarise import summarise
from byre.store import activity, alarms, documents, flaps, herd, nodes, passages, tags
from byre.store.database import Database
from byre.store.history import data_end_of
from byre_shared.observer import READING_MS

if TYPE_CHECKING:
    from byre.files.recordings import Recording


@dataclass(frozen=True)
class Extent:
    """What was read. `damage` says why reading stopped early, if it did."""

    rows: int
    skipped: int
    start_ms: int | None
    end_ms: int | None
    damage: str | None = None


class Replay:
    """One file's run. `site`, the user's own database, lends its fitted model and is only read."""

    def __init__(self, db: Database, settings: Settings, site: Database | None) -> None:
        self.db = db
        self._settings = settings
        self._site = site
        if site:
            documents.save(db, HERD_MODEL, herd_model(site))

    def add_reeds(self, path: Path, start_ms: int, encoding: str) -> Extent:
        patterns, digits = read_reeds(path, start_ms, encoding)
        with self.db.transaction():
            for pattern in patterns:
                flaps.put_pattern(self.db, path.stem, pattern)
        return Extent(digits, 0, start_ms, start_ms + digits * READING_MS)

    def add_recording(self, recording: "Recording") -> Extent:
        with self.db.transaction():
            for animal, samples in recording.samples.items():
                activity.add_summaries(self.db, self._source_of(animal), summarise(samples))
            for animal, summaries in recording.summaries.items():
                activity.add_summaries(self.db, self._source_of(animal), summaries)
            for animal, shares in recording.shares.items():
                activity.add_shares(self.db, self._source_of(animal), shares)
        return Extent(recording.rows, recording.skipped, recording.start_ms, recording.end_ms)

    def add_capture(self, path: Path) -> Extent:
        """A tag is on the sows that the site's herd book says, or else stands for one itself."""
        replayed = replay_capture(path, self.db)
        flaps.close_open_patterns(self.db)
        for node in nodes.list_nodes(self.db):
            if activity.span(self.db, node.id) and not self._copy_wearers(node.id):
                tags.fit(self.db, node.id, herd.ensure_sow(self.db, node.name or node.id), 0)
        return Extent(replayed.rows, 0, replayed.start_ms, replayed.end_ms, replayed.damage)

    def findings(self, end_ms: int) -> list[Passage | Alarm]:
        """In time order. Each animal is watched until her own data ends."""
        sows = (sow.name for sow in herd.list_sows(self.db, departed=True))
        ends_ms = {sow: end for sow in sows if (end := data_end_of(self.db, sow))}
        replay_sows(self.db, self._settings, ends_ms)
        if flaps.list_flaps(self.db):
            check_flaps(self.db, self._settings, end_ms)
        found: list[Passage | Alarm] = [*passages.read_passages(self.db)]
        found += [each.alarm for each in alarms.after(self.db, 0) if each.withdrawn_ms is None]
        return sorted(found, key=lambda finding: finding.time_ms)

    def _source_of(self, animal: str) -> str:
        return activity.file_source(herd.ensure_sow(self.db, animal))

    def _copy_wearers(self, node: str) -> bool:
        if self._site is None:
            return False
        worn = tags.of_node(self._site, node)
        for tag in worn:
            sow = herd.get_sow(self._site, tag.sow)
            herd.save_sow(self.db, herd.ensure_sow(self.db, tag.sow), sow.room, sow.pen, sow.batch)
            for event in herd.events_of(self._site, tag.sow):
                herd.record_event(self.db, herd.ensure_sow(self.db, tag.sow), event)
            tags.fit(self.db, node, herd.ensure_sow(self.db, tag.sow), tag.start_ms)
            if tag.end_ms:
                tags.fit(self.db, node, None, tag.end_ms)
        return bool(worn)
