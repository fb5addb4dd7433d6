"""A sow's data as whole UTC hours, which is what every monitor reads.

An hour is named by its number since 1970. What is found in hour h is known at (h + 1) * HOUR_MS.
"""

from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from byre.records import Flags, Floats, Shares, SowHistory, Summaries, Times
from byre.times import DAY_MS, HOUR_MS, to_local
from byre_shared.summary import MOVING_MG, SAMPLE_MS, WINDOW_MS

QUARTER_MS = HOUR_MS // 4
# Her own scale comes from this many days.
SCALE_DAYS = 4
# She is judged once so many hours of data are in, and with confidence after a day's worth.
FIRST_HOURS, LEARNING_HOURS = 6, 24
# Our choice: after a move, so many hours say nothing of her habits or of a nest.
SETTLING_HOURS = 4

# A nest-building sow gets up again and again. Raising each quarter's share to this power makes
# four short spells count for more than one long meal. Chosen on the real sows.
RESTLESS_POWER = 0.3

# A window counts as up above this share of her own liveliest movement, which takes out the
# differences between collars and necks. Our choice, from simulation.
UP_SHARE, LIVELY_QUANTILE = 0.29, 0.99
UP_LIMITS_MG = (MOVING_MG, 4 * MOVING_MG)
# A sow lies still for more than a third of the day, so this quantile of her shares is what rest
# looks like: nothing to a camera, but some percent to a collar. Our choice.
REST_QUANTILE = 1 / 3
# On a day of nest building or of unrest in the room she does not, so it is held to this many times
# a lower quantile.
LOWEST_QUANTILE, REST_SPREAD = 0.1, 2
# A sow is up for most of her liveliest quarters. Shares that stay under half are on a smaller
# scale, and are stretched up to this many times. Our choice.
MOST_STRETCH = 4


@dataclass(frozen=True)
class Hours:
    """Consecutive hours from `first`. NaN means missing."""

    first: int
    restarts: tuple[int, ...]  # indices at which what is known of her starts afresh
    coverage: Floats  # the share of the hour with data
    active: Floats  # the share of the time that she moved, or for activity shares was active
    up: Floats  # the same on her own scale, comparable with the time a sow is not lying
    restless: Floats  # 0 to 1
    length_mg: Floats  # of the acceleration vector
    settling: Flags  # she is exploring a new pen

    @cached_property
    def end_ms(self) -> Times:
        return (self.first + 1 + np.arange(len(self.active))) * HOUR_MS

    @property
    def from_tag(self) -> Flags:
        return ~np.isnan(self.length_mg)

    @cached_property
    def known_hours(self) -> Floats:
        return self.trailing(self.coverage, np.ones(24 * SCALE_DAYS)).round(6)

    @cached_property
    def scaled(self) -> Flags:
        """Whether enough is known of her, at the end of each hour, to judge it by the herd."""
        return self.known_hours >= FIRST_HOURS

    @cached_property
    def learnt(self) -> Flags:
        """Whether enough is known to judge it by her own days."""
        return self.known_hours >= LEARNING_HOURS

    def trailing(self, values: Floats, weights: Floats) -> Floats:
        """Sum `weights[k]` times the value k hours before, back to her last restart."""
        sums = np.empty(len(values))
        for start, end in pairwise((0, *self.restarts, len(values))):
            sums[start:end] = np.convolve(values[start:end], weights)[: end - start]
        return sums


def data_span(history: SowHistory) -> tuple[int, int] | None:
    """From her first data to the end of her last."""
    spans = []
    if len(rows := history.summaries):
        last_ms = min(int(rows["count"][-1]) * SAMPLE_MS, WINDOW_MS)
        spans.append((int(rows["start_ms"][0]), int(rows["start_ms"][-1]) + last_ms))
    if (shares := history.shares) and len(shares.start_ms):
        spans.append((int(shares.start_ms[0]), int(shares.start_ms[-1]) + shares.interval_ms))
    return (min(start for start, _ in spans), max(end for _, end in spans)) if spans else None


def restarts_ms(history: SowHistory) -> list[int]:
    """A new pen makes what was learnt of her useless. A new tag does not: her habits stay."""
    return [event.time_ms for event in history.events if event.kind in ("moved_in", "weaned")]


