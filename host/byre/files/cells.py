"""Text and numbers, as people and spreadsheets write them in cells."""

import polars as pl

from byre.files.options import Decimal

# Marks for "no value", in lower case. Spreadsheet errors such as #DIV/0! are no marks.
MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "none", "nat", "-", "--", "\u2013", "?", "."]
FORMULA_START = r"[=+\-@\t\r]"

# Numbers that only one convention writes. 1,234 and 1.234 are in neither.
ONLY_COMMA = r"^[-+]?(0?,\d+|\d+,(\d\d?|\d{4,})|\d{4,},\d+|[\d.]+\.\d{3},\d+)([eE][-+]?\d+)?$"
ONLY_POINT = r"^[-+]?(0?\.\d+|\d+\.(\d\d?|\d{4,})|\d{4,}\.\d+|[\d,]+,\d{3}\.\d+)([eE][-+]?\d+)?$"
GROUPED = {
    "point": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$",
    "comma": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$",
}


def tidy(cells: pl.Series) -> pl.Series:
    """Trimmed text in one Unicode form, without control codes; empty where there is none."""
    text = cells.cast(pl.String).fill_null("")
    if text.str.contains(r"[^!-~]").any():
        text = text.str.replace_all(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]", "")
        text = text.str.normalize("NFC").str.strip_chars()
    return text


def plain(cells: pl.Series) -> pl.Series:
    """As `tidy`, with full-width and typographic forms as the ordinary characters."""
    return tidy(cells).str.normalize("NFKC").str.replace_all("\u2212", "-", literal=True)


def keywords(cells: pl.Series) -> pl.Series:
    """What counts in a word from a short list: `Out.` is `out`."""
    return plain(cells).str.to_lowercase().str.strip_chars_end(". ")


def guard_formulas(text: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run."""
    return text.str.replace(f"^('*{FORMULA_START})", "'$1")


def unguard_formulas(text: pl.Series) -> pl.Series:
    return text.str.replace(f"^'('*{FORMULA_START})", "$1")


def decimal_mark(cells: pl.Series) -> Decimal | None:
    """The convention that most of these cells prove, if any does."""
    text = plain(cells).str.strip_chars("()- ")
    commas, points = text.str.contains(ONLY_COMMA).sum(), text.str.contains(ONLY_POINT).sum()
    return None if commas == points else "comma" if commas > points else "point"


def to_numbers(cells: pl.Series, decimal: Decimal) -> pl.Series:
    """Floats; null or not finite where a cell holds no number."""
    if cells.dtype != pl.String:
        return cells.cast(pl.Float64, strict=False)
    if decimal == "point":
        numbers = cells.cast(pl.Float64, strict=False)
    else:
        swapped = cells.str.replace(".", "!", literal=True).str.replace(",", ".", literal=True)
        numbers = swapped.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return numbers
    odd = (numbers.is_null() & cells.is_not_null()).arg_true()
    if not cells[odd].str.contains(r"\p{N}").any():  # only marks such as NA
        return numbers
    return numbers.scatter(odd, _odd_numbers(cells[odd], decimal))


def _odd_numbers(cells: pl.Series, decimal: Decimal) -> pl.Series:
    text = plain(cells).str.replace(r"^\((.+)\)$|^([^-]+)-$|^\u2013(.+)$", "-$1$2$3")
    text = text.str.replace_all(r"[ '\u2019](\d{3})\b", "$1")
    ungrouped = text.str.replace_all("," if decimal == "point" else ".", "", literal=True)
    text = ungrouped.zip_with(text.str.contains(GROUPED[decimal]), text)
    text = text.str.replace(",", ".", literal=True)
    numbers = text.str.strip_suffix("%").str.strip_chars().cast(pl.Float64, strict=False)
    return (numbers / 100).zip_with(text.str.ends_with("%"), numbers)
