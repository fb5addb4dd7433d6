"""The cells of a CSV, Excel or Parquet file, in pieces that keep memory small."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files.layout import HEAD_LINES, Layout, Names, text_layout, units_in
from byre.files.opening import container_of, open_text
from byre.files.options import ReadOptions
from byre.files.workbooks import read_sheet

PIECE_CHARS = 6_000_000
PIECE_CELLS = 1_000_000
MAX_LINE_CHARS = 1_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000  # that are held at once; recordings are read in pieces


@dataclass(frozen=True)
class Piece:
    """Data rows. Columns are named by position, and hold text unless the file has types."""

    layout: Layout
    cells: pl.DataFrame
    lines: NDArray[np.int64]  # where each row is in the file, from 1
    share_read: float


def read_pieces(
    path: Path, options: ReadOptions, expect: Sequence[Names], keep_empty: bool
) -> Iterator[Piece]:
    """Yield at least one piece, which may have no rows."""
    container = container_of(path)
    if container == "parquet":
        yield from _parquet_pieces(path)
    elif container == "excel":
        layout, cells = read_sheet(path, options.sheet, expect, exact=keep_empty)
        _check_width(path, cells.width)
        yield Piece(layout, _by_position(cells), np.arange(len(cells)) + len(layout.above) + 1, 1)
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
        # The column past the header's last catches rows that were split in too many places.
        surplus = cells[:, -1]
        if surplus.null_count() < len(surplus):
            for row in (surplus.str.strip_chars() != "").arg_true()[:1]:
                raise ByreError(
                    f"{path}, line {lines[row]}: more cells than the {len(layout.header)} columns; "
                    f"a value that holds {layout.separator!r} must be in quotes"
                )
        yield layout, cells[:, :-1], lines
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


def _parquet_pieces(path: Path) -> Iterator[Piece]:
    try:
        frame = pl.scan_parquet(path.resolve(), glob=False)
        schema, total = frame.collect_schema(), frame.select(pl.len()).collect().item()
        _check_width(path, len(schema))
        names = tuple(
            name for name, kind in schema.items() if not (kind.is_nested() or kind == pl.Binary)
        )
        if not names:
            raise ByreError(f"{path} is empty")
        layout = Layout(names, True, units_in(names), (names,))
        step = max(PIECE_CELLS // len(names), 1)
        for first in range(0, max(total, 1), step):
            cells = _by_position(frame.slice(first, step).collect()[list(names)]).with_columns(
                pl.selectors.duration().dt.total_milliseconds() / 1000,
                (pl.selectors.categorical() | pl.selectors.enum()).cast(pl.String),
            )
            lines = np.arange(len(cells)) + first + 1
            yield Piece(layout, cells, lines, (first + len(cells)) / max(total, 1))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        cause = str(error).partition("\n")[0]
        raise ByreError(f"{path} cannot be read as Parquet ({cause})") from None


def _by_position(cells: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame([column.alias(str(at)) for at, column in enumerate(cells)])


def _check_width(path: Path, width: int) -> None:
    if width > MAX_COLUMNS:
        raise ByreError(f"{path} has {width:,} columns; the limit is {MAX_COLUMNS:,}")
