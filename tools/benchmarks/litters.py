"""Fitting litter sizes and solving keep or cull, on simulated herds."""

import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from statsmodels.regression.mixed_linear_model import MixedLM

from benchmarks._timing import best_cpu_s, command_cost
from byre.litters.book import herd_outlook
from byre.litters.fit import DEFAULT_CURVE, DEFAULT_VARIATION, fit
from byre.litters.history import Farrowing, collect
from byre.litters.replacement import solve
from byre.records import SowEvent
from byre.settings.sections import Prices
from byre.sim.litters import simulate_records


def herd(litters: int, farms: int) -> list[Farrowing]:
    """A tenth of the litters go unrecorded, which multiplies the patterns of parities."""
    rng = np.random.default_rng(litters)
    effects = {f"farm{n}": rng.normal() for n in range(farms)}
    return simulate_records(litters // 3, DEFAULT_CURVE, DEFAULT_VARIATION, effects, rng, 0.1)[
        :litters
    ]


def time_herd(records: list[Farrowing], folder: Path) -> None:
    print(f"  fit alone         {best_cpu_s(lambda: fit(collect(records)[0])):6.2f} s CPU")
    path = folder / "litters.csv"
    rows = (f"{row.farm},{row.sow},{row.parity},{row.born_alive:.0f}\n" for row in records)
    path.write_text("farm,sow,parity,born_alive\n" + "".join(rows))
    for command in ("fit", "predict", "check", "replace"):
        print(f"  litters {command:9} {command_cost('litters', command, path)}")


def time_peer(records: list[Farrowing]) -> None:
    """The peer's model is simpler: a mean for each parity, and a sow effect that does not fade."""
    _, sows, parities, born_alive, *_ = map(np.array, zip(*records, strict=True))
    design = (parities[:, None] == np.unique(parities)).astype(float)
    peer_s = best_cpu_s(lambda: MixedLM(born_alive, design, sows).fit(), repeats=1)
    own_s = best_cpu_s(lambda: fit(collect(records)[0]))
    print(f"{len(records):,} litters: statsmodels MixedLM takes {peer_s / own_s:.0f} times as long")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for litters, farms in ((500, 1), (10_000, 2), (100_000, 20)):
            records = herd(litters, farms)
            print(f"{len(records):,} litters on {farms} farms")
            time_herd(records, Path(folder))
    records = herd(3500, 1)
    time_peer(records)
    model = fit(collect(records)[0])
    for memory in (None, 1, 2, 3):
        state = f"last {memory}" if memory else "filtered effect"
        cpu_s = best_cpu_s(lambda memory=memory: solve(model, "farm0", Prices(), memory))
        print(f"solve, {state:15} {cpu_s:6.3f} s CPU")
    events = defaultdict(list)
    for row in records:
        events[row.sow].append(SowEvent("farrowed", 0, row.parity, row.born_alive))
    cpu_s = best_cpu_s(lambda: herd_outlook(events, Prices()))
    print(f"dashboard's list, {len(events):,} sows {cpu_s:6.3f} s CPU")
