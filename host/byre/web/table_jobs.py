"""Imports and exports, each in a process of its own.

The table library and a large file take more memory than the whole daemon, and it is never given
back. Apart, running out of it cannot stop the alarms either.
"""

import logging
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from byre.errors import ByreError
from byre.files.options import no_progress
from byre.settings.file import load_settings
from byre.settings.sections import Settings
from byre.store.database import Database
from byre.web.import_jobs import Answer, ImportHerd, ImportRecording

if TYPE_CHECKING:
    from byre.files.writing import Columns

log = logging.getLogger(__name__)

# What a spreadsheet opens. It also keeps a careless tap from filling the disk.
MAX_ROWS = 1_000_000
ONE_AT_A_TIME = threading.Lock()


class Export(msgspec.Struct, tag=True):
    path: str
    table: str
    animals: list[str]
    start_ms: int
    end_ms: int

    def run(self, db: Database, settings: Settings) -> Answer:
        from byre.files.writing import write_pieces, write_table
        from byre.transfer.export import with_rows
        from byre.transfer.exported_tables import TABLES, Source
        from byre.transfer.herd_export import herd_columns
        from byre.transfer.owners import Selection

        source = Source(db, Selection(self.animals, self.start_ms, self.end_ms), no_progress)
        if self.table == "herd":
            write_table(Path(self.path), herd_columns(db, settings.zone))
        elif pieces := with_rows(TABLES[self.table][0](source)):
            write_pieces(Path(self.path), _within_limit(pieces))
        else:
            raise ByreError(f"there are no {self.table} for those animals and days")
        return {}


Job = ImportHerd | ImportRecording | Export


def run_apart(db: Database, job: Job) -> Answer:
    """Returns the job's answer, or raises its error."""
    with ONE_AT_A_TIME:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__, db.home],
            input=msgspec.json.encode(job),
            capture_output=True,
        )
    if done.returncode:
        log.error("An import or export failed. %s", done.stderr.decode(errors="replace"))
        raise ByreError("that failed, perhaps for lack of memory; byre's log has the details")
    outcome: Answer | str = msgspec.json.decode(done.stdout)
    if isinstance(outcome, str):
        raise ByreError(outcome)
    return outcome


def _work(home: Path) -> Answer | str:
    job: Job = msgspec.json.decode(sys.stdin.buffer.read(), type=Job)
    try:
        return job.run(Database(home), load_settings(home))
    except (ByreError, OSError) as error:
        return str(error)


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


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(_work(Path(sys.argv[1]))))
