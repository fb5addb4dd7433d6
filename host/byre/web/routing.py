"""Turns plain functions into routes. A function's parameters are the fields that it accepts."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_origin
from zoneinfo import ZoneInfo

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from byre.errors import ByreError
from byre.settings.sections import Settings
from byre.settings.typed_values import typed_value
from byre.store.database import Database
from byre.times import wall_clock_ms

MAX_BODY_BYTES = 1_000_000
FORM_BYTES = 10_000  # around an uploaded file
MAX_FIELDS = 20_000  # every sow of a very large herd, ticked

Handler = TypeVar("Handler", bound=Callable[..., object])
Fields = dict[str, list[Any]]
PageNumber = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
Days = Annotated[int, msgspec.Meta(ge=1, le=36_500)]


@dataclass(frozen=True)
class Visit:
    """One request, with the site as it stood when the request came."""

    request: Request
    db: Database
    settings: Settings
    now_ms: int

    @cached_property
    def zone(self) -> ZoneInfo:
        return self.settings.zone


class Routes(list[Route]):
    """A handler takes a Visit and its fields. It returns a Response, a sentence, or data."""

    def get(self, path: str) -> Callable[[Handler], Handler]:
        return self._adder("GET", path, 0)

    def post(self, path: str, most_bytes: int = MAX_BODY_BYTES) -> Callable[[Handler], Handler]:
        return self._adder("POST", path, most_bytes)

    def _adder(self, method: str, path: str, most_bytes: int) -> Callable[[Handler], Handler]:
        def add(handler: Handler) -> Handler:
            self.append(Route(path, _endpoint(handler, path, most_bytes), methods=[method]))
            return handler

        return add


def json_response(content: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def _endpoint(handler: Callable[..., object], path: str, most_bytes: int) -> Callable[..., Any]:
    arguments_of = _field_reader(handler, strict=path.startswith("/api/"))

    def answer(request: Request, fields: Fields) -> Response:
        state = request.app.state
        visit = Visit(request, state.db, state.settings(), wall_clock_ms())
        result = handler(visit, **arguments_of(fields))
        if isinstance(result, Response):
            return result
        return json_response({"message": result} if isinstance(result, str) else result)

    async def endpoint(request: Request) -> Response:
        try:
            return await run_in_threadpool(answer, request, await _fields(request, most_bytes))
        finally:
            await request.close()

    return endpoint


async def _fields(request: Request, most_bytes: int) -> Fields:
    """From the address, a form or a JSON object: each name with its values."""
    given: Any = request.query_params
    if request.method == "POST":
        if "transfer-encoding" in request.headers:
            raise HTTPException(411, "send the request with a Content-Length")
        if int(request.headers.get("content-length", 0)) > most_bytes:
            raise HTTPException(413, f"that is over the limit of {most_bytes // 10**6} MB")
        kind = request.headers.get("content-type", "")
        if kind.startswith("application/json"):
            return _json_fields(await request.body())
        given = await request.form(max_files=1, max_fields=MAX_FIELDS)
    fields: Fields = {}
    for name, value in given.multi_items():
        fields.setdefault(name, []).append(value)
    return fields


Scalar = str | float | int | bool | None


def _json_fields(body: bytes) -> Fields:
    def text(value: Scalar) -> str:
        return (
            str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)
        )

    try:
        given = msgspec.json.decode(body or b"{}", type=dict[str, Scalar | list[Scalar]])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ByreError(f"the body is not a flat JSON object: {error}") from None
    return {
        name: [*map(text, value)] if isinstance(value, list) else [text(value)]
        for name, value in given.items()
    }


def _field_reader(
    handler: Callable[..., object], strict: bool
) -> Callable[[Fields], Mapping[str, Any]]:
    """With `strict` a misspelt field is refused. A handler with `**fields` gets them as sent."""
    _, *parameters = inspect.signature(handler).parameters.values()
    if any(each.kind is each.VAR_KEYWORD for each in parameters):
        return lambda fields: fields
    known = [each.name for each in parameters]

    def read(fields: Fields) -> Mapping[str, Any]:
        if strict and (unknown := [name for name in fields if name not in known]):
            offered = ", ".join(known) or "none"
            raise ByreError(f"there is no field {unknown[0]!r}; the fields are: {offered}")
        return {each.name: _argument(each, fields.get(each.name, [])) for each in parameters}

    return read


def _argument(parameter: inspect.Parameter, values: list[Any]) -> Any:
    # An empty box is a missing value, unless it is for text.
    if values and (values[-1] != "" or parameter.annotation in (str, str | None)):
        given = values if get_origin(parameter.annotation) is list else values[-1]
        return typed_value(parameter.name, given, parameter.annotation)
    if parameter.default is parameter.empty:
        raise ByreError(f"the field {parameter.name!r} is missing")
    return parameter.default
