"""Charts as data. static/charts.js draws them; colours are names from the style sheet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from math import isfinite

import msgspec
import numpy as np

from byre.records import Floats, Times
from byre.times import HOUR_MS, to_local

# What fits on a phone: so many labels, and none in the last part of the axis.
MOST_TICKS, LABELLED_SHARE = 5, 0.86


@dataclass(frozen=True)
class Series:
    label: str
    colour: str
    values: list[float | None]
    style: str = "bars"  # or line, or dashes


@dataclass(frozen=True)
class Band:
    """A shaded stretch or, with no width, a mark. Column i reaches from i to i + 1."""

    label: str
    colour: str
    start: float
    end: float


@dataclass(frozen=True)
class Chart:
    title: str
    columns: list[str]  # the name of each
    ticks: dict[int, str]
    series: list[Series]
    bands: list[Band] = field(default_factory=list)
    unit: str = ""
    top: float | None = None
    note: str = ""

    @property
    def json(self) -> str:
        return msgspec.json.encode(self).decode()

    @property
    def legend(self) -> list[tuple[str, str, str]]:
        """Label, colour and style of what is really drawn."""
        drawn = [(s.label, s.colour, s.style) for s in self.series if any(s.values)]
        drawn += [(b.label, b.colour, "bars" if b.end > b.start else "mark") for b in self.bands]
        return list(dict.fromkeys(drawn))


def figures(values: Iterable[float | None], scale: float = 1) -> list[float | None]:
    return [round(v * scale, 2) if v is not None and isfinite(v) else None for v in values]


def spread_ticks(names: dict[int, str], columns: int) -> dict[int, str]:
    spread = list(names.items())[:: -(-len(names) // MOST_TICKS) or 1]
    return {column: name if column < LABELLED_SHARE * columns else "" for column, name in spread}


def day_chart(title: str, series: list[Series], unit: str = "") -> Chart:
    """Of series with a value for each hour on the clock."""
    hours = [f"{hour:02}:00" for hour in range(24)]
    return Chart(title, hours, {hour: hours[hour] for hour in range(0, 24, 6)}, series, unit=unit)


class HourAxis:
    """A column for each whole hour from `start_ms` to `end_ms`, with a tick at each midnight."""

    def __init__(self, start_ms: int, end_ms: int, zone: tzinfo) -> None:
        self.first, self.end = start_ms // HOUR_MS, -(-end_ms // HOUR_MS)
        hours = [to_local(hour * HOUR_MS, zone) for hour in range(self.first, self.end)]
        self.columns = [f"{hour:%a} {hour.day} {hour:%b %H:%M}" for hour in hours]
        self.ticks = spread_ticks(
            {index: f"{hour:%a} {hour.day}" for index, hour in enumerate(hours) if hour.hour == 0},
            len(hours),
        )

    def place(self, start_ms: Times, values: Floats, scale: float = 1) -> list[float | None]:
        """Each value in the column of its hour."""
        columns, placed = start_ms // HOUR_MS - self.first, np.full(len(self.columns), np.nan)
        inside = (columns >= 0) & (columns < len(placed))
        placed[columns[inside]] = values[inside]
        return figures(placed.tolist(), scale)

    def bands(self, label: str, colour: str, spans_ms: Iterable[Sequence[int]]) -> list[Band]:
        spans = [[time_ms / HOUR_MS - self.first for time_ms in span] for span in spans_ms]
        return [
            Band(label, colour, round(max(start, 0), 1), round(min(end, len(self.columns)), 1))
            for start, end in spans
            if end >= 0 and start <= len(self.columns)
        ]