def hourly(history: SowHistory, first: int, end: int) -> Hours:
    """The hours from `first` up to `end`, at least one. Summaries go before shares."""
    moves = {time_ms // HOUR_MS - first for time_ms in restarts_ms(history)}
    restarts = tuple(sorted(index for index in moves if 0 < index < end - first))

    edges_ms = np.arange(4 * first, 4 * end + 1) * QUARTER_MS
    spells_ms = edges_ms[[0, *(4 * index for index in restarts), -1]]
    covered_ms, active_ms, up_ms, lengths = _summary_totals(history.summaries, edges_ms, spells_ms)
    sampled_ms = _per_hour(covered_ms)
    if history.shares and len(history.shares.start_ms):
        totals = _share_totals(history.shares, edges_ms)
        totals = np.vstack([totals, _up_in_shares(totals, edges_ms, spells_ms)])
        covered_ms, active_ms, up_ms = np.where(
            covered_ms > 0, [covered_ms, active_ms, up_ms], totals
        )

    restless_ms = covered_ms * (up_ms / covered_ms.clip(1)) ** RESTLESS_POWER
    hour_ms = _per_hour(covered_ms)
    with np.errstate(invalid="ignore"):
        active, up, restless = (_per_hour(ms) / hour_ms for ms in (active_ms, up_ms, restless_ms))
        length_mg = _per_hour(lengths) / sampled_ms / 10
    coverage = np.minimum(hour_ms / HOUR_MS, 1)
    settling = np.zeros(end - first, np.bool_)
    for index in moves:
        settling[max(index, 0) : max(index + SETTLING_HOURS, 0)] = True
    return Hours(first, restarts, coverage, active, up, restless, length_mg, settling)


def clock_hours(first: int, end: int, zone: tzinfo) -> NDArray[np.int64]:
    """The hour on the local clock, 0 to 23, at the start of each hour."""
    if end - first > 1:
        opening, closing = (to_local(hour * HOUR_MS, zone) for hour in (first, end - 1))
        # Clocks never change twice within a fortnight.
        if end - first > 14 * 24 or opening.utcoffset() != closing.utcoffset():
            middle = (first + end) // 2
            return np.append(clock_hours(first, middle, zone), clock_hours(middle, end, zone))
    return (to_local(first * HOUR_MS, zone).hour + np.arange(end - first)) % 24


def _per_hour(quarters: Floats) -> Floats:
    return np.asarray(quarters.reshape(-1, 4).sum(axis=1))


def _summary_totals(summaries: Summaries, edges_ms: Times, spells_ms: Times) -> Floats:
    """Milliseconds covered, moving and up, and the vector's length times those covered."""
    start_ms = np.ascontiguousarray(summaries["start_ms"])
    # A window belongs to the quarter in which it starts; none crosses an hour.
    edges = np.searchsorted(start_ms, edges_ms)
    counts, movement_mg = summaries["count"].astype(np.int64), summaries["movement_mg"].copy()
    lively_mg = _own_quantile(start_ms, movement_mg, WINDOW_MS, spells_ms, LIVELY_QUANTILE)
    up = movement_mg > (UP_SHARE * lively_mg).clip(*UP_LIMITS_MG)
    totals = np.zeros((4, len(summaries) + 1), np.int64)
    columns = (counts, summaries["moving"], counts * up, counts * summaries["length_dmg"])
    for total, column in zip(totals, columns, strict=True):
        np.cumsum(column, out=total[1:])
    return np.diff(totals[:, edges]) * float(SAMPLE_MS)


def _up_in_shares(totals: Floats, edges_ms: Times, spells_ms: Times) -> Floats:
    """Milliseconds up in each quarter: her share, on a scale from her rest to her liveliest."""
    seen, up_ms = totals[0] > 0, np.zeros(len(totals[0]))
    covered_ms, active_ms = totals[:, seen]
    lowest, rest, lively = (
        _own_quantile(edges_ms[:-1][seen], active_ms / covered_ms, QUARTER_MS, spells_ms, quantile)
        for quantile in (LOWEST_QUANTILE, REST_QUANTILE, LIVELY_QUANTILE)
    )
    # Shares that never vary must not read as a sow who never gets up.
    rest = np.min([rest, REST_SPREAD * lowest, 0.99 * lively], axis=0)
    span = (np.minimum(2 * lively, 1) - rest).clip(1 / MOST_STRETCH)
    up_ms[seen] = ((active_ms - rest * covered_ms) / span).clip(0, covered_ms)
    return up_ms


def _own_quantile(
    start_ms: Times, values: NDArray[Any], step_ms: int, spells_ms: Times, quantile: float
) -> Floats:
    """For each value, that quantile of the days before its own, back to her last restart.

    Until there is a day's worth of those it comes from the first day's worth, as far as that has
    come by the end of the value's hour. So it looks ahead only within FIRST_HOURS, which are not
    judged.
    """
    found = np.zeros(len(values))
    least, enough = (hours * HOUR_MS // step_ms for hours in (FIRST_HOURS, LEARNING_HOURS))

    def point(known: NDArray[Any]) -> Any:
        return np.sort(known)[int(quantile * len(known))]

    for spell_ms, end_ms in pairwise(spells_ms.tolist()):
        first, end = np.searchsorted(start_ms, [spell_ms, end_ms])
        days_ms = np.arange(spell_ms // DAY_MS, end_ms // DAY_MS + 2) * DAY_MS
        todays = np.searchsorted(start_ms, days_ms).clip(first, end)
        oldest = np.searchsorted(start_ms, days_ms - SCALE_DAYS * DAY_MS).clip(first, end)
        for day_ms, old, today, tomorrow in zip(days_ms, oldest, todays, todays[1:], strict=False):
            if today < tomorrow and today - old >= enough:
                found[today:tomorrow] = point(values[old:today])
            elif today < tomorrow:
                edges = np.searchsorted(start_ms, day_ms + np.arange(25) * HOUR_MS)
                for begin, stop in pairwise(np.unique(edges.clip(today, tomorrow)).tolist()):
                    known = values[old:end][: min(max(stop - old, least), enough)]
                    found[begin:stop] = point(known)
    return found


def _share_totals(shares: Shares, edges_ms: Times) -> Floats:
    """Milliseconds covered and active. Running totals suit intervals of any length and phase."""
    lengths_ms = np.diff(shares.start_ms, append=2**62).clip(max=shares.interval_ms)
    last = np.searchsorted(shares.start_ms, edges_ms, "right").clip(1) - 1
    inside_ms = (edges_ms - shares.start_ms[last]).clip(0, lengths_ms[last])
    values = np.stack([np.ones(len(lengths_ms)), shares.active])
    # Whole milliseconds, so that the sums do not depend on where the history starts.
    whole_ms = np.rint(values * lengths_ms)
    before_ms = whole_ms.cumsum(axis=1) - whole_ms
    return np.asarray(np.diff(before_ms[:, last] + np.rint(values[:, last] * inside_ms)))
