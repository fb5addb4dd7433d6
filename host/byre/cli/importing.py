"""`byre import` and `byre unimport`: recordings into the site's store, and out again."""

from pathlib import Path

import click

from byre.cli.export import select
from byre.cli.reading import progress_bar, recording_options, tell_accounts
from byre.cli.site import open_site, print_table, tell
from byre.errors import DiskFull
from byre.files.options import ReadOptions
from byre.times import iso, wall_clock_ms


@click.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@recording_options
def import_files(files: tuple[Path, ...], options: ReadOptions) -> None:
    """Store recordings from files, or a whole export.

    FILES are tables of time,x,y,z or animal,time,active, loggers' files, manifests
    (file,animal,start,end) or folders from `byre export`. What is stored already stays as it is,
    so a second import changes nothing; `byre unimport` removes it. Alarms found in imported data
    are logged, not sent. --columns is remembered for files with the same header.
    """
    from byre.monitors.flaps import check_flaps
    from byre.monitors.sows import check_sows
    from byre.transfer.flap_tables import import_flaps
    from byre.transfer.herd_book import import_herd
    from byre.transfer.importing import Exported, exported_files, import_file
    from byre.transfer.mappings import remembered_columns

    db, settings = open_site()
    now_ms, no_room = wall_clock_ms(), 0
    recordings: list[tuple[Path, bool]] = []
    for path in files:
        found = exported_files(path) if path.is_dir() else Exported(None, [path], {})
        if book := found.herd_book:
            imported = import_herd(db, book, options, now_ms, without_tags=True)
            click.echo("\n".join([f"{book}: {imported}", *imported.outcome.warnings]))
        if found.flap_files:
            # Reeds that have just been set as swapped must turn the old passages, not the new.
            check_flaps(db, settings, now_ms)
            click.echo(import_flaps(db, settings.cat, found.flap_files, options))
            check_flaps(db, settings, now_ms)
        recordings += [(file, path.is_dir()) for file in found.recordings]

    for path, exported in recordings:
        with progress_bar(f"Importing {path.name}") as bar, remembered_columns(db, options) as own:
            _, outcomes = import_file(
                db, settings, path, own, now_ms, exported=exported, progress=bar
            )
        tell_accounts(options)
        for outcome in outcomes:
            no_room += outcome.no_room
            click.echo(outcome)
    check_sows(db, settings, now_ms)
    if no_room:
        raise DiskFull(
            f"the disk has no room for {no_room:,} raw samples, so only their summaries were "
            "stored; free some space and import again"
        )


@click.command()
@click.argument("animals", nargs=-1, metavar="[ANIMAL]...")
@click.option("--from", "start", metavar="TIME", help="A date or time, site's zone.")
@click.option("--to", "end", metavar="TIME", help="Up to, but not with, this time.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
def unimport(animals: tuple[str, ...], start: str | None, end: str | None, yes: bool) -> None:
    """Remove imported samples and shares.

    Alarms that were found in them are withdrawn. A tag's data and the herd book stay. Without an
    ANIMAL this only lists who has imported data.
    """
    from byre.monitors.sows import check_sows
    from byre.transfer.unimporting import remove_imported, spans

    db, settings = open_site()
    chosen, zone = select(animals, start, end, settings.zone), settings.zone
    if not animals:
        rows = [(name, iso(a, zone), iso(b, zone)) for name, (a, b) in spans(db).items()]
        print_table(["animal", "from", "to"], rows)
        tell("Nothing was removed; name an animal." if rows else "Nothing is imported.")
        return
    span = chosen.start_ms, chosen.end_ms
    found = dict.fromkeys(remove_imported(db, name, *span, dry_run=True) for name in animals)
    if not yes:
        click.confirm(f"Remove {', '.join(map(str, found))}?", abort=True, err=True)
    for each in found:
        click.echo(f"Removed {remove_imported(db, each.animal, *span)}.")
    check_sows(db, settings, wall_clock_ms())
