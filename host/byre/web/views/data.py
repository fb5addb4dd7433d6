"""Uploads and downloads."""

import tempfile
from pathlib import Path
from typing import Any, Literal

from starlette.background import BackgroundTask
from starlette.datastructures import UploadFile
from starlette.responses import FileResponse, Response

from byre.errors import ByreError
from byre.files.options import DateOrder, Units
from byre.store.activity import END_OF_TIME_MS
from byre.times import parse_time, to_local
from byre.transfer.uploads import MAX_UPLOAD_BYTES, saved_upload
from byre.web.rendering import render
from byre.web.routing import FORM_BYTES, Routes, Visit
from byre.web.table_jobs import MAX_ROWS, Export, ImportHerd, ImportRecording, run_apart

routes = Routes()

Table = Literal[
    "herd", "hours", "alarms", "gaps", "summaries", "samples", "shares", "passages", "reeds"
]
Encoding = Literal["utf-8", "cp1252", "cp1250", "utf-16"]


@routes.get("/data")
def data_page(visit: Visit) -> Response:
    return render(visit, "data", most_bytes=MAX_UPLOAD_BYTES, most_rows=MAX_ROWS)


@routes.post("/api/import/herd", MAX_UPLOAD_BYTES + FORM_BYTES)
def import_book(
    visit: Visit,
    file: UploadFile,
    date_order: DateOrder | None = None,
    encoding: Encoding = "utf-8",
) -> str:
    with saved_upload(file.filename or "", file.file) as path:
        return run_apart(visit.db, ImportHerd(str(path), date_order, encoding))[0]


@routes.post("/api/import/recording", MAX_UPLOAD_BYTES + FORM_BYTES)
def import_samples(
    visit: Visit,
    file: UploadFile,
    animal: str = "",
    date_order: DateOrder | None = None,
    encoding: Encoding = "utf-8",
    units: Units | None = None,
) -> dict[str, Any]:
    with saved_upload(file.filename or "", file.file) as path:
        job = ImportRecording(str(path), date_order, encoding, units, animal.strip() or None)
        message, *warnings = run_apart(visit.db, job)
    return {"message": message, "warnings": warnings}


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
    start_ms = parse_time(start, visit.zone) if start else 0
    end_ms = parse_time(end, visit.zone) if end else END_OF_TIME_MS
    prefix = "byre-simulated" if visit.settings.simulated else "byre"
    name = f"{prefix}-{table}-{to_local(visit.now_ms, visit.zone).date()}.{format}"
    folder = tempfile.TemporaryDirectory()
    path = Path(folder.name, name)
    try:
        run_apart(visit.db, Export(str(path), table, animals, start_ms, end_ms))
    except ByreError:
        folder.cleanup()
        raise
    return FileResponse(path, filename=name, background=BackgroundTask(folder.cleanup))
