"""Finding the table among the first lines of a file: its separator, header and first data row."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from byre.files.cells import MISSING
from byre.files.formats import Format, find_format

# A column is asked for by one name, or by several of which the first is the one that docs use.
Names = str | Sequence[str]
Row = Sequence[str]

CELLS_THAT_SHOW_A_HEADER = 30
HEAD_LINES = 130
TIME_NAMES = ("t", "time", "timestamp", "date", "day", "year", "tick", "step", "index")
SEPARATORS = ",;\t|"
BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]")
# A cell that holds a number, a date or a time of day.
VALUE = re.compile(r"[-+\u2212(]?[.,]?\d[\d\s.,:/+TZeE)-]*|\d\d?[- ][A-Za-z]{3,9}[- ]\d.*")
UNIT = re.compile(
    r"[(\[][^)\]]*[)\]]|-+|[%°µ$€£].*|m?g|m/s.*|[mku]?[smglv]|h|min|days?|hz|utc|[a-z]+/[a-z]+"
    r"|[ymdhs]{2,4}[-/.:][-/.: ymdhst]+|lbs?|[cm]m|ppm|lux|counts?|kr|dkk|eur|usd|gbp",
    re.IGNORECASE,
)
ZONE = re.compile(
    r"(?i:(?<![a-z])(etc/)?(utc|gmt|zulu)(?![a-z])( ?[-+\u2212] ?\d\d?(:?\d\d|\.\d+)?)?)"
    r"|(?<=[(\[])([-+][01]?\d(:\d\d|\.7?5|\.0)?|[-+][01]\d{3}|Z|(?!OUT)[A-Z]{2}[SD]?T)(?=[)\]])"
    r"|(?<=[a-z])UTC"
    r"|(Africa|America|Asia|Atlantic|Australia|Europe|Pacific|US)(/[A-Z][A-Za-z_]+)+"
    # Not everywhere, since EST also stands for estimated.
    r"|((?<=[(\[\t])|(?<=[:,] )|(?<=(?i:m[ep])[ _]))([CEW]ES?|([ECMPBIJ]|A[ECWK]?|NZ)[SD])T\b"
)
ZONE_TITLE = re.compile(
    r"(?i:time ?zone|\btz|utc.offset|time(stamp)?s( are| in)+)\W+?"
    rf"(?P<zone>{ZONE.pattern}|[-+]\d\d:?\d\d)"
)
DECIMAL_COMMA = re.compile(r'\s*"?-?\d+(,\d+)?"?\s*')


@dataclass(frozen=True)
class Layout:
    """`above` holds every row before the data: titles, the header and a row of units."""

    header: tuple[str, ...]  # "1", "2" and so on if the file has none
    has_header: bool
    units: tuple[str, ...]  # for each column, from its name or a row of units; mostly empty
    above: tuple[tuple[str, ...], ...]
    separator: str | None  # None for Excel and Parquet
    format: Format
    facts: dict[str, str]  # what the file says of itself; see `formats`
    # This one first, then the others, with whether each has the same header.
    sheets: dict[str, bool] = field(default_factory=dict)


@lru_cache(20_000)
def name_key(name: str) -> str:
    """What counts in a column's name: not its case, spaces, punctuation, unit or zone."""
    bare = _split_unit(unicodedata.normalize("NFKC", name))[0]
    if re.search(r"(?i)time|date", bare):
        bare = ZONE.sub("", bare)
    return re.sub(r"[\W_]+", "", bare.casefold())


def _split_unit(name: str) -> tuple[str, str]:
    """The unit is in brackets, or after a comma."""
    bare, _, unit = map(str.strip, BRACKETS.sub("", name).rpartition(","))
    if bare and UNIT.fullmatch(unit):
        return bare, unit
    return BRACKETS.sub("", name), "".join(BRACKETS.findall(name)[-1:])


def named_layout(names: Row, **facts: str) -> Layout:
    """Of a table that has types, and so no titles."""
    form, known = find_format("\t".join(names))
    units = tuple(_split_unit(name)[1] for name in names)
    return Layout(tuple(names), True, units, (tuple(names),), None, form, known | facts)


def aliases(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def find_column(header: Row, names: Names) -> int | None:
    """The position of the first of `names` that the header holds."""
    cells, keys = [cell.strip() for cell in header], [name_key(cell) for cell in header]
    for name in aliases(names):
        if name in cells:
            return cells.index(name)
        if name_key(name) and name_key(name) in keys:
            return keys.index(name_key(name))
    return None


def place_of(layout: Layout, header: str) -> int | None:
    """A column as the user names it: by its header, or else by its number."""
    at = find_column(layout.header, header)
    numbered = at is None and header.isdecimal() and 0 < int(header) <= len(layout.header)
    return int(header) - 1 if numbered else at


def text_layout(lines: list[str], expect: Sequence[Names]) -> Layout:
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)
    present = [mark for mark in SEPARATORS if mark in ",;" or mark in "".join(lines)]
    splits = {
        separator: [next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                    for line in lines]
        for separator in (declared[1] if declared else present)
    }  # fmt: skip
    separator = max(splits, key=lambda each: _fit(splits[each], expect))
    if not declared and _is_one_column_with_commas(lines):
        separator = ";"
    return find_layout(splits[separator], expect, separator)


