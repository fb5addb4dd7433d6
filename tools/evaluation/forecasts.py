"""`byre forecast` a day ahead on real series with a daily rhythm, beside plain forecasts."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from byre.records import Floats
from byre.statespace.dynammo.blend import NINETY
from byre.statespace.dynammo.filling import forecast

# The past (ticks, channels), and the day that followed.
Case = tuple[Floats, Floats]


def _cat(data: Path, every: str, day: int, days: int) -> Iterator[Case]:
    times = pl.read_csv(data / "cat-passages" / "passages.csv", try_parse_dates=True)["time"]
    counted = times.unique().dt.truncate(every).value_counts().sort("time")
    counts = counted.upsample("time", every=every)["count"].fill_null(0).to_numpy()[:, None] * 1.0
    for end in range(days * day, len(counts) - day, 6 * day + day // 4):
        if counts[end - days * day : end].any():
            yield counts[end - days * day : end], counts[end : end + day]


def _cows(data: Path) -> Iterator[Case]:
    """Every two hours, and each column in its own sd. The third day is the one before calving."""
    cows = pl.read_csv(data / "calving" / "activity.csv")
    for cow in cows.partition_by("animal"):
        values = cow.select("totalsteps", "hourslying", "rumination").to_numpy()
        values = values[:, ~np.isnan(values).any(axis=0)]
        if len(values) == 36:
            values = values / values.std(axis=0)
            yield values[:24], values[24:]


def _sows(data: Path) -> Iterator[Case]:
    """From two days of a sow that has farrowed."""
    sows = pl.read_csv(data / "farrowing" / "activity.csv")
    for sow in sows.partition_by("animal"):
        hours = sow["active"].to_numpy()[-72 * 4 :].reshape(-1, 4).mean(axis=1)[:, None]
        if np.isfinite(hours).all():
            yield hours[:48], hours[48:]


def main(data: Path) -> None:
    print(f"{'RMSE, real data':46} cases    byre  time of day  last day    mean  in 90% interval")
    for name, cases in {
        "Cat's passages an hour, from 7 days": _cat(data, "1h", 24, 7),
        "Cat's passages an hour, from 28 days": _cat(data, "1h", 24, 28),
        "Cat's passages in 15 minutes, from 14 days": _cat(data, "15m", 96, 14),
        "Cows' steps, lying and rumination, from 2 days": _cows(data),
        "Sows' hourly activity, from 2 days": _sows(data),
    }.items():
        squares, held = [], []
        for past, truth in cases:
            day = len(truth)
            found = forecast(past, day, period=day)
            usual = past.reshape(-1, *truth.shape).mean(axis=0)
            guesses = found.values, usual, past[-day:], past.mean(axis=0)
            squares.append([np.mean((guess - truth) ** 2) for guess in guesses])
            held.append(np.mean(np.abs(found.values - truth) <= NINETY * found.sd))
        own, usual, last, mean = np.sqrt(np.mean(squares, axis=0))
        print(
            f"{name:46} {len(held):5} {own:7.4f} {usual:12.4f} {last:9.4f} {mean:7.4f} "
            f"{np.mean(held):9.1%}"
        )
