"""`byre fill`, `forecast` and `compress` on the chlorine and motion-capture data."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.interpolate import CubicSpline

from benchmarks._released import beside_release
from benchmarks.gaps import against_peer, scaling_with_length, write_channels
from byre.statespace.dynammo.blend import NINETY
from byre.statespace.dynammo.compression import BYTES, METHODS, best_coder
from byre.statespace.dynammo.filling import fill, forecast
from byre.statespace.dynammo.gaps import interpolate

TARGETS = {
    ("chlorine", "occlusion"): 0.0215,
    ("chlorine", "blackout"): 0.0200,
    ("mocap", "occlusion"): 3.9,
    ("mocap", "blackout"): 7.2,
}
AHEAD = 24


def spline(values: np.ndarray) -> np.ndarray:
    """Cubic, with the nearest value at the ends."""
    ticks, columns = np.arange(len(values)), []
    for column in values.T:
        at = ticks[~np.isnan(column)]
        columns.append(CubicSpline(at, column[at])(ticks.clip(at[0], at[-1])))
    return np.column_stack(columns)


def missing_value_svd(values: np.ndarray, rank: int) -> np.ndarray:
    filled = interpolate(values)
    for _ in range(20):
        centred = filled - filled.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred)[1][:, -rank:]
        filled = np.where(np.isnan(values), filled - centred + centred @ axes @ axes.T, values)
    return filled


BASELINES = {
    "linear": interpolate,
    "spline": spline,
    "SVD, rank 5": lambda values: missing_value_svd(values, 5),
    "SVD, rank 15": lambda values: missing_value_svd(values, 15),
}


def rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def score_fill(truth: np.ndarray, masks: list[np.ndarray], label: str, target: float) -> None:
    errors, held = [], []
    for mask in masks:
        values = np.where(mask, np.nan, truth)
        found = fill(values)
        fills = [*(method(values) for method in BASELINES.values()), found.values]
        errors.append([rmse((each - truth)[mask]) for each in fills])
        held.append(np.mean((np.abs(found.values - truth) <= NINETY * found.sd)[mask]))
    figures = "".join(f"{error:13.3g}" for error in (*np.mean(errors, axis=0), target))
    print(f"{label:20}{figures}{np.mean(held):9.1%} ({min(held):.0%} to {max(held):.0%})")


def score_forecast(name: str, truth: np.ndarray) -> None:
    errors, held = [], []
    for start in np.linspace(len(truth) * 0.6, len(truth) - AHEAD, 5).astype(int):
        found, real = forecast(truth[:start], AHEAD), truth[start : start + AHEAD]
        errors.append([rmse(found.values - real), rmse(truth[start - 1] - real)])
        held.append(np.mean(np.abs(found.values - real) <= NINETY * found.sd))
    own, last = np.mean(errors, axis=0)
    print(f"{name:20}RMSE {own:.3g}; last value {last:.3g}; in the interval {np.mean(held):.1%}")


def score_compression(name: str, truth: np.ndarray) -> None:
    for ratio in (5, 10, 30):
        coder = best_coder(truth, size := BYTES * truth.size / ratio)
        kept = {method: choose(coder, coder.room(size)) for method, choose in METHODS.items()}
        errors = {method: (coder.error(at) / truth.size) ** 0.5 for method, at in kept.items()}
        print(f"{name:9} ratio {ratio:2} ", *(f" {m} {error:.3g}" for m, error in errors.items()))


def main(data: Path) -> None:
    folder, names = data / "gap-filling", ("chlorine", "mocap")
    tables = {name: np.loadtxt(folder / f"{name}.csv", delimiter=",", skiprows=1) for name in names}
    masks = {name: np.load(folder / f"{name}-masks.npz") for name in names}
    print("Mean RMSE over three masks, real data, and the share of cells in the 90% interval")
    print(" " * 20 + "".join(f"{name:>13}" for name in (*BASELINES, "byre", "target")))
    for (name, kind), target in TARGETS.items():
        chosen = [masks[name][f"{kind}{number}"] for number in range(3)]
        score_fill(tables[name], chosen, f"{name}, {kind}", target)
    print(f"\nForecasts {AHEAD} ticks ahead, from five starts")
    for name, truth in tables.items():
        score_forecast(name, truth)
    print("\nRMSE after compression")
    for name, truth in tables.items():
        score_compression(name, truth)
    print()
    for kind in ("occlusion", "blackout"):
        hidden = masks["chlorine"][f"{kind}0"]
        against_peer(f"chlorine, {kind}", values := np.where(hidden, np.nan, tables["chlorine"]))
        with tempfile.TemporaryDirectory() as scratch:
            write_channels(table := Path(scratch, "in.csv"), values)
            out = "--out", Path(scratch, "out.csv")
            beside_release("the whole command (target 4x)", "fill", table, *out)
    scaling_with_length()
