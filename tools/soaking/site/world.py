"""The truth of one run: the animals, and the faults that will strike. All is drawn from a seed."""

from dataclasses import dataclass
from datetime import UTC
from functools import lru_cache
from random import Random

from byre.sim.barn import SimulatedSow
from byre.sim.barn_bouts import Truth
from byre.sim.flap_cat import cat_patterns
from byre.times import DAY_MS, HOUR_MS, MINUTE_MS

START_MS = 20_900 * DAY_MS
DAYS = 3
END_MS = START_MS + DAYS * DAY_MS
HISTORY_MS = START_MS - 4 * DAY_MS
STEP_MS = 5 * MINUTE_MS
# So many runs share their animals, and with them the run without faults.
RUNS_A_BARN = 12
CAT_EVERY = 3
SOWS = "Alba", "Britt"
YEAR_MS = 365 * DAY_MS

# These begin with a power cut.
AT_BOOT = "outage", "bad page", "log damaged", "raw damaged", "database emptied", "settings emptied"
OF_A_TAG = "tag falls", "sensor sticks", "reboot loop", "tag dies"
# Any one table or index, by its root page. It too comes with a power cut.
TABLE = "table damaged"
OTHERS = "clock set", "disk full", "receiver down", "future row", "sow fails", "backup disk away"
KINDS = (*AT_BOOT, *OF_A_TAG, *OTHERS, TABLE)


@dataclass(frozen=True)
class Barn:
    sows: dict[str, SimulatedSow]
    due_ms: dict[str, int]
    patterns: list  # of the cat, if there is one
    quiet_hours: bool


@dataclass(frozen=True)
class Fault:
    """A power cut lasts until `back_ms`. The fault itself lasts until `end_ms`."""

    kind: str
    start_ms: int
    end_ms: int
    sow: str
    back_ms: int = 0
    clock: str = "right"  # until the network is back: resumes, 1970, or so much off
    network_ms: int = 0
    nodes_too: bool = False  # tags lose their power with the host, as the flap may
    which: int = 0  # of the tables, or of the ways to damage a file

    def __str__(self) -> str:
        start, end = (f"{(ms - START_MS) / HOUR_MS:.1f}" for ms in (self.start_ms, self.end_ms))
        sow = f" ({self.sow})" * (self.kind in (*OF_A_TAG, "bad page", "future row", "sow fails"))
        words = f"{self.kind}{sow} from {start} to {end} h"
        if self.clock != "right":
            until_ms = min(self.network_ms, END_MS)
            words += f", clock {self.clock} until {(until_ms - START_MS) / HOUR_MS:.1f} h"
        return words + ", nodes too" * self.nodes_too


@lru_cache(2)
def draw_barn(number: int) -> Barn:
    random = Random(f"barn {number}")
    sows, due_ms = {}, {}
    for name in SOWS:
        onset_ms = START_MS + round(random.uniform(26, 62) * HOUR_MS)
        seed = random.getrandbits(32)
        sows[name] = SimulatedSow(name, HISTORY_MS, END_MS + DAY_MS, UTC, seed, Truth(onset_ms))
        due_ms[name] = onset_ms + round(random.gauss(0, 1) * DAY_MS)
    patterns = (
        cat_patterns(HISTORY_MS, END_MS - HOUR_MS, UTC, number) if number % CAT_EVERY == 0 else []
    )
    return Barn(sows, due_ms, patterns, quiet_hours=number % 2 == 0)


def draw_faults(seed: int) -> list[Fault]:
    """One to three. The first goes by the seed, so that a few runs meet every kind."""
    random = Random(f"faults {seed}")
    kinds = [KINDS[seed % len(KINDS)]]
    kinds += random.choices((*KINDS, "outage", "outage", "outage"), k=random.randrange(3))
    return sorted((_fault(kind, random) for kind in kinds), key=lambda fault: fault.start_ms)


def describe(seed: int) -> str:
    has_cat = seed // RUNS_A_BARN % CAT_EVERY == 0
    return "; ".join(map(str, draw_faults(seed))) + ", with a cat" * has_cat


def _fault(kind: str, random: Random) -> Fault:
    def later(time_ms: int, least_h: float, most_h: float) -> int:
        time_ms += round(random.uniform(least_h, most_h) * HOUR_MS)
        # The end of a run is left for everything to be mended and delivered.
        return min(time_ms - time_ms % STEP_MS, END_MS - 4 * HOUR_MS)

    start_ms, sow = later(START_MS, 2, 50), random.choice(SOWS)
    if kind == "clock set":
        end_ms, clock = later(start_ms, 1, 30), random.choice(("a year ahead", "a month behind"))
        return Fault(kind, start_ms, end_ms, sow, 0, clock, end_ms)
    if kind not in (*AT_BOOT, TABLE):
        return Fault(kind, start_ms, later(start_ms, 4, 40), sow)
    longest_h = random.choice((2, 8, 16, 48)) if kind == "outage" else 0.4
    back_ms = end_ms = later(start_ms, max(longest_h / 3, 0.1), longest_h)
    if kind != "outage":
        end_ms = later(back_ms, 2, 8) if kind == "database emptied" else END_MS
    clock = random.choice(
        ("right", "resumes", "resumes", "resumes", "1970", "a year ahead", "days ahead")
    )
    network_ms = random.choice((later(back_ms, 0.1, 0.3), later(back_ms, 1, 12), 2 * END_MS))
    return Fault(
        kind,
        start_ms,
        end_ms,
        sow,
        back_ms,
        clock,
        network_ms,
        random.random() < 0.25,
        random.randrange(1000),
    )
