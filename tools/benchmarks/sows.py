"""Watching a sow, and `byre replay`, `classify`, `train` and `boar`, on simulated sows."""

import tempfile
from dataclasses import replace
from datetime import UTC
from functools import partial
from pathlib import Path

from benchmarks._timing import best_cpu_s, command_cost
from byre.files.writing import sample_columns, time_column, write_pieces, write_table
from byre.herd.scores import REFIT_FARROWINGS
from byre.records import SowEvent
from byre.settings.sections import Herd
from byre.sim.barn import SimulatedSow, farrowing_batch
from byre.sow.herd_model import HerdModel
from byre.sow.refit import refit
from byre.sow.watch import history_start_ms, watch_sow
from byre.times import DAY_MS, HOUR_MS
from rig.boar_visits import START_MS, boar_visits


def time_watching() -> None:
    sow, model = SimulatedSow("sow", START_MS, START_MS + 365 * DAY_MS, UTC, 1), HerdModel()
    since_ms = sow.end_ms - DAY_MS
    for name, herd in (("default", Herd()), ("lecture", Herd(oestrus_method="lecture"))):
        summaries = sow.summaries(history_start_ms((), model, herd, since_ms))
        history = replace(sow.history(), summaries=summaries)
        call = partial(watch_sow, history, model, herd, UTC, sow.end_ms, since_ms)
        print(f"one hourly look at a sow, {name:8} {1000 * best_cpu_s(call, 20):6.1f} ms CPU")
    whole = partial(watch_sow, sow.history(), model, Herd(), UTC, sow.end_ms)
    print(f"a year of one sow at once          {1000 * best_cpu_s(whole):6.1f} ms CPU")
    histories = [
        replace(each.history(), events=(SowEvent("farrowed", each.truth.onset_ms),))
        for each in farrowing_batch(REFIT_FARROWINGS, START_MS, 8, UTC, 1)
    ]
    refit_s = best_cpu_s(lambda: refit(histories, [], UTC))
    print(f"refit to {REFIT_FARROWINGS} farrowings            {1000 * refit_s:6.1f} ms CPU")


def recording(folder: Path, hours: int, seed: int) -> Path:
    sow = SimulatedSow(f"sow{seed}", START_MS, START_MS + hours * HOUR_MS, UTC, seed)
    path = folder / f"{sow.name}-{hours}h.csv"
    write_table(path, sample_columns(sow.name, sow.samples(), UTC))
    return path


def activity_shares(folder: Path, sows: int) -> Path:
    def columns(sow: SimulatedSow) -> dict[str, object]:
        shares = sow.shares()
        names, times = [sow.name] * len(shares.active), time_column(shares.start_ms, UTC)
        return {"animal": names, "time": times, "active": shares.active}

    path = folder / "shares.csv"
    write_pieces(path, map(columns, farrowing_batch(sows, START_MS, 8, UTC, 2)))
    return path


def main() -> None:
    time_watching()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for sows in (1, 100, 1000):
            cost = command_cost("replay", activity_shares(folder, sows))
            print(f"replay {sows:4} sows' shares of 8 days {cost}")
        models = {method: folder / method for method in ("combined", "mpkf")}
        for hours in (1, 12):
            files = [recording(folder, hours, seed) for seed in range(4)]
            for method, model in models.items():
                cost = command_cost("train", *files, "--method", method, "--out", model)
                print(f"train and score 4 x {hours:2} h, {method:9}{cost}")
        for hours in (1, 24, 240):
            file = recording(folder, hours, 9)
            print(f"classify {hours:3} h, five types        {command_cost('classify', file)}")
            for method, model in models.items():
                cost = command_cost("classify", file, "--model", model)
                print(f"classify {hours:3} h, {method:18}{cost}")
        for sows in (10, 200, 2000):
            animal, start_ms, seconds, _ = boar_visits(sows, 100, 1)
            visits = {"animal": animal, "time": time_column(start_ms, UTC), "seconds": seconds}
            write_table(path := folder / "visits.csv", visits)
            print(f"boar, {sows:4} sows for 100 days      {command_cost('boar', path)}")
