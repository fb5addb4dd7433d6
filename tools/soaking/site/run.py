"""One run: builds a site, lets the faults strike, and notes what reached the farmer's phone."""

import re
import sqlite3
from base64 import b64encode
from collections import namedtuple
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import time
from pathlib import Path
from random import Random
from unittest import mock

import numpy as np

from byre.monitors import sows as sow_monitor
from byre.records import Samples, SowEvent
from byre.settings.file import save_settings
from byre.settings.sections import Notify, Settings, Storage
from byre.store import activity, flaps, herd, nodes, raw, tags
from byre.store.database import Database
from byre.times import DAY_MS, HOUR_MS
from byre.transfer.restore import restore_backup
from rig.phones import PHONE
from soaking.site.nodes import QuickNode
from soaking.site.pi import VISIT_MS, Heard, Pi
from soaking.site.world import END_MS, HISTORY_MS, START_MS, STEP_MS, YEAR_MS, Barn, Fault

FLAP = "flap"
PAGE_BYTES = 4096
RADIO, CABLE = "ble", "serial:flap"
Disk = namedtuple("Disk", "total free")
ROOMY, FULL = Disk(1 << 35, 1 << 34), Disk(1 << 35, 0)


@dataclass
class Outcome:
    heard: list[Heard]
    nodes: dict[str, QuickNode]  # by sow, and the flap
    home: Path
    backups: Path
    # For each boot of a node: when it was first heard, and first by a synchronised host.
    boots: dict[bytes, list[int]]


