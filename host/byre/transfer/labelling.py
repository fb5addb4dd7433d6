"""Joining labelled intervals to samples, and checking that their two clocks agree."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files.intervals import Intervals
from byre.files.series import Recording
from byre.files.tables import Text
from byre.records import Floats, Indices, Samples, Times
from byre.times import SECOND_MS, iso, spoken_duration
from byre_shared.summary import SAMPLE_MS

UNLABELLED, CONFLICTING = -1, -2
# Offsets that are tried around the given one. Our choice: what a logger drifts in some weeks.
TRIED_MS = np.arange(-120, 121) * SECOND_MS
MOST_SPANS_TRIED = 5000
PIECE_SAMPLES = 250_000
# Our choice: another offset is urged if it explains this many times more, and this share at least.
CLEARLY_BETTER, LEAST_EXPLAINED = 1.05, 0.05


@dataclass(frozen=True)
class Timeline:
    """From `edges_ms[i]` to the next edge the label is `codes[i]`: an index, or negative."""

    edges_ms: Times
    codes: NDArray[np.int64]

    def at(self, time_ms: Times) -> NDArray[np.int64]:
        codes = np.insert(self.codes, 0, UNLABELLED)
        return codes[np.searchsorted(self.edges_ms, time_ms, "right")]


@dataclass(frozen=True)
class Labelling:
    samples: dict[str, Samples]
    timelines: dict[str, Timeline]  # of the animals that have labels, with the offset applied
    names: Text  # of the labels, by code
    strangers: list[str]  # animals with labels but no samples
    offset_ms: int
    points: int  # events without a length

    @property
    def best_offset_s(self) -> float:
        """The offset at which the labels explain most movement; of equals, the nearest."""
        best = np.lexsort((np.abs(TRIED_MS), -self.agreement.round(9)))[0]
        return float(self.offset_ms + TRIED_MS[best]) / SECOND_MS

    def notes(self) -> list[str]:
        """For the user: what was labelled and what not, and how well the two clocks agree."""

        def amount(code: int) -> str:
            samples = self.counts[code]
            return f"{samples:,} samples ({spoken_duration(samples * SAMPLE_MS)})"

        notes = [f"{name}: {amount(code)}" for code, name in enumerate(self.names)]
        notes.append(
            f"Left out: {amount(UNLABELLED)} unlabelled, {amount(CONFLICTING)} conflicting."
        )
        if self.points:
            notes.append(f"Left out: {self.points} point events.")
        if self.strangers:
            notes.append(
                f"warning: there are labels but no samples for {', '.join(self.strangers)}"
            )
        best, used = self.agreement.max(), self.agreement[len(TRIED_MS) // 2]
        notes.append(
            f"The labels explain movement best at an offset of {self.best_offset_s:+.12g} s: "
            f"{best:.0%} of it, against {used:.0%} at the offset used."
        )
        if best > max(CLEARLY_BETTER * used, LEAST_EXPLAINED):
            advice = f"--offset {self.best_offset_s:.12g}; see --plot"
            notes.append(f"warning: the labels fit the movement better with {advice}")
        return notes

    def labelled(self) -> Iterator[tuple[str, Samples]]:
        """The samples with just one label, in pieces that keep memory small."""
        for animal, timeline in self.timelines.items():
            samples = self.samples[animal]
            for first in range(0, len(samples.time_ms), PIECE_SAMPLES):
                codes = timeline.at(samples.time_ms[first : first + PIECE_SAMPLES])
                rows, labels = first + np.flatnonzero(codes >= 0), self.names[codes[codes >= 0]]
                yield animal, Samples(samples.time_ms[rows], samples.mg[rows], labels)

    @cached_property
    def counts(self) -> dict[int, int]:
        """The number of samples with each code."""
        counts = np.zeros(len(self.names) + 2, np.int64)
        for animal, samples in self.samples.items():
            if timeline := self.timelines.get(animal):
                counts += np.bincount(timeline.at(samples.time_ms) + 2, minlength=len(counts))
            else:
                counts[UNLABELLED + 2] += len(samples.time_ms)
        return dict(enumerate(counts.tolist(), -2))

    @cached_property
    def agreement(self) -> Floats:
        """For each of TRIED_MS added to the labels: the share of movement that they explain."""
        totals = np.zeros((3, len(self.names), len(TRIED_MS)))
        for animal, timeline in self.timelines.items():
            samples = self.samples[animal]
            level = np.log1p(movement_mg(samples))
            spans = np.flatnonzero(timeline.codes >= 0)
            spans = spans[:: len(spans) // MOST_SPANS_TRIED + 1]
            edges_ms = timeline.edges_ms[[spans, spans + 1], None] + TRIED_MS
            firsts, ends = np.searchsorted(samples.time_ms, edges_ms)
            np.add.at(totals[0], timeline.codes[spans], ends - firsts)
            running = np.zeros(len(level) + 1)
            for power in 1, 2:
                np.cumsum(level**power, out=running[1:])
                np.add.at(totals[power], timeline.codes[spans], running[ends] - running[firsts])
        counts, sums, squares = totals
        common = sums.sum(axis=0) ** 2 / counts.sum(axis=0).clip(1)
        between = (sums**2 / counts.clip(1)).sum(axis=0) - common
        explained = between / (squares.sum(axis=0) - common).clip(1e-9)
        # An offset must not win by moving the labels off the samples.
        return np.asarray(explained * counts.sum(axis=0) / max(counts.sum(axis=0).max(), 1))


def join_labels(
    recording: Recording, intervals: Intervals, offset_ms: int, zone: tzinfo
) -> Labelling:
    """`offset_ms` is added to the labels' times. Labels that name nobody fit a lone animal."""
    if not (samples := recording.samples):
        raise ByreError(f"{recording.path} holds no samples; it needs the columns time,x,y,z")
    by_key = {animal.casefold(): animal for animal in samples}
    if len(samples) == 1:
        by_key[""] = next(iter(samples))
    elif (intervals.animals == "").any():
        raise ByreError(f"some labels name no animal, but the samples are of {len(samples)}")
    names, codes = np.unique(intervals.labels, return_inverse=True)
    owners = np.array([by_key.get(animal.casefold(), "") for animal in intervals.animals.tolist()])
    strangers = sorted(set(intervals.animals[owners == ""].tolist()))
    if (owners == "").all():
        raise ByreError(
            f"the labels are of {', '.join(strangers[:5])} but the samples of "
            f"{', '.join(list(samples)[:5])}; name the samples with --animal or in a manifest"
        )
    timelines = {
        animal: _timeline(
            intervals.start_ms[own] + offset_ms, intervals.end_ms[own] + offset_ms, codes[own]
        )
        for animal in samples
        if (own := owners == animal).any()
    }
    labelling = Labelling(samples, timelines, names, strangers, offset_ms, intervals.points)
    if not any(labelling.counts[code] for code in range(len(names))):
        first, last = intervals.start_ms.min() + offset_ms, intervals.end_ms.max() + offset_ms
        clash = labelling.counts[CONFLICTING]
        cause = "every labelled sample has two labels" if clash else "no label meets a sample"
        raise ByreError(
            f"{intervals.account.path}: {cause}; the labels run from {iso(int(first), zone)} to "
            f"{iso(int(last), zone)}; check --zone, --offset and --video-start"
        )
    return labelling


def movement_mg(samples: Samples) -> Floats:
    """The change from the sample before, summed over the axes."""
    total = np.zeros(len(samples.mg))
    for axis in samples.mg.T:
        total[1:] += np.abs(np.diff(axis.astype(np.int32)))
    return total


def _timeline(start_ms: Times, end_ms: Times, codes: Indices) -> Timeline:
    edges_ms = np.unique(np.r_[start_ms, end_ms])
    result = np.full(len(edges_ms), UNLABELLED)
    for code in np.unique(codes):
        begun = np.searchsorted(np.sort(start_ms[codes == code]), edges_ms, "right")
        covered = begun > np.searchsorted(np.sort(end_ms[codes == code]), edges_ms, "right")
        result[covered] = np.where(result[covered] == UNLABELLED, code, CONFLICTING)
    return Timeline(edges_ms, result)
