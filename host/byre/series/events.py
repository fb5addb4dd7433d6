"""Scoring a monitor's alarms against what really happened."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from byre.errors import ByreError
from byre.files.account import listed
from byre.files.options import ReadOptions
from byre.files.reading import read_table
from byre.files.tables import ANIMAL, TIME, Table
from byre.records import Flags, Floats, Indices
from byre.series.panels import Reading
from byre.series.steps import holds_counts, unit_ms
from byre.times import DAY_MS, HOUR_MS, interval_ms

# Our choice: a day, or for slower series long enough for a chart to gather its evidence.
USUAL_WINDOW_MS, USUAL_WINDOW_STEPS = DAY_MS, 3


@dataclass(frozen=True)
class Score:
    events: int
    found: int
    sensitivity: float
    median_lead_hours: float  # from the first alarm in the window to the event
    false_alarms: int
    animal_days: float  # that were judged, and not near an event
    false_per_100_days: float


class Events:
    """An alarm in the window up to an event finds it. One in the window after it is not counted."""

    def __init__(
        self, path: Path, reading: Reading, window: str | None, options: ReadOptions
    ) -> None:
        if not (unit := unit_ms(reading.when_name, reading.is_time)):
            raise ByreError(
                "--events needs times in the table, or numbers in a column called hour, day or "
                f"week; its rows are ordered by {reading.when_name!r}"
            )
        self._step_ms, self._row_series = reading.step * unit, reading.panel.series
        usual_ms = max(USUAL_WINDOW_MS, USUAL_WINDOW_STEPS * self._step_ms)
        self.window_ms = interval_ms(window, "--window") if window else round(usual_ms)
        self._row_ms = reading.known * unit
        table = read_table(path, options, [ANIMAL, TIME])
        table, series, when = _read(table, reading, noon=self._step_ms < 0.9 * DAY_MS)
        time_ms, edges = when * unit, reading.panel.edges
        # For each event, its series' rows from a window before it, up to it, and a window after.
        spans = np.zeros((len(series), 3), np.intp)
        for at, (one, ms) in enumerate(zip(series, time_ms, strict=True)):
            own = self._row_ms[edges[one] : edges[one + 1]]
            ends = ms + self.window_ms * np.array([-1, 0, 1])
            spans[at] = edges[one] + np.searchsorted(own, ends, "right")
        seen = np.any([~np.isnan(each.panel.values) for each in reading.measures], axis=0)
        values = np.append(0, seen.cumsum())
        watched = values[spans[:, 1]] > values[spans[:, 0]]
        table.skip(~watched, "with no value in the window before them")
        if not watched.any():
            raise ByreError(
                f"{path}: no event has a value in the window before it; check the times and their "
                "zone, or give a longer --window"
            )
        self.series, self.when = series[watched], when[watched]
        self._time_ms, self._spans = time_ms[watched], spans[watched]
        opened = np.bincount(spans[:, 0], minlength=len(seen) + 1)
        self._far = (opened - np.bincount(spans[:, 2], minlength=len(seen) + 1)).cumsum()[:-1] == 0

    def score(self, alarms: Flags, judged: Flags) -> Score:
        """An animal's false alarms within one window of a counted one are that one."""
        rows = np.append(np.flatnonzero(alarms), len(alarms))
        first = rows[np.searchsorted(rows, self._spans[:, 0])]
        found = first < self._spans[:, 1]
        leads_h = (self._time_ms[found] - self._row_ms[first[found]]) / HOUR_MS
        false, last, wrong = 0, (-1, 0.0), alarms & self._far
        for one, ms in zip(self._row_series[wrong], self._row_ms[wrong], strict=True):
            if one != last[0] or ms >= last[1] + self.window_ms:
                false, last = false + 1, (one, ms)
        days = float((judged & self._far).sum() * self._step_ms / DAY_MS)
        return Score(
            events=len(found),
            found=int(found.sum()),
            sensitivity=round(float(found.mean()), 3),
            median_lead_hours=round(float(np.median(leads_h)), 1) if found.any() else np.nan,
            false_alarms=false,
            animal_days=round(days, 1),
            false_per_100_days=round(100 * false / days, 2) if days else np.nan,
        )


def _read(table: Table, reading: Reading, noon: bool) -> tuple[Table, Indices, Floats]:
    """The distinct events of the reading's series: their rows, series and times."""
    if not len(table):
        raise ByreError(f"{table.path} has no events")
    whose = (*ANIMAL, reading.by) if reading.by and not table.has(reading.by) else reading.by
    series = np.zeros(len(table), np.intp)
    if whose:
        numbers = {name.casefold(): at for at, name in enumerate(reading.names.tolist())}
        names = table.names(whose)
        table.refuse(names == "", whose, "names no animal")
        series = np.array([numbers.get(name.casefold(), -1) for name in names.tolist()])
        strangers = listed(np.unique(names[series < 0]).tolist(), 5)
        if (series < 0).all():
            raise ByreError(
                f"{table.path} names {strangers}, but the table has only "
                f"{listed(reading.names.tolist(), 5)}"
            )
        table, series = (
            table.skip(series < 0, f"of animals with no values: {strangers}"),
            series[series >= 0],
        )
    at = table.position(
        (*TIME, reading.when_name) if reading.is_time else (reading.when_name, *TIME)
    )
    if holds_counts(table, at) == reading.is_time:
        wanted = "a date or time" if reading.is_time else f"a number, as {reading.when_name} is"
        table.refuse(np.ones(len(table), bool), at, f"must be {wanted}")
    table.refuse(table.missing(at), at, "is needed to place the event")
    when = table.times(at, noon=noon).astype(float) if reading.is_time else table.numbers(at)
    table.finish(whose or ANIMAL)
    again = np.ones(len(table), bool)
    again[np.unique(np.column_stack([series, when]), axis=0, return_index=True)[1]] = False
    return table.skip(again, "that repeat an earlier event"), series[~again], when[~again]
