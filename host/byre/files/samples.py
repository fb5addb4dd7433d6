"""Acceleration from a table of any length, rate and unit, as 4 Hz samples in milli-g."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files import resample
from byre.files.clocks import NO_TIME
from byre.files.loggers import SampleColumns, elapsed_unit_ms
from byre.files.options import Units
from byre.files.series import Fault, Recording, Tally, rows_by_code
from byre.files.spellings import Spellings
from byre.files.tables import ANIMAL, Table
from byre.records import Flags, Floats, Samples, Times
from byre_shared.codec import LIMIT_MG
from byre_shared.summary import SAMPLE_MS

LABEL = ("label", "behaviour", "behavior", "activity", "class")
MG_PER: dict[Units, float] = {"g": 1000, "mg": 1, "m/s2": 1000 / 9.80665}
PLAUSIBLE_GRAVITY_MG = (750, 1300)
MAX_SAMPLES = 60_000_000  # at 4 Hz: 170 animal-days, and about 1 GB of memory


@dataclass
class _Parts:
    """One animal's rows so far, in the file's order. Fast recordings are already thinned."""

    rows_seen: int = 0
    rows_used: int = 0
    first_ms: int | None = None
    thinned_step_ms: float | None = None
    columns: defaultdict[str, list[NDArray[Any]]] = field(default_factory=lambda: defaultdict(list))

    def pop(self, name: str) -> NDArray[Any]:
        return np.concatenate(self.columns.pop(name))


def read_samples(
    first: Table, columns: SampleColumns, pieces: Iterable[Table], with_labels: bool
) -> Recording:
    """`pieces` begins with `first`."""
    reader = _Reader(first, columns, with_labels and first.has(LABEL))
    for piece in pieces:
        date_order = piece.options.date_order or columns.date_order
        reader.add(replace(piece, options=replace(piece.options, date_order=date_order)))
    return reader.finish()


class _Reader:
    def __init__(self, first: Table, columns: SampleColumns, with_labels: bool) -> None:
        options = first.options
        self.columns, self.tally = columns, Tally(first)
        self.labels = Spellings(first.text_of) if with_labels else None
        self.units = options.units or columns.units
        self.rate_hz = options.rate_hz or (columns.rate_hz if columns.time is None else None)
        self.elapsed_ms = None if columns.time is None else elapsed_unit_ms(first, columns.time)
        self.start_ms = options.start_ms
        if columns.time is None or self.elapsed_ms:
            self.start_ms = self.start_ms or columns.start_ms or options.fallback_start_ms
        self.first_ms: int | None = None
        self.animals: defaultdict[int, _Parts] = defaultdict(_Parts)
        self.lengths: list[float] = []
        self.held = self.clipped = 0
        if columns.time is None and not (self.rate_hz and self.start_ms is not None):
            raise ByreError(
                f"{first.path} has no column 'time'; add one, or give both --rate and --start"
            )
        if self.elapsed_ms and self.start_ms is None:
            raise ByreError(
                f"{first.path}: its times count from the start of the recording; "
                "give --start with the date and time of the first row"
            )

    def add(self, table: Table) -> None:
        if not len(table):
            return
        axes = [table.numbers(axis, strict=False) for axis in self.columns.axes]
        codes, nameless = self.tally.animal_codes(table)
        clock_ms, exact = self._clock(table)
        faults: list[Fault] = [
            (np.isnan(values), axis, "is not a number")
            for values, axis in zip(axes, self.columns.axes, strict=True)
        ]
        faults.append((clock_ms == NO_TIME, self.columns.time or 0, "is not a date and time"))
        usable = self.tally.usable(table, [*faults, (nameless, ANIMAL, "names no animal")])
        columns = {"ms": clock_ms, "exact": exact, "mg": self._to_mg(np.array(axes), usable)}
        if self.labels:
            columns["label"] = self.labels.encode(table.raw(LABEL))
        for code, rows in rows_by_code(codes).items():
            own = {name: column[rows] for name, column in columns.items()}
            self._keep(self.animals[code], own, usable[rows])

    def finish(self) -> Recording:
        self.tally.check()
        recording, steps_ms, read = Recording(self.tally.path), [], 0
        filled = [code for code, parts in self.animals.items() if parts.columns]
        for code, animal in self.tally.animals(filled).items():
            recording.samples[animal], step_ms = self._at_4_hz(self.animals[code])
            steps_ms.append(step_ms)
            read += self.animals[code].rows_used
        read -= self.tally.repeated
        kept = sum(len(samples.time_ms) for samples in recording.samples.values())
        step_ms = float(np.median(steps_ms))
        taken, warnings = f"{1000 / step_ms:.3g} Hz in {self.units or 'g'}", []
        if kept < read:
            taken += f" (resampling to 4 Hz kept {kept:,} and dropped {read - kept:,})"
        elif kept > read:
            taken += f" (resampling to 4 Hz repeated them as {kept:,} and dropped none)"
        if max(steps_ms) > 2 * SAMPLE_MS:
            warnings.append("at this rate movement is measured, but activity types are unreliable")
        gravity_mg = np.median(self.lengths or [0])
        if not PLAUSIBLE_GRAVITY_MG[0] <= gravity_mg <= PLAUSIBLE_GRAVITY_MG[1]:
            warnings.append(f"gravity comes out as {gravity_mg / 1000:.3g} g; check --units")
        if self.clipped:
            warnings.append(f"{self.clipped:,} values beyond 16 g were taken as 16 g")
        return self.tally.finish(recording, taken, warnings)

    def _clock(self, table: Table) -> tuple[Times, Flags]:
        if self.columns.time is None:
            return np.zeros(len(table), np.int64), np.ones(len(table), bool)
        if self.elapsed_ms:
            elapsed = table.numbers(self.columns.time, strict=False) * self.elapsed_ms
            known = np.abs(elapsed) < 1e12
            clock_ms = np.rint(np.where(known, elapsed, 0)).astype(np.int64)
            return np.where(known, clock_ms, NO_TIME), np.ones(len(table), bool)
        readings = table.readings(self.columns.time, strict=False)
        if len(table) > 1 and readings.date_only.all():
            raise table.error(0, f"{table.quote(0, self.columns.time)} has no time of day")
        return readings.ms, readings.exact

    def _to_mg(self, axes: Floats, usable: Flags) -> NDArray[np.int16]:
        """`axes` is (3, n). Gravity tells the unit; a logger that sleeps writes zeros."""
        axes[:, ~usable] = 0
        np.clip(axes, -1e9, 1e9, out=axes)
        lengths = np.linalg.norm(axes[:, :: len(usable) // 2000 + 1], axis=0)
        if lengths.any():
            length = float(np.median(lengths[lengths > 0]))
            self.units = self.units or ("g" if length < 4 else "m/s2" if length < 40 else "mg")
            self.lengths.append(length * MG_PER[self.units])
        axes *= MG_PER[self.units or "g"]
        self.clipped += int((np.abs(axes) > LIMIT_MG).sum())
        np.rint(axes.clip(-LIMIT_MG, LIMIT_MG, out=axes), out=axes)
        return np.stack(list(axes.astype(np.int16)), axis=1)

    def _keep(self, parts: _Parts, own: dict[str, NDArray[Any]], usable: Flags) -> None:
        seen, parts.rows_seen = parts.rows_seen, parts.rows_seen + len(usable)
        if not usable.any():
            return
        parts.rows_used += int(usable.sum())
        if parts.first_ms is None:
            parts.first_ms = int(own["ms"][usable.argmax()])
        if self.first_ms is None:
            self.first_ms = parts.first_ms
        if self.rate_hz:
            offsets_ms = np.rint(np.arange(seen, parts.rows_seen) * (1000 / self.rate_hz))
            own["ms"] = parts.first_ms + offsets_ms.astype(np.int64)
        if self.start_ms is not None:
            own["ms"] = own["ms"] - self.first_ms + self.start_ms
            own["exact"] = np.ones(len(usable), bool)
        if not usable.all():
            own = {name: column[usable] for name, column in own.items()}
        step_ms = resample.usual_step_ms(own["ms"])
        if step_ms < SAMPLE_MS / 2 and len(own["ms"]) > 1000:
            parts.thinned_step_ms = step_ms
            # The ends stay, so that the span is still that of the file.
            rows = np.unique(np.r_[0, resample.nearest_rows(own["ms"]), len(own["ms"]) - 1])
            own = {name: column[rows] for name, column in own.items()}
        for name, column in own.items():
            parts.columns[name].append(column)
        self._hold(len(own["ms"]))

    def _hold(self, samples: int) -> None:
        self.held += samples
        if self.held > MAX_SAMPLES:
            raise ByreError(
                f"{self.tally.path} is over the limit of {MAX_SAMPLES:,} samples at 4 Hz; split it"
            )

    def _at_4_hz(self, parts: _Parts) -> tuple[Samples, float]:
        clock_ms, mg = parts.pop("ms"), parts.pop("mg")
        time_ms, rows = self.tally.in_order(
            resample.spread_coarse_times(clock_ms, mg), parts.pop("exact"), mg
        )
        del clock_ms
        chosen: Any = slice(None)
        step_ms = parts.thinned_step_ms or resample.usual_step_ms(time_ms)
        if resample.is_fast(step_ms):
            chosen = resample.nearest_rows(time_ms)
            time_ms = resample.nearest_tick_ms(time_ms[chosen])
        elif resample.is_slow(step_ms, len(time_ms)):
            self._hold(int(len(time_ms) * (step_ms / SAMPLE_MS - 1)))
            time_ms, chosen = resample.repeat_rows(time_ms, step_ms)
        labels = None
        if self.labels:
            names = self.labels.names()
            names[np.isin(np.char.lower(names), ("na", "n/a", "#n/a", "nan", "null"))] = ""
            labels = names[parts.pop("label")[rows][chosen]]
        return Samples(time_ms, mg[rows][chosen], labels), step_ms
