"""The general filter and smoother on usual models beside their peers, and `byre validate`."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks._peers import race_smoothers
from benchmarks._timing import command_cost
from byre import statespace as ss
from byre.records import Floats
from rig.levels import draw, sow_like_models, with_gaps


def main() -> None:
    rng = np.random.default_rng(5)

    def walks(*shape: int, missing: float = 0.05) -> Floats:
        values = 500 + 0.2 * rng.normal(size=shape).cumsum(axis=1) + rng.normal(size=shape)
        return np.where(rng.random(shape) < missing, np.nan, values)

    growth = ss.compose(ss.trend(0.04, 1e-4))
    daily = ss.compose(ss.level(0.04), ss.seasonal(24, 3, 1e-3))
    turn = np.linalg.qr(rng.normal(size=(30, 30)))[0]
    wide = ss.Dlm(rng.normal(size=(166, 30)), 0.98 * turn, np.ones(166), np.eye(30))
    print("Filter and smoother, ns a tick")
    race_smoothers("trend, 200,000 ticks", growth, walks(1, 200_000, 1, missing=0))
    race_smoothers("the same, 5% missing", growth, walks(1, 200_000, 1))
    race_smoothers("level and rhythm, 100,000 ticks, 5% missing", daily, walks(1, 100_000, 1))
    race_smoothers("trend, 5,000 series of 20, 5% missing", growth, walks(5000, 20, 1))
    race_smoothers("trend, one series of 200, 5% missing", growth, walks(1, 200, 1))
    long = with_gaps(rng, rng.normal(size=(1, 100_000, 166)), 0.02, 100)
    race_smoothers("166 channels, 30 states, 100,000 ticks", wide, long)
    race_smoothers("the same, 2,000 ticks, 5% of cells missing", wide, walks(1, 2000, 166))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "series.csv")
        V, W = sow_like_models()
        for hours in (1, 24, 240):
            x, y, z = draw(rng, V[1], W[2], hours * 14_400).round().T / 1000
            time = np.datetime64("2027-01-01T00:00:00.000") + 250 * np.arange(len(x))
            pl.DataFrame({"time": time, "x": x, "y": y, "z": z}).write_csv(path)
            print(f"validate {hours:3} h  {command_cost('validate', path, '--units', 'g')}")
