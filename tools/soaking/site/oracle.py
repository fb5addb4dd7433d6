"""Judges a run by the truth, from the words on the phone and the files on the disk.

It imports nothing of byre: it reads messages as a farmer would, and the files with plain SQL.
"""

import re
import sqlite3
import struct
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress

from soaking.site.world import END_MS, HISTORY_MS, OF_A_TAG, START_MS, TABLE

MINUTE_MS, HOUR_MS = 60_000, 3_600_000
TOLD_WITHIN_MS = 3 * HOUR_MS
# A summary goes to the nearest two-minute window, and a move may round once more.
PLACED_WITHIN_MS = 150_000
# A clock that is off by less than this between two visits passes for drift.
EXACT_WITHIN_MS = 20_000
ROW = struct.Struct("<qhhihhhi")

FARROWING = "Farrowing (expected|is close)"
HER_TAG = "come off|stuck|is silent|keeps restarting"
WHOLE_SITE = "byre cannot start|Receiver is down|No alarm can reach you"
JOB = "The job '(?!backup).* keeps failing"
BLINDS_HER = (*OF_A_TAG, "bad page", "sow fails")
BLINDS_ALL = "database emptied", "log damaged", "receiver down"


class Oracle:
    def __init__(self, barn, faults, outcome, fault_free):
        """`fault_free` is what was heard of the same animals with no faults."""
        self._barn, self._faults, self._outcome = barn, faults, outcome
        # The evening's round-up would excuse a missing alarm by luck.
        self._heard = [heard for heard in outcome.heard if not heard.text.startswith("Tonight")]
        self._fault_free = fault_free
        self._kinds = {fault.kind for fault in faults}

    def breaches(self) -> list[str]:
        checks = self._farrowings, self._blindness, self._host_news, self._false_alarms
        checks += (self._backups,)
        if TABLE not in self._kinds:  # else they may not be readable
            checks += self._summaries, self._samples, self._patterns
        return [breach for check in checks for breach in check()]

    def verdicts(self) -> Iterator[tuple[str, str]]:
        """For each sow who is warned of without faults: alarmed, explained or missed."""
        for name, sow in self._barn.sows.items():
            usual_ms = _times(self._fault_free, f"{name}.*{FARROWING}")
            onset_ms = sow.truth.onset_ms
            usual_ms = [ms for ms in usual_ms if onset_ms - 36 * HOUR_MS < ms < onset_ms]
            if not usual_ms:
                continue
            by_ms = max(onset_ms, usual_ms[0] + HOUR_MS)
            if _times(self._heard, f"{name}.*{FARROWING}", onset_ms - 48 * HOUR_MS, by_ms):
                yield name, "alarmed"
            elif any(
                self._explains(fault, name) for fault in self._faults if fault.start_ms < by_ms
            ):
                yield name, "explained"
            else:
                yield name, "missed"

    def _farrowings(self):
        for name, verdict in self.verdicts():
            if verdict == "missed":
                yield f"missed: {name} farrowed with no alarm, and no word of why"

    def _explains(self, fault, name):
        """Whether the fault can have cost her alarm, and was told in time."""
        if fault.kind == TABLE:
            # It does no harm until it is used, which may be as late as her alarm.
            onset_ms = self._barn.sows[name].truth.onset_ms
            until_ms = max(onset_ms + HOUR_MS, self._deadline(fault))
            return bool(_times(self._heard, f"{_unwatched(name)}|{JOB}", fault.start_ms, until_ms))
        words = []
        if fault.kind in BLINDS_ALL or self._blinds(fault, name):
            words.append(_unwatched(name))
        if fault.kind == "outage":
            words.append(f"byre was not running|{WHOLE_SITE}|{name}.*({FARROWING}|begun|started)")
        if fault.nodes_too and fault.clock != "right":
            words.append("clock may be wrong")
        return any(self._told(pattern, fault) for pattern in words)

    def _blinds(self, fault, name):
        return fault.kind in BLINDS_HER and fault.sow == name

    def _blindness(self):
        """Whether or not it costs an alarm, a lasting loss of sight is told."""
        for fault in self._faults:
            for name in self._barn.sows:
                blind = fault.kind in BLINDS_ALL or self._blinds(fault, name)
                lasts = fault.end_ms > self._deadline(fault) or fault.kind == "database emptied"
                if blind and lasts and not self._told(_unwatched(name), fault):
                    yield f"blind: nobody was told of {fault} in time"

    def _host_news(self):
        for fault in self._faults:
            # Then the farmer has heard of worse.
            if self._kinds & {"database emptied", "log damaged", TABLE}:
                continue
            if fault.kind == "raw damaged" and not _times(self._heard, "Raw samples were damaged"):
                yield f"untold: {fault}"
            if fault.kind == "settings emptied" and not _times(self._heard, "settings file"):
                yield f"untold: {fault}"
            is_known = fault.clock == "right" or not fault.nodes_too
            if fault.kind == "outage" and is_known and len(self._faults) == 1:
                yield from self._outage_news(fault)

    def _outage_news(self, fault):
        length_h = (fault.back_ms - fault.start_ms) / HOUR_MS
        told = [heard.text for heard in self._heard if "byre was not running" in heard.text]
        if length_h < 1 or fault.back_ms > END_MS - 10 * HOUR_MS:
            return
        if len(told) != 1:
            yield f"untold: {len(told)} messages about {fault}"
            return
        count, unit = re.search(r"not running for (\d+) (\w+)", told[0]).groups()
        said_h = int(count) * {"min": 1 / 60, "h": 1, "days": 24}[unit]
        if abs(said_h - length_h) > 1.1:
            yield f"untold: {fault} was given as {count} {unit}"
        for name, sow in self._barn.sows.items():
            warned_ms = _times(self._fault_free, f"{name}.*Farrowing is close")
            inside = fault.start_ms < sow.truth.onset_ms < fault.back_ms - 12 * HOUR_MS
            if inside and warned_ms and warned_ms[-1] > fault.start_ms and name not in told[0]:
                yield f"untold: {name} farrowed during {fault}"

    def _false_alarms(self):
        """A fallen tag is no sick sow, and a host that was away is no lost cat."""
        for name, sow in self._barn.sows.items():
            # She does lie still after a farrowing that nobody saw, so that is left out.
            still = [f.end_ms for f in self._faults if f.kind in OF_A_TAG and f.sow == name]
            words, until_ms = f"{name}.*Far less active", max([sow.truth.onset_ms, *still])
            if _times(self._heard, words, 0, until_ms) and not _times(self._fault_free, words):
                yield f"false: {name} is far less active"
        # Where passages went unrecorded, the cat may well seem to be out.
        loses = "database emptied" in self._kinds or any(f.nodes_too for f in self._faults)
        is_new = _times(self._heard, "Out too long") and not _times(
            self._fault_free, "Out too long"
        )
        if is_new and not loses:
            yield "false: the cat is out too long"
        if not self._faults and (times := _times(self._heard, "tag|byre|clock|Node|Receiver")):
            yield f"false: {len(times)} alarms about equipment that works"

    def _told(self, words, fault):
        """In time; or earlier, of another fault that had not been mended."""
        others = [
            other for other in self._faults if other.start_ms <= fault.start_ms < other.end_ms
        ]
        words += f"|{JOB}" * any(other.kind == TABLE for other in self._faults)
        since_ms = min(other.start_ms for other in [fault, *others])
        return bool(_times(self._heard, words, since_ms, self._deadline(fault)))

    def _deadline(self, fault):
        """Three hours after the fault, or after the host's last return within them."""
        since_ms = max(fault.start_ms, fault.back_ms)
        for cut in self._faults:
            if cut.back_ms and cut.start_ms <= since_ms + TOLD_WITHIN_MS:
                since_ms = max(since_ms, cut.back_ms)
        return since_ms + TOLD_WITHIN_MS

    # The data

    def _summaries(self):
        for name, sow in self._barn.sows.items():
            node = self._outcome.nodes[name]
            stored, unreadable = self._stored_summaries(node.id)
            history = [row for row in sow.summaries(0, START_MS).tolist() if not unreadable(row[0])]
            if [row for row in stored if row[0] < START_MS] != history:
                yield f"moved: {name}'s history has changed"

            places = defaultdict(list)
            for start_ms, *fields in stored:
                places[tuple(fields)].append(start_ms + MINUTE_MS)
            uncertain = self._gaps(node.id, "uncertain")
            lost, astray = [], []
            for window in self._delivered(node):
                found_ms = places.get(window.fields, [])
                if any(abs(ms - window.time_ms) <= PLACED_WITHIN_MS for ms in found_ms):
                    continue
                excused = not self._can_be_placed(window.boot)
                if not (excused and any(_within(ms, uncertain) for ms in found_ms)):
                    (astray if found_ms and not excused else lost).append(window)
            # Where a boot's windows are brought into line, two may fall into one.
            boots = len({window.boot for window in node.recorded})
            lost = [window for window in lost + astray if not unreadable(window.time_ms)]
            if len(lost) > (boots + len(self._faults) if self._faults else 0):
                first_h = (lost[0].time_ms - START_MS) / HOUR_MS
                yield f"lost: {len(lost)} of {name}'s windows are amiss, from {first_h:.1f} h"

    def _delivered(self, node):
        """Whole windows that the node saved and the host had the chance to keep."""
        by_boot = defaultdict(list)
        for window in node.recorded:
            by_boot[window.boot].append(window)
        # Windows with samples are judged with those. A move is exact for them and rounded for the
        # rest, so it may put a neighbour in their place.
        reach = (-1, 0, 1) if any(fault.clock != "right" for fault in self._faults) else (0,)
        sampled = [at for at, window in enumerate(node.recorded) if window.has_samples]
        apart = {
            node.recorded[min(at + by, len(node.recorded) - 1)] for at in sampled for by in reach
        }
        # A power cut costs a node its last minutes.
        return [
            window
            for windows in by_boot.values()
            for window in windows[:-3]
            if window.fields[0] >= 479 and window not in apart
            if not (self._before_a_restore(window.time_ms) or _overflowed(node, window))
        ]

    def _before_a_restore(self, time_ms):
        """What came between the last backup and the loss of the database is gone, as documented."""
        emptied = [fault for fault in self._faults if fault.kind == "database emptied"]
        return any(START_MS <= time_ms <= fault.start_ms for fault in emptied)

    def _can_be_placed(self, boot):
        """Whether a synchronised host heard this boot, within two days of its first being heard."""
        first_ms, *synchronised_ms = self._outcome.boots.get(boot, [0])
        return bool(synchronised_ms) and synchronised_ms[0] - first_ms < 47 * HOUR_MS

    def _stored_summaries(self, node_id):
        rows, bad_hours = [], set()
        with closing(sqlite3.connect(self._outcome.home / "byre.db")) as db:
            sql = "SELECT hour_ms FROM summaries WHERE source = ? ORDER BY hour_ms"
            for (hour_ms,) in _rows(db, sql, node_id):
                sql = "SELECT packed FROM summaries WHERE source = ? AND hour_ms = ?"
                found = _rows(db, sql, node_id, hour_ms)
                rows += ROW.iter_unpack(found[0][0]) if found else ()
                bad_hours |= set() if found or "bad page" not in self._kinds else {hour_ms}
        return rows, lambda time_ms: time_ms - time_ms % HOUR_MS in bad_hours

    def _gaps(self, node_id, reason):
        with closing(sqlite3.connect(self._outcome.home / "byre.db")) as db:
            sql = "SELECT start_ms, end_ms FROM gaps WHERE source = ? AND reason = ?"
            return _rows(db, sql, node_id, reason)

    def _samples(self):
        with closing(sqlite3.connect(self._outcome.home / "raw.db")) as db:
            rows = _rows(db, "SELECT source, start_ms, boot FROM segments")
        damaged_ms = [f.start_ms for f in self._faults if f.kind == "raw damaged"]
        if not damaged_ms and ("file:old", HISTORY_MS, None) not in rows:
            yield "lost: raw samples of four days ago were deleted"
        if self._kinds & {"disk full", "database emptied"}:
            return
        for name, node in self._outcome.nodes.items():
            stored_ms = [start_ms + MINUTE_MS for source, start_ms, _ in rows if source == node.id]
            last_of = {window.boot: window.time_ms for window in node.recorded}
            wanted_ms = [
                window.time_ms
                for window in node.recorded
                if window.has_samples and self._can_be_placed(window.boot)
                if not _overflowed(node, window)
                if max(damaged_ms, default=0)
                < window.time_ms
                < last_of[window.boot] - 6 * MINUTE_MS
            ]
            if lost := [
                ms for ms in wanted_ms if all(abs(ms - at) > EXACT_WITHIN_MS for at in stored_ms)
            ]:
                yield f"lost: {len(lost)} of {name}'s windows of samples are not in place"

    def _patterns(self):
        if not (flap := self._outcome.nodes.get("flap")):
            return
        with closing(sqlite3.connect(self._outcome.home / "byre.db")) as db:
            stored_ms = [ms for (ms,) in _rows(db, "SELECT start_ms FROM patterns ORDER BY 1")]
        history_ms = [each.start_ms for each in self._barn.patterns if each.start_ms < START_MS]
        if [ms for ms in stored_ms if ms < START_MS] != history_ms:
            yield "moved: the cat's history has changed"
        played = [(ms, boot) for ms, boot in flap.played if not self._before_a_restore(ms)]
        wanted_ms = [ms for ms, boot in played if self._can_be_placed(boot)]
        lost = [ms for ms in wanted_ms if all(abs(ms - at) > EXACT_WITHIN_MS for at in stored_ms)]
        if lost or len(stored_ms) < len(history_ms) + len(played):
            yield f"lost: {len(lost)} passages are out of place, or some are gone"

    def _backups(self):
        """The newest holds the herd; and one still holds the samples that damage took."""
        copy = self._outcome.home.with_name("copy.db")
        files = sorted(self._outcome.backups.glob("*.zip"))
        wanted = {"byre.db": "SELECT 1 FROM sows"}
        wanted["raw.db"] = "SELECT 1 FROM segments WHERE source = 'file:old'"
        for member, sql in wanted.items():
            holding = 0
            for file in files:
                with zipfile.ZipFile(file) as archive, suppress(KeyError):
                    copy.write_bytes(archive.read(member))
                    with closing(sqlite3.connect(copy)) as db:
                        holding += bool(_rows(db, sql))
            if not holding or (member == "byre.db" and holding < len(files)):
                yield f"lost: {holding} of {len(files)} backups hold a good {member}"


def _overflowed(node, window):
    spans = [(start_ms - 5 * MINUTE_MS, end_ms) for start_ms, end_ms in node.overflowed]
    return _within(window.time_ms, spans)


def _unwatched(name):
    return f"{name}.*({HER_TAG}|cannot be watched)|{WHOLE_SITE}"


def _times(heard, words, start_ms=0, end_ms=END_MS):
    return [
        h.time_ms for h in heard if start_ms <= h.time_ms <= end_ms and re.search(words, h.text)
    ]


def _within(time_ms, spans):
    return any(start_ms - MINUTE_MS <= time_ms <= end_ms + MINUTE_MS for start_ms, end_ms in spans)


def _rows(db, sql, *values):
    try:
        return db.execute(sql, values).fetchall()
    except sqlite3.DatabaseError:
        return []
