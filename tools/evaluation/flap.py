"""The flap decoder beside the talk's rule, on the given traces and on simulated flaps."""

import csv
from dataclasses import replace
from pathlib import Path
from random import Random

from byre.cli.site import print_table
from byre.files.reeds import read_reeds
from byre.flap.runs import Runs
from byre.flap.talk import anatomy
from byre.sim.flap import KINDS, Flap, random_flap, simulate
from rig.flap_year import passages_in

# The decoder's durations were adjusted on flaps from `random_flap` with the seed 1.
SEED = 2
TRACES_A_KIND = 500


def main(data: Path) -> None:
    with (data / "flap-traces" / "expected.csv").open() as file:
        given = [
            (read_reeds(data / "flap-traces" / row["file"], 0)[0][0].runs, row["passages"].split())
            for row in csv.DictReader(file)
        ]
    for name, rule in (("byre", passages_in), ("the talk's rule", _by_the_talk)):
        right = sum(list(rule(runs)) == passages for runs, passages in given)
        print(f"Given traces (one real, the rest simulated), {name}: {right} of {len(given)}")

    rng, rows = Random(SEED), []
    for kind in KINDS:
        row = []
        for draw in (random_flap, _outside_tuned_range):
            traces = [simulate(kind, rng, draw(rng)) for _ in range(TRACES_A_KIND)]
            for rule in (passages_in, _by_the_talk):
                row.append(sum(rule(t.runs) == t.passages for t in traces) / len(traces))
        rows.append(row)
    rows.append([sum(column) / len(column) for column in zip(*rows, strict=True)])
    print(f"\nSimulated, {TRACES_A_KIND} flaps a cell: traces with exactly the right passages")
    print_table(
        ["Kind", "New flaps: byre", "talk", "Outside the tuned range: byre", "talk"],
        [
            [kind, *(f"{share:.1%}" for share in row)]
            for kind, row in zip([*KINDS, "all"], rows, strict=True)
        ],
    )


def _by_the_talk(runs: Runs) -> tuple[str, ...]:
    direction = anatomy(runs).direction
    return (direction,) if direction else ()


def _outside_tuned_range(rng: Random) -> Flap:
    """A flap with one setting beyond any that `random_flap` gives."""
    flap = random_flap(rng)
    return rng.choice(
        [
            replace(flap, period_s=rng.uniform(0.48, 0.56)),
            replace(flap, period_s=rng.uniform(1.0, 1.15)),
            replace(flap, damping=rng.uniform(0.04, 0.06)),
            replace(flap, damping=rng.uniform(0.3, 0.5)),
            replace(flap, drop_out=rng.uniform(0.03, 0.08)),
            replace(flap, out_reed_deg=(6, rng.uniform(12, 26))),
            replace(flap, in_reed_deg=(rng.uniform(0.5, 1.1), rng.uniform(6, 12))),
        ]
    )
