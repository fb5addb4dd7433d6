"""A table's gaps, and trial gaps like them, hidden where the truth is known."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from byre.records import Flags, Floats, Indices

# Our choices. Shorter gaps are left to the smoother, which is as good there and far quicker.
LONG_TICKS = 4
EDGE_TICKS = 6
NEIGHBOUR_SEEN = 0.8  # of a gap's ticks, for another channel to be of use in it
# A round of trials hides little enough that the table is still like the real one.
HIDDEN_SHARE = 0.1
ROUNDS, PAST_FORECASTS = 4, 10
ENOUGH_TRIALS = {"short": 1000, "occlusion": 60, "black-out": 30}
PLACES_TRIED = 20

Kind = Literal["short", "occlusion", "black-out"]


@dataclass(frozen=True, eq=False)
class Gap:
    """Channels that are missing from `start` up to `end`. In a black-out no other is of use."""

    start: int
    end: int
    channels: Indices
    kind: Kind
    neighbours: Indices  # the other channels that are well observed in it
    span: slice  # its ticks and those at its edges

    @property
    def cells(self) -> tuple[slice, Indices]:
        return slice(self.start, self.end), self.channels


@dataclass(frozen=True)
class Round:
    """Trial gaps that are hidden together, in the table's first `ticks`."""

    ticks: int
    gaps: list[Gap]


def interpolate(values: Floats) -> Floats:
    """Straight lines across gaps, and the nearest value at the ends."""
    ticks, seen = np.arange(len(values)), ~np.isnan(values)
    lines = [np.interp(ticks, ticks[at], one[at]) for one, at in zip(values.T, seen.T, strict=True)]
    return np.column_stack(lines)


def runs(flags: Flags) -> Indices:
    """The start and end of each true stretch, (stretches, 2)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def long_runs(flags: Flags) -> Flags:
    kept = flags.copy()
    for start, end in runs(flags):
        kept[start:end] = end - start >= LONG_TICKS
    return kept


def find_gaps(seen: Flags) -> list[Gap]:
    """An occlusion that runs into a black-out is a gap of its own."""
    dark = long_runs(np.asarray(~seen.any(axis=1)))
    channels = defaultdict(
        list, {(a, b): list(range(seen.shape[1])) for a, b in runs(dark).tolist()}
    )
    for channel, column in enumerate(seen.T):
        for start, end in runs(~column & ~dark).tolist():
            channels[start, end].append(channel)
    return [_gap(seen, start, end, np.array(missing)) for (start, end), missing in channels.items()]


def _neighbours(seen: Flags, start: int, end: int, channels: Indices) -> Indices:
    shares = seen[max(start - 2, 0) : end + 2].mean(axis=0)
    shares[channels] = 0
    useful = shares[shares >= NEIGHBOUR_SEEN]
    # One wrongly filled input spoils a close fit, so half the channels may be passed over.
    return np.flatnonzero(shares >= (np.sort(useful)[len(useful) // 2] if len(useful) else 1))


def _gap(seen: Flags, start: int, end: int, channels: Indices) -> Gap:
    first, last = max(start - EDGE_TICKS, 0), min(end + EDGE_TICKS, len(seen))
    if end - start < LONG_TICKS:
        return Gap(start, end, channels, "short", channels[:0], slice(first, last))
    neighbours = _neighbours(seen, start, end, channels)
    if not len(neighbours):
        return Gap(start, end, channels, "black-out", neighbours, slice(first, last))
    # An occlusion's edges reach only as far as there is something to go by.
    blind = first + np.flatnonzero(~seen[first:last].any(axis=1))
    first = int(blind[blind < start].max(initial=first - 1)) + 1
    last = int(blind[blind >= end].min(initial=last))
    return Gap(start, end, channels, "occlusion", neighbours, slice(first, last))


def draw_trials(seen: Flags, gaps: list[Gap], rng: "np.random.Generator") -> list[Round]:
    """Copies of the real gaps at other times, some of each kind."""
    by_kind = defaultdict(list)
    for gap in gaps:
        by_kind[gap.kind].append(gap)
    wanted = {kind: ENOUGH_TRIALS[kind] for kind in by_kind}
    rounds = []
    for _ in range(ROUNDS):
        left, drawn = seen.copy(), []
        for kind, like in by_kind.items():
            cells = np.array([(gap.end - gap.start) * len(gap.channels) for gap in like])
            room = HIDDEN_SHARE * seen.sum() / len(by_kind)
            for pick in rng.choice(len(like), wanted[kind], p=cells / cells.sum()):
                if room > 0 and (trial := _place(left, like[pick], rng)):
                    left[trial.cells] = False
                    drawn.append(trial)
                    room -= cells[pick]
                    wanted[kind] -= 1
        if drawn:
            rounds.append(Round(len(seen), drawn))
    return rounds


def _place(seen: Flags, like: Gap, rng: "np.random.Generator") -> Gap | None:
    """A place that is mostly observed, and leaves each channel most of what it has."""
    length = min(like.end - like.start, int(seen[:, like.channels].sum(axis=0).min()) // 4)
    if not length:
        return None
    for start in rng.integers(1, len(seen) - length, PLACES_TRIED).tolist():
        around = seen[start - 1 : start + length + 1, like.channels]
        if min(around[0].mean(), around[1:-1].mean(), around[-1].mean()) > 0.5:
            trial = _gap(seen, start, start + length, like.channels)
            if trial.kind == like.kind or like.kind == "black-out":
                return replace(trial, kind=like.kind)
    return None


def past_forecasts(seen: Flags, ahead: int) -> list[Round]:
    """Trials of the last `ahead` ticks: the same forecast, made earlier in the later half."""
    known = len(seen) - ahead
    if not (length := min(ahead, known // 4)):
        return []
    starts = np.unique(np.linspace(known // 2, known - length, PAST_FORECASTS).astype(int)).tolist()
    every = np.arange(seen.shape[1])
    return [
        Round(start + length, [_gap(seen[: start + length], start, start + length, every)])
        for start in starts
        if seen[start : start + length].any()
    ]
