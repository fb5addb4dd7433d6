"""What `byre monitor` writes: its table, its scores against events and its summary."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from datetime import tzinfo
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.options import ReadOptions
from byre.files.writing import time_column, write_pieces, write_table
from byre.records import Floats
from byre.series import Tell
from byre.series.events import Events
from byre.series.monitoring import Columns
from byre.series.panels import Wanted, read_panel
from byre.series.watching import Watched, score_limits, watch
from byre.times import spoken_duration

ON_THE_VALUES_SCALE = ("value", "forecast", "low", "high", "level")
ROWS_AT_ONCE = 100_000


def report(
    file: Path, options: ReadOptions, method: str, given: dict[str, Any], tell: Tell
) -> None:
    given |= {"columns": given["column"], "by_animal": bool(given["events"] or given["borrow"])}
    reading = read_panel(file, Wanted(*(given[field.name] for field in fields(Wanted))), options)
    for note in reading.notes:
        tell(note)
    events = Events(given["events"], reading, given["window"], options) if given["events"] else None
    watched = watch(reading, method, given, tell)
    each = [
        found | {name: one.from_scale(found[name]) for name in ON_THE_VALUES_SCALE if name in found}
        for one, found in zip(reading.measures, watched.each, strict=True)
    ]
    if plot := given["plot"]:
        from byre.series.monitor_plot import draw

        draw(plot, watched, each, events, given["show"], options.zone, tell)
    if given["out"] or not events:
        write_pieces(given["out"], _rows(watched, each, options.zone))
    summary = _summary(watched)
    tell(summary if plot else f"{summary} To see it, add --plot {file.stem}.png")
    if events:
        _write_scores(watched, events, tell)


def _rows(watched: Watched, each: list[Columns], zone: tzinfo) -> Iterator[dict[str, Any]]:
    reading, numbers = watched.reading, []
    for measure, found in zip(reading.measures, each, strict=True):
        for name, column in found.items():
            own = measure.name if name == "value" else f"{measure.name}_{name}"
            numbers.append((own if each[1:] else name, column, 12 if name == "value" else 6))
    numbers += [(name, column, 6) for name, column in watched.chart.items()]
    names = ["series", "time", "alarm", *(name for name, _, _ in numbers)]
    if twice := [name for name in names if names.count(name) > 1]:
        raise ByreError(
            f"the result would have two columns called {twice[0]!r}; rename the table's"
        )
    places = [_places(column, digits) for _, column, digits in numbers]
    whole = reading.is_time or (reading.when % 1 == 0).all()
    when = reading.when.astype(np.int64) if whole else reading.when
    for first in range(0, len(when), ROWS_AT_ONCE):
        rows = slice(first, first + ROWS_AT_ONCE)
        table: dict[str, Any] = {}
        if reading.by:
            table["series"] = reading.names[reading.panel.series[rows]]
        table["time"] = time_column(when[rows].astype(int), zone) if reading.is_time else when[rows]
        for (name, column, _), decimals in zip(numbers, places, strict=True):
            table[name] = column[rows].round(decimals)
        yield table | {"alarm": watched.alarms[rows]}


def _write_scores(watched: Watched, events: Events, tell: Tell) -> None:
    scored = score_limits(watched, events)
    chosen = 0.5 if watched.method == "mpkf" else watched.plan.chart_limit
    rows = [{"limit": round(limit, 2)} | asdict(score) for limit, score in scored.items()]
    write_table(None, pl.DataFrame(rows).fill_nan(None).to_dict())
    at = scored[chosen]
    lead = f", a median of {at.median_lead_hours:g} h ahead" if at.found else ""
    false = (
        f"{at.false_per_100_days:g} per 100 animal-days" if at.animal_days else "no time for any"
    )
    tell(
        f"At the limit of {chosen:.2f}, {at.found:,} of {at.events:,} events had an alarm in the "
        f"{spoken_duration(events.window_ms)} before{lead}. False alarms: {false}."
    )


def _summary(watched: Watched) -> str:
    value, low, high = (
        np.concatenate([found[name] for found in watched.each]) for name in ("value", "low", "high")
    )
    values, judged = int((~np.isnan(value)).sum()), int((~np.isnan(value + low)).sum())
    if not judged:
        return f"None of the {values:,} values was judged: they are too few, or never vary."
    kinds, counts = np.unique(watched.alarms[watched.alarms != ""], return_counts=True)
    raised = ", ".join(f"{count:,} {kind}" for kind, count in zip(kinds, counts, strict=True))
    held = ((low <= value) & (value <= high)).sum() / judged
    return (
        f"Judged {judged:,} of {values:,} values. Alarms: {raised or 'none'}. "
        f"The {100 * watched.plan.interval:g}% intervals held {held:.1%} of them."
    )


def _places(column: Floats, digits: int) -> int:
    """The decimals that give so many digits of the column's usual size."""
    sizes = np.abs(column[np.isfinite(column) & (column != 0)])
    usual = np.quantile(sizes, 0.9) if len(sizes) else 1.0
    return int(np.clip(digits - 1 - np.floor(np.log10(usual)), 0, 30))
