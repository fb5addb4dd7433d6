"""Uploads and downloads."""

import tempfile
from pathlib import Path
from typing import Any, Literal, get_type_hints

from starlette.background import BackgroundTask
from starlette.datastructures import UploadFile
from starlette.responses import FileResponse, Response

from byre.errors import ByreError
from byre.files.options import parse_pairs
from byre.settings.typed_values import typed_value
from byre.store.activity import END_OF_TIME_MS
from byre.times import parse_time, to_local
from byre.transfer.read_options import Options
from byre.transfer.unimporting import remove_imported, spans
from byre.transfer.uploads import MAX_UPLOAD_BYTES, saved_upload
from byre.web.import_jobs import ImportHerd, ImportRecording
from byre.web.rendering import render
from byre.web.routing import FORM_BYTES, Fields, Routes, Visit, json_response
from byre.web.table_jobs import MAX_ROWS, Export, run_apart

routes = Routes()

Table = Literal[
    "herd", "hours", "alarms", "gaps", "summaries", "samples", "shares", "passages", "reeds"
]
HERD_BOXES = (
    "zone",
    "date_order",
    "decimal",
    "encoding",
    "sheet",
    "columns",
    "only",
    "time_format",
)
OPTIONS = get_type_hints(Options, include_extras=True)


@routes.get("/data")
def data_page(visit: Visit) -> Response:
    limits = {"most_bytes": MAX_UPLOAD_BYTES, "most_rows": MAX_ROWS}
    days = {
        animal: [to_local(time_ms, visit.zone).date() for time_ms in (start_ms, end_ms - 1)]
        for animal, (start_ms, end_ms) in spans(visit.db).items()
    }
    return render(visit, "data", imported=days, **limits)


@routes.post("/api/import/herd", MAX_UPLOAD_BYTES + FORM_BYTES)
def import_book(visit: Visit, **fields: list[Any]) -> Response:
    return _import(visit, ImportHerd, fields, (*HERD_BOXES, "events", "confirm"))


@routes.post("/api/import/recording", MAX_UPLOAD_BYTES + FORM_BYTES)
def import_samples(visit: Visit, **fields: list[Any]) -> Response:
    return _import(visit, ImportRecording, fields, tuple(OPTIONS))


@routes.post("/api/import/remove")
def remove(visit: Visit, animal: str, start: str = "", end: str = "") -> str:
    return f"Removed {remove_imported(visit.db, animal, *_span(visit, start, end))}."


def _import(
    visit: Visit, job: type[ImportHerd | ImportRecording], fields: Fields, boxes: tuple[str, ...]
) -> Response:
    types = OPTIONS | {"file": UploadFile, "dry_run": bool, "confirm": bool}
    given: dict[str, Any] = {}
    for name, values in fields.items():
        if name not in (known := ("file", "dry_run", *boxes)):
            raise ByreError(f"there is no field {name!r}; the fields are: {', '.join(known)}")
        filled = [each for each in values if not isinstance(each, str) or each.strip()]
        if name in ("columns", "only", "events"):
            given[name] = parse_pairs(name, typed_value(name, filled, list[str]))
        elif filled:
            given[name] = typed_value(name, filled[-1], types[name])
    if (file := given.pop("file", None)) is None:
        raise ByreError("the field 'file' is missing")
    how = given.pop("dry_run", False), given.pop("confirm", False), given.pop("events", ())
    with saved_upload(file.filename or "", file.file) as path:
        answer = run_apart(visit.db, job(str(path), given, *how))
    return json_response(answer, 400 if "error" in answer else 200)


def _span(visit: Visit, start: str, end: str) -> tuple[int, int]:
    start_ms = parse_time(start, visit.zone) if start else 0
    return start_ms, parse_time(end, visit.zone) if end else END_OF_TIME_MS


@routes.get("/api/export")
def export(
    visit: Visit,
    table: Table,
    format: Literal["csv", "xlsx", "parquet"] = "csv",
    animal: str = "",
    start: str = "",
    end: str = "",
) -> Response:
    animals = [animal.strip()] if animal.strip() else []
    prefix = "byre-simulated" if visit.settings.simulated else "byre"
    name = f"{prefix}-{table}-{to_local(visit.now_ms, visit.zone).date()}.{format}"
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, name)
    try:
        run_apart(visit.db, Export(str(path), table, animals, *_span(visit, start, end)))
    except ByreError:
        folder.cleanup()
        raise
    return FileResponse(path, filename=name, background=BackgroundTask(folder.cleanup))
