"""A site with flaps, driven on a virtual clock."""

from pathlib import Path

from byre.files.reeds import read_reeds
from byre.flap.runs import length_ms, swapped
from byre.monitors.flaps import check_flaps
from byre.records import Pattern
from byre.settings.sections import Cat, Settings
from byre.store import alarms, flaps, passages
from byre.times import parse_time

TRACES = Path(__file__).parent.parent / "data" / "flap-traces"


def runs_of(text):
    """`1:200 0:3` is 200 readings of the out reed, then three of none."""
    return tuple((int(run[0]), 10 * int(run[2:])) for run in text.split())


OUT = read_reeds(TRACES / "real-huebner.txt", 0)[0][0].runs
IN = swapped(OUT)
PEEK_OUT = runs_of("1:200")
# Two knocks alone pass for a slow opening; those that follow show that the cat is playing.
KNOCKS = runs_of("1:14 0:170 1:25 0:5 2:25 0:120" + " 1:6 0:12 1:12 0:4 2:30 0:90" * 6)[:-1]


class Site:
    def __init__(self, db, timezone="UTC", start="2027-01-10T12:00", **cat):
        self.db = db
        self.settings = Settings(timezone=timezone, cat=Cat(**cat))
        self.go_to(start)

    def go_to(self, text):
        self.now_ms = parse_time(text, self.settings.zone)
        self.wait(0)

    def wait(self, duration_ms):
        self.now_ms += duration_ms
        check_flaps(self.db, self.settings, self.now_ms)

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
