"""The real sows' records, changed as a farm's bad days would change them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from byre.records import Floats, Shares, Times
from byre.times import DAY_MS, HOUR_MS
from evaluation._sows import Case


def stirred(cases: list[Case], hours: int, seed: int = 0) -> list[Case]:
    """Shares raised to between 0.2 and 1, from two days before each batch's median onset."""
    random = np.random.default_rng(seed)

    def stir(case: Case, start_ms: Times, active: Floats) -> Floats:
        onsets_ms = [mate.onset_ms for mate in cases if mate.batch == case.batch]
        since_ms = start_ms - (np.median(onsets_ms) - 2 * DAY_MS)
        raised = np.maximum(active, random.uniform(0.2, 1, len(active)))
        return np.where((since_ms >= 0) & (since_ms < hours * HOUR_MS), raised, active)

    return _changed(cases, stir)


def between(cases: list[Case], first_h: float, last_h: float) -> list[Case]:
    """Only the data of those hours from her onset."""

    def cut(case: Case, start_ms: Times, active: Floats) -> Floats:
        hours = (start_ms - case.onset_ms) / HOUR_MS
        return np.where((first_h <= hours) & (hours < last_h), active, np.nan)

    return _changed(cases, cut)


def staying_down(cases: list[Case]) -> list[Case]:
    """Her time up is cut by 80% from 6 h after her onset."""
    return _changed(
        cases,
        lambda case, ms, active: np.where(ms >= case.onset_ms + 6 * HOUR_MS, active / 5, active),
    )


def due_later(cases: list[Case], days: int | None) -> list[Case]:
    """With None she has no due date."""

    def moved(case: Case) -> Case:
        events = () if days is None else case.history.events
        events = tuple(replace(each, time_ms=each.time_ms + days * DAY_MS) for each in events)
        return replace(case, history=replace(case.history, events=events))

    return [*map(moved, cases)]


def _changed(cases: list[Case], change: Callable[[Case, Times, Floats], Floats]) -> list[Case]:
    """A share that becomes NaN is dropped."""
    found = []
    for case in cases:
        shares = case.history.shares
        active = change(case, shares.start_ms, shares.active)
        kept = ~np.isnan(active)
        shares = Shares(shares.start_ms[kept], active[kept], shares.interval_ms)
        found.append(replace(case, history=replace(case.history, shares=shares)))
    return found
