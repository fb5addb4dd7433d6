"""What a caller may give as a table, and the frames that results become."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Protocol

import polars as pl

from byre.errors import ByreError
from byre.files.sources import Source
from byre.files.writing import Columns, zone_name


class PandasFrame(Protocol):
    """Stands for `pandas.DataFrame`, since byre does not need pandas."""

    def reset_index(self) -> Any: ...


Table = pl.DataFrame | pl.LazyFrame | PandasFrame | str | Path


def as_source(table: Table) -> Source:
    if isinstance(table, pl.DataFrame | pl.LazyFrame):
        return table.lazy().collect()
    if isinstance(table, str | Path):
        return existing(table)
    if (pandas := sys.modules.get("pandas")) and isinstance(table, pandas.DataFrame):
        return _from_pandas(table)
    raise ByreError(f"give a path or a data frame, not {type(table).__name__}")


def existing(path: str | Path) -> Path:
    if not Path(path).is_file():
        raise ByreError(f"{path}: there is no such file")
    return Path(path)


def frame_of(pieces: Iterable[Columns]) -> pl.DataFrame:
    frames = (pl.DataFrame(dict(piece), nan_to_null=True) for piece in pieces)
    return pl.concat(frames, how="diagonal")


def _from_pandas(frame: Any) -> pl.DataFrame:
    """`polars.from_pandas` would need pyarrow for any text or zone."""
    if any(frame.index.names) or frame.index.dtype.kind == "M":
        names = [name or "time" for name in frame.index.names]
        frame = frame.rename_axis(names).reset_index(drop=set(names) <= set(frame.columns))
    if frame.columns.has_duplicates:
        raise ByreError("two columns of the data frame have the same name")
    return pl.DataFrame([_column(cells).alias(str(name)) for name, cells in frame.items()])


def _column(cells: Any) -> pl.Series:
    if cells.dtype.kind == "M" and cells.dt.tz:
        moments = pl.Series(cells.to_numpy("datetime64[us]")).dt.replace_time_zone("UTC")
        return moments.dt.convert_time_zone(zone_name(cells.dt.tz))
    if cells.dtype.kind in "Mm":
        return pl.Series(cells.dt.as_unit("us").to_numpy())
    if cells.dtype.kind == "f":
        return pl.Series(cells.to_numpy(float, na_value=float("nan")), nan_to_null=True)
    return pl.Series(cells.to_numpy(object, na_value=None).tolist(), strict=False)
