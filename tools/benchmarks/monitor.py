"""`byre monitor` and `byre forecast` on herds, and at ten and a hundred times the size."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks._timing import command_cost

HOURS, START, HOUR = 240, np.datetime64("2026-01-01T00:00", "ms"), np.timedelta64(1, "h")
ALL = "--column a --column b --column c"
OPTIONS = {
    "one column": "--column a",
    "mpkf": "--column a --method mpkf",
    "three columns, one side": f"{ALL} --side high",
    "--every 6h": "--column a --every 6h",
    "--borrow --season 24": "--column a --borrow --season 24",
}


def main() -> None:
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        table, events = Path(folder, "in.csv"), Path(folder, "events.csv")
        for animals in 10, 100, 1000:
            animal, hour = np.indices((animals, HOURS)).reshape(2, -1)
            values = np.sin(hour * np.pi / 12) + rng.normal(size=(3, len(hour)))
            values[rng.random(values.shape) < 0.05] = np.nan
            columns = dict(zip("abc", values.round(3), strict=True))
            rows = pl.DataFrame({"animal": animal, "time": START + hour * HOUR} | columns)
            rows.write_csv(table)
            rows.filter(hour == 200).select("animal", "time").write_csv(events)
            print(f"{animals:,} animals for {HOURS} hours")
            runs = {name: options.split() for name, options in OPTIONS.items()}
            runs["three columns, --events"] = [*ALL.split(), "--events", events]
            for name, options in runs.items():
                cost = command_cost("monitor", table, "--by", "animal", *options)
                print(f"  monitor, {name:26}{cost}", flush=True)
            if animals < 1000:
                print(f"  {'forecast':35}{command_cost('forecast', table)}", flush=True)
