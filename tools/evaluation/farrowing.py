"""Farrowing alarms on real sows, leaving one batch out, and whether simulated sows are as hard."""

from dataclasses import replace
from datetime import UTC
from pathlib import Path

import msgspec
import numpy as np

from byre.records import SowEvent, SowHistory
from byre.settings.sections import Herd
from byre.sim.barn import farrowing_batch
from byre.sim.barn_bouts import ONE_FEED
from byre.sow.herd_model import UNFITTED, HerdModel
from byre.sow.hours import hourly
from byre.sow.outcomes import Outcome, score
from byre.sow.refit import refit
from byre.sow.watch import explain
from byre.times import DAY_MS, HOUR_MS
from evaluation._sows import (
    CUSUM,
    HEADER,
    NO_SUMMARIES,
    START_MS,
    Case,
    print_score,
    real_sows,
    watch,
)


def fit(cases: list[Case]) -> HerdModel:
    recorded = [replace(c.history, events=(SowEvent("farrowed", c.onset_ms),)) for c in cases]
    return refit(recorded, [], UTC, UNFITTED)


def print_chances(cases: list[Case], models: dict[str, HerdModel]) -> None:
    said, happened = [], []
    for case in cases:
        found = explain(case.history, models[case.batch], Herd(), UTC, case.onset_ms)
        if signal := found.signals.get("farrowing"):
            said.extend(signal.values)
            happened.extend(case.onset_ms - found.end_ms <= DAY_MS)
    print("Chance given of farrowing within 24 h, and how often she did:")
    for low, high in ((0, 0.1), (0.1, 0.3), (0.3, 0.6), (0.6, 0.85), (0.85, 1.01)):
        rows = (np.array(said) >= low) & (np.array(said) < high)
        given, did = np.array([said, happened])[:, rows].mean(axis=1)
        print(f"  {given:4.0%} {did:4.0%}  in {rows.sum()} hours")


def print_other_alarms(outcomes: list[Outcome], days: float) -> None:
    low = sum(alarm.kind == "low_activity" for each in outcomes for alarm in each.alarms)
    again = sum(lead_ms < 0 for each in outcomes for lead_ms in each.leads_ms[1:])
    closes = [
        alarm.time_ms < each.onset_ms
        for each in outcomes
        for alarm in each.alarms
        if alarm.kind == "farrowing_close"
    ]
    print(
        f"Early alarms per 100 sow-days: {score(outcomes).false_per_100_days:.1f}. Further alarms "
        f"after an unrecorded farrowing: {again}. Second stage before the onset: {sum(closes)} of "
        f"{len(closes)}. Low-activity alarms per 100 sow-days: {100 * low / days:.1f}."
    )


def print_behaviour(name: str, cases: list[Case]) -> None:
    onsets = [(case.history, round(case.onset_ms / HOUR_MS)) for case in cases]
    up = np.array([hourly(history, hour - 72, hour + 24).up for history, hour in onsets])
    days = np.nanmean(up.reshape(len(up), 4, 24), axis=(0, 2))
    quiet = up[:, :36][np.isfinite(up[:, :36])]
    print(
        f"{name:10} up on days -3 to 0: {' '.join(f'{day:.0%}' for day in days)};"
        f" hours under 1% up {(quiet < 0.01).mean():.0%}, over half {(quiet > 0.5).mean():.0%};"
        f" SD of the 24 h difference {np.nanstd(up[:, 24:40] - up[:, :16]):.3f}"
    )


def main(data: Path) -> None:
    cases, short = real_sows(data, "activity-long-stay.csv"), real_sows(data, "activity.csv")
    batches = sorted({case.batch for case in cases})
    models = {batch: fit([case for case in cases if case.batch != batch]) for batch in batches}
    shifted = {
        batch: msgspec.structs.replace(model, rhythm=tuple(np.roll(model.rhythm, 8)))
        for batch, model in models.items()
    }
    undated = [replace(case, history=replace(case.history, events=())) for case in cases]
    batch = farrowing_batch(300, START_MS, 8, UTC, seed=101, feeds=ONE_FEED)
    simulated = [
        Case(SowHistory(sow.name, sow.events, NO_SUMMARIES, sow.shares()), sow.truth.onset_ms)
        for sow in batch
    ]

    print(HEADER)
    outcomes = [watch(case, models[case.batch]) for case in cases]
    print_score("real, long stay: onset filter", outcomes)
    print_score("  cusum", [watch(case, herd=CUSUM) for case in cases])
    print_score("  filter with no due date", [watch(c, models[c.batch]) for c in undated])
    print_score(
        "  filter with the herd's rhythm 8 h wrong", [watch(c, shifted[c.batch]) for c in cases]
    )
    print_score("real, 72 h before: onset filter", [watch(c, models[c.batch]) for c in short])
    print_score("  cusum (slack 0, limit 3.0)", [watch(case, herd=CUSUM) for case in short])
    print_score("simulated postures: onset filter", [watch(case) for case in simulated])
    print_score("  cusum", [watch(case, herd=CUSUM) for case in simulated])

    shares = [case.history.shares for case in cases]
    print_other_alarms(outcomes, sum(len(s.active) * s.interval_ms for s in shares) / DAY_MS)
    print_chances(cases, models)
    print_behaviour("real", cases)
    print_behaviour("simulated", simulated)
    fitted = msgspec.structs.replace(fit(cases), farrowings=0)
    print("The defaults are the fit to these sows." if fitted == HerdModel() else f"Fit: {fitted}")
