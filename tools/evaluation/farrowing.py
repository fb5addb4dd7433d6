"""Farrowing alarms on real sows, leaving one batch out, and whether simulated sows are as hard."""

from dataclasses import replace
from datetime import UTC
from itertools import compress, pairwise
from pathlib import Path

import msgspec
import numpy as np

from byre.records import SowEvent, SowHistory
from byre.settings.sections import Herd
from byre.sim.barn import farrowing_batch
from byre.sim.barn_bouts import ONE_FEED
from byre.sow.herd_model import UNFITTED, HerdModel
from byre.sow.hours import data_span, hourly
from byre.sow.onset import AFTER_H, evidence, filter_onsets
from byre.sow.outcomes import Outcome, score
from byre.sow.refit import refit
from byre.sow.room import stir_of
from byre.sow.usual import usual
from byre.sow.watch import NEW_H
from byre.times import DAY_MS, HOUR_MS
from evaluation._bad_days import between, due_later, staying_down, stirred
from evaluation._sows import (
    CUSUM,
    HEADER,
    NO_SUMMARIES,
    START_MS,
    Case,
    print_score,
    real_sows,
    rooms,
    watch,
)

HORIZONS_H = 6, 12, 24


def with_litter(case: Case) -> Case:
    events = (*case.history.events, SowEvent("farrowed", case.onset_ms))
    return replace(case, history=replace(case.history, events=events))


def fit(cases: list[Case]) -> HerdModel:
    return refit([with_litter(case).history for case in cases], [], UTC, UNFITTED)


def print_chances(cases: list[Case], models: dict[str, HerdModel], after_h: int) -> None:
    """Of every hour in which a forecast is shown, until that long after her onset."""
    said, ahead_h = [], []
    for room, observed in rooms(cases, models, Herd()):
        unrests = [each.unrest for each in observed]
        for case, seen in zip(room, observed, strict=True):
            hours, due_ms = seen.hours, case.history.events[0].time_ms
            normal = usual(hours, seen.model.rhythm, UTC, stir_of(unrests, *seen.span))
            onsets = filter_onsets(evidence(hours, normal), hours.first, due_ms, seen.model)
            last_ms = case.onset_ms + after_h * HOUR_MS
            shown = (hours.known_hours >= NEW_H) & (hours.end_ms < last_ms)
            said.append([onsets.chance_within(h)[shown] for h in HORIZONS_H])
            ahead_h.append((case.onset_ms - hours.end_ms[shown]) / HOUR_MS)
    chances, ahead_h = np.hstack(said), np.hstack(ahead_h)
    print(f"Mean chance given, how often it came true, and hours, to {after_h} h after the onset:")
    print(" " * 12 + "".join(f"{f'within {h} h':>18}" for h in HORIZONS_H))
    for low, high in pairwise((0, 0.1, 0.3, 0.6, 0.85, 1)):
        cells = [
            f"{chance[rows].mean():7.0%} {(ahead_h[rows] <= h).mean():4.0%} {rows.sum():5}"
            for h, chance in zip(HORIZONS_H, chances, strict=True)
            for rows in [(chance > low) & (chance <= high)]
        ]
        print(f"{low:4.0%} to {high:4.0%}{''.join(cells)}")


def hours_after(outcomes: list[Outcome], kind: str) -> list[list[float]]:
    """For each sow, from her onset to each alarm of that kind."""
    return [
        [(alarm.time_ms - each.onset_ms) / HOUR_MS for alarm in each.alarms if alarm.kind == kind]
        for each in outcomes
    ]


