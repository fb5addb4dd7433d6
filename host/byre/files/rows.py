"""Which rows are data: not empty ones, totals, page lines, remarks or a repeated header."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.account import listed
from byre.files.cells import keywords
from byre.files.groups import says_whose
from byre.files.layout import Layout, Names, place_of
from byre.files.tables import Table
from byre.records import Flags

CLOSING_ROWS, SHORT_ROWS, TEXT_COLUMNS = 20, 1000, 10
NOT_CHOSEN = "that --only leaves out"
# Each is matched against a row's first filled cell.
TOTAL = (
    r"(?i)^((grand |sub-? ?)?(totals?|totaal|totale?s?|i alt|summe|gesamt)\b.*|sum|mean|average"
    r"|avg\.?|count|antal|anzahl|(number|no\.?|count|sum|average) of .*|.*\p{L}\s?:"
    r"|.* (totals?|average|mean))$"
)
# Only beside a total, since Max is also a name.
STATISTIC = r"(?i)^(min(imum)?|max(imum)?|median|sd|std?\.? ?(dev)?)\.?$"
REMARK = (
    r"(?i)^((page|side|seite|pagina|página|sida) \d|(printed|generated|exported|created|udskrevet"
    r"|gedruckt|copyright|end of|report (date|run))\b|[-=_*`]{3}|[#;*] |©"
    r"|(n ?=|p\.) ?\d+$|\d+ (of|af|von|van|de) \d+$|- \d+ -$)"
)
# Alone in its row. Our choice: a name has fewer than three words, and a date fewer still.
SENTENCE = r"\p{L}\s?: |(\p{L}{2,}\P{L}+){2}\p{L}{2}|^\d+ \p{L}{3,}( \p{L}+)?\.?$"
SHAPES = " ", r"^\D+$", r"^\D"
MOMENT = r"\d[-/.]\d\d?[-/.]\d|\d:\d\d"


def without_noise(table: Table, numbers: Sequence[Names]) -> Table:
    typed = [table.raw(at) for at in map(table.find, numbers) if at is not None]
    logged = len(table) > SHORT_ROWS and bool(typed)
    if not len(table) or (logged and typed[0].dtype.is_numeric() and not typed[0].null_count()):
        return table
    keep = _filled_rows(table)
    last = np.flatnonzero(keep)[-CLOSING_ROWS * logged :]
    keep[last] = ~_pass_over(table.take(last))
    return table if keep.all() else table.take(keep)


def _pass_over(table: Table) -> Flags:
    noise, texts = _no_data(table.cells[:, :100], table.layout)  # a column costs 0.1 MB
    if noise.any():
        lines = [*(" ".join(row).strip() for row in table.layout.above), *texts.filter(noise)]
        heads = [
            line for line in dict.fromkeys(lines) if ":" in line and says_whose(line.split(":")[0])
        ]
        if len(heads) > len({line.split(":")[0] for line in heads}):
            raise ByreError(
                f"{table.path} has a part for each of several animals or farms "
                f"({listed(list(map(repr, heads)), 3)}); save each in a file of its own"
            )
        examples = listed(
            [repr(text[:40]) for text in texts.filter(noise).unique(maintain_order=True)], 3
        )
        first = f"from {table.place(int(noise.argmax()))}: {examples}"
        table.account.pass_over("of totals or remarks", int(noise.sum()), first)
    return noise


def without_surplus(table: Table) -> Table:
    if table.cells.width == len(table.header):
        return table
    surplus = table.cells[:, -1]
    if surplus.null_count() < len(surplus):
        for row in (surplus.str.strip_chars() != "").arg_true()[:1]:
            raise table.error(
                row,
                f"more cells than the {len(table.header)} columns; "
                f"a value that holds {table.layout.separator!r} must be in quotes",
            )
    return replace(table, cells=table.cells[:, :-1])


def chosen_rows(table: Table, keep_empty: bool) -> Table:
    """Several values for one column are alternatives."""
    chosen: dict[int, Flags] = {}
    for header, value in table.options.only:
        if keep_empty:
            raise ByreError("--only would leave rows out of the result; use --by")
        if (at := place_of(table.layout, header)) is not None:
            fits = keywords(table.raw(at)) == keywords(pl.Series([value]))[0]
            chosen[at] = chosen.get(at, False) | fits.to_numpy()
            table.account.followed.add(f"{header}={value}")
    return table.skip(~np.all(list(chosen.values()), axis=0), NOT_CHOSEN) if chosen else table


def _filled_rows(table: Table) -> Flags:
    # Only a row that starts with a blank can be empty, and clean files have none.
    first = table.raw(0)
    starts_blank = (first < "!").fill_null(True) if first.dtype == pl.String else first.is_null()
    suspects = np.flatnonzero(starts_blank.to_numpy())
    keep = np.ones(len(table), bool)
    if len(suspects):
        blank = pl.all().cast(pl.String).str.strip_chars().fill_null("") == ""
        keep[suspects] = ~table.cells[suspects].select(pl.all_horizontal(blank))[:, 0].to_numpy()
    return keep


def above_totals(table: Table) -> Table:
    """A table that was read with `keep_empty`, down to any totals and remarks at its end."""
    last = np.flatnonzero(_filled_rows(table))[-CLOSING_ROWS:]
    closing = np.logical_and.accumulate(_pass_over(table.take(last))[::-1])[::-1]
    return table.take(np.arange(last[closing][0])) if closing.any() else table


def _no_data(cells: pl.DataFrame, layout: Layout) -> tuple[Flags, pl.Series]:
    """Which rows those are, and the first text of every row."""
    texts = [column for column in cells[:, :TEXT_COLUMNS] if column.dtype == pl.String]
    first = pl.Series([], dtype=pl.String).extend_constant(None, len(cells))
    for column in texts:
        if first.has_nulls():
            first = first.fill_null(column.str.strip_chars().replace("", None))
    noise = _holds(first, TOTAL)
    if noise.any():
        noise |= _holds(first, STATISTIC) & first.is_unique().to_numpy()
        dated = pl.any_horizontal(pl.all().cast(pl.String).str.contains(MOMENT))
        noise[noise] = ~cells.filter(noise).select(dated.fill_null(False)).to_series().to_numpy()
    if layout.format.name == "byre":  # it writes no remarks, and animals may be called anything
        return noise, first
    noise |= _holds(first, REMARK)
    if layout.has_header and any(map(str.isalpha, "".join(layout.header[:3]))):
        named = zip(cells, layout.header[:3], strict=False)
        same = [
            (col.cast(pl.String) == name.strip()).fill_null(False) for col, name in named if name
        ]
        noise |= np.all([each.to_numpy() for each in same], axis=0)
    alone = np.asarray(sum(column.is_not_null().to_numpy() for column in cells) == 1)
    if len(layout.header) > 1 and alone.any():
        lone, others = first.filter(alone), cells[:, 0].filter(~alone & ~noise).cast(pl.String)
        # Words unlike the first cell of every full row, or new in a column whose cells recur.
        unlike = (others.n_unique() * 2 < len(others)) & ~lone.is_in(others.implode()).fill_null(
            False
        ).to_numpy()
        for shape in SHAPES if len(others) else ():
            unlike |= _holds(lone, shape) & ~_holds(others, shape).any()
        titles = {row[0].strip() for row in layout.above if row}
        titled = np.array([text in titles for text in lone])
        stamped = _holds(cells[:, 0].filter(alone).cast(pl.String), MOMENT)
        stamped &= len(others) > 0 and not _holds(others, MOMENT).any()
        noise[alone] |= (
            _holds(lone, SENTENCE) | titled | stamped | (unlike & _holds(lone, r"\p{L}{4}"))
        )
    return noise, first


def _holds(text: pl.Series, pattern: str) -> Flags:
    return text.str.contains(pattern).fill_null(False).to_numpy(writable=True)
