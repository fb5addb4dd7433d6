"""`byre export`: stored data as tables."""

from collections.abc import Callable
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

import click

from byre.cli.reading import progress_bar
from byre.cli.site import open_site, tell
from byre.errors import ByreError
from byre.times import parse_time, wall_clock_ms

if TYPE_CHECKING:
    from byre.transfer.owners import Selection

RAW_TABLES = ("samples", "shares", "reeds", "presence")
TABLES = (*RAW_TABLES, "summaries", "hours", "gaps", "alarms", "passages")
FILE_ENDINGS = (".csv", ".gz", ".parquet", ".pq", ".xlsx")


def selection_options(command: Callable[..., None]) -> Callable[..., None]:
    click.option("--to", "end", metavar="TIME", help="Up to, but not with, this time.")(command)
    click.option("--from", "start", metavar="TIME", help="A date or time, site's zone.")(command)
    return click.option("--animal", "animals", multiple=True, help="A sow, tag or flap.")(command)


def select(
    animals: tuple[str, ...], start: str | None, end: str | None, zone: tzinfo
) -> "Selection":
    from byre.store.activity import END_OF_TIME_MS
    from byre.transfer.owners import Selection

    start_ms = parse_time(start, zone) if start else 0
    end_ms = parse_time(end, zone) if end else END_OF_TIME_MS
    if end_ms <= start_ms:
        raise ByreError(f"--to {end} is not after --from {start}")
    return Selection(animals, start_ms, end_ms)


@click.command("export")
@click.argument("tables", nargs=-1, type=click.Choice(TABLES), metavar="[TABLE]...")
@click.option("--out", type=click.Path(path_type=Path), help="A file, or a new folder.")
@click.option(
    "--format",
    "ending",
    type=click.Choice(["csv", "csv.gz", "parquet"]),
    help="Of the tables in a folder. [default: csv]",
)
@selection_options
def export(
    tables: tuple[str, ...],
    out: Path | None,
    ending: str | None,
    animals: tuple[str, ...],
    start: str | None,
    end: str | None,
) -> None:
    """Write stored data as CSV or Parquet, with times in UTC.

    \b
    Raw tables:      samples, shares, reeds, presence
    Derived tables:  summaries, hours, gaps, alarms, passages

    One TABLE (by default samples) goes to standard output, or to a file ending in .csv, .csv.gz,
    .parquet or .xlsx. A folder gets all tables or those named, the herd book, and about.json with
    units and model version; `byre import FOLDER` reads it back.
    """
    from byre.monitors.sows import check_sows, herd_model
    from byre.store import stale
    from byre.transfer.export import export_folder, export_table
    from byre.transfer.exported_tables import Source

    to_folder = out is not None and (out.is_dir() or out.suffix.lower() not in FILE_ENDINGS)
    if not to_folder and len(tables) > 1:
        raise ByreError("several tables need a folder: give --out FOLDER")
    if not to_folder and ending and not (out.name.lower() if out else "csv").endswith(ending):
        raise ByreError(f"--format {ending} needs --out with a folder or a name ending .{ending}")
    db, settings = open_site()
    if ("alarms" in tables or (to_folder and not tables)) and stale.is_marked(db, "sow"):
        # Without `byre run`, nothing has yet worked in what was entered in the herd book.
        check_sows(db, settings, wall_clock_ms())
    with progress_bar("Exporting") as progress:
        source = Source(db, select(animals, start, end, settings.zone), progress)
        if out and to_folder:
            model, now_ms = herd_model(db), wall_clock_ms()
            wanted = tables or TABLES
            rows = export_folder(source, wanted, out, ending or "csv", settings, model, now_ms)
        else:
            table = tables[0] if tables else "samples"
            rows = {table: export_table(source, table, out)}
    written = ", ".join(f"{count:,} rows of {table}" for table, count in rows.items())
    tell(f"Wrote {written or 'no rows'}{f' to {out}' if out else ''}; times are UTC.")