class Run:
    def __init__(self, folder: Path, barn: Barn, faults: list[Fault]):
        self._barn, self._faults = barn, faults
        self._home, self._backups = folder / "home", folder / "usb"
        self._boots: dict[bytes, list[int]] = {}
        self._nodes: dict[str, QuickNode] = {}
        self._clock_fault: Fault | None = None
        self._now_ms = self._stopped_ms = START_MS
        self._was_down = False
        self._restored: set[Fault] = set()

    def play(self) -> Outcome:
        self._pi = Pi(self._home, START_MS)
        with (
            mock.patch("shutil.disk_usage", lambda _: FULL if self._pi.disk_full else ROOMY),
            mock.patch("byre.store.space.HELD_BYTES", 400_000),
            mock.patch("os.fsync"),
            mock.patch.object(sow_monitor, "look_at", self._failing(sow_monitor.look_at)),
        ):
            self._build()
            for self._now_ms in range(START_MS, END_MS + 1, STEP_MS):
                self._step()
            self._pi.stop()
        return Outcome(self._pi.heard, self._nodes, self._home, self._backups, self._boots)

    def _build(self):
        barn, random = self._barn, Random(0)
        quiet = (time(22), time(6)) if barn.quiet_hours else (None, None)
        # The list of an earlier release, which names none of the kinds that must ring.
        notify = Notify((PHONE,), *quiet, ring_in_quiet_hours=("farrowing", "link_down"))
        storage = Storage(8, str(self._backups), backup_every_hours=12, backups_kept=2)
        save_settings(self._home, Settings(timezone="UTC", notify=notify, storage=storage))
        self._backups.mkdir()
        with closing(Database(self._home, durable=False)) as db:
            for name in (*barn.sows, FLAP) if barn.patterns else barn.sows:
                sow, node_id = barn.sows.get(name), random.randbytes(4).hex()
                patterns = () if sow else barn.patterns
                node = QuickNode(node_id, START_MS, random.uniform(-60, 60), sow, patterns)
                role = "tag" if sow else "flap"
                nodes.enrol(db, nodes.Enrolment(node_id, node.key, role, "", START_MS))
                self._nodes[name] = node
                if sow:
                    herd.save_sow(db, name)
                    herd.record_event(db, name, SowEvent("moved_in", HISTORY_MS))
                    herd.record_event(db, name, SowEvent("due", barn.due_ms[name]))
                    tags.fit(db, node_id, name, HISTORY_MS)
                    activity.add_summaries(db, node_id, sow.summaries(0, START_MS))
                for pattern in patterns:
                    if pattern.start_ms < START_MS:
                        flaps.put_pattern(db, node_id, pattern)
            old = Samples(np.array([HISTORY_MS]), np.ones((1, 3), np.int16))
            raw.add_samples(db, "file:old", old)
            raw.raw_database(db).close()

    def _step(self):
        pi, now_ms = self._pi, self._now_ms
        pi.true_ms = now_ms
        for node in self._nodes.values():
            node.run_until(now_ms)
        for fault in self._faults:
            if fault.start_ms == now_ms:
                self._strike(fault)
            if fault.end_ms == now_ms and fault.kind == "backup disk away":
                self._plug_in_backups()
            if fault.end_ms <= now_ms and fault.kind == "database emptied":
                self._restore(fault)
        self._follow_lasting_faults()
        was_running = pi.db is not None
        if not pi.start():
            return
        if not was_running:
            # A daemon is at work before any node has found it.
            pi.work(everything=True)
            self._was_down = None
        is_down = bool(self._active("receiver down"))
        if is_down != self._was_down:
            pi.report_link(RADIO, "cannot use Bluetooth: no adapter was found" if is_down else None)
            self._was_down = is_down
        is_round = now_ms % VISIT_MS == 0
        for name, node in self._nodes.items():
            is_new = node.recorder.boot not in self._boots
            calls = now_ms % (2 * STEP_MS) == 0 if name == FLAP else is_round
            if node.on and (calls or is_new) and (name == FLAP or not is_down):
                self._visit(node, CABLE if name == FLAP else RADIO)
        pi.work(everything=is_round)

    def _visit(self, node, link):
        if self._pi.visit(node, link):
            node.drained_ms = self._now_ms
            times_ms = self._boots.setdefault(node.recorder.boot, [self._now_ms])
            if len(times_ms) == 1 and self._pi.wrong_ms is None:
                times_ms.append(self._now_ms)

    def _active(self, kind, sow=None):
        return [
            fault
            for fault in self._faults
            if fault.kind == kind and fault.start_ms <= self._now_ms < fault.end_ms
            if sow in (None, fault.sow)
        ]

    def _follow_lasting_faults(self):
        pi, now_ms = self._pi, self._now_ms
        cuts = [fault for fault in self._faults if fault.start_ms <= now_ms <= fault.back_ms]
        if cuts and all(fault.back_ms == now_ms for fault in cuts):
            self._set_clock(cuts[-1])
            pi.power_on()
        if self._clock_fault and self._clock_fault.network_ms <= now_ms and pi.is_on:
            pi.wrong_ms = self._clock_fault = None
        pi.disk_full = bool(self._active("disk full"))
        for sow in self._barn.sows:
            node = self._nodes[sow]
            is_stuck, is_down = self._active("sensor sticks", sow), self._active("tag falls", sow)
            node.state = "stuck" if is_stuck else "fallen" if is_down else "worn"
            if self._active("tag dies", sow):
                node.cut_power(STEP_MS + 1000)
            elif self._active("reboot loop", sow):
                node.cut_power(0)

    def _set_clock(self, fault):
        if fault.clock == "right":
            self._pi.wrong_ms = self._clock_fault = None
            return
        self._clock_fault = fault
        self._pi.wrong_ms = {
            "resumes": self._stopped_ms - self._now_ms,
            "1970": 30_000 - self._now_ms,
            "a year ahead": YEAR_MS,
            "days ahead": 6 * DAY_MS,
            "a month behind": -30 * DAY_MS,
        }[fault.clock]

    def _strike(self, fault):
        pi, home = self._pi, self._home
        if fault.back_ms:
            if pi.is_on:
                self._stopped_ms = pi.read_clock().system_ms
            pi.power_off()
            for name, node in self._nodes.items():
                if fault.nodes_too:
                    # A flap runs on the mains; a tag's battery is changed meanwhile.
                    node.cut_power(fault.back_ms - fault.start_ms if name == FLAP else 5000)
        match fault.kind:
            case "clock set":
                self._set_clock(fault)
            case "bad page":
                self._damage_page(self._nodes[fault.sow].id)
            case "log damaged":
                self._damage_table("name = 'alarms'", 0)
            case "table damaged":
                self._damage_table("rootpage", fault.which)
            case "raw damaged":
                # Emptied, cut short, or with zeros after its first page.
                content, way = (home / "raw.db").read_bytes(), fault.which % 3
                zeroed = content[:16_384].ljust(len(content), b"\0")
                (home / "raw.db").write_bytes((b"", content[:20_000], zeroed)[way])
            case "database emptied":
                (home / "byre.db").write_bytes(b"")
            case "settings emptied":
                (home / "settings.toml").write_bytes(b"")
            case "backup disk away":
                with suppress(FileNotFoundError):
                    self._backups.rename(self._backups.with_name("away"))
            case "future row" if pi.db:
                # As release 0.1.0 would have imported it.
                row = self._barn.sows[fault.sow].summaries(0, HISTORY_MS + HOUR_MS)[:1].copy()
                row["start_ms"] += YEAR_MS
                with suppress(Exception):
                    activity.add_summaries(pi.db, activity.file_source(fault.sow), row)

    def _plug_in_backups(self):
        with suppress(FileNotFoundError):
            self._backups.with_name("away").rename(self._backups)

    def _restore(self, fault):
        """The farmer does what the message said, once it has come."""
        if fault in self._restored or self._pi.db or not self._pi.is_on:
            return
        told = "\n".join(heard.text for heard in self._pi.heard)
        if named := re.findall(r"cannot open.*--replace (\S+\.zip)", told):
            self._plug_in_backups()
            self._pi.disk_full = False  # room is made for it, and soon taken again
            restore_backup(Path(named[-1]), self._home, self._now_ms, replace=True)
            self._restored.add(fault)
            with closing(sqlite3.connect(self._home / "byre.db")) as db:
                known = b"".join(json for (json,) in db.execute("SELECT json FROM timelines"))
            # Those that the backup had not heard are new again.
            self._boots = {boot: ms for boot, ms in self._boots.items() if b64encode(boot) in known}

    def _damage_page(self, node_id):
        """Zeroes the page that holds an hour of her history."""
        path = self._home / "byre.db"
        with suppress(sqlite3.Error, TypeError):
            with closing(sqlite3.connect(path)) as db:
                sql = "SELECT packed FROM summaries WHERE source = ? AND hour_ms = ?"
                (packed,) = db.execute(sql, (node_id, START_MS - 20 * HOUR_MS)).fetchone()
            _zero_page(path, path.read_bytes().index(packed[:100]) // PAGE_BYTES)

    def _damage_table(self, among, which):
        path = self._home / "byre.db"
        with suppress(sqlite3.Error, TypeError):
            with closing(sqlite3.connect(path)) as db:
                sql = f"SELECT rootpage FROM sqlite_schema WHERE {among} ORDER BY name"
                pages = db.execute(sql).fetchall()
            if pages:
                _zero_page(path, pages[which % len(pages)][0] - 1)

    def _failing(self, look_at):
        def check(db, settings, model, sow, *arguments):
            if self._active("sow fails", sow):
                raise ZeroDivisionError("a bug that only her data meets")
            return look_at(db, settings, model, sow, *arguments)

        return check


def _zero_page(path, index):
    with path.open("r+b") as file:
        file.seek(index * PAGE_BYTES)
        file.write(bytes(PAGE_BYTES))