def print_other_alarms(outcomes: list[Outcome]) -> None:
    again = sum(lead_ms < 0 for each in outcomes for lead_ms in each.leads_ms[1:])
    closes = np.concatenate(hours_after(outcomes, "farrowing_close"))
    print(
        f"Early alarms per 100 sow-days: {score(outcomes).false_per_100_days:.1f}. Further alarms "
        f"after an unrecorded farrowing: {again}. Second stage before the onset: "
        f"{(closes < 0).sum()} of {len(closes)}."
    )
    errors_h = [error for each in outcomes if (error := score([each]).mean_error_h) is not None]
    print(f"Timing error: median {np.median(errors_h):.1f} h, largest {max(errors_h):.0f} h.")
    starts = hours_after(outcomes, "farrowing_started")
    first = np.array([hers[0] for hers in starts if hers])
    print(
        f"First `farrowing_started` from 3 h before to 6 h after the onset: "
        f"{((first >= -3) & (first <= 6)).sum()} of {len(outcomes)}; earlier {(first < -3).sum()}, "
        f"later {(first > 6).sum()}, median {np.median(first):+.1f} h; "
        f"further ones {sum(map(len, starts)) - len(first)}."
    )


def print_staying_down(cases: list[Case], models: dict[str, HerdModel]) -> None:
    long = [data_span(case.history)[1] >= case.onset_ms + 2 * DAY_MS for case in cases]
    print("Low activity, with her time up cut by 80% from 6 h after the onset (simulated illness):")
    for name, recorded in ("farrowing not recorded", False), ("farrowing recorded", True):
        chosen = [with_litter(case) if recorded else case for case in cases]
        ill, well = (
            hours_after(watch(each, models), "low_activity")
            for each in (staying_down(chosen), chosen)
        )
        found = [min(h for h in [*hers, np.inf] if h > 6) for hers in compress(ill, long)]
        print(
            f"  {name}: found by hour 48 in {sum(h <= 48 for h in found)} of {len(found)}, median "
            f"hour {np.median(found):.0f}; "
            f"any alarm in {sum(map(bool, well))} of {len(well)} unchanged"
        )


def print_bad_days(cases: list[Case], models: dict[str, HerdModel]) -> None:
    for hours in 4, 8:
        print_score(f"  the room stirred for {hours} h", watch(stirred(cases, hours), models))
    print_score("  due dates a week late", watch(due_later(cases, 7), models))
    print_score("  due dates a week early", watch(due_later(cases, -7), models))
    print_score("  no due date", watch(due_later(cases, None), models))
    late = watch(between(cases, -24, np.inf), models)
    print_score("  data from 24 h before the onset", late)
    noticed = sum(bool(each.leads_ms) and each.leads_ms[0] >= 3 * HOUR_MS for each in late)
    false = [
        sum(bool(each.leads_ms) for each in watch(between(cases, first_h, first_h + 24), models))
        for first_h in (-72, -56)
    ]
    print(f"    with 3 h notice: {noticed}; alarms on a first day from 72 h, 56 h before: {false}")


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
    batch = farrowing_batch(300, START_MS, 8, UTC, seed=101, feeds=ONE_FEED)
    simulated = [
        Case(SowHistory(sow.name, sow.events, NO_SUMMARIES, sow.shares()), sow.truth.onset_ms)
        for sow in batch
    ]

    print(HEADER)
    outcomes = watch(cases, models)
    print_score("real, long stay: onset filter", outcomes)
    print_bad_days(cases, models)
    print_score("  the herd's rhythm 8 h wrong", watch(cases, shifted))
    print_score("  cusum", watch(cases, herd=CUSUM))
    print_score("real, 72 h before: onset filter", watch(short, models))
    print_score("  cusum (slack 0, limit 3.0)", watch(short, herd=CUSUM))
    print_score("simulated postures: onset filter", watch(simulated))
    print_score("  cusum", watch(simulated, herd=CUSUM))

    print_other_alarms(outcomes)
    print_staying_down(cases, models)
    for after_h in 0, AFTER_H:
        print_chances(cases, models, after_h)
    print_behaviour("real", cases)
    print_behaviour("simulated", simulated)
    fitted = msgspec.structs.replace(fit(cases), farrowings=0)
    print("The defaults are the fit to these sows." if fitted == HerdModel() else f"Fit: {fitted}")
