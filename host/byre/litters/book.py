"""Litters, and the ranking of sows, from the events of the herd book."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from byre.litters.fit import fit
from byre.litters.history import Doubts, Farrowing, Litters, collect
from byre.litters.ranking import RankedSow, rank
from byre.litters.replacement import solve
from byre.records import SowEvent
from byre.settings.sections import Prices
from byre.times import DAY_MS

# 115 days of gestation, three weeks of suckling and a few days to service.
SHORT_CYCLE_MS = 140 * DAY_MS


@dataclass(frozen=True)
class Outlook:
    litters: int  # how many the model rests on
    sows: list[RankedSow]  # the first to cull comes first


def herd_outlook(events: Mapping[str, Sequence[SowEvent]], prices: Prices) -> Outlook:
    """Fit, predict and rank in one go, which is quick enough that no fit need be stored."""
    litters, _ = from_herd_book(events)
    model = fit(litters)
    policies = {"": solve(model, "", prices)}
    return Outlook(litters.count, rank(litters, model, policies, litters.present))


def from_herd_book(events: Mapping[str, Sequence[SowEvent]]) -> tuple[Litters, Doubts]:
    """`events` holds each sow's, in time order. The farm has no name."""
    litters, doubts = collect(
        farrowing for sow, own in events.items() for farrowing in _farrowings(sow, own)
    )
    left = {sow for sow, own in events.items() if _has_left(own)}
    gone = litters.gone | np.array([sow in left for sow in litters.sows], bool)
    return replace(litters, gone=gone, present=~gone), doubts


def _has_left(events: Sequence[SowEvent]) -> bool:
    steps = [event for event in events if event.kind in ("farrowed", "died", "culled")]
    left_ms = max((event.time_ms for event in steps if event.kind != "farrowed"), default=None)
    return left_ms is not None and steps[-1].time_ms - left_ms < DAY_MS


def _farrowings(sow: str, events: Sequence[SowEvent]) -> Iterator[Farrowing]:
    farrowed = [event for event in events if event.kind == "farrowed"]
    for event, parity in zip(farrowed, parities_of(farrowed), strict=True):
        born_alive = np.nan if event.born_alive is None else event.born_alive
        yield Farrowing("", sow, parity, born_alive, event.time_ms)


def parities_of(farrowed: list[SowEvent]) -> list[float]:
    """A parity that was not entered is counted on from the one before, or back from the next."""
    parities = [np.nan if event.parity is None else event.parity for event in farrowed]
    later = range(1, len(farrowed))
    for n, known in [*((n, n - 1) for n in later), *((n - 1, n) for n in reversed(later))]:
        if farrowed[n].parity is None and np.isnan(parities[n]):
            cycles = max(1, abs(farrowed[n].time_ms - farrowed[known].time_ms) // SHORT_CYCLE_MS)
            parities[n] = parities[known] + cycles * (n - known)
    return parities