def find_layout(rows: Sequence[Row], expect: Sequence[Names], separator: str | None) -> Layout:
    """The header is the row with most expected names, or else the last row before the values."""
    text = "\n".join("\t".join(" ".join(cell[:200].split()) for cell in row[:100]) for row in rows)
    form, facts = find_format(text)

    def end_of(pattern: str) -> tuple[int | None, int]:
        """The row and the cell."""
        found = re.search(pattern, text, re.MULTILINE | re.IGNORECASE) if pattern else None
        before = text[: found.end()].split("\n") if found else [""]
        return len(before) - 1 if found else None, before[-1].count("\t")

    (at, lead), units_at, data_at = end_of(form.header), end_of(form.units)[0], end_of(form.data)[0]
    choices = at, data_at, _expected_header(rows, expect)[1]
    at = (
        _likely_header(rows)
        if set(choices) == {None}
        else next(c for c in choices if c is not None)
    )
    has_header, width = _is_header(rows[at]), len(rows[at]) - lead
    header = list(rows[at][lead:]) if has_header else [str(column + 1) for column in range(width)]
    units, first = [_split_unit(name)[1] for name in header], at + has_header
    if has_header and (units_at or _heads_values(rows[first:])):
        units = [unit.strip(" ()[]") for unit in [*rows[units_at or first], *[""] * width][:width]]
        first += 1
    titles = "\n".join(text.split("\n")[:at])
    if said := ZONE_TITLE.search(titles):
        facts = {"zone": said["zone"]} | facts
    above = tuple(map(tuple, rows[: data_at or first]))
    return Layout(tuple(header), has_header, tuple(units), above, separator, form, facts)


def _filled(row: Row) -> list[str]:
    return list(filter(None, map(str.strip, row)))


def _is_header(row: Row) -> bool:
    cells = _filled(row)
    numbered = len(cells) > 1 and cells == [str(column) for column in range(len(cells))]
    cells = cells[:CELLS_THAT_SHOW_A_HEADER]
    values = sum(cell.lower() in MISSING or bool(VALUE.fullmatch(cell)) for cell in cells)
    # Channels may be named by numbers, but "Date,2027-01-02" above a table is no header.
    timed = len(cells) > 2 and cells[0].casefold() in TIME_NAMES
    return numbered or timed or values * 2 < len(cells)


def _is_title(row: Row) -> bool:
    return not _filled(row) or _is_header(row)


def _is_units(row: Row) -> bool:
    cells = _filled(row)
    return bool(cells) and all(UNIT.fullmatch(cell) for cell in cells)


def _heads_values(rows: Sequence[Row]) -> bool:
    """Whether the first row holds units. A sow named S has no numbers below her."""
    first = [cell.strip() for cell in rows[0]] if rows else []
    pairs = (pair for row in rows[1:] for pair in zip(first, row, strict=False))
    headings = {unit for unit, cell in pairs if unit and VALUE.fullmatch(cell.strip())}
    others = {cell for cell in first if cell and not UNIT.fullmatch(cell)}
    return bool(headings - others) and others <= headings and not any(map(VALUE.fullmatch, others))


def _usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width] * min(width, 3) ** 3, width), default=1)


def _expected_header(rows: Sequence[Row], expect: Sequence[Names]) -> tuple[int, int | None]:
    """How many expected columns the best row names, and which row that is."""
    wanted = [{name_key(name) for name in aliases(names)} - {""} for names in expect]
    best, best_at = (0, 0), None
    for at, row in enumerate(rows):
        if wanted and _is_header(row):
            keys = set(map(name_key, row))
            found = sum(bool(keys & names) for names in wanted)
            if found and (score := (found, len(_filled(row)))) > best:
                best, best_at = score, at
    return best[0], best_at


def _likely_header(rows: Sequence[Row]) -> int:
    width = _usual_width(rows)
    fullest = max(len(_filled(row)) for row in rows if len(row) >= width - 1)
    wide = [
        at
        for at, row in enumerate(rows)
        if len(row) >= width - 1 and len(_filled(row)) > fullest / 2 and row[0][:1] != "#"
    ] or [next(at for at, row in enumerate(rows) if _filled(row))]
    # Lines such as "Exported,2027-01-02" above a full row of names are no data.
    full = next(
        (at for at in wide if len(_filled(rows[at])) == fullest and _is_header(rows[at])), 0
    )
    if all(_is_header(rows[at][:1]) for at in wide if at < full):
        wide = [at for at in wide if at >= full or _is_header(rows[at])]
    first_values = next((at for at in wide if not _is_header(rows[at])), None)
    if first_values is None:
        return wide[0]
    names = [at for at in wide if at < first_values and not _is_units(rows[at])]
    if names:
        return names[-1] if fullest == 1 else max(names, key=lambda at: len(_filled(rows[at])))
    if wide[0] < first_values:  # names that look like units, such as `s` and `v`
        return wide[0]
    # There is no header, and the first rows of values may have most of their cells empty.
    return next(at for at, row in enumerate(rows) if len(row) >= width - 1 and not _is_title(row))


def _fit(rows: Sequence[Row], expect: Sequence[Names]) -> tuple[int, bool, int, int]:
    """How well a separator splits the lines; the commas in `0,5;1,5` split them less evenly."""
    width = _usual_width(rows)
    even = [row for row in rows if len(row) == width] if width > 1 else []
    leftovers = sum(any(mark in cell for mark in ";\t") for row in even[:20] for cell in row)
    clean = bool(even) and leftovers < min(len(even), 20) / 2
    return _expected_header(rows, expect)[0], clean, len(even), width


def _is_one_column_with_commas(lines: list[str]) -> bool:
    header, *cells = [line for line in lines if line.strip()] or [""]
    return (
        not any(mark in header for mark in SEPARATORS)
        and any("," in cell for cell in cells)
        and all(DECIMAL_COMMA.fullmatch(cell) for cell in cells)
    )
