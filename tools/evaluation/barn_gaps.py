"""Filling the hidden hours of real sows from their own batch, beside simpler and larger models."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from byre.sow.filling import fill_hours
from byre.sow.hours import data_span, hourly
from byre.statespace.dynammo.filling import fill
from byre.statespace.dynammo.gaps import interpolate
from byre.store.filled_hours import MOST_MATES
from byre.times import HOUR_MS
from evaluation._sows import real_sows

TUNED_ON = ("batch1", "batch3", "batch6")
GAP_HOURS = (1, 3, 6, 12, 24)
DRAWS = 2


def batches(data: Path) -> dict[str, np.ndarray]:
    """Each batch as (hours, sows) on one clock."""
    histories = defaultdict(list)
    for case in real_sows(data, "activity.csv"):
        histories[case.batch].append(case.history)
    tables = {}
    for batch, sows in histories.items():
        hours = np.array([data_span(sow) for sow in sows]) // HOUR_MS
        span = int(hours.min()), int(hours.max())
        tables[batch] = np.column_stack([hourly(sow, *span).active for sow in sows])
    return tables


def hide(table: np.ndarray, hours: int, rng: np.random.Generator) -> np.ndarray:
    """One gap for each sow, or several short ones."""
    hidden = np.zeros(table.shape, bool)
    for sow, column in enumerate(table.T):
        first, last = np.flatnonzero(~np.isnan(column))[[0, -1]]
        for start in rng.integers(first + 1, last - hours, max(12 // hours, 1)):
            hidden[start : start + hours, sow] = True
    return hidden & ~np.isnan(table)


def own_hourly_mean(table: np.ndarray) -> np.ndarray:
    means = np.empty_like(table)
    for hour in range(24):
        same = np.vstack([table[hour::24], np.full(table.shape[1], np.nan)])
        same[-1] = np.where(np.isnan(same).all(axis=0), np.nanmean(table, axis=0), np.nan)
        means[hour::24] = np.nanmean(same, axis=0)
    return means


def barn(table: np.ndarray, mates: int = MOST_MATES) -> np.ndarray:
    sows = table.T
    return np.column_stack(
        [fill_hours(own, np.delete(sows, at, axis=0)[:mates]) for at, own in enumerate(sows)]
    )


METHODS = {
    "linear": interpolate,
    "her own hourly mean": own_hourly_mean,
    "byre fill on the batch": lambda table: fill(table).values,
    "the barn's, with no mates": lambda table: barn(table, 0),
    "the barn's": barn,
}


def score(tables: list[np.ndarray], methods: dict) -> None:
    rng = np.random.default_rng(0)
    masks = {
        hours: [(table, hide(table, hours, rng)) for table in tables * DRAWS] for hours in GAP_HOURS
    }
    print(f"{'gaps of, hours':28}", *(f"{hours:6}" for hours in GAP_HOURS), "   all")
    for name, method in methods.items():
        errors = [
            np.hstack([(method(np.where(at, np.nan, table)) - table)[at] for table, at in cases])
            for cases in masks.values()
        ]
        minutes = [60 * np.sqrt(np.mean(part**2)) for part in (*errors, np.hstack(errors))]
        print(f"{name:28}", *(f"{each:6.2f}" for each in minutes))


def main(data: Path) -> None:
    tables = [table for batch, table in batches(data).items() if batch not in TUNED_ON]
    sows = sum(table.shape[1] for table in tables)
    print(f"RMSE in active minutes an hour: {sows} real sows, of batches not used in tuning")
    score(tables, METHODS)
