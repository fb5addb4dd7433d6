"""The tables that `byre fill`, `forecast` and `segment` write."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.writing import Columns, repeated, write_filled, write_pieces, write_table
from byre.records import Floats
from byre.series import Tell
from byre.series.channels import Channels, Series
from byre.statespace.dynammo.filling import FEWEST_VALUES, floor_of
from byre.statespace.dynammo.segments import Segmentation
from byre.statespace.dynammo.smoothing import Estimate

ROUNDING_NOISE = 1e-12


def chosen_channels(channels: Channels, names: Sequence[str]) -> list[int]:
    positions = [channels.table.position(name) for name in names]
    for name, at in zip(names, positions, strict=True):
        if at not in channels.columns:
            raise ByreError(f"{channels.table.path}: column {name!r} holds no measurements to draw")
    return [channels.columns.index(at) for at in positions]


def significant(values: Floats, digits: int = 7) -> Floats:
    """Each column rounded to so many digits of its range, which for a latitude is tiny."""
    spread = np.fmax.reduce(values) - np.fmin.reduce(values)
    size = np.nan_to_num(np.fmax.reduce(np.abs(values)))
    size = np.where(spread > size * ROUNDING_NOISE, spread, size)
    places = digits - 1 - np.floor(np.log10(np.where(size > 0, size, 1)))
    rounded = [
        column.round(int(n)) for column, n in zip(values.T, places.clip(max=300), strict=True)
    ]
    return np.column_stack(rounded)


def write_fill(
    channels: Channels, found: list[Estimate], out: Path, sd_path: Path | None, tell: Tell
) -> None:
    given = channels.by_row([series.values for series in channels.series])
    values = significant(channels.by_row([estimate.values for estimate in found]))
    write_filled(out, channels.table, dict(zip(channels.columns, values.T, strict=True)))
    if sd_path:
        sd = channels.by_row([estimate.sd for estimate in found])
        sd = significant(np.where(np.isnan(given), sd, np.nan), 5)
        cells = channels.table.cells
        columns = {channels.name_of(at): cells.to_series(at) for at in range(cells.width)}
        write_table(sd_path, columns | dict(zip(channels.names, sd.T, strict=True)))
    _warn_of_scant_channels(channels, tell)
    filled = np.isnan(given) & ~np.isnan(values)
    tell(
        f"Filled {filled.sum():,} of {filled.size:,} cells, in {filled.any(axis=0).sum():,} of "
        f"{len(channels.columns):,} columns: {out}"
    )


def write_forecast(
    channels: Channels, found: list[Estimate], reach: float, out: Path | None, tell: Tell
) -> None:
    """`reach` is half the interval, in standard deviations."""
    steps, columns = len(found[0].values), {}
    if channels.by is not None:
        names = [repeated(series.name, steps) for series in channels.series]
        columns[channels.name_of(channels.by)] = pl.concat(names)
    if channels.clock is not None and channels.timed:
        when = np.concatenate([channels.times_ahead(series, steps) for series in channels.series])
        columns[channels.name_of(channels.clock)] = channels.clock_cells(when)
    else:
        columns["steps_ahead"] = pl.Series(np.tile(np.arange(1, steps + 1), len(found)))
    parts = zip(channels.series, found, strict=True)
    bands = np.vstack([with_interval(series, ahead, reach) for series, ahead in parts])
    names_of_bands = [name + end for name in channels.names for end in ("", "_low", "_high")]
    if len({*columns, *names_of_bands}) < len(columns) + len(names_of_bands):
        raise ByreError(f"{channels.table.path}: rename the columns that end in _low or _high")
    numbers = significant(bands.reshape(len(bands), -1)).T
    write_table(out, columns | dict(zip(names_of_bands, numbers, strict=True)))
    _warn_of_scant_channels(channels, tell)


def write_segments(channels: Channels, found: list[Segmentation], out: Path | None) -> None:
    parts = zip(channels.series, found, strict=True)
    write_pieces(out, (_segment_columns(channels, series, each) for series, each in parts))


def _segment_columns(channels: Channels, series: Series, found: Segmentation) -> Columns:
    firsts = np.searchsorted(series.ticks, np.append(0, found.cuts))
    lasts = np.append(firsts[1:], len(series.rows)) - 1
    columns: dict[str, Any] = {}
    if channels.by is not None:
        columns[channels.name_of(channels.by)] = repeated(series.name, len(firsts))
    columns["segment"] = np.arange(len(firsts)) + 1
    columns |= {"first_row": series.rows[firsts] + 1, "last_row": series.rows[lasts] + 1}
    if channels.timed and series.when is not None:
        columns["start"] = channels.clock_cells(series.when[firsts])
        columns["end"] = channels.clock_cells(series.when[lasts])
    return columns | {"strength": np.append(np.nan, found.strengths).round(1)}


def with_interval(series: Series, estimate: Estimate, reach: float) -> Floats:
    """(ticks, channels, 3): the value, low and high."""
    low = np.maximum(estimate.values - reach * estimate.sd, floor_of(series.values))
    return np.stack([estimate.values, low, estimate.values + reach * estimate.sd], axis=-1)


def _warn_of_scant_channels(channels: Channels, tell: Tell) -> None:
    empty, few = [], []
    for series in channels.series:
        for name, count in zip(channels.names, (~np.isnan(series.values)).sum(axis=0), strict=True):
            label = f"{name} of {series.name}" if series.name else name
            if not count:
                empty.append(label)
            elif count < FEWEST_VALUES:
                few.append(label)
    if empty:
        tell(f"Left empty, since there is no value to go by: {', '.join(empty)[:200]}.")
    if few:
        tell(
            f"Under {FEWEST_VALUES} values show no pattern, so straight lines and the nearest "
            f"value were used: {', '.join(few)[:200]}."
        )
