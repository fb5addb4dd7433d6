"""The one way out for tables: CSV, gzip, Excel or Parquet, by the ending of the file's name."""

import csv
import gzip
import io
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta, tzinfo
from itertools import chain
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files.cells import guard_formulas
from byre.files.tables import Table
from byre.records import Floats, Samples, Times

Format = Literal["csv", "gz", "xlsx", "parquet"]
ENDINGS: dict[str, Format] = {".gz": "gz", ".xlsx": "xlsx", ".parquet": "parquet", ".pq": "parquet"}
Columns = Mapping[str, Sequence[Any] | NDArray[Any] | pl.Series]

EXCEL_ROWS = 1_048_575
ISO, ISO_MS = "%Y-%m-%dT%H:%M:%S%:z", "%Y-%m-%dT%H:%M:%S%.3f%:z"


def time_column(time_ms: Times | Sequence[int | None], zone: tzinfo) -> pl.Series:
    """Times to write: ISO 8601 with an offset, or timestamps in Parquet."""
    moments = pl.Series(time_ms, dtype=pl.Int64).cast(pl.Datetime("ms", "UTC"))
    return moments.dt.convert_time_zone(zone_name(zone))


def zone_name(zone: tzinfo) -> str:
    """As polars knows it. Of fixed offsets only whole hours have a name, with the sign turned."""
    hours = (zone.utcoffset(None) or timedelta()) / timedelta(hours=1)
    fixed = f"Etc/GMT{-hours:+.0f}" if hours and hours in range(-12, 15) else "UTC"
    return getattr(zone, "key", None) or fixed


def local_clock(time_ms: Times, zone: tzinfo) -> NDArray[np.datetime64]:
    """Times for the axis of a plot."""
    return time_column(time_ms, zone).dt.replace_time_zone(None).to_numpy()


def text_column(cells: Sequence[str | None]) -> pl.Series:
    return pl.Series(cells, dtype=pl.String)


def repeated(text: str, rows: int) -> pl.Series:
    return pl.repeat(text, rows, dtype=pl.String, eager=True)


def sample_columns(animal: str, samples: Samples, zone: tzinfo) -> Columns:
    """Samples as every command reads them."""
    rows = len(samples.time_ms)
    return {
        "animal": repeated(animal, rows),
        "time": time_column(samples.time_ms, zone),
        **{axis: samples.mg[:, index] / 1000 for index, axis in enumerate("xyz")},
        "unit": repeated("g", rows),
        **({} if samples.labels is None else {"label": samples.labels}),
    }


def format_of(path: Path | None) -> Format:
    if path and path.suffix.lower() in (".xls", ".ods"):
        raise ByreError(f"{path}: a workbook is written as .xlsx only")
    return ENDINGS.get(path.suffix.lower(), "csv") if path else "csv"


def write_table(path: Path | None, columns: Columns) -> None:
    """Write to a file, or CSV to standard output. None and NaN become empty cells."""
    write_pieces(path, [columns])


def write_pieces(path: Path | None, pieces: Iterable[Columns]) -> int:
    """Write a long table from at least one piece, all of the same types. Returns its rows."""
    form = format_of(path)
    lengths = []

    def as_frame(piece: Columns) -> pl.DataFrame:
        frame = pl.DataFrame(dict(piece), strict=False).fill_nan(None)
        lengths.append(len(frame))
        return frame

    frames = map(as_frame, pieces)
    with replacing(path) as file:
        if path and form == "parquet":
            _write_parquet(file, frames, path.parent)
        elif form == "xlsx":
            _write_workbook(file, _rows(frames))
        else:
            with _packing(file, form) as packed:
                for index, frame in enumerate(frames):
                    packed.write(_csv(frame, with_header=not index))
    return sum(lengths)


def _write_parquet(file: IO[bytes], frames: Iterator[pl.DataFrame], beside: Path) -> None:
    """Parquet cannot be appended to, so the pieces wait on disk rather than in memory."""
    with tempfile.TemporaryDirectory(".partial", dir=beside) as folder:
        paths: list[Path] = []
        for frame in frames:
            paths.append(Path(folder, str(len(paths))))
            frame.write_parquet(paths[-1], compression="lz4")
        pl.scan_parquet(paths, glob=False).sink_parquet(file)


