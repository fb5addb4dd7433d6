"""Turns typed text into a value of a given type, or says in plain words what was wanted."""

from datetime import time
from typing import Annotated, Any

import msgspec
from msgspec import inspect as types

from byre.errors import ByreError

PLAIN_WORDS: dict[type, str] = {
    types.BoolType: "true or false",
    types.DateType: "a date such as 2027-03-14",
    types.TimeType: "a time of day such as 06:30",
    types.CustomType: "an uploaded file",
}


def typed_value(name: str, given: object, annotation: Any) -> Any:
    """A refusal never repeats what was given, since that may be a secret."""
    try:
        return msgspec.convert(given, annotation, strict=False)
    except msgspec.ValidationError:
        raise ByreError(f"{name} must be {_wanted(types.type_info(annotation))}") from None


def time_of_day(name: str, text: str) -> time | None:
    """Such as 6:30. None for empty text."""
    text = text.strip()
    padded = text.zfill(5) + ":00" * (text.count(":") == 1)
    return typed_value(name, padded, Annotated[time, msgspec.Meta(tz=False)]) if text else None


def listed(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _wanted(kind: types.Type) -> str:
    match kind:
        case types.UnionType():
            return " or ".join(_wanted(each) for each in kind.types if each != types.NoneType())
        case types.CollectionType():
            return f"one or more values, each {_wanted(kind.item_type)}"
        case types.LiteralType():
            return "one of " + ", ".join(map(str, kind.values))
        case types.IntType() | types.FloatType():
            noun = "a whole number" if isinstance(kind, types.IntType) else "a number"
            bounds = {"above": kind.gt, "from": kind.ge, "up to": kind.le}
            words = [f"{word} {bound:,.0f}" for word, bound in bounds.items() if bound is not None]
            return " ".join([noun, *words])
        case types.StrType():
            return "a web address that starts with http:// or https://" if kind.pattern else "text"
    return PLAIN_WORDS[type(kind)]
