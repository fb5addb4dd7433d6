"""Uploads and downloads. The table library is large, so it loads only when one is asked for."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from starlette.background import BackgroundTask
from starlette.datastructures import UploadFile
from starlette.responses import FileResponse, Response

from byre.errors import ByreError
from byre.files.options import DateOrder, ReadOptions, Units, no_progress
from byre.store.activity import END_OF_TIME_MS
from byre.times import parse_time, to_local
from byre.transfer.uploads import MAX_UPLOAD_BYTES, saved_upload
from byre.web.rendering import render
from byre.web.routing import Routes, Visit
from byre.web.views.nodes import FORM_BYTES

if TYPE_CHECKING:
    from byre.files.writing import Columns

routes = Routes()

# What a spreadsheet opens. It also keeps a careless tap from filling the disk.
MAX_ROWS = 1_000_000

Table = Literal[
    "herd", "hours", "alarms", "gaps", "summaries", "samples", "shares", "passages", "reeds"
]


@routes.get("/data")
def data_page(visit: Visit) -> Response:
    return render(visit, "data", most_bytes=MAX_UPLOAD_BYTES, most_rows=MAX_ROWS)


@routes.post("/api/import/herd", MAX_UPLOAD_BYTES + FORM_BYTES)
def import_book(visit: Visit, file: UploadFile, date_order: DateOrder | None = None) -> str:
    from byre.transfer.herd_book import import_herd

    with saved_upload(file.filename or "", file.file) as path:
        imported = import_herd(visit.db, path, ReadOptions(visit.zone, date_order), visit.now_ms)
    return f"Read {imported}, with times in {visit.zone}."


@routes.post("/api/import/recording", MAX_UPLOAD_BYTES + FORM_BYTES)
def import_samples(
    visit: Visit,
    file: UploadFile,
    animal: str = "",
    date_order: DateOrder | None = None,
    units: Units | None = None,
) -> dict[str, Any]:
    from byre.files.recordings import read_recording
    from byre.transfer.importing import import_recording

    options = ReadOptions(visit.zone, date_order, units=units, animal=animal.strip() or None)
    with saved_upload(file.filename or "", file.file) as path:
        recording = read_recording(path, options, labels=False, manifests=False)
        outcomes = import_recording(visit.db, recording)
        notes = [note.replace(str(path), path.name) for note in recording.notes]
    return {"message": f"Read {recording.rows:,} rows.", "warnings": [*map(str, outcomes), *notes]}


@routes.get("/api/export")
def export(
    visit: Visit,
    table: Table,
    format: Literal["csv", "xlsx", "parquet"] = "csv",
    animal: str = "",
    start: str = "",
    end: str = "",
) -> Response:
    from byre.files.writing import write_pieces, write_table
    from byre.transfer.export import with_rows
    from byre.transfer.exported_tables import TABLES, Source
    from byre.transfer.herd_book import herd_columns
    from byre.transfer.subjects import Selection

    selection = Selection(
        [animal.strip()] if animal.strip() else [],
        parse_time(start, visit.zone) if start else 0,
        parse_time(end, visit.zone) if end else END_OF_TIME_MS,
    )
    folder = tempfile.TemporaryDirectory()
    prefix = "byre-simulated" if visit.settings.simulated else "byre"
    path = Path(
        folder.name, f"{prefix}-{table}-{to_local(visit.now_ms, visit.zone).date()}.{format}"
    )
    try:
        if table == "herd":
            write_table(path, herd_columns(visit.db, visit.zone))
        elif pieces := with_rows(TABLES[table][0](Source(visit.db, selection, no_progress))):
            write_pieces(path, _within_limit(pieces))
        else:
            raise ByreError(f"there are no {table} for those animals and days")
    except BaseException:
        folder.cleanup()
        raise
    return FileResponse(path, filename=path.name, background=BackgroundTask(folder.cleanup))


def _within_limit(pieces: "Iterator[Columns]") -> "Iterator[Columns]":
    rows = 0
    for piece in pieces:
        rows += len(next(iter(piece.values())))
        if rows > MAX_ROWS:
            raise ByreError(
                f"that is over {MAX_ROWS:,} rows; choose one sow or fewer days, "
                "or use `byre export`"
            )
        yield piece
