"""The one way in for tables: from a file to its data rows, with their account opened."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from byre.errors import ByreError
from byre.files.account import IGNORE, Account, listed
from byre.files.layout import Layout, Names, name_key, place_of
from byre.files.options import ReadOptions
from byre.files.rows import NOT_CHOSEN, chosen_rows, without_noise, without_surplus
from byre.files.sources import FRAME, MAX_CELLS, Source, read_pieces
from byre.files.tables import Table

MAX_EMPTY_ROWS = 20_000_000


def read_in_pieces(
    source: Source,
    options: ReadOptions,
    expect: Sequence[Names] = (),
    *,
    keep_empty: bool = False,
    numbers: Sequence[Names] = (),
) -> Iterator[Table]:
    """Yield a long table's rows piece by piece.

    A long run of `numbers` is a logger's, and has remarks only at its end.
    """
    path = FRAME if isinstance(source, pl.DataFrame) else source
    named = chain(options.columns, *options.remembered.values())
    expect = [*expect, *dict.fromkeys(header for _, header in named if not header.isdecimal())]
    account, empty = None, 0
    for piece in read_pieces(source, options, expect, keep_empty, numbers):
        if account is None:
            earlier = () if options.columns else options.remembered.get(piece.layout.header, ())
            options = replace(options, columns=options.columns or earlier)
            account = _open_account(path, piece.layout, options)
            account.source += ", with the columns as named before" if earlier else ""
        table = Table(
            path, options, piece.layout, piece.cells, piece.lines, account, piece.share_read
        )
        table = table if keep_empty else without_noise(table, numbers)
        if (empty := empty + len(piece.lines) - len(table)) > MAX_EMPTY_ROWS:
            raise ByreError(f"{path} is over the limit of {MAX_EMPTY_ROWS:,} empty rows")
        table = chosen_rows(without_surplus(table), keep_empty)
        account.rows += len(table)
        account.first_rows = account.first_rows or table.cells.head(3).cast(pl.String).rows()
        yield table
    if account and not account.rows and NOT_CHOSEN in account.passed_over:
        raise ByreError(f"{path} has no row with {', '.join(map('='.join, options.only))}")


def read_table(
    source: Source, options: ReadOptions, expect: Sequence[Names] = (), *, keep_empty: bool = False
) -> Table:
    """Read a whole table. Columns to `expect` help to find the header; they need not be there.

    Empty rows, totals and remarks are dropped, unless `keep_empty`.
    """
    pieces = read_in_pieces(source, options, expect, keep_empty=keep_empty)
    return join_pieces(pieces)


def join_pieces(pieces: Iterable[Table]) -> Table:
    held, size = [], 0
    for piece in pieces:
        held.append(piece)
        if (size := size + len(piece) * piece.cells.width) > MAX_CELLS:
            raise ByreError(f"{piece.path} is over the limit of {MAX_CELLS:,} cells; split it")
    joined = pl.concat([piece.cells for piece in held])
    return replace(held[0], cells=joined, lines=np.concatenate([piece.lines for piece in held]))


def _open_account(path: Path, layout: Layout, options: ReadOptions) -> Account:
    facts, maker = layout.facts, layout.format.name or layout.facts.get("maker")
    if refusal := facts.get("refusal"):
        raise ByreError(f"{path} {refusal}")
    account = Account(path, layout.header, f" from {maker}" if maker else "")
    account.named, account.sheets = options.columns, tuple(layout.sheets)
    if len(account.sheets) > 1:
        own, *others = (
            repr(name) + " (same columns)" * same for name, same in layout.sheets.items()
        )
        account.source += f" on sheet {own}"
        account.warn(f"sheets that were not read: {listed(others)}; --sheet reads another")
    if damage := facts.get("damage"):
        account.warn(f"parts of the file are damaged ({damage})")
    titles = [row for row in layout.above if "".join(row).strip() and row != layout.header]
    if titles and not maker:
        first = " ".join(" ".join(titles[0]).split())
        account.pass_over("of titles or units", len(titles), repr(first[:40]))
    for name, header in options.columns:
        if name_key(name) == IGNORE and place_of(layout, header) is not None:
            account.followed.add(f"{name}={header}")
    if options.accounts is not None:
        # A file may be read once for each of its columns.
        if earlier := options.accounts.get(path):
            account.used, account.told = earlier.used, earlier.told
            account.followed |= earlier.followed
        options.accounts[path] = account
    return account
