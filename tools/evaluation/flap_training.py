"""Self-training through 3,600 simulated patterns with 4% faults, scored on 1,200 more."""

from pathlib import Path

from byre.cli.site import print_table
from rig.flap_year import FAULTY, Owner, count_wrong, deep_peek, live_through, year_of_traces

SEEDS = range(200, 205)
LIVED, SCORED, RETRAIN_EVERY = 3600, 1200, 600
FAULTS = {"peeks, play, wind": FAULTY, "peeks beyond the reed": (deep_peek,)}
OWNERS = {
    "none": Owner(0, 0),
    "half of the errors": Owner(0.5, 0),
    "those, and 1% of right verdicts spoilt": Owner(0.5, 0.01),
    "only 5% of right verdicts spoilt": Owner(0, 0.05),
}


def main(data: Path) -> None:
    rows = []
    for faults, kinds in FAULTS.items():
        years = [year_of_traces(seed, LIVED + SCORED, kinds) for seed in SEEDS]
        before = [count_wrong(year[LIVED:], None) for year in years]
        for corrections, owner in OWNERS.items():
            models = [[*live_through(year[:LIVED], owner, RETRAIN_EVERY)][-1] for year in years]
            after = [count_wrong(y[LIVED:], model) for y, model in zip(years, models, strict=True)]
            worse = sum(end > start for start, end in zip(before, after, strict=True))
            rows.append([faults, corrections, sum(before), sum(after), f"{worse} of {len(years)}"])
    print_table(["Faults", "Corrections", "Wrong before", "Wrong after", "Flaps left worse"], rows)
