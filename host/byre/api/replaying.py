"""The alarms and passages that a recording would have given."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any, Unpack

import polars as pl
from msgspec.structs import replace

from byre.api.frames import Table, as_source
from byre.api.reading import reading, without_labels
from byre.errors import ByreError
from byre.files.opening import holds_reed_digits
from byre.files.options import ReadOptions
from byre.files.recordings import Recording
from byre.files.sources import Source
from byre.files.writing import text_column, time_column
from byre.flap.passages import Passage
from byre.links.capture import is_capture
from byre.records import Alarm
from byre.replay import Extent, Replay
from byre.settings.file import find_home, load_settings
from byre.store import herd
from byre.store.database import DATABASE_FILE, Database, scratch_database
from byre.times import day_start_ms
from byre.transfer.read_options import Options

log = logging.getLogger(__name__)

# Reed digits carry no time, and a fixed day gives the same result on every run.
REEDS_DAY = date(2000, 1, 1)
TIMES = "time", "expected", "earliest", "latest", "ended"


@dataclass(frozen=True)
class Replayed:
    findings: list[Passage | Alarm]
    extent: Extent
    recording: Recording | None


def replay(source: Table, sows: Table | None = None, **options: Unpack[Options]) -> pl.DataFrame:
    """A row for each alarm and flap passage, in time order. Nothing is stored or sent.

    The columns are `type` (alarm or flap), `subject`, `kind`, `time`, `expected`, `earliest`,
    `latest`, `ended` and `reason`. `sows` is a table of `animal, due`, or a whole herd book.
    """
    source, book = as_source(source), None if sows is None else as_source(sows)
    with reading(source, options, other_files=book is not None) as chosen:
        found = run_replay(source, book, chosen, without_labels)
    if found.extent.damage:
        raise ByreError(found.extent.damage)
    words = [
        ("alarm", each.subject, each.kind)
        if isinstance(each, Alarm)
        else ("flap", each.flap, each.verdict)
        for each in found.findings
    ]
    columns: dict[str, Any] = {
        name: text_column([row[at] for row in words])
        for at, name in enumerate(("type", "subject", "kind"))
    }
    for name in TIMES:
        times_ms = [getattr(each, f"{name}_ms", None) for each in found.findings]
        columns[name] = time_column(times_ms, chosen.zone)
    return pl.DataFrame(columns | {"reason": text_column([each.reason for each in found.findings])})


def run_replay(
    source: Source,
    sows: Source | None,
    options: ReadOptions,
    read: Callable[[Any, ReadOptions], Recording],
) -> Replayed:
    """The site, if there is one, lends its settings and its fitted model."""
    home = find_home()
    settings = load_settings(home)
    settings = replace(settings, timezone=getattr(options.zone, "key", settings.timezone))
    site = Database(home) if (home / DATABASE_FILE).exists() else None
    with scratch_database() as db:
        run, recording = Replay(db, settings, site), None
        if sows is not None:
            from byre.transfer.herd_book import import_herd

            import_herd(db, sows, options, 0, without_tags=True, settings=settings)
        if isinstance(source, Path) and is_capture(source):
            extent = run.add_capture(source)
        elif isinstance(source, Path) and holds_reed_digits(source, options.encoding):
            start_ms = options.start_ms or day_start_ms(REEDS_DAY, options.zone)
            extent = run.add_reeds(source, start_ms, options.encoding)
        else:
            recording = read(source, options)
            absent = [name for name in recording.animals if not herd.find_sow(db, name)]
            if sows is not None and absent:
                book, names = sows if isinstance(sows, Path) else "the sows", ", ".join(absent[:5])
                log.warning(f"{len(absent)} not in {book}, so watched with no due date: {names}")
            try:
                extent = run.add_recording(recording)
            except ByreError as error:
                raise ByreError(f"{recording.path}: {error}") from None
        return Replayed(run.findings(extent.end_ms or 0), extent, recording)
