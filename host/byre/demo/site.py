"""Fills a home with the demo's history, and then plays its nodes in real time."""

from collections.abc import Iterator
from random import Random

from msgspec.structs import replace

from byre.demo.herd import DemoSow, demo_herd
from byre.ingest.service import Ingest
from byre.monitors.schedule import Monitors
from byre.settings.file import load_settings, save_settings
from byre.settings.sections import Settings
from byre.sim.barn import SimulatedSow
from byre.sim.flap import simulate
from byre.sim.flap_cat import cat_patterns
from byre.sim.node import Milligs, SimNode
from byre.sim.radio import visit
from byre.store import activity, flaps, gaps, herd, nodes, passages, tags
from byre.store.database import Database
from byre.store.nodes import Enrolment, Role
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS, SECOND_MS
from byre_shared.summary import WINDOW_MS

CAT_HISTORY_MS = 300 * DAY_MS
# Far busier than a real cat, so that a visitor sees something happen.
CAT_EVERY_MS = MINUTE_MS
CAT_ACTS = ("plain", "plain", "sniff-first", "dash", "peek")
VISIT_EVERY_MS = WINDOW_MS
LOW_BATTERY_MV = 3640


class LiveSite:
    """Simulated nodes that run the firmware's logic, and reach the store through ingest."""

    def __init__(self, db: Database, settings: Settings, now_ms: int) -> None:
        self._db = db
        self._settings = settings
        self._random = Random(1)
        self._ingest = Ingest(db)
        self._start_ms = now_ms - now_ms % WINDOW_MS
        self._visits_ms: dict[SimNode, int] = {}
        self._cat_ms = now_ms + 15 * SECOND_MS

        self._flap = self._enrol("flap", "Kitchen door")
        self._flap.battery_mv = 0
        with db.transaction():
            for pattern in cat_patterns(now_ms - CAT_HISTORY_MS, now_ms - MINUTE_MS, settings.zone):
                flaps.put_pattern(db, self._flap.id, pattern)
            for number, sow in enumerate(demo_herd(now_ms, settings.zone), 1):
                self._add_sow(sow, f"T{number:02}")
        self._visits_ms[self._enrol("tag", "T30")] = 0
        list(self._visits_ms)[5].battery_mv = LOW_BATTERY_MV

    def step(self, now_ms: int) -> None:
        """Let the nodes live until `now_ms`, and visit those whose turn it is."""
        if now_ms >= self._cat_ms:
            is_out = passages.presence(self._db, self._settings.cat).state == "out"
            act = self._random.choice(CAT_ACTS)
            trace = simulate(act, self._random, direction="in" if is_out else "out")
            self._flap.play_reeds(now_ms, trace.runs)
            self._cat_ms = now_ms + CAT_EVERY_MS
        visit(self._flap, self._ingest.open("ble"), now_ms)
        for node, due_ms in self._visits_ms.items():
            if now_ms >= due_ms:
                talk = self._ingest.open("ble")
                talk.signal_dbm = self._random.randint(-84, -58)
                visit(node, talk, now_ms)
                self._visits_ms[node] = now_ms + VISIT_EVERY_MS

    def _add_sow(self, sow: DemoSow, tag_name: str) -> None:
        db, entry = self._db, sow.entry
        herd.save_sow(db, entry.name, entry.room, entry.pen, entry.batch)
        for event in sow.events:
            herd.record_event(db, entry.name, event)
        node = self._enrol("tag", tag_name, sow.life)
        node.battery_mv = self._random.randint(3880, 4120)
        tags.fit(db, node.id, entry.name, sow.life.start_ms)
        heard_until_ms = self._start_ms
        if sow.gap:
            gaps.add_gap(db, node.id, sow.gap)
            activity.add_summaries(db, node.id, sow.life.summaries(sow.gap.end_ms, self._start_ms))
            heard_until_ms = sow.gap.start_ms
        activity.add_summaries(db, node.id, sow.life.summaries(0, heard_until_ms))
        self._visits_ms[node] = 0

    def _enrol(self, role: Role, name: str, sow: SimulatedSow | None = None) -> SimNode:
        node_id, key = self._random.randbytes(4).hex(), nodes.new_identity()[1]
        nodes.enrol(self._db, Enrolment(node_id, key, role, name, self._start_ms))
        return SimNode(node_id, key, self._start_ms, _samples(sow, self._start_ms) if sow else ())


def build_site(db: Database, now_ms: int) -> LiveSite:
    """Fill an empty home, and run the monitors over its history."""
    settings = load_settings(db.home)
    cat = replace(settings.cat, names=("Pepper",))
    settings = replace(settings, site="Demo farm", simulated=True, cat=cat)
    save_settings(db.home, settings)
    live = LiveSite(db, settings, now_ms)
    live.step(now_ms)
    Monitors(db).run(settings, now_ms)
    return live


def _samples(sow: SimulatedSow, start_ms: int) -> Iterator[Milligs]:
    for from_ms in range(start_ms, sow.end_ms, HOUR_MS):
        yield sow.samples(from_ms, from_ms + HOUR_MS).mg
