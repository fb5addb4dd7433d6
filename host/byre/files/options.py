"""What a user can tell the reader about a file. Whatever is left as None is taken from the file."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import tzinfo
from pathlib import Path
from typing import Literal

from byre.errors import ByreError
from byre.files.account import Account

DateOrder = Literal["dmy", "mdy", "ymd"]
Decimal = Literal["point", "comma"]
Units = Literal["g", "mg", "m/s2"]
Pairs = tuple[tuple[str, str], ...]

# Told the share of some long work that is done, from 0 to 1.
Progress = Callable[[float], None]


def no_progress(share: float) -> None:
    """For work that nobody watches."""


def parse_pairs(flag: str, texts: Iterable[str]) -> Pairs:
    """`time=Date Time, GMT,x=AX` is two pairs: a comma parts them only where an `=` follows."""
    parts = (part.partition("=") for text in texts for part in re.split(",(?=[^,]*=)", text))
    pairs = tuple((name.strip(), value.strip()) for name, _, value in parts)
    if not all(map(all, pairs)):
        raise ByreError(f"{flag} takes pairs such as animal=Name, with a comma between them")
    return pairs


@dataclass(frozen=True)
class ReadOptions:
    zone: tzinfo  # of times that carry no offset
    date_order: DateOrder | None = None
    decimal: Decimal | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    units: Units | None = None
    rate_hz: float | None = None
    start_ms: int | None = None  # of the first row of samples, whatever the file says
    fallback_start_ms: int | None = None  # the same, for a file that does not say
    animal: str | None = None  # the name for a file's one animal, or which to take of several
    columns: Pairs = ()  # byre's name for a column, or "ignore", and its header
    only: Pairs = ()  # a header, and a value that a row must have there
    time_format: str | None = None  # such as "%d. %b %y", or the unit of elapsed times
    counts_per_g: float | None = None
    zero_count: float = 0
    other_files: bool = False  # some of `columns` and `only` may be meant for another file
    # By header: the columns to take where `columns` names none.
    remembered: dict[tuple[str, ...], Pairs] = field(default_factory=dict, compare=False)
    # If given, this collects the account of each table that is read.
    accounts: dict[Path, Account] | None = field(default=None, compare=False)