def write_filled(path: Path, table: Table, values: Mapping[int, Floats]) -> None:
    """Write a table back as it was read, with numbers put in the missing cells of some columns.

    `values` holds a number for every row, by column position; NaN leaves a cell as it is.
    """
    form, layout = format_of(path), table.layout
    comma = table.decimal == "comma" and form in ("csv", "gz")
    columns = table.cells.get_columns()
    for at, numbers in values.items():
        observed = table.numbers(at, strict=False)
        whole = np.where(np.isnan(observed), numbers, observed)
        to_write = table.missing(at)
        if not layout.separator:  # a workbook's numbers may be text, with any decimal mark
            to_write = to_write | columns[at].cast(pl.Float64, strict=False).is_null().to_numpy()
        rows = np.flatnonzero(to_write & ~np.isnan(whole))
        text = [f"{number:.15g}".replace(".", "," if comma else ".") for number in whole[rows]]
        columns[at] = columns[at].cast(pl.String).scatter(rows, pl.Series(text, dtype=pl.String))
        if form in ("xlsx", "parquet"):
            columns[at] = pl.Series(str(at), whole)
    if form == "parquet":
        write_table(path, dict(zip(layout.header, columns, strict=True)))
        return
    if form != "xlsx" and not layout.separator:
        columns = list(map(_guard_words, columns))
    frame = pl.DataFrame(columns).fill_nan(None)
    with replacing(path) as file:
        if form == "xlsx":
            _write_workbook(file, chain(layout.above, _times_as_text(frame).iter_rows()))
            return
        text_file = io.StringIO()
        writer = csv.writer(text_file, delimiter=layout.separator or ",", lineterminator="\n")
        writer.writerows(chain(layout.above, frame.iter_rows()))
        with _packing(file, form) as packed:
            packed.write(text_file.getvalue().encode())


@contextmanager
def replacing(path: Path | None) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is whole."""
    if path is None:
        sys.stdout.flush()
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a pipe or a device
        with path.open("wb") as file:
            yield file
    elif not path.parent.is_dir():
        raise ByreError(f"{path}: the folder {path.parent} does not exist")
    else:
        target = path.resolve()
        partial = target.with_name(target.name + ".partial")
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(target)
        except (OSError, pl.exceptions.ComputeError) as error:
            cause = getattr(error, "strerror", None) or str(error).rpartition(": ")[2]
            raise ByreError(f"cannot write {path}: {cause}") from error
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _packing(file: IO[bytes], form: Format) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if form == "gz":
        with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file, mtime=0) as packed:
            yield packed
    else:
        yield file


def _guard_words(cells: pl.Series) -> pl.Series:
    """For a column of a workbook or Parquet file, where a negative number may be held as text."""
    if cells.dtype != pl.String:
        return cells
    return guard_formulas(cells).zip_with(cells.cast(pl.Float64, strict=False).is_null(), cells)


def _csv(frame: pl.DataFrame, with_header: bool) -> bytes:
    guarded = frame.with_columns(
        guard_formulas(column).replace("", None) for column in frame if column.dtype == pl.String
    )
    guarded.columns = guard_formulas(pl.Series(frame.columns)).to_list()
    buffer = io.BytesIO()
    _times_as_text(guarded).write_csv(buffer, include_header=with_header)
    return buffer.getvalue()


def _times_as_text(frame: pl.DataFrame) -> pl.DataFrame:
    """Text in a workbook too, whose own times have no zone. A column keeps to one spelling."""
    return frame.with_columns(
        times.dt.to_string(ISO_MS if times.dt.millisecond().max() else ISO)
        for times in frame.select(pl.selectors.datetime(time_zone="*"))
    )


def _rows(frames: Iterable[pl.DataFrame]) -> Iterator[Sequence[Any]]:
    for index, frame in enumerate(frames):
        if not index:
            yield frame.columns
        yield from _times_as_text(frame).iter_rows()


def _write_workbook(file: IO[bytes], rows: Iterable[Sequence[Any]]) -> None:
    import xlsxwriter

    settings = {
        "constant_memory": True,
        "default_date_format": "yyyy-mm-dd",
        "nan_inf_to_errors": True,
    }
    with xlsxwriter.Workbook(packed := io.BytesIO(), settings) as book:
        sheet = book.add_worksheet()
        # Left to itself the library turns some text into formulas and links.
        sheet.add_write_handler(
            str, lambda sheet, *cell: sheet.write_string(*cell) if cell[2] else 0
        )
        sheet.set_column(0, 50, 16)
        sheet.freeze_panes(1, 0)
        for index, row in enumerate(rows):
            if index > EXCEL_ROWS:
                raise ByreError(f"a sheet holds {EXCEL_ROWS:,} rows at most; write CSV or Parquet")
            for column, cell in enumerate(row):
                if cell is not None:
                    sheet.write(index, column, cell)
    file.write(packed.getbuffer())
