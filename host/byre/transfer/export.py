"""Exporting one table, or a whole site as a folder that `byre import` reads back."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC
from itertools import chain, groupby
from pathlib import Path

import msgspec

from byre.errors import ByreError
from byre.files.options import no_progress
from byre.files.writing import Columns, write_pieces, write_table
from byre.records import Samples
from byre.settings.sections import Settings
from byre.sow.herd_model import HerdModel
from byre.store import gaps
from byre.times import iso, to_local
from byre.transfer.exported_tables import BYRE, NO_DATA, TABLES, Source, model_version, sample_rows
from byre.transfer.herd_export import herd_columns
from byre.transfer.owners import Subject

ABOUT_FILE = "about.json"
FORMAT_VERSION = 1
SAMPLES_FOLDER = "samples"


def export_table(source: Source, table: str, path: Path | None) -> int:
    """Write one table to a file, or CSV to standard output. Returns its number of rows."""
    pieces = with_rows(TABLES[table][0](source))
    if pieces is None:
        raise ByreError(f"there are no {table} to export for those animals and times")
    return write_pieces(path, pieces)


def export_folder(
    source: Source,
    tables: Sequence[str],
    folder: Path,
    ending: str,
    settings: Settings,
    model: HerdModel,
    now_ms: int,
) -> dict[str, int]:
    """Write the tables that have rows, the herd book and a description. Returns rows by table."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ByreError(f"{folder} exists and is not an empty folder; name a new one")
    quiet = replace(source, progress=no_progress)
    names = {subject.name for subject in quiet.subjects()}
    folder.mkdir(parents=True, exist_ok=True)
    rows = {}
    for table in tables:
        if table == "samples":
            rows[table] = _export_samples(source, folder / SAMPLES_FOLDER, ending)
        elif pieces := with_rows(TABLES[table][0](quiet)):
            rows[table] = write_pieces(folder / f"{table}.{ending}", pieces)
    rows = {table: count for table, count in rows.items() if count}

    book = herd_columns(source.db, settings.zone)
    if chosen := [row for row, sow in enumerate(book["sow"]) if sow in names]:
        lines = {column: cells.gather(chosen) for column, cells in book.items()}
        write_table(folder / f"herd.{ending}", lines)
    about = {
        "format": "byre export",
        "version": FORMAT_VERSION,
        "program": BYRE,
        "made": iso(now_ms, UTC),
        "times": "UTC; in the herd book a date without a time is in the site's zone",
        "site_zone": str(settings.zone),
        "simulated": settings.simulated,
        "tables": {table: {"rows": rows[table], "about": TABLES[table][1]} for table in rows},
        "gap_reasons": gaps.REASONS | {NO_DATA: "nothing was stored, and no node said why"},
        "model_version": model_version(model),
        "herd_model": msgspec.to_builtins(model),
        "herd_settings": msgspec.structs.asdict(settings.herd),
    }
    (folder / ABOUT_FILE).write_text(json.dumps(about, indent=2) + "\n", "utf-8")
    return rows


def with_rows(pieces: Iterable[Columns]) -> Iterator[Columns] | None:
    """The pieces that are not empty, or None if all are."""
    filled = (piece for piece in pieces if len(next(iter(piece.values()))))
    first = next(filled, None)
    return None if first is None else chain([first], filled)


def _export_samples(source: Source, folder: Path, ending: str) -> int:
    """A file for each animal and month, which keeps each within what other programs can open."""

    def month(day: tuple[Subject, Samples]) -> tuple[str, str]:
        return day[0].name, f"{to_local(int(day[1].time_ms[0]), UTC):%Y-%m}"

    rows = 0
    for (name, when), days in groupby(source.days(), month):
        folder.mkdir(exist_ok=True)
        stem = re.sub(r"[^\w-]", "_", name)
        while (path := folder / f"{stem}-{when}.{ending}").exists():
            stem += "_"
        rows += write_pieces(path, (sample_rows(source.db, *day) for day in days))
    return rows
