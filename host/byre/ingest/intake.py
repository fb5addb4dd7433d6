"""Stores what an authenticated node says. A live run and a replayed capture both come here."""

import msgspec
import numpy as np

from byre.errors import DiskFull
from byre.ingest.clock import Anchor
from byre.ingest.timeline import Move, Place, Timeline
from byre.records import SUMMARY_DTYPE, Gap, Pattern
from byre.store import activity, flaps, gaps, nodes, raw
from byre.store.database import Database
from byre.times import DAY_MS
from byre_shared import records, varint
from byre_shared.messages import Data, Hello
from byre_shared.summary import WINDOW_MS, Summary

# A segment with more holes than this gets one gap, from the first of them to the last.
MOST_HOLES = 8

_TIMELINE = msgspec.json.Decoder(Timeline)


class Intake:
    """One session of one node. Each call is one transaction; a malformed message raises
    ValueError and changes nothing."""

    def __init__(self, db: Database, node: nodes.Enrolment, hello: Hello) -> None:
        self._db = db
        self.node = node
        self._hello = hello
        self.phase = 0, 0
        self.samples_refused = False  # in the last message, for want of disk
        self.places: list[Place] = []  # of the last message's new records
        self.rows = 0  # their samples and runs

    def take_hello(
        self, challenged_ms: int, now_ms: int, link: str, signal_dbm: int | None = None
    ) -> None:
        db, hello = self._db, self._hello
        half_trip_ms = abs(now_ms - challenged_ms) // 2
        with db.transaction():
            timeline = self._load(now_ms)
            anchor = Anchor(hello.uptime_ms, now_ms - half_trip_ms, half_trip_ms)
            if move := timeline.hear(hello.boot, anchor):
                self._move(move)
            self._save(timeline)
            nodes.note_hello(db, hello, link, now_ms)
            nodes.note_heard(db, self.node.id, signal_dbm, now_ms)

    def take_data(self, data: Data, now_ms: int, signal_dbm: int | None = None) -> None:
        self.samples_refused, self.places, self.rows = False, [], 0
        with self._db.transaction():
            timeline = self._load(now_ms)
            segments = []
            reader = varint.Reader(data.records)
            while reader.more():
                position = data.position + reader.at
                body = records.next_body(reader)
                if not timeline.advance(data.boot, position, data.position + reader.at):
                    continue
                if body[0] == records.PATTERN:
                    self._store_pattern(timeline, data.boot, body, True, now_ms)
                else:
                    segment = records.Segment(body)
                    segments.append((position, segment, *self._place(timeline, segment, now_ms)))
            if segments:
                self._store_segments(timeline, segments)
            if data.open_pattern:
                self._store_pattern(timeline, self._hello.boot, data.open_pattern, False, now_ms)
            self._save(timeline)
            nodes.note_heard(self._db, self.node.id, signal_dbm, now_ms, len(data.records))

    def _load(self, now_ms: int) -> Timeline:
        if stored := nodes.read_timeline(self._db, self.node.id):
            return _TIMELINE.decode(stored)
        booted_ms = now_ms - self._hello.uptime_ms
        began_ms = min(self.node.enrolled_ms or booted_ms, booted_ms)
        return Timeline(began_ms, began_ms)

    def _save(self, timeline: Timeline) -> None:
        nodes.write_timeline(self._db, self.node.id, msgspec.json.encode(timeline))
        self.phase = timeline.phase(self._hello.boot)

    def _add_gap(self, start_ms: int, end_ms: int, reason: str) -> None:
        if start_ms < end_ms:
            gaps.add_gap(self._db, self.node.id, Gap(start_ms, end_ms, reason))

    def _note(self, place: Place) -> None:
        self.places.append(place)
        if not place.certain:
            self._add_gap(place.start_ms, place.end_ms, "uncertain")

    def _store_pattern(
        self, timeline: Timeline, boot: bytes, body: bytes, closed: bool, now_ms: int
    ) -> None:
        uptime_ms, runs = records.read_pattern(body)
        length_ms = sum(duration_ms for _, duration_ms in runs)
        place = timeline.place_pattern(boot, uptime_ms, length_ms, closed, now_ms)
        flaps.put_pattern(self._db, self.node.id, Pattern(place.start_ms, tuple(runs), closed))
        self.rows += len(runs) * closed
        self._note(place)

    def _place(
        self, timeline: Timeline, segment: records.Segment, now_ms: int
    ) -> tuple[Place, bool]:
        """Also says whether the segment is the first in its window and stays within it."""
        last_end_ms = timeline.sampled_until_ms
        follows = (timeline.sampled_boot, timeline.sampled_uptime_ms) == (
            timeline.boot,
            segment.start_ms,
        )
        first_ever = not timeline.sampled_boot
        restarted = timeline.sampled_boot != timeline.boot
        reason = "lost" if timeline.hole else "restart" if restarted else "missed"
        place = timeline.place_segment(segment.start_ms, segment.slots, now_ms)
        if not follows:
            self._add_gap(last_end_ms, place.start_ms, reason)
        if place.start_ms < last_end_ms and not first_ever:
            self._add_gap(place.start_ms, min(last_end_ms, place.end_ms), "uncertain")
        self._add_holes(segment, place)
        self._note(place)
        self.rows += segment.count
        window_ms = _window_of(place.start_ms)
        alone = first_ever or last_end_ms <= window_ms
        return place, alone and place.end_ms <= window_ms + WINDOW_MS

    def _add_holes(self, segment: records.Segment, place: Place) -> None:
        if segment.count == segment.slots or not segment.samples:
            return
        filled = raw.filled_slots(segment.slots, segment.count, segment.samples)
        before = np.flatnonzero(np.diff(filled) > 1)
        holes = np.column_stack([filled[before] + 1, filled[before + 1]])
        if len(holes) > MOST_HOLES:
            holes = np.array([[holes[0, 0], holes[-1, 1]]])
        length_ms = place.end_ms - place.start_ms
        for start_ms, end_ms in (place.start_ms + holes * length_ms // segment.slots).tolist():
            self._add_gap(start_ms, end_ms, "missed")

    def _store_segments(
        self, timeline: Timeline, segments: list[tuple[int, records.Segment, Place, bool]]
    ) -> None:
        rows = [
            raw.Row(start, end - start, s.slots, s.count, timeline.boot, position, s.samples)
            for position, s, (start, end, _), _ in segments
            if s.samples
        ]
        if rows:
            try:
                raw.add_segments(self._db, self.node.id, rows)
                timeline.note_row(rows[0].position or 0, rows[0].start_ms)
            except DiskFull:
                self.samples_refused = True

        summaries: list[tuple[int, ...]] = []
        shared_windows_ms: set[int] = set()
        for _, segment, place, has_window_to_itself in segments:
            has_samples = segment.samples and not self.samples_refused
            if not has_samples:
                self._add_gap(place.start_ms, place.end_ms, "summary_only")
            if has_window_to_itself or not has_samples:
                middle_ms = (place.start_ms + place.end_ms) // 2
                summaries.append((_window_of(middle_ms), *segment.summary))
            else:
                shared_windows_ms.update(range(_window_of(place.start_ms), place.end_ms, WINDOW_MS))
        if shared_windows_ms:
            summaries += self._summarise(min(shared_windows_ms), max(shared_windows_ms) + WINDOW_MS)
        activity.add_summaries(self._db, self.node.id, np.array(summaries, SUMMARY_DTYPE))

    def _summarise(self, start_ms: int, end_ms: int) -> list[tuple[int, ...]]:
        """From the stored samples, where the node's windows were not the clock's."""
        windows: dict[int, Summary] = {}
        for samples in raw.read_samples(self._db, self.node.id, start_ms, end_ms):
            starts_ms = samples.time_ms - samples.time_ms % WINDOW_MS
            for window_ms, mg in zip(starts_ms.tolist(), samples.mg.tolist(), strict=True):
                if window_ms not in windows:
                    windows[window_ms] = Summary()
                windows[window_ms].add(*mg)
        return [(window_ms, *summary.fields()) for window_ms, summary in windows.items()]

    def _move(self, move: Move) -> None:
        db, source = self._db, self.node.id
        flaps.move_patterns(db, source, move.since_ms, move.by_ms)
        gaps.move_gaps(db, source, move.since_ms, move.by_ms)
        first_window_ms = _window_of(move.since_ms)
        summaries = activity.read_summaries(db, source, first_window_ms).copy()
        if not len(summaries):
            return
        self._add_gap(move.since_ms, move.since_ms + move.by_ms, "restart")
        end_ms = int(summaries["start_ms"][-1]) + WINDOW_MS
        activity.remove_summaries(db, source, first_window_ms, end_ms)
        if move.first_row:
            position, start_ms = move.first_row
            raw.move_segments(db, source, self._hello.boot, position, start_ms + move.by_ms)
        fresh = np.array(
            self._summarise(first_window_ms, end_ms + move.by_ms + DAY_MS), SUMMARY_DTYPE
        )
        activity.add_summaries(db, source, fresh)
        # Those without samples can only be moved to the nearest window.
        summaries["start_ms"] += round(move.by_ms / WINDOW_MS) * WINDOW_MS
        for gap in gaps.read_gaps(db, source, move.since_ms + move.by_ms):
            if gap.reason == "summary_only":
                middles_ms = summaries["start_ms"] + WINDOW_MS // 2
                inside = (gap.start_ms <= middles_ms) & (middles_ms < gap.end_ms)
                activity.add_summaries(db, source, summaries[inside])


def _window_of(time_ms: int) -> int:
    return time_ms - time_ms % WINDOW_MS
