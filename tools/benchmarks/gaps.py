"""Filling, forecasting, segmenting and compressing simulated tables."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from statsmodels.tsa.statespace.dynamic_factor_mq import DynamicFactorMQ

from benchmarks._race import best_wall_s
from benchmarks._timing import command_cost
from byre.files.writing import write_table
from byre.statespace.dynammo.filling import fill
from rig.series import hide, waves


def gappy(ticks: int, channels: int) -> np.ndarray:
    """A tenth of it occluded, and a twentieth blacked out."""
    values = waves(ticks, channels, seed=ticks, pairs=4)
    values[hide(values.shape, 30, 1) | hide(values.shape, 30, 2, channels, 0.05)] = np.nan
    return values


def write_channels(path: Path, values: np.ndarray) -> None:
    write_table(path, {f"c{at}": column for at, column in enumerate(values.round(4).T)})


def against_peer(label: str, values: np.ndarray) -> None:
    def peer() -> None:
        with warnings.catch_warnings(action="ignore"):  # five iterations do not converge
            model = DynamicFactorMQ(pd.DataFrame(values), factors=15, idiosyncratic_ar1=False)
            model.fit(maxiter=5, disp=False).predict(information_set="smoothed")

    own_s, peer_s = best_wall_s(lambda: fill(values), 2), best_wall_s(peer, 1)
    print(f"{label}: {own_s:.1f} s; DynamicFactorMQ takes {peer_s / own_s:.1f} times as long")


def scaling_with_length() -> None:
    for ticks in (1000, 10_000, 100_000):
        values = gappy(ticks, 6)
        wall_s = best_wall_s(lambda values=values: fill(values), 1)
        print(f"fill, 6 channels, {ticks:7,} ticks: {wall_s / ticks * 1e3:.2f} ms a tick")


def main() -> None:
    against_peer("fill, 1,000 ticks of 150 channels", gappy(1000, 150))
    scaling_with_length()
    with tempfile.TemporaryDirectory() as folder:
        table, out, packed = (Path(folder, name) for name in ("in.csv", "out.csv", "packed"))
        for ticks, channels in ((200, 3), (1000, 40), (10_000, 40)):
            write_channels(table, gappy(ticks, channels))
            print(f"{ticks:,} rows of {channels} columns")
            for command in ("fill", "forecast", "segment"):
                print(f"  {command:11}{command_cost(command, table, '--out', out)}")
            print(f"  compress   {command_cost('compress', table, '--out', packed)}")
            print(f"  decompress {command_cost('decompress', packed, '--out', out)}")
