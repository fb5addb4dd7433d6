"""The cells of a spreadsheet, as text."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from byre.errors import ByreError
from byre.files.layout import HEAD_LINES, VALUE, Layout, Names, find_column, find_layout

if TYPE_CHECKING:
    import fastexcel

MAX_UNPACKED_BYTES = 500_000_000  # a sheet of samples with every row filled is 300 MB
MAX_SHEET_CELLS = 30_000_000


def read_sheet(
    path: Path, sheet: str | None, expect: Sequence[Names], exact: bool
) -> tuple[Layout, pl.DataFrame]:
    """The data rows of the named sheet, or of the first with most of the expected columns.

    A sheet of notes, without a number or date, comes last.
    Numbers have nine decimals, unless they must be `exact`, which takes a second reading.
    """
    import fastexcel

    _check_size(path)
    layouts, fits = {}, {}
    try:
        book = fastexcel.read_excel(path.read_bytes())
        if sheet is not None and sheet not in book.sheet_names:
            raise ByreError(f"{path} has no sheet {sheet!r}, only {', '.join(book.sheet_names)}")
        for name in book.sheet_names if sheet is None else [sheet]:
            rows = pl.DataFrame(
                book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            )
            head = rows.head(HEAD_LINES).fill_null("").rows()
            if not any(cell.strip() for row in head for cell in row):
                continue
            layouts[name] = layout = find_layout(head, expect, None)
            found = sum(find_column(layout.header, names) is not None for names in expect)
            data = head[len(layout.above) :]
            fits[name] = found, any(VALUE.fullmatch(cell) for row in data for cell in row)
            if name == max(fits, key=fits.__getitem__):
                sheet, cells = name, rows[len(layout.above) :, : len(layout.header)]
        if sheet is None or not layouts:
            raise ByreError(f"{path} is empty")
        layout = layouts[sheet]
        if exact and len(cells):
            cells = _with_all_digits(cells, book, sheet, len(layout.above))
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise ByreError(f"{path} cannot be read as an Excel workbook ({cause})") from None
    same = {name for name, other in layouts.items() if other.header == layout.header} - {sheet}
    layout.sheets.update({name: name in same for name in (sheet, *book.sheet_names)})
    # Excel holds a time of day as that time on its day zero, and a date as its midnight.
    return layout, cells.select(
        pl.all().str.strip_prefix("1899-12-31 ").str.strip_suffix(" 00:00:00")
    )


def _with_all_digits(
    cells: pl.DataFrame, book: "fastexcel.ExcelReader", sheet: str, first_row: int
) -> pl.DataFrame:
    typed = book.load_sheet(sheet, header_row=None, skip_rows=first_row, schema_sample_rows=None)
    return cells.with_columns(
        column.cast(pl.String).str.strip_suffix(".0")
        for column in pl.DataFrame(typed)
        if column.dtype.is_float()
    )


def _check_size(path: Path) -> None:
    """A sheet is held as a full rectangle, so one stray cell far out would exhaust the memory."""
    if not zipfile.is_zipfile(path):
        return
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ByreError(
                    f"{path}: the workbook is over the limit of {MAX_UNPACKED_BYTES // 10**6} MB "
                    "unpacked; save the sheet as CSV"
                )
            sheets = [name for name in archive.namelist() if re.match(r"xl/worksheets/\w+\.", name)]
            cells = max((_rectangle(archive.read(name)) for name in sheets), default=0)
    except (zipfile.BadZipFile, zlib.error, NotImplementedError, RuntimeError) as error:
        raise ByreError(f"{path} cannot be read as an Excel workbook ({error})") from None
    if cells > MAX_SHEET_CELLS:
        raise ByreError(
            f"{path}: a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells; "
            "delete any stray cell far from the table, or save the sheet as CSV"
        )


def _rectangle(xml: bytes) -> int:
    """The cells from A1 to the last row and column; the first 26 columns count as one."""
    last_row = re.compile(rb' r="[A-Z]*(\d+)"').match(xml, max(xml.rfind(b' r="'), 0))
    widest = max(
        set(re.findall(rb' r="([A-Z]{2,3})\d', xml)), key=lambda n: (len(n), n), default=b"A"
    )
    columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(widest[::-1]))
    return columns * int(last_row[1]) if last_row else 0
