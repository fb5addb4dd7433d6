"""What a user can tell the reader about a file. Whatever is left as None is taken from the file."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]
Decimal = Literal["point", "comma"]
Units = Literal["g", "mg", "m/s2"]

# Told the share of some long work that is done, from 0 to 1.
Progress = Callable[[float], None]


def no_progress(share: float) -> None:
    """For work that nobody watches."""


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
