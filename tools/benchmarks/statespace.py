"""The general filter and smoother beside statsmodels, and `byre monitor` and `byre validate`."""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import _peers
from benchmarks._timing import best_cpu_s, command_cost
from byre import statespace as ss
from byre.records import Floats
from rig.levels import draw, sow_like_models, with_gaps


def main() -> None:
    rng = np.random.default_rng(5)

    def walks(*shape: int, missing: float = 0.05) -> Floats:
        values = 500 + 0.2 * rng.normal(size=shape).cumsum(axis=-1) + rng.normal(size=shape)
        return np.where(rng.random(shape) < missing, np.nan, values)

    growth = ss.compose(ss.trend(0.04, 1e-4))
    daily = ss.compose(ss.level(0.04), ss.seasonal(24, 3, 1e-3))
    turn = np.linalg.qr(rng.normal(size=(30, 30)))[0]
    wide = ss.Dlm(rng.normal(size=(166, 30)), 0.98 * turn, np.ones(166), np.eye(30))
    print("Filter and smoother, microseconds of CPU a tick")
    _compare("trend, 200,000 ticks", growth, walks(1, 200_000, missing=0))
    _compare("the same, 5% missing", growth, walks(1, 200_000))
    _compare("level and rhythm, 100,000 ticks, 5% missing", daily, walks(1, 100_000))
    _compare("trend, 5,000 series of 20, 5% missing", growth, walks(5000, 20))
    _compare("trend, one series of 200, 5% missing", growth, walks(1, 200))
    _compare(
        "166 channels, 30 states, 100,000 ticks",
        wide,
        with_gaps(rng, rng.normal(size=(1, 100_000, 166)), 0.02, 100),
    )
    _compare("the same, 2,000 ticks, 5% of cells missing", wide, walks(1, 2000, 166))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "series.csv")
        for series, ticks in ((1, 100), (2000, 12), (20_000, 12), (1, 100_000)):
            cow, day = np.indices((series, ticks)).reshape(2, -1)
            pl.DataFrame({"cow": cow, "day": day, "y": walks(series, ticks).ravel()}).write_csv(
                path
            )
            for method in ("cusum", "dlm", "mpkf"):
                cost = command_cost(
                    "monitor", path, "--column", "y", "--by", "cow", "--method", method
                )
                print(f"monitor {method:5} {series:6,} series of {ticks:7,}  {cost}", flush=True)
        V, W = sow_like_models()
        for hours in (1, 24, 240):
            x, y, z = draw(rng, V[1], W[2], hours * 14_400).round().T / 1000
            time = np.datetime64("2027-01-01T00:00:00.000") + 250 * np.arange(len(x))
            pl.DataFrame({"time": time, "x": x, "y": y, "z": z}).write_csv(path)
            print(f"validate {hours:3} h  {command_cost('validate', path, '--units', 'g')}")


def _compare(name: str, model: ss.Dlm, series: Floats) -> None:
    ticks = series.shape[0] * series.shape[1]
    ours = best_cpu_s(lambda: ss.smooth(ss.kalman_filter(model, series)), 2) / ticks
    line = f"  {name:46} byre {ours * 1e6:7.2f}"
    if find_spec("statsmodels"):
        part = series[:200, : 50_000 if model.channels == 1 else 150]
        calls = [
            _peers.statsmodels_smoother(part, model, univariate) for univariate in (False, True)
        ]
        theirs = min(best_cpu_s(call, 2) for call in calls) / (part.shape[0] * part.shape[1])
        line += f", statsmodels {theirs * 1e6:7.2f}: {theirs / ours:4.1f}x"
    print(line, flush=True)
