"""A site with flaps, driven on a virtual clock."""

from pathlib import Path

from msgspec.structs import replace

from byre.files.reeds import read_reeds
from byre.flap.runs import length_ms, swapped
from byre.ingest.service import Ingest
from byre.monitors.flaps import check_flaps
from byre.records import Pattern
from byre.settings.sections import Cat, Notify, Settings
from byre.sim.node import SimNode
from byre.sim.radio import visit
from byre.store import alarms, flaps, nodes, passages
from byre.times import parse_time
from byre_shared.summary import SAMPLE_MS
from rig.phones import PHONE, receive

TRACES = Path(__file__).parent.parent / "data" / "flap-traces"


def runs_of(text):
    """`1:200 0:3` is 200 readings of the out reed, then three of none."""
    return tuple((int(run[0]), 10 * int(run[2:])) for run in text.split())


OUT = read_reeds(TRACES / "real-huebner.txt", 0)[0][0].runs
IN = swapped(OUT)
PEEK_OUT = runs_of("1:200")
# Two knocks alone pass for a slow opening; those that follow show that the cat is playing.
KNOCKS = runs_of("1:14 0:170 1:25 0:5 2:25 0:120" + " 1:6 0:12 1:12 0:4 2:30 0:90" * 6)[:-1]


class FlapNode(SimNode):
    """It has no samples to take, so it can skip the hours in which its reeds are still."""

    def _sample_until(self, until_ms):
        self._index = until_ms // SAMPLE_MS + 1
        self._clock_ms = until_ms
        self._tend()

    def _turn(self):
        if not self.on:
            self._index = max(self._index, self._back_ms // SAMPLE_MS)
        super()._turn()


class Site:
    def __init__(self, db, timezone="UTC", start="2027-01-10T12:00", **cat):
        self.db = db
        self.settings = Settings(timezone=timezone, cat=Cat(**cat), notify=Notify((PHONE,)))
        self.go_to(start)

    def go_to(self, text):
        self.now_ms = parse_time(text, self.settings.zone)
        self.wait(0)

    def wait(self, duration_ms):
        self.now_ms += duration_ms
        check_flaps(self.db, self.settings, self.now_ms)

    def change(self, **cat):
        self.settings = replace(self.settings, cat=replace(self.settings.cat, **cat))
        self.wait(0)

    def set(self, state):
        said = passages.set_presence(self.db, self.settings.cat, state, self.now_ms)
        self.wait(0)
        return said

    def enrol(self, name=""):
        node_id, key = nodes.new_identity()
        nodes.enrol(self.db, nodes.Enrolment(node_id, key, "flap", name, self.now_ms))
        return FlapNode(node_id, key, self.now_ms)

    def deliver(self, node):
        with Ingest(self.db) as ingest:
            assert visit(node, ingest.open("sim", None), self.now_ms)

    def hear(self, node):
        self.deliver(node)
        self.wait(0)

    def push(self, node, runs):
        """Move the node's flap, and let the pattern close. The host has yet to hear of it."""
        node.run_until(self.now_ms)
        node.play_reeds(self.now_ms, runs)
        self.now_ms += length_ms(runs) + 11_000
        node.run_until(self.now_ms)

    def messages(self):
        """The text of each that is sent now."""
        sent = receive(self.db, self.settings, self.now_ms)
        return [f"{message.title}\n{message.body}" for message in sent]

    def play(self, runs, flap="door"):
        pattern = Pattern(self.now_ms, runs)
        flaps.put_pattern(self.db, flap, pattern)
        self.wait(length_ms(runs) + 10_100)
        return pattern

    def stream(self, runs, step_ms=250):
        """Send the pattern as it grows, and yield at each step until it has closed."""
        start_ms = self.now_ms
        for elapsed_ms in range(step_ms, length_ms(runs) + 10_000, step_ms):
            so_far, left_ms = [], elapsed_ms
            for state, duration_ms in (*runs, (0, 10_000)):
                if left_ms > 0:
                    so_far.append((state, min(duration_ms, left_ms)))
                left_ms -= duration_ms
            flaps.put_pattern(self.db, "door", Pattern(start_ms, tuple(so_far), closed=False))
            self.wait(step_ms)
            yield elapsed_ms
        flaps.put_pattern(self.db, "door", Pattern(start_ms, runs))
        self.wait(step_ms)

    @property
    def presence(self):
        return passages.presence(self.db, self.settings.cat)

    @property
    def feed(self):
        return [(c.kind, c.passage.verdict) for c in passages.changes_after(self.db, 0)]

    def alarms(self, kind):
        logged = alarms.recent(self.db)
        return [each.alarm for each in logged if each.alarm.kind == kind and not each.withdrawn_ms]
