"""The series commands beside release 0.1.0, start-up included."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks._released import beside_release
from benchmarks.gaps import gappy, write_channels


def main() -> None:
    rng = np.random.default_rng(0)
    walk = 0.2 * rng.normal(size=(20_000, 1)).cumsum(axis=0) + rng.normal(size=(20_000, 1))
    walk[rng.random(walk.shape) < 0.05] = np.nan
    with tempfile.TemporaryDirectory() as folder:
        table, out = Path(folder, "in.csv"), ("--out", Path(folder, "out.csv"))
        write_channels(table, gappy(10_000, 6))
        for command in "fill", "segment":
            beside_release(f"{command}, 10,000 rows of 6 (target 3x)", command, table, *out)
        write_channels(table, walk)
        monitor = "monitor", table, "--column", "c0", "--method"
        beside_release("monitor by mpkf, 20,000 rows (target 2x)", *monitor, "mpkf")
        print("Small input (target: at most 0.5 s slower)")
        for rows, method in (100, "mpkf"), (100, "dlm"), (3000, "dlm"), (3000, "cusum"):
            write_channels(table, walk[:rows])
            beside_release(f"monitor by {method}, {rows:,} rows", *monitor, method)
        write_channels(table, gappy(200, 3))
        for command in "fill", "forecast", "segment", "compress":
            beside_release(f"{command}, 200 rows of 3", command, table, *out)
