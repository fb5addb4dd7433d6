"""The columns that a user named in a file, kept for later files with the same header."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from byre.files.options import Pairs, ReadOptions
from byre.store import documents
from byre.store.database import Database

DOCUMENT = "column mappings"
MOST_KEPT = 100

Mappings = list[tuple[tuple[str, ...], Pairs]]  # the latest last


@contextmanager
def remembered_columns(
    db: Database, options: ReadOptions, *, dry_run: bool = False
) -> Iterator[ReadOptions]:
    """Yield the options to read with. What they name is kept if the block succeeds."""
    kept = dict(documents.load(db, DOCUMENT, Mappings) or [])
    accounts = {} if options.accounts is None else options.accounts
    yield replace(options, accounts=accounts, remembered=kept)
    for account in accounts.values() if options.columns and not dry_run else ():
        # Files without a header would all look alike.
        numbered = account.header[0] == "1"
        if not numbered and (
            own := [p for p in options.columns if "=".join(p) in account.followed]
        ):
            kept.pop(account.header, None)
            kept[account.header] = tuple(own)
            documents.save(db, DOCUMENT, list(kept.items())[-MOST_KEPT:])
