"""Acceleration from a table of any length, rate and unit, as 4 Hz samples in milli-g."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files import resample
from byre.files.clocks import NO_TIME
from byre.files.gravity import Scale
from byre.files.loggers import SampleColumns, elapsed_unit_ms
from byre.files.series import Fault, Recording, Tally, rows_by_code
from byre.files.shelf import Shelf
from byre.files.spellings import Spellings
from byre.files.tables import ANIMAL, Table
from byre.records import Flags, Samples, Times
from byre.times import DAY_MS
from byre_shared.summary import SAMPLE_MS

LABEL = ("label", "behaviour", "behavior", "activity", "class")
MAX_SAMPLES = 60_000_000  # at 4 Hz: 170 animal-days
# A shelved recording is put in order this much at a time. The cuts are at noon, far from any clock
# change, and between two ticks.
STRETCH_MS, CUT_MS = 4 * DAY_MS, DAY_MS // 2 - SAMPLE_MS // 2

Rows = dict[str, NDArray[Any]]


@dataclass
class _Animal:
    rows_seen: int = 0
    rows_used: int = 0
    first_ms: int | None = None
    step_ms: float | None = None
    last: tuple[Times, Rows] | None = None  # of the stretch before, to fill the step between them


def read_samples(
    first: Table,
    columns: SampleColumns,
    pieces: Iterable[Table],
    with_labels: bool,
    into: Recording,
) -> Recording:
    """`pieces` begins with `first`."""
    reader = _Reader(_in_order_of(first, columns), columns, with_labels and first.has(LABEL), into)
    for piece in pieces:
        reader.add(_in_order_of(piece, columns))
    return reader.finish()


def _in_order_of(table: Table, columns: SampleColumns) -> Table:
    return replace(table, options=replace(table.options, date_order=columns.date_order))


class _Reader:
    def __init__(
        self, first: Table, columns: SampleColumns, with_labels: bool, into: Recording
    ) -> None:
        options, facts = first.options, first.layout.facts
        self.axes, self.time, self.tally, self.into = columns.axes, columns.time, Tally(first), into
        self.labels = Spellings(first.text_of) if with_labels else None
        self.scale = Scale(options, columns.units, facts.get("counts"))
        self.start_ms, self.elapsed_ms = options.start_ms, None
        if self.time is not None and options.rate_hz and self.start_ms is not None:
            self._drop_needless_times(first, self.time)
        if self.time is not None:
            self.elapsed_ms = elapsed_unit_ms(first, self.time)
        self.rate_hz = options.rate_hz or (float(facts.get("rate", 0)) if self.time is None else 0)
        # The file's time that stands for the start. One that the header gives is at zero.
        self.first_ms: int | None = None
        if self.start_ms is None and (self.time is None or self.elapsed_ms):
            self.start_ms = columns.start_ms or options.fallback_start_ms
            self.first_ms = 0 if columns.start_ms else None
        self.animals: defaultdict[int, _Animal] = defaultdict(_Animal)
        self.shelf = Shelf[tuple[int, int], Rows](into.shelf.folder if into.shelf else None)
        self.held, self.kept = 0.0, 0  # samples at 4 Hz: as foreseen, and as made
        if self.time is None and not (self.rate_hz and self.start_ms is not None):
            raise ByreError(
                f"{first.path} has no column 'time'; {first.describe_header()}; say which it is "
                "with --columns time=HEADER, or give both --rate and --start"
            )
        if self.elapsed_ms and self.start_ms is None:
            raise ByreError(
                f"{first.path}: its times count from the start of the recording; "
                "give --start with the date and time of the first row"
            )

    def _drop_needless_times(self, first: Table, time: int) -> None:
        """With a start and a rate, times only say when each further animal began."""
        with suppress(ByreError):
            if first.has(ANIMAL) and (self._clock(first)[0] != NO_TIME).all():
                return
        self.time = None
        first.account.used[time] = "nothing, since --start and --rate give the times"

    def add(self, table: Table) -> None:
        if not len(table):
            return
        axes = np.array([table.numbers(axis, strict=False) for axis in self.axes])
        codes, nameless = self.tally.animal_codes(table)
        clock_ms, exact = self._clock(table)
        faults: list[Fault] = [
            (np.isnan(values), axis, "is not a number")
            for values, axis in zip(axes, self.axes, strict=True)
        ]
        faults.append(
            (clock_ms == NO_TIME, self.time or 0, "is not a date or time; see --time-format")
        )
        usable = self.tally.usable(table, [*faults, (nameless, ANIMAL, "names no animal")])
        # A logger that sleeps writes zeros, which not even free fall gives exactly.
        if (asleep := usable & (axes == 0).all(axis=0)).any() and not self.into.is_export:
            table.skip(asleep, "of 0,0,0, as a gap")
            usable &= ~asleep
        columns = {"ms": clock_ms, "exact": exact, "mg": np.empty((len(table), 3), np.int16)}
        if usable.all():
            columns["mg"] = self.scale.to_mg(axes, codes)
        elif usable.any():
            columns["mg"][usable] = self.scale.to_mg(axes[:, usable], codes[usable])
        if self.labels:
            columns["label"] = self.labels.encode(table.raw(LABEL))
        self.tally.look_for_groups(table, clock_ms, codes)
        for code, rows in rows_by_code(codes).items():
            self._keep(code, {name: each[rows] for name, each in columns.items()}, usable[rows])
        # What is read so far foretells the rest, so a file far past the limit is refused at once.
        self._check_limit(self.held / min(table.share_read * 1.25, 1))

    def finish(self) -> Recording:
        self.tally.check()
        recording = self.into
        if not (filled := dict.fromkeys(code for code, _ in self.shelf.items)):
            raise ByreError(f"{recording.path} holds no measurement, only rows of 0,0,0")
        wanted = self.tally.animals(filled)
        for code, stretch in sorted(self.shelf.items):
            if code in wanted:
                samples = self._at_4_hz(code, self.shelf.take((code, stretch)))
                recording.add(wanted[code], samples)
                self.kept += len(samples.time_ms)
        kept = self.kept
        read = sum(self.animals[code].rows_used for code in wanted) - self.tally.repeated
        steps_ms = [self.animals[code].step_ms or SAMPLE_MS for code in wanted]
        taken, account = f"{1000 / np.median(steps_ms):.3g} Hz in {self.scale}", self.tally.account
        if kept < read:
            taken += f" (resampling to 4 Hz kept {kept:,} and dropped {read - kept:,})"
        elif kept > read:
            taken += f" (resampling to 4 Hz repeated them as {kept:,} and dropped none)"
        if max(steps_ms) > 2 * SAMPLE_MS:
            account.warn("at this rate movement is measured, but activity types are unreliable")
        if doubt := self.scale.doubt():
            account.warn(doubt)
            recording.doubts += [] if recording.is_export else [f"{recording.path}: {doubt}"]
        if self.scale.clipped:
            account.warn(f"{self.scale.clipped:,} values beyond 16 g were taken as 16 g")
        return self.tally.finish(recording, taken)

    def _clock(self, table: Table) -> tuple[Times, Flags]:
        if self.time is None:
            return np.zeros(len(table), np.int64), np.ones(len(table), bool)
        if self.elapsed_ms:
            elapsed = table.numbers(self.time, strict=False) * self.elapsed_ms
            known = np.abs(elapsed) < 1e12
            clock_ms = np.rint(np.where(known, elapsed, 0)).astype(np.int64)
            return np.where(known, clock_ms, NO_TIME), np.ones(len(table), bool)
        readings = table.readings(self.time, strict=False)
        if len(table) > 1 and readings.date_only.all():
            raise table.error(0, f"{table.quote(0, self.time)} has no time of day")
        return readings.ms, readings.exact

    def _keep(self, code: int, own: Rows, usable: Flags) -> None:
        animal, timed = self.animals[code], own["ms"] != NO_TIME
        seen, animal.rows_seen = animal.rows_seen, animal.rows_seen + len(usable)
        if animal.first_ms is None and timed.any():
            animal.first_ms = int(own["ms"][timed.argmax()])
            self.first_ms = animal.first_ms if self.first_ms is None else self.first_ms
        if animal.first_ms is None or self.first_ms is None or not usable.any():
            return
        animal.rows_used += int(usable.sum())
        if self.rate_hz:
            offsets_ms = np.rint(np.arange(seen, animal.rows_seen) * (1000 / self.rate_hz))
            own["ms"] = animal.first_ms + offsets_ms.astype(np.int64)
        shift_ms = 0 if self.start_ms is None else self.start_ms - self.first_ms
        if self.start_ms is not None:
            own["ms"], own["exact"] = own["ms"] + shift_ms, np.ones(len(usable), bool)
        if not usable.all():
            own = {name: column[usable] for name, column in own.items()}
        step_ms = resample.usual_step_ms(own["ms"][:10_000])
        if step_ms < SAMPLE_MS / 2 and len(own["ms"]) > 1000:
            animal.step_ms = step_ms
            # The ends stay, so that the span is still that of the file.
            rows = np.unique(np.r_[0, resample.nearest_rows(own["ms"]), len(own["ms"]) - 1])
            own = {name: column[rows] for name, column in own.items()}
        stretches = np.zeros(len(own["ms"]), np.int32)
        if self.shelf.folder:
            noon_ms = (animal.first_ms + shift_ms) // DAY_MS * DAY_MS + CUT_MS
            stretches = ((own["ms"] - noon_ms) / STRETCH_MS).astype(np.int32)
        for stretch, some in rows_by_code(stretches).items():
            part = {name: column[some] for name, column in own.items()}
            self.shelf.put((code, stretch), part, sum(each.nbytes for each in part.values()))
        slow = resample.is_slow(step_ms, len(own["ms"]))
        self.held += len(own["ms"]) * (step_ms / SAMPLE_MS if slow else 1)

    def _check_limit(self, samples: float) -> None:
        if samples > MAX_SAMPLES:
            raise ByreError(
                f"{self.tally.path} is over the limit of {MAX_SAMPLES:,} samples at 4 Hz; split it"
            )

    def _at_4_hz(self, code: int, taken: Iterator[Rows]) -> Samples:
        animal, parts = self.animals[code], list(taken)
        own = {name: np.concatenate([part.pop(name) for part in parts]) for name in [*parts[0]]}
        clock_ms = resample.spread_coarse_times(own.pop("ms"), own["mg"])
        time_ms, rows = self.tally.in_order(code, clock_ms, own.pop("exact"), own["mg"])
        del clock_ms
        own = {name: column[rows] for name, column in own.items()}
        step_ms = animal.step_ms = animal.step_ms or resample.usual_step_ms(time_ms)
        chosen: Any = slice(None)
        if resample.is_fast(step_ms):
            chosen = resample.nearest_rows(time_ms)
            time_ms = resample.nearest_tick_ms(time_ms[chosen])
        elif resample.is_slow(step_ms, animal.rows_used):
            self._check_limit(self.kept + len(time_ms) * step_ms / SAMPLE_MS)
            last_ms, last = animal.last or (time_ms[:0], {n: c[:0] for n, c in own.items()})
            animal.last = (
                time_ms[-1:].copy(),
                {name: each[-1:].copy() for name, each in own.items()},
            )
            own = {name: np.concatenate([last[name], each]) for name, each in own.items()}
            time_ms, chosen = resample.repeat_rows(np.r_[last_ms, time_ms], step_ms)
            time_ms, chosen = time_ms[len(last_ms) :], chosen[len(last_ms) :]
        labels = None
        if self.labels:
            names = self.labels.names()
            names[np.isin(np.char.lower(names), ("na", "n/a", "#n/a", "nan", "null"))] = ""
            labels = names.take(own["label"][chosen])
        return Samples(time_ms, own["mg"][chosen], labels)
