"""The cells of a file or data frame, in pieces that keep memory small."""

import codecs
import csv
import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from byre.errors import ByreError
from byre.files.layout import HEAD_LINES, Layout, Names, find_column, named_layout, text_layout
from byre.files.opening import container_of, open_text
from byre.files.options import ReadOptions
from byre.files.workbooks import read_sheet

PIECE_CHARS = 7_000_000
PIECE_CELLS = 1_000_000
MAX_LINE_CHARS = 1_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 50_000_000  # that are held at once; recordings are read in pieces
MEMORY_PER_LOGGER_BYTE = 10  # measured as 7.7 on a .cwa file

Source = Path | pl.DataFrame
FRAME = Path("table")  # what messages call a data frame


@dataclass(frozen=True)
class Piece:
    """Data rows. Columns are named by position, and hold text unless the file has types.

    Text may have one column more than the header, which catches rows that were split too often.
    """

    layout: Layout
    cells: pl.DataFrame
    lines: NDArray[np.int64]  # where each row is in the file, from 1
    share_read: float


def read_pieces(
    path: Source,
    options: ReadOptions,
    expect: Sequence[Names],
    keep_empty: bool,
    numbers: Sequence[Names],
) -> Iterator[Piece]:
    """Yield at least one piece, which may have no rows. Columns of `numbers` may come typed."""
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
            # Decoding is left to the parser, where that can do it.
            plain = text.encoding == "utf-8-sig" and b"\n" in text.buffer.peek(4096)  # type: ignore[attr-defined]
            blocks = iter(partial(_read_block, path, text.buffer if plain else text), b"")
            typed = () if options.decimal else numbers
            for layout, cells, lines in _text_pieces(path, blocks, expect, keep_empty, typed):
                yield Piece(layout, cells, lines, share_read())


def _text_pieces(
    path: Path,
    blocks: Iterator[bytes],
    expect: Sequence[Names],
    keep_empty: bool,
    numbers: Sequence[Names],
) -> Iterator[tuple[Layout, pl.DataFrame, NDArray[np.int64]]]:
    start = io.BytesIO(next(blocks, b"").removeprefix(codecs.BOM_UTF8))
    head = [line.decode().rstrip("\r\n") for line in islice(start, HEAD_LINES)]
    if not "".join(head).strip('\t ,;"'):
        raise ByreError(f"{path} is empty")
    if "\0" in head[0][:4]:
        raise ByreError(f"{path} is not a table: it holds binary data")
    try:
        layout = text_layout(head, expect)
    except (csv.Error, StopIteration):
        raise ByreError(f"{path} is not a table: no row of cells in its first lines") from None
    _check_width(path, width := len(layout.header))
    # Between semicolons a point may group thousands, which only the text can show.
    typed = {find_column(layout.header, names) for names in numbers if layout.separator != ";"}
    schema = {str(at): pl.Float64 if at in typed else pl.String for at in range(width)}
    start.seek(0)
    first_line = len([*islice(start, len(layout.above))]) + 1
    for block in chain([start.read()], blocks):
        line_count = _count(block, "\n")
        if line_count * width > MAX_CELLS:
            raise ByreError(
                f"{path}: from line {first_line} on, rows are far shorter than the header"
            )
        cells = None if keep_empty else _split_quickly(block, layout, schema, line_count)
        lines = np.arange(first_line, first_line + line_count)
        if cells is None:
            cells, lines = _split_carefully(path, block.decode(), layout, first_line)
        yield layout, cells, lines
        first_line += line_count


def _read_block(path: Path, stream: IO[Any]) -> bytes:
    """Whole lines in UTF-8, ending outside quotes."""

    def read(text: str | bytes) -> bytes:
        return text.encode() if isinstance(text, str) else text

    if isinstance(stream, io.BufferedReader):  # looking ahead saves a copy
        start = stream.seek(PIECE_CHARS, io.SEEK_CUR) - PIECE_CHARS
        rest = stream.readline(MAX_LINE_CHARS)
        stream.seek(start)
        block = stream.read(PIECE_CHARS + len(rest))
    else:
        block = read(stream.read(PIECE_CHARS) + (rest := stream.readline(MAX_LINE_CHARS)))
    if len(rest) == MAX_LINE_CHARS:
        raise ByreError(f"{path}: a line is longer than the limit of {MAX_LINE_CHARS:,} characters")
    if b'"' in block and _count(block, '"') % 2:
        for _ in range(HEAD_LINES):
            block += (line := read(stream.readline(MAX_LINE_CHARS)))
            if not line or line.count(b'"') % 2:
                break
    if b"\r" in block and (len(block) < PIECE_CHARS or _count(block, "\r") != _count(block, "\n")):
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block if not block or block.endswith(b"\n") else block + b"\n"


def _count(block: bytes, character: str) -> int:
    """Five times as fast as `bytes.count`."""
    parts = np.array_split(np.frombuffer(block, np.uint8), len(block) // 250_000 + 1)
    return sum(int(np.count_nonzero(part == ord(character))) for part in parts)


def _schema(layout: Layout) -> dict[str, type[pl.String]]:
    return {str(column): pl.String for column in range(len(layout.header) + 1)}


def _split_quickly(
    block: bytes, layout: Layout, typed: Mapping[str, type[pl.DataType]], line_count: int
) -> pl.DataFrame | None:
    """None unless each line is one row, quoted by the book. Most also fit `typed` exactly."""
    separator, schema = layout.separator or ",", _schema(layout)
    if not separator.isascii() or (b'"' in block and f'{separator} "'.encode() in block):
        return None
    read, cells = partial(pl.read_csv, separator=separator), None
    with suppress(pl.exceptions.PolarsError):
        cells = read(block, schema=typed, has_header=False)
    with suppress(pl.exceptions.PolarsError):
        if cells is None:
            names = f"{separator.join(schema)}\n".encode()
            cells = read(names + block, schema=schema, truncate_ragged_lines=True)
    return cells if cells is not None and len(cells) == line_count else None


def _split_carefully(
    path: Path, block: str, layout: Layout, first_line: int
) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    schema, rows, lines, line = _schema(layout), [], [], first_line
    reader = csv.reader(
        io.StringIO(block, None),
        delimiter=layout.separator or ",",
        skipinitialspace=True,
        strict=True,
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

    size = path.stat().st_size
    try:
        if make == "ActiGraph":
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
        # Without room the library would abort, where this only fails.
        np.empty(size * MEMORY_PER_LOGGER_BYTE, np.uint8)
        read = actfast.read(path, lenient=True)
        own = next(
            each for each in read["timeseries"].values() if len(each.get("acceleration", ()))
        )
    except MemoryError:
        raise ByreError(f"{path} is too large for the memory here; convert it to CSV") from None
    except (ValueError, OSError, StopIteration, zipfile.BadZipFile) as error:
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
