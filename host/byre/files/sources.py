"""The cells of a file or data frame, in pieces that keep memory small."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files.layout import HEAD_LINES, Layout, Names, named_layout, text_layout
from byre.files.opening import container_of, open_text
from byre.files.options import ReadOptions
from byre.files.workbooks import read_sheet

PIECE_CHARS = 6_000_000
PIECE_CELLS = 1_000_000
MAX_LINE_CHARS = 1_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000  # that are held at once; recordings are read in pieces
MAX_LOGGER_BYTES = 600_000_000  # an Axivity's whole memory

Source = Path | pl.DataFrame
FRAME = Path("table")  # what messages call a data frame


@dataclass(frozen=True)
class Piece:
    """Data rows. Columns are named by position, and hold text unless the file has types.

    Text has one column more than the header, which catches rows that were split too often.
    """

    layout: Layout
    cells: pl.DataFrame
    lines: NDArray[np.int64]  # where each row is in the file, from 1
    share_read: float


def read_pieces(
    path: Source, options: ReadOptions, expect: Sequence[Names], keep_empty: bool
) -> Iterator[Piece]:
    """Yield at least one piece, which may have no rows."""
    if isinstance(path, pl.DataFrame):
        yield from _typed_pieces(FRAME, path.lazy())
    elif (container := container_of(path)) == "parquet":
        try:
            yield from _typed_pieces(path, pl.scan_parquet(path.resolve(), glob=False))
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise ByreError(f"{path} cannot be read as Parquet ({cause})") from None
    elif container == "excel":
        layout, cells = read_sheet(path, options.sheet, expect, exact=keep_empty)
        _check_width(path, cells.width)
        yield Piece(layout, _by_position(cells), np.arange(len(cells)) + len(layout.above) + 1, 1)
    elif container not in ("text", "gzip"):
        yield from _logger_pieces(path, container)
    else:
        with open_text(path, options.encoding) as (text, share_read):
            for layout, cells, lines in _text_pieces(path, text, expect, keep_empty):
                yield Piece(layout, cells, lines, share_read())


def _text_pieces(
    path: Path, text: TextIO, expect: Sequence[Names], keep_empty: bool
) -> Iterator[tuple[Layout, pl.DataFrame, NDArray[np.int64]]]:
    block = _read_block(path, text)
    if not block.strip('\n\t ,;"'):
        raise ByreError(f"{path} is empty")
    if "\0" in block[:4]:
        raise ByreError(f"{path} is not a table: it holds binary data")
    head = block.split("\n", HEAD_LINES)[:HEAD_LINES]
    try:
        layout = text_layout(head, expect)
    except (csv.Error, StopIteration):
        raise ByreError(f"{path} is not a table: no row of cells in its first lines") from None
    _check_width(path, len(layout.header))
    first_line = len(layout.above) + 1
    block = block[sum(len(line) + 1 for line in head[: len(layout.above)]) :]
    while True:
        line_count = block.count("\n")
        if line_count * len(layout.header) > MAX_CELLS:
            raise ByreError(
                f"{path}: from line {first_line} on, rows are far shorter than the header"
            )
        cells = None if keep_empty else _split_quickly(block, layout, line_count)
        lines = np.arange(first_line, first_line + line_count)
        if cells is None:
            cells, lines = _split_carefully(path, block, layout, first_line)
        yield layout, cells, lines
        first_line += line_count
        if not (block := _read_block(path, text)):
            return


def _read_block(path: Path, text: TextIO) -> str:
    """Whole lines, ending outside quotes."""
    block = text.read(PIECE_CHARS) + (rest := text.readline(MAX_LINE_CHARS))
    if len(rest) == MAX_LINE_CHARS:
        raise ByreError(f"{path}: a line is longer than the limit of {MAX_LINE_CHARS:,} characters")
    if '"' in block and block.count('"') % 2:
        for _ in range(HEAD_LINES):
            block += (line := text.readline(MAX_LINE_CHARS))
            if not line or line.count('"') % 2:
                break
    return block if not block or block.endswith("\n") else block + "\n"


def _schema(layout: Layout) -> dict[str, type[pl.String]]:
    return {str(column): pl.String for column in range(len(layout.header) + 1)}


def _split_quickly(block: str, layout: Layout, line_count: int) -> pl.DataFrame | None:
    """None unless each line is one row, quoted by the book."""
    separator, schema = layout.separator or ",", _schema(layout)
    if not separator.isascii() or ('"' in block and separator + ' "' in block):
        return None
    try:
        cells = pl.read_csv(
            f"{separator.join(schema)}\n{block}".encode(),
            separator=separator,
            schema=schema,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        return None
    return cells if len(cells) == line_count else None


def _split_carefully(
    path: Path, block: str, layout: Layout, first_line: int
) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    schema, rows, lines, line = _schema(layout), [], [], first_line
    reader = csv.reader(
        io.StringIO(block), delimiter=layout.separator or ",", skipinitialspace=True, strict=True
    )
    try:
        for row in reader:
            # A line without separators is a row only in a table that is one column wide.
            if len(row) > 1 or len(layout.header) == 1 or "".join(row).strip():
                rows.append((row + [""] * (len(schema) - len(row)))[: len(schema)])
                lines.append(line)
            line = first_line + reader.line_num
    except csv.Error as error:
        raise ByreError(f"{path}, line {line}: a quote mark is out of place ({error})") from None
    cells = pl.DataFrame(rows, schema, orient="row")
    return cells.select(pl.when(pl.all() != "").then(pl.all())), np.array(lines, np.int64)


def _typed_pieces(path: Path, frame: pl.LazyFrame) -> Iterator[Piece]:
    schema, total = frame.collect_schema(), frame.select(pl.len()).collect().item()
    _check_width(path, len(schema))
    if not schema:
        raise ByreError(f"{path} is empty")
    layout, step = named_layout(schema.names()), max(PIECE_CELLS // len(schema), 1)
    opaque = pl.selectors.nested() | pl.selectors.binary() | pl.selectors.object()
    for first in range(0, max(total, 1), step):
        cells = _by_position(frame.slice(first, step).collect())
        cells = cells.with_columns(
            pl.selectors.duration().dt.total_milliseconds() / 1000,
            (pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String),
            *(pl.lit(None, pl.String).alias(name) for name in cells.select(opaque).columns),
        )
        lines = np.arange(len(cells)) + first + 1
        yield Piece(layout, cells, lines, (first + len(cells)) / max(total, 1))


def _logger_pieces(path: Path, make: str) -> Iterator[Piece]:
    """The library reads a file whole, and gives the times that the logger's clock showed."""
    import actfast

    if path.stat().st_size > MAX_LOGGER_BYTES:
        raise ByreError(f"{path} is over the limit of {MAX_LOGGER_BYTES // 10**6} MB; export CSV")
    try:
        read = actfast.read(path, lenient=True)
        own = next(
            each for each in read["timeseries"].values() if len(each.get("acceleration", ()))
        )
    except (ValueError, OSError, StopIteration) as error:
        cause = str(error) or "no samples"
        raise ByreError(f"{path} is a damaged or unknown {make} file ({cause})") from None
    facts = {"maker": make, "unit": "g", "damage": "; ".join(read["warnings"][:3])}
    if zone := re.search(r"'Time ?Zone': '(GMT ?)?\+?(-?\d\d:\d\d)", str(read["metadata"])):
        facts["zone"] = f"UTC+{zone[2]}".replace("+-", "-")
    axes = dict(zip("xyz", own["acceleration"].T, strict=True))
    layout, total = named_layout(("time", *axes), **facts), len(own["datetime"])
    for first in range(0, total, step := PIECE_CELLS // 4):
        columns = own["datetime"].view("datetime64[ns]"), *axes.values()
        cells = pl.DataFrame(
            {str(at): all_[first : first + step] for at, all_ in enumerate(columns)}
        )
        yield Piece(layout, cells, np.arange(len(cells)) + first + 1, (first + len(cells)) / total)


def _by_position(cells: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column.alias(str(at)) for at, column in enumerate(cells)])


def _check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise ByreError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}")
