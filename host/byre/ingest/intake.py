"""Stores what an authenticated node says. A live run and a replayed capture both come here."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import msgspec
import numpy as np

from byre.clock import Trust
from byre.errors import ByreError, DiskFull, NotStored
from byre.ingest.clock import JUMP_MS, Anchor
from byre.ingest.rework import move_data, summarise_stored, window_of
from byre.ingest.timeline import Place, Testimony, Timeline
from byre.records import SUMMARY_DTYPE, Gap, Pattern
from byre.store import activity, clock, failures, flaps, gaps, node_model, nodes, raw
from byre.store.database import Database
from byre.times import MINUTE_MS, SECOND_MS
from byre_shared import records, varint
from byre_shared.host_side import Data, Hello, Segment, read_pattern
from byre_shared.summary import WINDOW_MS

# A segment with more holes than this gets one gap, from the first of them to the last.
MOST_HOLES = 8
# A node takes about this long from its first start to its first sample, which is no gap.
START_UP_MS = 2 * SECOND_MS
# No challenge stays open for so long: the site's clock has stepped since it was sent.
LONGEST_TRIP_MS = 5 * MINUTE_MS
STEPPED_TRIP_MS = 10 * SECOND_MS

_TIMELINE = msgspec.json.Decoder(Timeline)


class _Placed(NamedTuple):
    segment: Segment
    position: int
    place: Place
    has_window_to_itself: bool  # then the node's summary is that window's


class Intake:
    """One session of one node. Each call is one transaction; a malformed message raises
    ValueError and changes nothing, and one that cannot be stored raises NotStored."""

    def __init__(self, db: Database, node: nodes.Enrolment, hello: Hello) -> None:
        self.node = node
        self.phase = 0, 0  # see Timeline.phase
        self.samples_refused = False  # in the last message, for want of disk
        self.places: list[Place] = []  # of the last message's new records
        self.rows = 0  # their samples and runs
        self._db = db
        self._hello = hello

    def take_hello(
        self, challenged_ms: int, now_ms: int, link: str, signal_dbm: int | None = None
    ) -> None:
        db, hello = self._db, self._hello
        trip_ms = abs(now_ms - challenged_ms)
        half_trip_ms = (trip_ms if trip_ms < LONGEST_TRIP_MS else STEPPED_TRIP_MS) // 2
        anchor = Anchor(hello.uptime_ms, now_ms - half_trip_ms, half_trip_ms)
        with self._storing(now_ms):
            timeline = self._load(now_ms)
            if testimony := timeline.testimony(hello.boot, anchor):
                set_by_ms = self._set_clock(testimony)
                anchor.utc_ms, now_ms = anchor.utc_ms + set_by_ms, now_ms + set_by_ms
            # A flap has no samples whose absence would show the time that it was off.
            if self.node.role == "flap" and not timeline.knows(hello.boot):
                booted_ms = anchor.utc_ms - anchor.uptime_ms
                heard_ms = nodes.get_node(db, self.node.id).heard_ms
                self._add_gap(heard_ms or booted_ms, booted_ms, "restart")
            if move := timeline.hear(hello.boot, anchor, clock.trust(db)):
                move_data(db, self.node.id, hello.boot, move, now_ms)
            self._save(timeline)
            nodes.note_hello(db, hello, link, now_ms)
            nodes.note_heard(db, self.node.id, signal_dbm, now_ms)

    def take_data(self, data: Data, now_ms: int, signal_dbm: int | None = None) -> None:
        self.samples_refused, self.places, self.rows = False, [], 0
        with self._storing(now_ms):
            timeline = self._load(now_ms)
            placed = []
            reader = varint.Reader(data.records)
            while reader.more():
                position = data.position + reader.at
                body = records.next_body(reader)
                if not timeline.advance(data.boot, position, data.position + reader.at):
                    continue
                if body[0] == records.PATTERN:
                    self._store_pattern(timeline, data.boot, body, True, now_ms)
                else:
                    placed.append(self._place(timeline, Segment(body), position, now_ms))
            if placed:
                self._store_samples(timeline, placed, now_ms)
                self._store_summaries(placed, now_ms)
                self._store_classes(placed)
            if data.open_pattern:
                self._store_pattern(timeline, self._hello.boot, data.open_pattern, False, now_ms)
            self._save(timeline)
            # What has been recorded lies in the past.
            ahead_ms = max((place.end_ms for place in self.places), default=0) - now_ms
            now_ms += self._set_clock(Testimony(ahead_ms, JUMP_MS, exact=False))
            nodes.note_heard(self._db, self.node.id, signal_dbm, now_ms, len(data.records))
        failures.note_success(self._db, failures.Part("node", self.node.id))

    @contextmanager
    def _storing(self, now_ms: int) -> Iterator[None]:
        """A transaction whose failure costs only this node, which keeps its data."""
        try:
            with self._db.transaction():
                yield
        except (ByreError, sqlite3.Error, OSError, msgspec.DecodeError) as error:
            failures.note_failure(self._db, failures.Part("node", self.node.id), error, now_ms)
            raise NotStored(str(error)) from error

    def _set_clock(self, testimony: Testimony) -> int:
        site_clock = clock.clock_of(self._db)
        moved_ms = site_clock.hear(*testimony) if site_clock else 0
        if moved_ms:
            clock.save(self._db)
        return moved_ms

    def _load(self, now_ms: int) -> Timeline:
        if stored := nodes.read_timeline(self._db, self.node.id):
            return _TIMELINE.decode(stored)
        booted_ms = now_ms - self._hello.uptime_ms
        began_ms = self.node.enrolled_ms or booted_ms
        # By a clock that may be behind, it would seem to have started before it was flashed.
        if clock.trust(self._db) != Trust.DOUBTED:
            began_ms = min(began_ms, booted_ms)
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
        uptime_ms, runs = read_pattern(body)
        length_ms = sum(duration_ms for _, duration_ms in runs)
        logged_until_ms = timeline.logged_until_ms
        place = timeline.place_pattern(boot, uptime_ms, length_ms, closed, now_ms)
        if closed and timeline.hole and self.node.role == "flap":
            self._add_gap(logged_until_ms, place.start_ms, "lost")
            timeline.hole = False
        if self.node.role == "flap" and timeline.has_heard(boot):
            gaps.note_running(self._db, self.node.id, place.start_ms)
        flaps.put_pattern(self._db, self.node.id, Pattern(place.start_ms, tuple(runs), closed))
        self.rows += len(runs) * closed
        self._note(place)

    def _place(self, timeline: Timeline, segment: Segment, position: int, now_ms: int) -> _Placed:
        """Find the segment's time, and record the gaps before it and in it."""
        last_end_ms, first_ever = timeline.sampled_until_ms, not timeline.sampled_boot
        follows = timeline.follows(segment.start_ms)
        restarted = timeline.sampled_boot != timeline.boot
        reason = "lost" if timeline.hole else "restart" if restarted else "missed"
        place = timeline.place_segment(segment.start_ms, segment.slots, now_ms)

        if place.start_ms > last_end_ms + first_ever * START_UP_MS:
            self._add_gap(last_end_ms, place.start_ms, "uncertain" if follows else reason)
        elif not first_ever:
            self._add_gap(place.start_ms, min(last_end_ms, place.end_ms), "uncertain")
        self._add_holes(segment, place)
        self._note(place)
        self.rows += segment.count

        window_ms = window_of(place.start_ms)
        alone = (first_ever or last_end_ms <= window_ms) and place.end_ms <= window_ms + WINDOW_MS
        return _Placed(segment, position, place, alone)

    def _add_holes(self, segment: Segment, place: Place) -> None:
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

    def _store_samples(self, timeline: Timeline, placed: list[_Placed], now_ms: int) -> None:
        """As they came: they are decoded only when someone asks for them."""
        rows = [
            raw.Row(start_ms, end_ms - start_ms, s.slots, s.count, timeline.boot, at, s.samples)
            for s, at, (start_ms, end_ms, _), _ in placed
            if s.samples
        ]
        # A second try goes into the new file, if the first found the old one damaged.
        for _ in range(2 if rows else 0):
            try:
                with raw.set_aside_if_damaged(self._db, now_ms):
                    raw.add_segments(self._db, self.node.id, rows)
                    timeline.note_row(rows[0].position or 0, rows[0].start_ms)
                    return
            except DiskFull:
                break
        self.samples_refused = bool(rows)

    def _store_summaries(self, placed: list[_Placed], now_ms: int) -> None:
        db, source = self._db, self.node.id
        rows, astray = [], {}
        for segment, _, place, has_window_to_itself in placed:
            has_samples = segment.samples and not self.samples_refused
            if not has_samples:
                self._add_gap(place.start_ms, place.end_ms, "summary_only")
            row = _nearest_window(place), *segment.summary
            if has_window_to_itself or not has_samples:
                rows.append(row)
            else:
                astray[place] = row
        activity.add_summaries(db, source, np.array(rows, SUMMARY_DTYPE))
        # Until a node has been told the time, its windows are not the clock's.
        for start_ms, end_ms in _stretches(list(astray)):
            summaries = summarise_stored(db, source, start_ms, end_ms, now_ms)
            if not len(summaries):  # the samples cannot be read back
                own = [row for place, row in astray.items() if start_ms <= place.start_ms < end_ms]
                summaries = np.array(own, SUMMARY_DTYPE)
            activity.add_summaries(db, source, summaries)

    def _store_classes(self, placed: list[_Placed]) -> None:
        classed = [entry for entry in placed if entry.segment.kind != records.SEGMENT]
        if not classed:
            return
        model = node_model.current(self._db)
        labels = enumerate((node_model.UNKNOWN, *model.labels), -1)
        kinds = {records.classed(model.check, index): label for index, label in labels}
        for segment, _, place, _ in classed:
            if label := kinds.get(segment.kind):
                node_model.add_class(self._db, self.node.id, _nearest_window(place), label)


def _nearest_window(place: Place) -> int:
    return window_of((place.start_ms + place.end_ms) // 2)


def _stretches(places: list[Place]) -> list[tuple[int, int]]:
    """Places that touch, joined."""
    stretches: list[tuple[int, int]] = []
    for start_ms, end_ms, _ in places:
        if stretches and stretches[-1][1] == start_ms:
            start_ms = stretches.pop()[0]
        stretches.append((start_ms, end_ms))
    return stretches
