"""The options for reading a file, as a person gives them to a command or a function."""

import codecs
import re
from datetime import datetime, tzinfo
from typing import Annotated, TypedDict, Unpack

import msgspec

from byre.errors import ByreError
from byre.files.options import DateOrder, Decimal, Pairs, ReadOptions, Units
from byre.settings.file import find_home, load_settings
from byre.settings.sections import find_zone
from byre.times import parse_time


class Options(TypedDict, total=False):
    """Named as the commands' options are."""

    zone: str
    date_order: DateOrder
    decimal: Decimal
    encoding: str
    sheet: str
    columns: dict[str, str] | Pairs
    only: dict[str, str] | Pairs
    time_format: str
    units: Units
    counts_per_g: Annotated[float, msgspec.Meta(ge=1e-6, le=1e9)]
    zero_count: Annotated[float, msgspec.Meta(ge=-1e9, le=1e9)]
    rate: Annotated[float, msgspec.Meta(ge=0.001, le=10_000)]
    start: str
    animal: str


def read_options(*, other_files: bool = False, **given: Unpack[Options]) -> ReadOptions:
    if unknown := given.keys() - Options.__optional_keys__:
        known = ", ".join(Options.__annotations__)
        raise ByreError(f"there is no option {min(unknown)!r}; the options are {known}")
    try:
        msgspec.convert(given, Options)
    except msgspec.ValidationError as error:
        raise ByreError(f"an option is wrong: {error}") from None
    zone = _zone(given["zone"]) if given.get("zone") else load_settings(find_home()).zone
    encoding = given.get("encoding", "utf-8")
    try:
        codecs.encode("", encoding).decode(encoding)
    except (LookupError, TypeError, AttributeError):
        raise ByreError(f"unknown encoding {encoding!r}; try cp1252 or utf-16") from None
    return ReadOptions(
        zone=zone,
        date_order=given.get("date_order"),
        decimal=given.get("decimal"),
        encoding=encoding,
        sheet=given.get("sheet"),
        units=given.get("units"),
        rate_hz=given.get("rate"),
        start_ms=parse_time(given["start"], zone) if given.get("start") else None,
        animal=given.get("animal"),
        columns=_pairs(given.get("columns", ())),
        only=_pairs(given.get("only", ())),
        time_format=given.get("time_format"),
        counts_per_g=given.get("counts_per_g"),
        zero_count=given.get("zero_count", 0),
        other_files=other_files,
        accounts={},
    )


def _pairs(given: dict[str, str] | Pairs) -> Pairs:
    return tuple(given.items()) if isinstance(given, dict) else given


def _zone(name: str) -> tzinfo:
    offset = re.fullmatch(r"[-+][01]\d:?[0-5]\d", name)
    return (offset and datetime.strptime(name, "%z").tzinfo) or find_zone(name)
