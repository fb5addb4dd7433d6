"""Fit a herd's daily rhythm, nest building and gestation length to its recorded farrowings."""

from collections.abc import Iterable, Sequence
from datetime import tzinfo
from itertools import pairwise
from statistics import fmean

import numpy as np
from msgspec.structs import replace

from byre.records import Floats, SowEvent, SowHistory
from byre.sow.herd_model import HerdModel
from byre.sow.hours import Hours, clock_hours, data_span, hourly
from byre.sow.onset import AFTER_H, BEFORE_H, GRID, SHAPE_TERMS, evidence, grid_weights
from byre.sow.stillness import believed
from byre.sow.usual import usual
from byre.times import DAY_MS, HOUR_MS

# The data that a farrowing needs: from this long before it until this long after.
REFIT_BEFORE_MS, REFIT_AFTER_MS = 8 * DAY_MS, AFTER_H * HOUR_MS
QUIET_UNTIL_H = 36  # before the onset; the rhythm is fitted on the time before that
PLAUSIBLE_GESTATION_DAYS = (108, 123)

# What the starting values weigh against the farm's own records.
PRIOR_LITTERS, PRIOR_FARROWINGS, PRIOR_DAYS = 5, 8, 3
EM_ROUNDS = 20


def refit(
    histories: Iterable[SowHistory],
    books: Iterable[Sequence[SowEvent]],
    zone: tzinfo,
    start: HerdModel | None = None,
) -> HerdModel:
    """Fit to each recorded farrowing in `histories` that has data, and to each sow's events."""
    model = _fit_gestation(start or HerdModel(), books)
    cases = [
        (hours, event.timed)
        for history in histories
        for event in history.events
        if event.kind == "farrowed" and (hours := _around(history, event.time_ms))
    ]
    if not cases:
        return model
    model = replace(model, rhythm=_fit_rhythm(model, cases, zone), farrowings=len(cases))
    timed = [hours for hours, has_time in cases if has_time]
    return _fit_nest(model, timed, zone) if timed else model


def _around(history: SowHistory, onset_ms: int) -> Hours | None:
    start_ms, end_ms = data_span(history) or (0, 0)
    if not start_ms < onset_ms < end_ms + REFIT_BEFORE_MS:
        return None
    onset = round(onset_ms / HOUR_MS)
    hours = hourly(believed(history)[0], onset - REFIT_BEFORE_MS // HOUR_MS, onset + AFTER_H)
    return hours if hours.learnt[-AFTER_H] else None


def _fit_gestation(model: HerdModel, books: Iterable[Sequence[SowEvent]]) -> HerdModel:
    shortest, longest = PLAUSIBLE_GESTATION_DAYS
    lengths = []
    for events in books:
        steps = sorted((e.time_ms, e.kind) for e in events if e.kind in ("served", "farrowed"))
        for (served_ms, before), (farrowed_ms, after) in pairwise(steps):
            days = (farrowed_ms - served_ms) / DAY_MS
            if (before, after) == ("served", "farrowed") and shortest <= days <= longest:
                lengths.append(days)
    mean_days = fmean(lengths + [model.gestation_days] * PRIOR_LITTERS)
    return replace(model, gestation_days=round(mean_days, 2), litters=len(lengths))


def _fit_rhythm(
    model: HerdModel, cases: list[tuple[Hours, bool]], zone: tzinfo
) -> tuple[float, ...]:
    totals, days = PRIOR_DAYS * np.array(model.rhythm), np.full(24, float(PRIOR_DAYS))
    for hours, _ in cases:
        weight = hours.coverage[: -(QUIET_UNTIL_H + AFTER_H)]
        clock = clock_hours(hours.first, hours.first + len(weight), zone)
        totals += np.bincount(clock, weight * np.nan_to_num(hours.restless[: len(weight)]), 24)
        days += np.bincount(clock, weight, 24)
    return _rounded(totals / days)


def _fit_nest(model: HerdModel, cases: list[Hours], zone: tzinfo) -> HerdModel:
    """EM for the weights of the start, the end and the height, taken as independent."""
    rows = [evidence(hours, usual(hours, model.rhythm, zone)) for hours in cases]
    ratios = np.exp(np.tensordot(np.array(rows)[:, -(BEFORE_H + AFTER_H) :], SHAPE_TERMS))
    priors = model.nest_starts, model.nest_ends, model.nest_heights
    for _ in range(EM_ROUNDS):
        shares = ratios * grid_weights(model)
        counts = (shares / shares.sum(axis=1, keepdims=True)).sum(axis=0)
        starts, ends, heights = (
            _rounded(
                (np.bincount(picks, counts) + PRIOR_FARROWINGS * np.array(prior))
                / (len(cases) + PRIOR_FARROWINGS)
            )
            for picks, prior in zip(np.transpose(GRID), priors, strict=True)
        )
        model = replace(model, nest_starts=starts, nest_ends=ends, nest_heights=heights)
    return model


def _rounded(values: Floats) -> tuple[float, ...]:
    return tuple(values.round(3).tolist())
