"""The ten hours of data/cow-leg as the logger took them, for the simulated sensor to play."""

from pathlib import Path

import polars


def read_cow_leg(data: Path):
    """Offsets in ms, and milli-g. Picking 4 Hz from the uneven rate is left to the firmware."""
    rows = polars.read_csv(data / "cow-leg/cow01.csv", try_parse_dates=True)
    time_ms = rows["time"].dt.epoch("ms").to_numpy()
    return time_ms - time_ms[0], (rows.select("x", "y", "z").to_numpy() * 1000).round()
